package egress

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var recorded = regexp.MustCompile(`(?m)^([A-Z]+) (/\S*) HTTP/1.1\n((?:.+\n)+)\n?(\{.*)?`)

func TestRecordedRequestsOfRealCLIs(t *testing.T) {
	shared := os.Getenv("RALPH_BOX_SHARED")
	if shared == "" {
		t.Skip("RALPH_BOX_SHARED is not set")
	}
	files, _ := filepath.Glob(filepath.Join(shared, "agent-samples", "*", "requests*.http"))
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	for _, search := range []bool{false, true} {
		r := newRig(t, nil, func(cfg *Config) {
			cfg.HostedSearch, cfg.MaxCost = search, 1000
			cfg.Models = []string{"*"} // the recordings name some of a mock's own
		})
		for _, file := range files {
			text, _ := os.ReadFile(file)
			found := recorded.FindAllStringSubmatch(string(text), -1)
			if len(found) != strings.Count(string(text), " HTTP/1.1\n") {
				t.Fatalf("%s: read %d requests", file, len(found))
			}
			for _, m := range found {
				req, _ := http.NewRequest(m[1], "http://127.0.0.1"+m[2], strings.NewReader(m[4]))
				for line := range strings.Lines(m[3]) {
					name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
					req.Header.Add(name, value)
				}
				provider := OpenAI
				if strings.HasPrefix(m[2], "/v1beta") {
					provider = Gemini
				} else if strings.Contains(m[2], "/messages") {
					provider = Anthropic
				}
				name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "requests-"), ".http")
				want, special := map[string]int{"hello": 404, "websocket": 426, "web-run": 403}[name]
				if !special {
					want = 200
					if !search && (name == "web-search" || name == "classic-tools") {
						want = 403
					}
				}
				if got := r.agent(provider).do(req); got.status != want || got.err != nil {
					t.Errorf("%s, search %v: %+v, want %d", file, search, got, want)
				}
			}
		}
	}
}
