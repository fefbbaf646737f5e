// Package cloudtest plays Bedrock, Vertex AI, Azure and OpenRouter on loopback, under their real host
// names, with stand-ins for the aws, gcloud and az commands.
//
// It follows the vendors' SDKs and documentation, and errors that their users have published. It shares no
// code with the gateway, so that it can judge it. Nothing here was compared with a real cloud.
//
// The account can use Bedrock in us-east-1, and Project on Vertex in us-east5 (Claude) and global. It has
// the Azure resource Resource.
package cloudtest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// What the account has.
const (
	Project  = "acme-models"
	Resource = "acme-ai"
	APIKey   = "the-clouds-api-key-0123456789abcdef" // for every service that takes one
)

// Cloud is all the clouds at once.
type Cloud struct {
	t     testing.TB
	dir   string // holds the commands and the CA's certificate
	front *front

	serving sync.Mutex // one reply at a time, so that each one's part of the bill is known
	model   *scripted.Server

	mu       sync.Mutex
	logins   []Login // the last is the only one that can be valid
	loggedIn bool
	requests []Request
	bill     float64
}

// Request is what a cloud received, and the status that it answered.
type Request struct {
	URL    string
	Header http.Header
	Body   []byte
	Status int
}

// New starts the clouds, which end with the test. The script sees each request as the model's maker would.
func New(t testing.TB, script func(scripted.Request) scripted.Reply) *Cloud {
	c := &Cloud{t: t, dir: t.TempDir(), model: &scripted.Server{Script: script, Forget: true}}
	c.front = newFront(t, c.dir, http.HandlerFunc(c.serve))
	c.writeCommands()
	c.Expire()
	return c
}

// Requests returns all that was received, in order.
func (c *Cloud) Requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// Bill is what the account owes, in dollars.
func (c *Cloud) Bill() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bill
}

// call is one request, read whole.
type call struct {
	*http.Request
	host string
	body []byte
}

// reply is a whole answer.
type reply struct {
	status int
	header http.Header
	body   string
}

func jsonReply(status int, body string) *reply {
	return &reply{status, http.Header{"Content-Type": {"application/json"}}, body}
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	answer := c.answer(call{r, strings.TrimSuffix(r.Host, ":443"), body})
	c.mu.Lock()
	c.requests = append(c.requests, Request{"https://" + r.Host + r.RequestURI, r.Header.Clone(), body, answer.status})
	c.mu.Unlock()
	for name, values := range answer.header {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

func (c *Cloud) answer(r call) *reply {
	onAWS := bedrockHost.MatchString(r.host) || mantleHost.MatchString(r.host)
	switch {
	case r.Method != http.MethodPost:
		return jsonReply(http.StatusMethodNotAllowed, "{}")
	case onAWS && strings.HasPrefix(r.URL.Path, "/openai/v1/"):
		return c.bedrockOpenAI(r)
	case bedrockHost.MatchString(r.host):
		return c.bedrock(r)
	case mantleHost.MatchString(r.host):
		return c.mantle(r)
	case vertexHost.MatchString(r.host):
		return c.vertex(r)
	case azureHost.MatchString(r.host):
		return c.azure(r)
	case r.host == "openrouter.ai":
		return c.openRouter(r)
	case strings.HasPrefix(r.host, "127.0.0.1:"):
		return c.ollama(r)
	}
	c.t.Errorf("no cloud has the address %s%s", r.host, r.URL)
	return jsonReply(http.StatusNotFound, "{}")
}

// infer has the script answer a request in the maker's own form, and bills the list price times premium.
func (c *Cloud) infer(path string, body fields, m model, premium float64) (answer *reply, cost float64) {
	c.serving.Lock()
	defer c.serving.Unlock()
	before := c.model.Bill().Cost(m.rates)
	body["model"] = quoted(m.name)
	w := httptest.NewRecorder()
	c.model.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body.encode())))
	cost = (c.model.Bill().Cost(m.rates) - before) * premium
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bill += cost
	return &reply{w.Code, w.Header(), w.Body.String()}, cost
}
