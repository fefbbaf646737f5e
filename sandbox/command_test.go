package sandbox

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// answerer answers an HTTP request, and then calls itself.
type answerer func()

func (answered answerer) ServeConn(c net.Conn) {
	if _, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
		fmt.Fprint(c, "HTTP/1.0 200 OK\r\n\r\nhello\n")
		answered()
	}
}

func TestAnAgentOnATerminalHasItsRouteAndItsWorkComesOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.With(t, testimage.Spec{Programs: []string{"stty"}}))
	command, out := script(`read typed; echo "$typed" > seen; stty size >> seen
		curl -sS http://` + RouteAddr + ` >> seen
		for i in $(seq 600); do [ "$(stty size)" = "40 80" ] && break; sleep 0.1; done; stty size >> seen`)
	var grown atomic.Uint32
	resized := make(chan struct{}, 1)
	command.Route = answerer(func() {
		grown.Store(16)
		resized <- struct{}{}
	})
	command.Terminal = &Terminal{
		Input: strings.NewReader("typed\r"), Resized: resized,
		Size: func() (rows, cols uint16) { return 24 + uint16(grown.Load()), 80 },
	}
	r, work, err := f.prepare().Agent(t.Context(), Job{Commit: f.spec.Commit, Landed: f.spec.Commit, Command: command})
	if err != nil || !r.succeeded() {
		t.Fatalf("the agent %s, %v:\n%s", r, err, out)
	}
	if seen := f.Git("show", string(work.Tree)+":seen"); seen != "typed\n24 80\nhello\n40 80" {
		t.Errorf("the agent saw %q", seen)
	}
}
