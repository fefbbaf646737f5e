package egress

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
)

// keepAlives are what each API's clients take for a sign of life and otherwise
// ignore. codex does not count a comment, and gemini cannot read one.
var keepAlives = map[filter.API]string{
	filter.Messages:  "event: ping\ndata: {\"type\":\"ping\"}\n\n",
	filter.Responses: "event: keepalive\ndata: {\"type\":\"keepalive\"}\n\n",
	filter.Chat:      ": keep-alive\n\n",
	filter.Gemini:    "\n\n",
}

// patientWriter keeps a box waiting for a slow provider. Left alone, an agent
// gives up after one to five minutes, and pays for the same request again.
//
// If it has had to send the status 200 itself, an error that follows goes into
// the stream as an event.
type patientWriter struct {
	box    http.ResponseWriter
	header http.Header
	api    filter.API
	stream bool
	quit   chan struct{}
	ticker sync.WaitGroup

	mu         sync.Mutex
	started    bool   // the box has a status
	lateStatus int    // the status of an error that came after the box had one
	spoke      bool   // an event has been written since the last tick
	tail       []byte // the last few bytes of the provider's reply
}

func newPatientWriter(box http.ResponseWriter) *patientWriter {
	return &patientWriter{box: box, header: http.Header{}, quit: make(chan struct{})}
}

// keepAlive fills each silence of this length, until close.
func (p *patientWriter) keepAlive(api filter.API, stream bool, interval time.Duration) {
	p.api = api
	p.stream = stream
	p.ticker.Go(func() {
		for {
			select {
			case <-p.quit:
				return
			case <-time.After(interval):
				p.tick()
			}
		}
	})
}

func (p *patientWriter) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spoke || p.lateStatus != 0 || !p.betweenEvents() {
		p.spoke = false
		return
	}
	contentType := "application/json"
	sign := "\n"
	if p.stream {
		contentType = "text/event-stream"
		sign = keepAlives[p.api]
	}
	if !p.started {
		p.started = true
		p.box.Header().Set("Content-Type", contentType)
	}
	_, _ = io.WriteString(p.box, sign) // the relay finds out that the box has gone
	_ = http.NewResponseController(p.box).Flush()
}

func (p *patientWriter) betweenEvents() bool {
	blankLine := bytes.HasSuffix(p.tail, []byte("\n\n")) || bytes.HasSuffix(p.tail, []byte("\r\n\r\n"))
	return len(p.tail) == 0 || (p.stream && blankLine)
}

// close must be called before the handler returns.
func (p *patientWriter) close() {
	close(p.quit)
	p.ticker.Wait()
	if p.lateStatus != 0 && !p.stream {
		panic(http.ErrAbortHandler) // a plain reply has no other way left to fail
	}
}

func (p *patientWriter) Header() http.Header { return p.header }

func (p *patientWriter) WriteHeader(status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.started:
		p.started = true
		p.spoke = true
		maps.Copy(p.box.Header(), p.header)
		p.box.WriteHeader(status)
	case status >= 300:
		p.lateStatus = status
	}
}

// Write follows WriteHeader. The body of an error must come in one call.
func (p *patientWriter) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lateStatus != 0 {
		if !p.stream {
			return len(b), nil
		}
		_, err := io.WriteString(p.box, errorEvent(p.api, p.lateStatus, b))
		return len(b), err
	}
	const tailSize = len("\r\n\r\n")
	p.tail = append(p.tail, b[max(len(b)-tailSize, 0):]...)
	p.tail = p.tail[max(len(p.tail)-tailSize, 0):]
	p.spoke = p.spoke || bytes.Contains(b, []byte("data:"))
	return p.box.Write(b)
}

// FlushError serves http.ResponseController.
func (p *patientWriter) FlushError() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return http.NewResponseController(p.box).Flush()
}

// errorEvent puts the body of an error in the form that the API gives one inside a stream.
func errorEvent(api filter.API, status int, body []byte) string {
	var reply struct{ Error json.RawMessage }
	_ = json.Unmarshal(body, &reply) // a proxy's own page has no such field
	var detail bytes.Buffer
	if !bytes.HasPrefix(reply.Error, []byte("{")) || json.Compact(&detail, reply.Error) != nil {
		code := `"server_error"`
		if api == filter.Gemini {
			code = fmt.Sprint(status)
		}
		fmt.Fprintf(&detail, `{"type":"api_error","code":%s,"message":"the provider answered %d"}`, code, status)
	}
	switch api {
	case filter.Messages:
		return fmt.Sprintf("event: error\ndata: {\"type\":\"error\",\"error\":%s}\n\n", &detail)
	case filter.Responses:
		const failed = `{"type":"response.failed","sequence_number":0,"response":{"status":"failed","error":%s}}`
		return fmt.Sprintf("event: response.failed\ndata: "+failed+"\n\n", &detail)
	case filter.Chat:
		return fmt.Sprintf("data: {\"error\":%s}\n\n", &detail)
	}
	return fmt.Sprintf(`{"error":%s}`, &detail)
}
