package egress

import (
	"context"
	"net"
	"sync"
)

// listener hands an http.Server the connections that a session is given.
type listener struct {
	ctx   context.Context
	conns chan net.Conn
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error   { return nil }
func (l *listener) Addr() net.Addr { return &net.UnixAddr{Name: "link", Net: "unix"} }

// conn tells when it has been closed.
type conn struct {
	net.Conn
	once sync.Once
	done chan struct{}
}

func (c *conn) Close() (err error) {
	c.once.Do(func() {
		err = c.Conn.Close()
		close(c.done)
	})
	return err
}

// CloseWrite passes on a tunnel's half-close, or closes a connection that has none.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}

// quota shares out a number of bytes.
type quota struct {
	turn chan struct{} // held by the first of those who wait, so that small bodies cannot starve a large one

	mu    sync.Mutex
	free  int64
	freed chan struct{} // closed and replaced at each release
}

func newQuota(n int64) *quota {
	return &quota{turn: make(chan struct{}, 1), free: n, freed: make(chan struct{})}
}

// take waits for n bytes, and reports false if ctx ends first.
func (q *quota) take(ctx context.Context, n int64) bool {
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return false
	}
	for {
		took, freed := q.try(n)
		if took {
			return true
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return false
		}
	}
}

// try takes n bytes if they are free now.
func (q *quota) try(n int64) (took bool, freed <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if n > q.free {
		return false, q.freed
	}
	q.free -= n
	return true, nil
}

func (q *quota) release(n int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.free += n
	close(q.freed)
	q.freed = make(chan struct{})
}
