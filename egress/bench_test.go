package egress

import (
	"io"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// BenchmarkFirstByte reports the median time that the gateway adds to the
// first byte of a reply, its durable reservation included.
func BenchmarkFirstByte(b *testing.B) {
	turn := `{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"Bash",` +
		`"input":{"command":"cat main.go"}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"` +
		strings.Repeat(`\tif err := run(\"x\"); err != nil {\n`, 50) + `"}]},`
	for name, size := range map[string]int{"100KB": 100 << 10, "2MB": 2 << 20} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, nil, func(cfg *Config) {
				cfg.Log = io.Discard
			}, upstream(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				_, _ = io.WriteString(w, `{"usage":{"input_tokens":1,"output_tokens":1}}`)
			})))
			c := call{
				Anthropic, plain.path, `{"model":"m","max_tokens":1000,"messages":[` +
					strings.Repeat(turn, size/len(turn)) + `{}]}`,
			}
			straight, _ := url.Parse(r.cfg.Routes[0].Upstream)
			firstByte := func(transport *http.Transport) time.Duration {
				req := c.request()
				req.URL.Host = straight.Host
				start := time.Now()
				resp, err := transport.RoundTrip(req)
				if err != nil || resp.StatusCode != 200 {
					b.Fatal(resp, err)
				}
				defer resp.Body.Close()
				_, _ = resp.Body.Read(make([]byte, 1))
				took := time.Since(start)
				_, _ = io.Copy(io.Discard, resp.Body)
				return took
			}
			direct, agent := &http.Transport{}, r.agent(Anthropic)
			var added []time.Duration
			for b.Loop() {
				added = append(added, firstByte(agent.transport)-firstByte(direct))
				if len(added)%maxRequests == 0 {
					agent = r.agent(Anthropic)
				}
			}
			slices.Sort(added)
			b.ReportMetric(added[len(added)/2].Seconds()*1000, "added-ms")
		})
	}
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
