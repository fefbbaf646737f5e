package endpoint

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
)

// Grace is how long clean-up may use an engine after a signal.
const Grace = 10 * time.Second

var (
	errSilent    = errors.New("the engine has gone silent")
	errAbandoned = errors.New("the engine did not finish in the time that a signal leaves")
)

// patience is how long a watch waits.
type patience struct {
	look   time.Duration // between two looks, and for a silent engine's answer before a dial fails
	ping   time.Duration // of quiet, before asking whether the engine lives
	engine time.Duration // for a byte on any connection, pings included
	call   time.Duration // for a byte on one connection, while the engine answers pings
}

var usualPatience = patience{look: time.Second, ping: 5 * time.Second, engine: 30 * time.Second, call: time.Hour}

// Watched returns the endpoint with a limit on every wait for it. A build or a
// copy may rightly be quiet for long, so it is waited for while the engine
// answers pings, for up to an hour of quiet. An engine that answers nothing for
// 30 seconds has its connections cut, and dials fail until it answers again.
//
// When ending ends, [Grace] is left for clean-up, and then all is cut for good. While
// hurried, which may be nil, is true, no connection may be quiet for over 30 seconds.
func (e Endpoint) Watched(ending context.Context, hurried func() bool) Endpoint {
	until, _ := awake.Linger(ending, Grace) // there is nothing to release before ending ends
	e.watch = newWatch(until, e.dial, hurried, usualPatience)
	return e
}

type watch struct {
	until    context.Context
	dial     func(context.Context) (net.Conn, error)
	hurried  func() bool
	patience patience
	heard    atomic.Int64 // when the engine last sent a byte, by the awake clock

	mu       sync.Mutex
	conns    map[*watchedConn]struct{}
	watching bool
	silent   chan struct{} // nil, or closed when the engine answers again
}

func newWatch(
	until context.Context, dial func(context.Context) (net.Conn, error), hurried func() bool, p patience,
) *watch {
	return &watch{until: until, dial: dial, hurried: hurried, patience: p, conns: map[*watchedConn]struct{}{}}
}

func (w *watch) open(ctx context.Context) (net.Conn, error) {
	if w.until.Err() != nil {
		return nil, errAbandoned
	}
	if !w.answers() {
		return nil, errSilent
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.until, cancel)()
	plain, err := w.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &watchedConn{Conn: plain, watch: w}
	c.used.Store(int64(awake.Now()))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns[c] = struct{}{}
	if !w.watching {
		w.watching = true
		w.heard.Store(int64(awake.Now()))
		go w.run()
	}
	return c, nil
}

// answers reports whether the engine may be dialled: it has not gone silent, or answers a ping at once.
func (w *watch) answers() bool {
	w.mu.Lock()
	back := w.silent
	w.mu.Unlock()
	if back == nil {
		return true
	}
	go w.ping()
	select {
	case <-back:
		return true
	case <-time.After(w.patience.look):
		return false
	}
}

func (w *watch) ping() {
	ctx, cancel := awake.WithTimeout(w.until, w.patience.engine)
	defer cancel()
	conn, err := w.dial(ctx)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	if _, err := io.WriteString(conn, "GET /_ping HTTP/1.1\r\nHost: engine\r\nConnection: close\r\n\r\n"); err != nil {
		return
	}
	if _, err := conn.Read(make([]byte, 512)); err != nil {
		return
	}
	w.heard.Store(int64(awake.Now()))
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.silent != nil {
		close(w.silent)
		w.silent = nil
	}
}

// run watches for as long as a connection is open.
func (w *watch) run() {
	pinged := awake.Now()
	for conns := w.current(); conns != nil; conns = w.current() {
		quiet := awake.Since(time.Duration(w.heard.Load()))
		limit := w.patience.call
		if w.hurried != nil && w.hurried() {
			limit = w.patience.engine
		}
		if quiet > w.patience.engine {
			w.fallSilent()
		} else if min(quiet, awake.Since(pinged)) > w.patience.ping {
			pinged = awake.Now()
			go w.ping()
		}
		for _, c := range conns {
			switch {
			case w.until.Err() != nil:
				c.cut(errAbandoned)
			case quiet > w.patience.engine || awake.Since(time.Duration(c.used.Load())) > limit:
				c.cut(errSilent)
			}
		}
		select {
		case <-w.until.Done():
		case <-time.After(w.patience.look):
		}
	}
}

// current lists the open connections. With none, the watching ends.
func (w *watch) current() []*watchedConn {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watching = len(w.conns) > 0
	return slices.Collect(maps.Keys(w.conns))
}

func (w *watch) fallSilent() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.silent == nil {
		w.silent = make(chan struct{})
	}
}

type watchedConn struct {
	net.Conn
	watch *watch
	used  atomic.Int64 // when it last carried a byte, either way
	cause atomic.Pointer[error]
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		now := int64(awake.Now())
		c.used.Store(now)
		c.watch.heard.Store(now)
	}
	return n, c.explain(err)
}

// Write is no sign of the engine's life: a buffer may have taken the bytes.
func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.used.Store(int64(awake.Now()))
	return n, c.explain(err)
}

func (c *watchedConn) explain(err error) error {
	if cause := c.cause.Load(); err != nil && cause != nil {
		return *cause
	}
	return err
}

func (c *watchedConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *watchedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

func (c *watchedConn) cut(cause error) {
	c.cause.Store(&cause)
	c.forget()
	go c.Conn.Close() // TLS and ssh take their time over it
}

func (c *watchedConn) forget() {
	c.watch.mu.Lock()
	defer c.watch.mu.Unlock()
	delete(c.watch.conns, c)
}
