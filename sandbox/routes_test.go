package sandbox

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

type echo struct{}

func (echo) ServeConn(c net.Conn) { _, _ = io.Copy(c, c) }

// The guest stops relaying too, but the host does not count on that.
func TestTheHostClosesARouteOutsideItsCommand(t *testing.T) {
	near, far := net.Pipe()
	host, guest := link.New(near, link.Host), link.New(far, link.Guest)
	defer host.Close()
	var r routes
	go r.serve(host)
	answers := func(s *link.Stream) bool {
		_, _ = s.Write([]byte("x"))
		n, _ := s.Read(make([]byte, 1))
		return n == 1
	}
	open := func() *link.Stream {
		s, err := guest.Open()
		must(t, err)
		return s
	}
	if answers(open()) {
		t.Error("served before the command")
	}
	r.set(echo{}, new(atomic.Bool))
	held := open()
	if !answers(held) {
		t.Error("not served during the command")
	}
	r.set(nil, nil)
	if answers(held) || answers(open()) {
		t.Error("served after the command")
	}
}
