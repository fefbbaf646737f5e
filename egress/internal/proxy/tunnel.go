package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

const (
	namedHost   = "a named host, not inspected"
	idleTimeout = 2 * time.Minute
)

// What a box makes a server log must not reach the operator's terminal.
var silent = log.New(io.Discard, "", 0)

// bufferedConn is a connection of which some bytes were already read into a buffer.
type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (c *bufferedConn) CloseWrite() error          { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// accept answers a CONNECT, and gives use the box's connection until it returns or the handler closes.
func (h *Handler) accept(x *exchange, use func(box net.Conn)) error {
	conn, buffer, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Time{})
	defer context.AfterFunc(h.ctx, func() { _ = conn.Close() })()
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		early := io.LimitReader(buffer, int64(buffer.Reader.Buffered()))
		use(&bufferedConn{conn, io.MultiReader(early, conn)})
	}
	return nil
}

// tunnel joins the box to a named host.
func (h *Handler) tunnel(x *exchange, t webaddr.Target) error {
	// Not the request's context, which ends when the box closes its sending half.
	far, err := h.proxy.out.tunnel(h.ctx, t)
	if err != nil {
		return err
	}
	defer far.Close()
	defer context.AfterFunc(h.ctx, func() { _ = far.Close() })()
	return h.accept(x, func(box net.Conn) {
		x.allow(http.StatusOK, namedHost)
		var sending sync.WaitGroup
		sending.Go(func() { pump(far, box) })
		pump(box, far)
		sending.Wait()
	})
}

func pump(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close()
		_ = from.Close()
		return
	}
	_ = closeWrite(to)
}

// forward passes a plain HTTP request to a named host.
func (h *Handler) forward(x *exchange) (err error) {
	relay := httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     h.proxy.out,
		FlushInterval: -1,
		ErrorLog:      silent,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) {
			if !x.decision.Allowed {
				err = cause
			}
		},
		ModifyResponse: func(response *http.Response) error {
			x.allow(response.StatusCode, namedHost)
			return nil
		},
	}
	relay.ServeHTTP(x.w, x.r)
	return err
}

// intercept answers as the registry at o, and filters each request in the tunnel.
func (h *Handler) intercept(x *exchange, o webaddr.Origin) error {
	return h.accept(x, func(box net.Conn) {
		if o.Scheme == "https" {
			secure := tls.Server(box, h.proxy.tls)
			ctx, cancel := context.WithTimeout(h.ctx, idleTimeout)
			defer cancel()
			if err := secure.HandshakeContext(ctx); err != nil {
				// Clients also open spare connections and drop them, so this is not a refusal.
				x.allow(http.StatusBadRequest, "failed: no TLS handshake; does the client trust the run's CA?")
				return
			}
			box = secure
		}
		listener := &oneConn{conn: box, address: box.LocalAddr(), done: make(chan struct{})}
		server := &http.Server{
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				h.serve(w, r, func(x *exchange) error { return h.read(x, o) })
			}),
			ConnState: func(_ net.Conn, state http.ConnState) {
				if state == http.StateClosed {
					close(listener.done)
				}
			},
			DisableGeneralOptionsHandler: true,
			ReadHeaderTimeout:            idleTimeout,
			IdleTimeout:                  idleTimeout,
			MaxHeaderBytes:               32 << 10,
			ErrorLog:                     silent,
		}
		_ = server.Serve(listener)
	})
}

// oneConn is a listener that gives one connection, and ends when that does.
type oneConn struct {
	conn    net.Conn
	address net.Addr
	done    chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if conn := l.conn; conn != nil {
		l.conn = nil
		return conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.address }
