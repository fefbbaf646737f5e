package egress

import (
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/login"
)

// BenchmarkFirstByte reports the time that the gateway adds to the first byte of a streamed reply, its
// durable reservation included: for a plain request, for one signed for Bedrock, and for one rewritten for Vertex.
// The short turns are the harder case, since the filter's work goes by the number of values.
func BenchmarkFirstByte(b *testing.B) {
	for _, shell := range []struct{ name, variables string }{
		{"plain", "ANTHROPIC_API_KEY=" + realKey + " ANTHROPIC_BASE_URL="},
		{"signed", "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID=AKID " +
			"AWS_SECRET_ACCESS_KEY=" + realKey + " ANTHROPIC_BEDROCK_BASE_URL="},
		{"rewritten", "CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_VERTEX_PROJECT_ID=project ANTHROPIC_VERTEX_BASE_URL="},
	} {
		b.Run("100KB/"+shell.name, func(b *testing.B) { benchFirstByte(b, shell.variables, conversation(100<<10, 50)) })
		b.Run("100KB-short-turns/"+shell.name, func(b *testing.B) {
			benchFirstByte(b, shell.variables, conversation(100<<10, 2))
		})
		b.Run("2MB/"+shell.name, func(b *testing.B) { benchFirstByte(b, shell.variables, conversation(2<<20, 50)) })
	}
}

// conversation is a request of at least size bytes, in which each tool's result has so many lines.
func conversation(size, lines int) call {
	turn := `{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"Bash",` +
		`"input":{"command":"cat main.go"}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"` +
		strings.Repeat(`\tif err := run(\"x\"); err != nil {\n`, lines) + `"}]},`
	return call{Anthropic, plain.path, `{"model":"claude-haiku-4-5","max_tokens":1000,"stream":true,"messages":[` +
		strings.Repeat(turn, size/len(turn)+1) + `{}]}`}
}

// benchFirstByte sends each request straight and through the gateway. The shell ends in the name of a base URL.
func benchFirstByte(b *testing.B, shell string, c call) {
	const events = `data: {"type":"message_start","message":{"usage":{"input_tokens":1,"output_tokens":1}}}` + "\n\n" +
		`data: {"type":"message_delta","usage":{"output_tokens":1}}` + "\n\n" + `data: {"type":"message_stop"}` + "\n\n"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, events)
	}))
	defer server.Close()
	route, err := FindRoute(b.Context(), Wish{
		Provider: Anthropic, Host: login.Host{Env: strings.Fields(shell + server.URL)},
		Stored: map[Service]login.Stored{"vertex": {Command: "echo " + realKey}},
	})
	if err != nil {
		b.Fatal(err)
	}
	r := newRig(b, nil, func(cfg *Config) {
		cfg.Routes, cfg.Log, cfg.Reservations = []Route{route}, io.Discard, io.Discard
	})
	firstByte := func(transport *http.Transport) time.Duration {
		req := c.request()
		req.URL.Host = server.Listener.Addr().String()
		start := time.Now()
		resp, err := transport.RoundTrip(req)
		if err != nil || resp.StatusCode != http.StatusOK {
			b.Fatal(resp, err)
		}
		defer resp.Body.Close()
		_, _ = resp.Body.Read(make([]byte, 1))
		took := time.Since(start)
		if _, err := io.Copy(io.Discard, resp.Body); err != nil {
			b.Fatal(err)
		}
		return took
	}
	straight, agent := &http.Transport{}, r.agent(Anthropic)
	var added []time.Duration
	for b.Loop() {
		added = append(added, firstByte(agent.transport)-firstByte(straight))
		if len(added)%maxRequests == 0 {
			agent = r.agent(Anthropic)
		}
	}
	slices.Sort(added)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added[len(added)/2].Seconds()*1000, "added-ms")
	b.ReportMetric(added[len(added)*9/10].Seconds()*1000, "p90-ms")
}

// BenchmarkLargestBodies reports the heap that the process has had to take
// after a box sends the largest body allowed on 16 connections at once.
func BenchmarkLargestBodies(b *testing.B) {
	r := newRig(b, nil, upstream(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusBadRequest)
	})), func(cfg *Config) { cfg.MaxCost = 1000 })
	agent := r.agent(Anthropic)
	for b.Loop() {
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() {
				const head, tail = `{"model":"m","system":"`, `"}`
				req := plain.request()
				req.Body = io.NopCloser(io.MultiReader(strings.NewReader(head),
					io.LimitReader(letters{}, int64(maxBody-len(head+tail))), strings.NewReader(tail)))
				req.ContentLength = maxBody
				if got := agent.do(req); got.status != http.StatusBadRequest {
					b.Error(got)
				}
			})
		}
		wg.Wait()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys)/1e6, "heap-MB")
}

type letters struct{}

func (letters) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}
