//go:build linux

package guest

import (
	"bufio"
	"io"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// maxRelayed stays under what the host accepts, so that a busy client waits
// in the listener's queue and is not refused.
const maxRelayed = 96

const longestFirstLine = 16 << 10

// relay hands each connection to the route's port to the host, unless it is for a server in the box.
func relay(l *link.Link) (stop func(), err error) {
	listener, err := net.Listen("tcp", link.RouteAddr)
	if err != nil {
		return nil, err
	}
	hosts, _ := os.ReadFile("/etc/hosts") // without it the box has no names
	names := ownNames(string(hosts))
	slots := make(chan struct{}, maxRelayed)
	go func() {
		for {
			slots <- struct{}{}
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				free := sync.OnceFunc(func() { <-slots })
				defer free()
				direct(l, conn, names, free)
			}()
		}
	}()
	return func() { listener.Close() }, nil
}

// direct serves one connection. It calls staysInside if the connection needs no stream.
func direct(l *link.Link, conn net.Conn, names []string, staysInside func()) {
	in := bufio.NewReaderSize(conn, longestFirstLine)
	first, _ := in.ReadSlice('\n') // a line that is cut short is the host's to refuse
	line := string(first)
	if own := readOwnRequest(line, names); own != nil {
		server, err := own.dial()
		if err == nil {
			staysInside()
			own.serve(conn, in, server)
			return
		}
		if !own.loopback {
			return // with no reply, which a script that waits for its server would take for one
		}
	}
	splice(l, conn, io.MultiReader(strings.NewReader(line), in))
}

func splice(l *link.Link, conn net.Conn, in io.Reader) {
	stream, err := l.Open()
	if err != nil {
		return
	}
	defer stream.Close()
	go func() {
		if _, err := io.Copy(stream, in); err != nil {
			// The host may have answered early; the client still gets to read that.
			_, _ = io.Copy(io.Discard, conn)
		}
		_ = stream.CloseWrite()
	}()
	_, _ = io.Copy(conn, stream)
}
