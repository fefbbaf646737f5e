package link

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// Stream is one connection inside a Link. It is a net.Conn with CloseWrite.
type Stream struct {
	link       *Link
	id         uint32
	recvWindow int
	sendWindow int

	writeMu sync.Mutex // keeps one Write's frames together

	mu            sync.Mutex
	changed       chan struct{} // closed when anything below changes; nil with no waiter
	unread        bytes.Buffer
	owed          int // bytes read and not yet credited to the peer
	credit        int
	ended         bool // the peer sends no more
	peerClosed    bool
	writeClosed   bool
	closed        bool
	readDeadline  time.Time
	writeDeadline time.Time
}

func newStream(l *Link, id uint32) *Stream {
	s := &Stream{link: l, id: id, recvWindow: hostWindow, sendWindow: guestWindow}
	if l.side == Guest {
		s.recvWindow = guestWindow
		s.sendWindow = hostWindow
	}
	s.credit = s.sendWindow
	return s
}

func (s *Stream) deliver(kind byte, count uint32, payload []byte) (err error) {
	s.update(func() {
		switch {
		case s.closed:
		case kind == frameData && (s.ended || s.unread.Len()+s.owed+len(payload) > s.recvWindow):
			err = errors.New("link: data past the window")
		case kind == frameData:
			s.unread.Write(payload)
		case kind == frameCredit && int64(count) > int64(s.sendWindow-s.credit):
			err = errors.New("link: credit past the window")
		case kind == frameCredit:
			s.credit += int(count)
		default:
			s.ended = true
			s.peerClosed = s.peerClosed || kind == frameClose
		}
	})
	return err
}

// update runs change under the lock and wakes every waiter.
func (s *Stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// await blocks, with s.mu held on entry and on return, until ready holds.
func (s *Stream) await(deadline *time.Time, ready func() bool) error {
	for {
		switch {
		case s.closed:
			return net.ErrClosed
		case !deadline.IsZero() && time.Until(*deadline) <= 0:
			return os.ErrDeadlineExceeded
		case ready():
			return nil
		}
		if err := s.link.Err(); err != nil {
			return err
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		var expired <-chan time.Time
		if !deadline.IsZero() {
			expired = time.After(time.Until(*deadline))
		}
		s.mu.Unlock()
		select {
		case <-changed:
		case <-expired:
		case <-s.link.done:
		}
		s.mu.Lock()
	}
}

// Read returns io.EOF only when the peer ended the stream, never for a dropped link.
func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	err := s.await(&s.readDeadline, func() bool { return s.unread.Len() > 0 || s.ended })
	if err != nil {
		s.mu.Unlock()
		return 0, err
	}
	n, err := s.unread.Read(p)
	s.owed += n
	grant := 0
	if s.owed >= s.recvWindow/4 && !s.ended {
		grant = s.owed
		s.owed = 0
	}
	s.mu.Unlock()
	if grant > 0 {
		_ = s.link.send(frameCredit, s.id, grant, nil) // a dead link shows at the next Read
	}
	return n, err
}

// Write blocks while the peer's window is full.
func (s *Stream) Write(p []byte) (int, error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	for sent := 0; sent < len(p); {
		s.mu.Lock()
		err := s.await(&s.writeDeadline, func() bool { return s.credit > 0 || s.peerClosed || s.writeClosed })
		if err == nil && (s.peerClosed || s.writeClosed) {
			err = io.ErrClosedPipe
		}
		if err != nil {
			s.mu.Unlock()
			return sent, err
		}
		n := min(len(p)-sent, s.credit, maxPayload)
		s.credit -= n
		s.mu.Unlock()
		if err := s.link.send(frameData, s.id, n, p[sent:sent+n]); err != nil {
			return sent, err
		}
		sent += n
	}
	return len(p), nil
}

// CloseWrite gives the peer end of file and leaves reading open.
func (s *Stream) CloseWrite() error {
	s.update(func() { s.writeClosed = true })
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.link.send(frameEnd, s.id, 0, nil)
}

// Close ends both directions. The peer can still read what was written.
func (s *Stream) Close() error {
	var again bool
	s.update(func() {
		again = s.closed
		s.closed = true
		s.unread = bytes.Buffer{}
	})
	if again {
		return nil
	}
	s.link.forget(s.id)
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.link.send(frameClose, s.id, 0, nil)
}

// SetDeadline implements net.Conn.
func (s *Stream) SetDeadline(t time.Time) error {
	s.update(func() {
		s.readDeadline = t
		s.writeDeadline = t
	})
	return nil
}

// SetReadDeadline implements net.Conn.
func (s *Stream) SetReadDeadline(t time.Time) error {
	s.update(func() { s.readDeadline = t })
	return nil
}

// SetWriteDeadline implements net.Conn.
func (s *Stream) SetWriteDeadline(t time.Time) error {
	s.update(func() { s.writeDeadline = t })
	return nil
}

// LocalAddr implements net.Conn.
func (s *Stream) LocalAddr() net.Addr { return addr{} }

// RemoteAddr implements net.Conn.
func (s *Stream) RemoteAddr() net.Addr { return addr{} }

type addr struct{}

func (addr) Network() string { return "link" }
func (addr) String() string  { return "box" }
