package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Limits on the files that come back beside a tree.
const (
	maxCollectedFiles = 256
	maxCollectedFile  = link.MaxGet
	maxCollected      = 24 << 20
)

// refusal is an error that the guest reported, in its own words.
type refusal string

func (r refusal) Error() string        { return string(r) }
func (r refusal) Is(target error) bool { return reportsFullDisk(string(r), target) }

// exchange is one request. send, if set, writes what follows the request;
// take, if set, gets each chunk before the reply.
type exchange struct {
	request link.Request
	send    func(*link.Call) error
	take    func(link.Kind, []byte)
}

func (b *box) ask(ctx context.Context, r link.Request) (link.Reply, error) {
	return b.call(ctx, exchange{request: r})
}

// open starts a call, which ends with ctx or when done is called.
func (b *box) open(ctx context.Context, r link.Request) (call *link.Call, done func(), err error) {
	stream, err := b.link.Open()
	if err != nil {
		return nil, nil, b.explain(ctx, err)
	}
	// The whole link, since a write to a stalled engine can be ended no other way.
	stop := context.AfterFunc(ctx, func() { b.link.Close() })
	done = func() {
		stream.Close()
		stop()
	}
	call = link.NewCall(stream, link.MaxFromGuest)
	if err := call.SendMessage(r); err != nil {
		done()
		return nil, nil, b.blame(ctx, err)
	}
	return call, done, nil
}

func (b *box) call(ctx context.Context, x exchange) (reply link.Reply, err error) {
	call, done, err := b.open(ctx, x.request)
	if err != nil {
		return reply, err
	}
	defer done()
	var sendErr error
	if x.send != nil {
		sendErr = x.send(call)
		// Sent after a failure too: the guest then fails or finishes, and says which.
		_ = call.Send(link.KindEnd, nil)
	}
	reply, err = b.await(ctx, call, x.take)
	// A guest that refuses closes the stream, and a send that fails for that reason adds nothing.
	_, refused := errors.AsType[refusal](err)
	if err == nil || (refused && !errors.Is(sendErr, io.ErrClosedPipe)) {
		err = errors.Join(sendErr, err)
	}
	return reply, err
}

// await hands chunks to take, if set, up to the reply.
func (b *box) await(ctx context.Context, call *link.Call, take func(link.Kind, []byte)) (link.Reply, error) {
	var reply link.Reply
	for {
		kind, data, err := call.Receive()
		switch {
		case err != nil:
			return reply, b.blame(ctx, err)
		case kind == link.KindReply:
			err = json.Unmarshal(data, &reply)
			if err == nil && reply.Error != "" {
				err = refusal(reply.Error)
			}
			return reply, err
		case take != nil:
			take(kind, data)
		}
	}
}

// blame returns why the link ended if it has, since that is then the cause of err. Otherwise it returns err.
func (b *box) blame(ctx context.Context, err error) error {
	if cause := b.link.Err(); cause != nil {
		return b.explain(ctx, cause)
	}
	return err
}

func (b *box) importPack(ctx context.Context, format string, pack func(io.Writer) error) error {
	_, err := b.call(ctx, exchange{
		request: link.Request{Import: &link.Import{Format: format}},
		send:    func(c *link.Call) error { return pack(c.Writer(link.KindData)) },
	})
	return err
}

func (b *box) put(ctx context.Context, files []File) error {
	if len(files) == 0 {
		return nil
	}
	_, err := b.call(ctx, exchange{request: link.Request{Put: true}, send: func(c *link.Call) error {
		for _, f := range files {
			if err := sendFile(c, f); err != nil {
				return err
			}
		}
		return nil
	}})
	return err
}

func sendFile(c *link.Call, f File) error {
	if err := c.SendMessage(link.FileHeader{Path: f.Path, Executable: f.Executable, Remove: f.Remove}); err != nil {
		return err
	}
	content := io.NopCloser(bytes.NewReader(f.Data))
	if f.Open != nil {
		var err error
		content, err = f.Open()
		if err != nil {
			return err
		}
	}
	defer content.Close()
	_, err := io.Copy(c.Writer(link.KindData), content)
	return err
}

// collector keeps the files that were asked for, in order, as far as they fit.
type collector struct {
	asked   []string
	files   []File
	total   int
	keeping bool // the data now arriving belongs to the last of files
	dropped bool
}

func (c *collector) take(kind link.Kind, data []byte) {
	switch {
	case kind == link.KindFile:
		var h link.FileHeader
		c.keeping = json.Unmarshal(data, &h) == nil && c.wasAsked(h.Path) && len(c.files) < maxCollectedFiles
		if c.keeping {
			c.files = append(c.files, File{Path: h.Path})
		} else {
			c.dropped = true
		}
	case kind == link.KindData && c.keeping:
		f := &c.files[len(c.files)-1]
		if len(f.Data)+len(data) > maxCollectedFile || c.total+len(data) > maxCollected {
			c.total -= len(f.Data)
			*f = File{}
			c.files = c.files[:len(c.files)-1]
			c.keeping = false
			c.dropped = true
			return
		}
		f.Data = append(f.Data, data...)
		c.total += len(data)
	}
}

func (c *collector) wasAsked(path string) bool {
	for _, asked := range c.asked {
		rest, under := strings.CutPrefix(path, asked+"/")
		if path == asked || (under && fs.ValidPath(rest)) {
			return true
		}
	}
	return false
}
