package egress

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/ledger"
	"github.com/ralph-box/ralph-box/egress/internal/proxy"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
)

// What one box may ask of the host.
const (
	maxConns       = 128
	maxHeaderBytes = 16 << 10
	maxRequests    = 2000    // to the model route, refused ones included
	maxLogLines    = 100_000 // past this, only requests that reach the provider are logged
	maxBlocked     = 50
	maxModels      = 20
	maxBody        = 16 << 20
	maxChunked     = 4 << 20  // for a body of unknown length, which is copied as it grows
	maxOwnBuffered = 2 << 20  // bodies in flight for which a box waits on no other
	maxBuffered    = 22 << 20 // all other bodies of a run's requests in flight
	readTimeout    = time.Minute
)

// Access is what one box may reach. The zero value reaches nothing.
type Access struct {
	Pass int
	// Role is for the log. A "check" reaches nothing, whatever else is set, and
	// the refusals of "prepare" and "setup" name the flags for setup.
	Role string

	Model    bool
	Provider Provider // may be empty when the run has one route
	MaxCost  float64  // dollars for this session; 0 is no cap of its own

	Registries bool
	Hosts      []string // HOST or *.DOMAIN, with or without :PORT

	Downloads *downloads.Folder // if set, it keeps what the box reads from registries
}

// Session is one box's way out. It is safe for concurrent use.
type Session struct {
	gateway *Gateway
	access  Access
	route   *route // nil when the box has no model route
	proxy   *proxy.Handler
	budget  ledger.Pass
	bodies  *quota
	cuts    backoff

	server   *http.Server
	listener *listener
	ctx      context.Context
	cancel   context.CancelFunc
	handlers sync.WaitGroup
	closing  sync.Once

	halted  chan struct{}
	halting sync.Once

	mu              sync.Mutex
	closed          bool
	conns           map[*conn]bool
	asked, logged   int
	stopped         *denial // the answer to every further model request
	truncated       *truncation
	cost, estimated prices.Money
	outcome         Outcome
}

// Open starts a session, which the caller must close. What access names but
// the gateway lacks is refused to the box, and reported as a notice.
func (g *Gateway) Open(access Access) *Session {
	s := &Session{gateway: g, access: access, budget: ledger.Pass{Cap: optionalCap(access.MaxCost)},
		halted: make(chan struct{}), conns: map[*conn]bool{}, bodies: newQuota(maxOwnBuffered)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if access.Model && access.Role != "check" && access.Provider != None {
		for provider, r := range g.routes {
			isOnlyChoice := access.Provider == "" && len(g.routes) == 1
			if provider == access.Provider || isOnlyChoice {
				s.route = r
			}
		}
		if s.route == nil && (access.Provider != "" || len(g.routes) > 0) {
			g.notice(fmt.Sprintf("the run has no model route for the provider %q", access.Provider))
		}
	}
	if handler, err := g.proxy.Handler(access.forProxy(), s.proxyDecided); err != nil {
		g.notice("no registry or named host can be reached: " + err.Error())
	} else {
		s.proxy = handler
	}
	s.listener = &listener{s.ctx, make(chan net.Conn)}
	s.server = &http.Server{
		Handler:                      http.HandlerFunc(s.serveHTTP),
		BaseContext:                  func(net.Listener) context.Context { return s.ctx },
		MaxHeaderBytes:               maxHeaderBytes,
		ReadHeaderTimeout:            readTimeout,
		IdleTimeout:                  5 * time.Minute,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     log.New(io.Discard, "", 0), // it would quote the box
	}
	go func() { _ = s.server.Serve(s.listener) }() // until ctx ends
	g.mu.Lock()
	open := g.sessions != nil
	if open {
		g.sessions[s] = true
	}
	g.mu.Unlock()
	if !open {
		s.Close()
	}
	return s
}

// Env returns the box's variables as NAME=value, none of them secret. addr is
// the host:port at which the box reaches the session, and caFile the path that
// TrustFiles was given. With an empty addr they tell package managers to stay offline.
func (s *Session) Env(addr, caFile string) []string {
	if addr == "" {
		return s.gateway.proxy.Env(s.access.forProxy(), "", caFile)
	}
	env := s.gateway.proxy.Env(s.access.forProxy(), "http://"+addr, caFile)
	if s.route != nil {
		env = append(env, s.route.env("http://"+addr)...)
	}
	return env
}

// TrustFiles returns, by path, the certificates that a box with registries must trust. caFile holds them as PEM.
func (s *Session) TrustFiles(caFile string) map[string][]byte {
	return proxy.TrustFiles(caFile, s.gateway.bundle)
}

// Halted is closed when the pass cannot usefully go on: at any Limit, and when
// the provider asks for a wait of over a minute.
func (s *Session) Halted() <-chan struct{} { return s.halted }

// ServeConn speaks HTTP/1.1 on one of the box's connections. It returns when
// either side has ended it, and c is then closed.
func (s *Session) ServeConn(c net.Conn) {
	tracked := &conn{Conn: c, done: make(chan struct{})}
	defer tracked.Close()
	s.mu.Lock()
	room := !s.closed && len(s.conns) < maxConns
	if room {
		s.conns[tracked] = true
	}
	s.mu.Unlock()
	if !room {
		s.block(Blocked{What: "a connection", Reason: fmt.Sprintf("more than %d were open", maxConns)})
		return
	}
	select {
	case s.listener.conns <- tracked:
		<-tracked.done
	case <-s.ctx.Done():
	}
	s.mu.Lock()
	delete(s.conns, tracked)
	s.mu.Unlock()
}

func (s *Session) serveHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		panic(http.ErrAbortHandler)
	}
	s.handlers.Add(1)
	s.mu.Unlock()
	defer s.handlers.Done()
	if proxy.Handles(r) {
		s.serveProxy(w, r)
		return
	}
	s.serveModel(w, r)
}

// Close cuts what is in flight, charges for it, and returns the account. It
// may be called again, with the same result.
func (s *Session) Close() Outcome {
	s.closing.Do(func() {
		s.mu.Lock()
		s.closed = true
		var conns []*conn
		for c := range s.conns {
			conns = append(conns, c)
		}
		s.mu.Unlock()
		s.cancel()
		for _, c := range conns {
			_ = c.Close()
		}
		if s.proxy != nil {
			s.proxy.Close()
		}
		s.handlers.Wait()
		s.gateway.mu.Lock()
		delete(s.gateway.sessions, s)
		s.gateway.mu.Unlock()
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.outcome
	o.Cost = s.cost.Dollars()
	o.Estimated = s.estimated.Dollars()
	o.Blocked = slices.Clone(o.Blocked)
	o.Models = slices.Clone(o.Models)
	if s.truncated != nil && s.stopped == nil && o.Wait.Trouble == NoTrouble {
		s.truncated.explain(&o)
	}
	return o
}

// stop refuses every further model request with d. The first Limit stands.
func (s *Session) stop(limit Limit, d *denial) *denial {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped == nil {
		s.stopped = d
	}
	if limit != NoLimit && s.outcome.Limit == NoLimit {
		s.outcome.Limit = limit
		s.outcome.Detail = d.reason
		s.outcome.Fix = d.fix
	}
	return d
}

func (s *Session) stoppedBy() *denial {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopped
}

// heard records the provider's latest word, unless an earlier one stopped the session.
func (s *Session) heard(w Wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped == nil {
		s.outcome.Wait = w
	}
}

// served records a model that gave a whole reply.
func (s *Session) served(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.outcome.Models) < maxModels && !slices.Contains(s.outcome.Models, model) {
		s.outcome.Models = append(s.outcome.Models, model)
	}
}

func (s *Session) block(b Blocked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := s.outcome.Blocked
	same := func(o Blocked) bool { return o.What == b.What && o.Reason == b.Reason }
	if i := slices.IndexFunc(list, same); i >= 0 {
		list[i].Count++
	} else if len(list) < maxBlocked && !s.closed {
		b.Count = 1
		s.outcome.Blocked = append(s.outcome.Blocked, b)
	}
}
