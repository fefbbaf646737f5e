package sandbox

import (
	"sync"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// routes is where the host decides what a box reaches. Whatever the guest
// relays while no route is set is closed unread.
type routes struct {
	mu     sync.Mutex
	route  Route
	active *atomic.Bool
	open   map[*link.Stream]struct{}
}

// set changes the route, and cuts the connections of the one before.
func (r *routes) set(route Route, active *atomic.Bool) {
	r.mu.Lock()
	old := r.open
	r.route = route
	r.active = active
	r.open = map[*link.Stream]struct{}{}
	r.mu.Unlock()
	for s := range old {
		s.Close()
	}
}

func (r *routes) serve(l *link.Link) {
	for {
		s, err := l.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		route := r.route
		active := r.active
		if route != nil {
			r.open[s] = struct{}{}
		}
		r.mu.Unlock()
		if route == nil {
			s.Close()
			continue
		}
		go func() {
			route.ServeConn(watchedConn{s, active})
			s.Close()
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.open, s)
		}()
	}
}

// watchedConn counts a reply on its way to the box as a sign of life.
type watchedConn struct {
	*link.Stream
	active *atomic.Bool
}

func (c watchedConn) Write(p []byte) (int, error) {
	c.active.Store(true)
	return c.Stream.Write(p)
}
