// Package link carries many byte streams over a box's stdin and stdout, and
// defines what the host and the guest say on them.
//
// The host treats the other end as hostile. Whatever arrives, a Link holds at
// most maxAccepted windows of data, its reader never waits for its writer, and
// a frame that breaks the rules ends the link.
//
// The guest imports this package, so it uses only the standard library.
package link

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Side says which end of the link this is. The host numbers its streams with
// odd ids and the guest with even ones.
type Side uint32

// The two ends.
const (
	Host  Side = 1
	Guest Side = 2
)

// A frame is a kind, a stream id and a count, then for frameData that many bytes.
const (
	frameOpen   byte = iota + 1
	frameData        // count bytes follow
	frameCredit      // the sender may send count more bytes
	frameEnd         // no more data in this direction
	frameClose       // no more data in either direction
	framePing
)

const (
	headerSize  = 9
	maxPayload  = 64 << 10
	hostWindow  = 256 << 10 // small: the box chooses how many the host holds
	guestWindow = 2 << 20
	maxAccepted = 128
	pingEvery   = time.Second
	// hostPatience is how many of the guest's pings may fail to come. The guest gives up sooner.
	hostPatience = 45
)

// ErrClosed is the cause when this end closed the link.
var ErrClosed = errors.New("link closed")

// Link is one end of a multiplexed connection.
type Link struct {
	side     Side
	conn     io.ReadWriteCloser
	accepted chan *Stream
	refused  chan uint32
	done     chan struct{}
	heard    atomic.Uint64

	writeMu sync.Mutex
	frame   []byte

	mu       sync.Mutex
	streams  map[uint32]*Stream
	nextID   uint32
	lastPeer uint32
	held     int // streams that the peer opened and this end has not closed
	err      error

	openMu sync.Mutex // keeps ids in order on the wire
}

// New starts a link over conn, whose Close must unblock its Read and Write.
func New(conn io.ReadWriteCloser, side Side) *Link {
	l := &Link{
		side:     side,
		conn:     conn,
		accepted: make(chan *Stream, maxAccepted),
		refused:  make(chan uint32, maxAccepted),
		done:     make(chan struct{}),
		frame:    make([]byte, 0, headerSize+maxPayload),
		streams:  map[uint32]*Stream{},
		nextID:   uint32(side),
	}
	go func() { l.fail(l.receive()) }()
	go l.sendInBackground()
	if side == Host {
		go l.watchSilence()
	}
	return l
}

// Open starts a stream.
func (l *Link) Open() (*Stream, error) {
	l.openMu.Lock()
	defer l.openMu.Unlock()
	l.mu.Lock()
	s := newStream(l, l.nextID)
	l.streams[s.id] = s
	l.nextID += 2
	l.mu.Unlock()
	if err := l.send(frameOpen, s.id, 0, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// Accept waits for a stream that the other end opened.
func (l *Link) Accept() (*Stream, error) {
	select {
	case s := <-l.accepted:
		return s, nil
	case <-l.done:
		return nil, l.Err()
	}
}

// Heard counts the frames received. Each end sends at least one a second.
func (l *Link) Heard() uint64 { return l.heard.Load() }

// Err says why the link ended, or is nil while it lives.
func (l *Link) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Close ends the link and all of its streams.
func (l *Link) Close() error {
	l.fail(ErrClosed)
	return nil
}

func (l *Link) fail(err error) {
	l.mu.Lock()
	first := l.err == nil
	if first {
		l.err = err
	}
	l.mu.Unlock()
	if first {
		close(l.done)
		_ = l.conn.Close()
	}
}

// send writes one frame in one call: some engines stall on tiny writes.
func (l *Link) send(kind byte, id uint32, count int, payload []byte) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	f := binary.BigEndian.AppendUint32(append(l.frame[:0], kind), id)
	f = binary.BigEndian.AppendUint32(f, uint32(count))
	if _, err := l.conn.Write(append(f, payload...)); err != nil {
		l.fail(fmt.Errorf("link dropped: %w", err))
		return l.Err()
	}
	return nil
}

// sendInBackground does the writing that receive must not wait for.
func (l *Link) sendInBackground() {
	ping := time.NewTicker(pingEvery)
	defer ping.Stop()
	for {
		select {
		case <-l.done:
			return
		case id := <-l.refused:
			_ = l.send(frameClose, id, 0, nil)
		case <-ping.C:
			_ = l.send(framePing, 0, 0, nil)
		}
	}
}

// watchSilence counts ticks, not time, so a suspended process hears no silence.
// It waits for the first frame, since the link is made before its box starts.
func (l *Link) watchSilence() {
	var heard uint64
	for missed := 0; missed < hostPatience; missed++ {
		select {
		case <-l.done:
			return
		case <-time.After(pingEvery):
		}
		if now := l.Heard(); now != heard || now == 0 {
			heard = now
			missed = -1
		}
	}
	l.fail(errors.New("the link fell silent"))
}

func (l *Link) receive() error {
	r := bufio.NewReaderSize(l.conn, 2*maxPayload)
	var header [headerSize]byte
	for {
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return dropped(err)
		}
		l.heard.Add(1)
		kind := header[0]
		id := binary.BigEndian.Uint32(header[1:])
		count := binary.BigEndian.Uint32(header[5:])
		var payload []byte
		if kind == frameData {
			if count > maxPayload {
				return fmt.Errorf("link: frame of %d bytes", count)
			}
			var err error
			payload, err = r.Peek(int(count))
			if err != nil {
				return dropped(err)
			}
		}
		if err := l.dispatch(kind, id, count, payload); err != nil {
			return err
		}
		_, _ = r.Discard(len(payload))
	}
}

// dropped never wraps io.EOF, so no reader mistakes a cut for a stream's end.
func dropped(err error) error { return errors.New("link dropped: " + err.Error()) }

func (l *Link) dispatch(kind byte, id, count uint32, payload []byte) error {
	switch kind {
	case framePing:
		return nil
	case frameOpen:
		return l.acceptStream(id)
	case frameData, frameCredit, frameEnd, frameClose:
		l.mu.Lock()
		s := l.streams[id]
		l.mu.Unlock()
		if s == nil {
			return nil // closed here while the frame was on its way
		}
		return s.deliver(kind, count, payload)
	}
	return fmt.Errorf("link: unknown frame kind %d", kind)
}

func (l *Link) acceptStream(id uint32) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mine(id) || id <= l.lastPeer {
		return fmt.Errorf("link: stream id %d is out of order", id)
	}
	l.lastPeer = id
	if l.held == maxAccepted {
		select {
		case l.refused <- id:
			return nil
		default:
			return errors.New("link: too many streams")
		}
	}
	l.held++
	s := newStream(l, id)
	l.streams[id] = s
	l.accepted <- s // has room: everything in it counts in held
	return nil
}

func (l *Link) mine(id uint32) bool { return id%2 == uint32(l.side)%2 }

func (l *Link) forget(id uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.streams, id)
	if !l.mine(id) {
		l.held--
	}
}
