//go:build linux

package guest

import (
	"io"
	"net"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// maxRelayed stays under what the host accepts, so that a busy client waits
// in the listener's queue and is not refused.
const maxRelayed = 96

// relay hands each connection to the route's port to the host.
func relay(l *link.Link) (stop func(), err error) {
	listener, err := net.Listen("tcp", link.RouteAddr)
	if err != nil {
		return nil, err
	}
	slots := make(chan struct{}, maxRelayed)
	go func() {
		for {
			slots <- struct{}{}
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { <-slots }()
				splice(l, conn)
			}()
		}
	}()
	return func() { listener.Close() }, nil
}

func splice(l *link.Link, conn net.Conn) {
	defer conn.Close()
	stream, err := l.Open()
	if err != nil {
		return
	}
	defer stream.Close()
	go func() {
		if _, err := io.Copy(stream, conn); err != nil {
			// The host may have answered early; the client still gets to read that.
			_, _ = io.Copy(io.Discard, conn)
		}
		_ = stream.CloseWrite()
	}()
	_, _ = io.Copy(conn, stream)
}
