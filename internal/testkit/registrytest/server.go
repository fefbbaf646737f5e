// Package registrytest serves small package registries of every kind for tests.
//
// A Server listens on loopback, builds its packages in memory and records every
// request. It accepts any upload, so only a filter in front of it can refuse one.
// Addresses in its answers are built from the Host that it was asked as.
package registrytest

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Server is one registry. It can hold packages of every kind at once.
type Server struct {
	// URL is the registry's address, with no final slash. The Python index is at URL/simple.
	URL string

	server   *httptest.Server
	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	versions map[string][]release // by the path of the index that lists them
	requests []Request
}

// Request is what a Server received.
type Request struct {
	Method, Host string
	URI          string // the path and query, as sent
	Header       http.Header
	Body         []byte
}

// New starts a plain HTTP server, which ends with the test.
func New(t testing.TB) *Server { return start(t, nil) }

// NewTLS starts an HTTPS server for 127.0.0.1 and for names. See CA.
func NewTLS(t testing.TB, names ...string) *Server {
	return start(t, &tls.Config{Certificates: []tls.Certificate{selfSigned(t, names)}})
}

func start(t testing.TB, config *tls.Config) *Server {
	s := &Server{handlers: map[string]http.HandlerFunc{}, versions: map[string][]release{}}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.server.TLS = config
	if config != nil {
		s.server.StartTLS()
	} else {
		s.server.Start()
	}
	t.Cleanup(s.server.Close)
	s.URL = s.server.URL
	return s
}

// CA is the PEM certificate that a client must trust, or nil for a plain server.
func (s *Server) CA() []byte {
	if s.server.Certificate() == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw})
}

// Handle sets the answer to GET and HEAD for one decoded path, or with /FOLDER/* for all else in a top folder.
func (s *Server) Handle(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[path] = handler
}

// AddFile serves content at one decoded path.
func (s *Server) AddFile(path string, content []byte) {
	s.Handle(path, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
}

// Requests returns what was received so far, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.Method, r.Host, r.RequestURI, r.Header.Clone(), body})
	handler := s.handlers[r.URL.Path]
	if top, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); handler == nil {
		handler = s.handlers["/"+top+"/*"]
	}
	s.mu.Unlock()
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		_, _ = io.WriteString(w, "{}")
	case handler == nil:
		http.NotFound(w, r)
	default:
		handler(w, r)
	}
}
