// Package scripted is a model provider that follows a script. One Server
// plays Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and
// Gemini, streamed and plain, and keeps a bill of its own, against which the
// gateway's meter can be checked.
//
//	model := &scripted.Server{Key: "test-key", Script: scripted.Sequence(
//		scripted.Reply{Shell: "echo hello > out.txt"},
//		scripted.Reply{Text: "Done."},
//	)}
//	upstream := httptest.NewServer(model)
package scripted

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// API names a wire format.
type API string

// The APIs that a Server plays.
const (
	Messages  API = "messages"
	Responses API = "responses"
	Chat      API = "chat"
	Gemini    API = "gemini"
)

// Usage counts tokens. No class includes another, whatever the wire format does.
type Usage struct {
	Input, Output, CacheRead, CacheWrite, CacheWrite1h int64
}

// Rates are dollars for a million tokens of each class.
type Rates struct {
	Input, Output, CacheRead, CacheWrite, CacheWrite1h float64
}

// Cost is what u comes to in dollars.
func (u Usage) Cost(r Rates) float64 {
	return (float64(u.Input)*r.Input + float64(u.Output)*r.Output + float64(u.CacheRead)*r.CacheRead +
		float64(u.CacheWrite)*r.CacheWrite + float64(u.CacheWrite1h)*r.CacheWrite1h) / 1e6
}

// Call is a call to a tool.
type Call struct {
	Name  string
	Input string // a JSON object, or the raw text of a custom tool
}

// Reply is one answer. The zero value is an empty, successful one.
type Reply struct {
	Text  string
	Shell string // a command, sent as a call to the shell tool that the request offers
	Calls []Call // sent after Shell's
	Model string // the model that it says served; empty is the one that was asked for

	// Usage is what the reply reports and is billed. The zero value means a
	// token for every four bytes. Output is lowered to the request's cap.
	Usage   Usage
	NoUsage bool // bill the usage, but leave it out of the reply

	Status    int    // an error status: Text is its message, and nothing is billed
	ErrorType string // the error's type, when the status's usual one will not do
	ErrorBody string // the whole body of the error, or the data of StreamError's event
	Header    http.Header

	Delay time.Duration   // before the headers
	Hold  <-chan struct{} // a stream stops after its first event until this is closed

	// Each of these is billed in full.
	Cut         bool // drop the connection part-way
	EndEarly    bool // end a stream cleanly, without its closing events
	StreamError bool // end a stream with an error event

	// FailEarly sends StreamError's event before any output. It bills only the
	// input that Messages has reported by then.
	FailEarly bool

	Tier string // OpenAI's service_tier, or Anthropic's inference_geo
}

// Server is an http.Handler. Set its fields before it serves.
type Server struct {
	Key    string              // the credential it wants; empty accepts any
	Script func(Request) Reply // may be called concurrently; nil answers "ok"
	Forget bool                // record no requests, for long runs
	// Count answers the calls that count tokens; 0 is a 404. Nil counts a token for every four bytes.
	Count func(Request) int64

	mu       sync.Mutex
	count    int
	requests []Request
	bill     Usage
}

// Sequence answers the nth request with the nth reply, and repeats the last.
func Sequence(replies ...Reply) func(Request) Reply {
	return func(r Request) Reply { return replies[min(r.N, len(replies))-1] }
}

// Requests returns the inference requests that carried the right key, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Bill returns every token billed so far.
func (s *Server) Bill() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bill
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api, counting := route(r)
	if api == "" {
		writeError(w, Messages, Reply{Status: http.StatusNotFound, Text: "no such route"})
		return
	}
	key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"),
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if s.Key != "" && key != s.Key {
		writeError(w, api, Reply{Status: http.StatusUnauthorized, Text: "invalid key"})
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req, err := parse(api, r, body)
	if err != nil {
		writeError(w, api, Reply{Status: http.StatusBadRequest, Text: err.Error()})
		return
	}
	if counting {
		s.answerCount(w, req)
		return
	}
	s.record(&req)
	reply := Reply{Text: "ok"}
	if s.Script != nil {
		reply = s.Script(req)
	}
	maps.Copy(w.Header(), reply.Header)
	failed := reply.Status != 0 && reply.Status != http.StatusOK
	a := newAnswer(req, reply)
	if !failed {
		s.charge(a.Usage)
	}
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
		return
	}
	switch {
	case failed:
		writeError(w, api, reply)
	case req.Stream:
		a.writeStream(r.Context(), w)
	default:
		a.writePlain(w)
	}
}

func (s *Server) answerCount(w http.ResponseWriter, req Request) {
	tokens := int64(len(req.Body)/4 + 1)
	if s.Count != nil {
		tokens = s.Count(req)
	}
	if tokens == 0 {
		writeError(w, req.API, Reply{Status: http.StatusNotFound, Text: "no such route"})
		return
	}
	writeJSON(w, http.StatusOK, object{"input_tokens": tokens, "totalTokens": tokens})
}

func (s *Server) record(req *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	req.N = s.count
	if !s.Forget {
		s.requests = append(s.requests, *req)
	}
}

func (s *Server) charge(u Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bill.Input += u.Input
	s.bill.Output += u.Output
	s.bill.CacheRead += u.CacheRead
	s.bill.CacheWrite += u.CacheWrite
	s.bill.CacheWrite1h += u.CacheWrite1h
}

// object is a JSON object on its way out.
type object = map[string]any

func encode(v any) string {
	b, _ := json.Marshal(v) // only strings, numbers, maps and slices get here
	return string(b)
}

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(v))
}

func writeError(w http.ResponseWriter, api API, r Reply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.Status)
	_, _ = io.WriteString(w, errorBody(api, r))
}

func errorBody(api API, r Reply) string {
	if r.ErrorBody != "" {
		return r.ErrorBody
	}
	usual := map[int]string{400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
		404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
	kind := cmp.Or(r.ErrorType, usual[r.Status], "api_error")
	message := cmp.Or(r.Text, kind)
	if api == Gemini {
		return encode(object{"error": object{"code": r.Status, "message": message, "status": strings.ToUpper(kind)}})
	}
	return encode(object{"type": "error", "error": object{"type": kind, "code": kind, "message": message}})
}
