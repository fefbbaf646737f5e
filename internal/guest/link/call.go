package link

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"sync"
)

// Kind says what a chunk holds.
type Kind byte

// A call is a stream that the host opens. It begins with KindRequest and ends
// with KindReply from the guest.
const (
	KindRequest Kind = iota + 1 // a Request
	KindReply                   // a Reply
	KindData                    // stdin, stdout, a pack or a file's content
	KindStderr
	KindFile    // a FileHeader; the KindData that follows is its content
	KindEnd     // the host has sent all of its data
	KindKill    // end the command now
	KindResize  // a Size
	KindWorking // a process that the command started has written something, or used the CPU
)

const (
	chunkHeader = 5
	dataChunk   = maxPayload - chunkHeader

	// MaxFromGuest bounds a chunk that the host reads.
	MaxFromGuest = 256 << 10
	// MaxFromHost bounds a chunk that the guest reads.
	MaxFromHost = 16 << 20
)

// Call reads and writes the chunks of one request. Sending is safe from
// several goroutines; receiving is not.
type Call struct {
	stream io.ReadWriter
	limit  int
	in     []byte

	mu  sync.Mutex
	out []byte
}

// NewCall wraps a stream. Receive refuses a chunk longer than limit.
func NewCall(stream io.ReadWriter, limit int) *Call {
	return &Call{stream: stream, limit: limit}
}

// Send writes one chunk.
func (c *Call) Send(kind Kind, payload []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out = binary.BigEndian.AppendUint32(append(c.out[:0], byte(kind)), uint32(len(payload)))
	c.out = append(c.out, payload...)
	_, err := c.stream.Write(c.out)
	return err
}

// Message is a value that travels as JSON in one chunk.
type Message interface{ kind() Kind }

// SendMessage writes m as a chunk of its own kind.
func (c *Call) SendMessage(m Message) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return c.Send(m.kind(), data)
}

// Receive reads one chunk, valid until the next Receive. A call never ends
// without a closing chunk, so end of file is io.ErrUnexpectedEOF.
func (c *Call) Receive() (Kind, []byte, error) {
	var header [chunkHeader]byte
	if err := c.fill(header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if int64(size) > int64(c.limit) {
		return 0, nil, fmt.Errorf("link: chunk of %d bytes", size)
	}
	if int(size) > cap(c.in) {
		c.in = make([]byte, size)
	}
	c.in = c.in[:size]
	return Kind(header[0]), c.in, c.fill(c.in)
}

func (c *Call) fill(p []byte) error {
	_, err := io.ReadFull(c.stream, p)
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// Writer sends what is written to it as chunks of one kind.
func (c *Call) Writer(kind Kind) io.Writer { return chunkWriter{c, kind} }

type chunkWriter struct {
	call *Call
	kind Kind
}

func (w chunkWriter) Write(p []byte) (int, error) {
	for sent := 0; sent < len(p); sent += dataChunk {
		if err := w.call.Send(w.kind, p[sent:min(sent+dataChunk, len(p))]); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

// Reader reads KindData chunks up to a KindEnd.
func (c *Call) Reader() io.Reader { return &chunkReader{call: c} }

type chunkReader struct {
	call  *Call
	rest  []byte
	ended bool
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		kind, data, err := r.call.Receive()
		switch {
		case err != nil:
			return 0, err
		case kind == KindEnd:
			r.ended = true
		case kind == KindData:
			r.rest = data
		default:
			return 0, fmt.Errorf("link: chunk of kind %d among data", kind)
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
