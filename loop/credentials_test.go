package loop

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/policy"
)

// singleSignOn is a provider that takes one key at a time, and a key_command that prints the one in a file.
type singleSignOn struct {
	f     *fixture
	file  string
	valid atomic.Value
}

func (f *fixture) singleSignOn(key string) *singleSignOn {
	s := &singleSignOn{f: f, file: filepath.Join(f.t.TempDir(), "login")}
	s.signIn(key)
	model := &scripted.Server{Script: scripted.Sequence(scripted.Reply{Text: "OK"})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != s.valid.Load() {
			http.Error(w, `{"error":{"message":"Your session has ended"}}`, http.StatusUnauthorized)
			return
		}
		model.ServeHTTP(w, r)
	}))
	f.t.Cleanup(server.Close)
	f.env = append(f.env, "ANTHROPIC_BASE_URL="+server.URL)
	config := fmt.Sprintf("provider = 'anthropic'\nproviders.anthropic.key_command = 'cat %s'", s.file)
	f.sources.User = policy.File{Name: "config.toml", Data: []byte(config)}
	return s
}

func (s *singleSignOn) signIn(key string) {
	s.valid.Store(key)
	s.f.must(os.WriteFile(s.file, []byte(key), 0o600))
}

func TestEveryValueOfARenewedKeyIsHiddenAndNeverLands(t *testing.T) {
	const first, second = "first-of-two-values", "second-of-two-values"
	f := withPlan(t, "- [ ] one\n")
	login := f.singleSignOn(first)
	writing := func(key string) func(*fakebox.Box) {
		return func(b *fakebox.Box) {
			b.Say("The output is open.")
			login.signIn(second)
			paying(b)
			b.Say(first + " " + second)
			b.Write("notes.txt", key)
		}
	}
	f.agent(writing(second), writing(first), writing("nothing"))
	f.run("verbose").ends("complete", "a credential of the run's own", "[redacted] [redacted]")
	f.passes("gate_refused gate_refused landed")
	lacks(t, f.output, first, second)
	f.must(filepath.WalkDir(f.store.Dir, func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name) // a folder has none
		lacks(t, name+string(data), first, second)
		return err
	}))
}

func TestAnExpiredLoginStopsTheRunAndCostsNoItemAPass(t *testing.T) {
	const onePassEach = "preset = 'p'\n[[presets.p.steps]]\nkind = 'build'\nbudget = 1\n"
	for _, lanes := range []string{"parallel=1", "parallel=2"} {
		t.Run(lanes, func(t *testing.T) {
			const plan = "- [ ] [P] one\n- [ ] [P] two\n"
			f := newFixture(t, map[string]string{planFile: plan, ".ralph/box.toml": onePassEach})
			login := f.singleSignOn("the-expired-value")
			login.valid.Store("")
			f.engine.Agent = paying
			f.run(lanes).ends("agent_failed", "Your session has ended", "sign in again")
			state := f.state()
			used := state.Cycle.Passes
			for _, hand := range state.InHand {
				used += hand.Cycle.Passes
			}
			if used != 0 || len(f.journal()) > 2 {
				t.Errorf("%d of %d passes were counted", used, len(f.journal()))
			}
			login.signIn("the-current-value")
			f.resume(lanes).ends("complete")
		})
	}
}

func TestDoctorAsksTheModelOnlyWhenToldTo(t *testing.T) {
	f := newFixture(t, nil)
	login := f.singleSignOn("the-current-value")
	doctor := func(ask bool) string {
		var output strings.Builder
		f.adjust = func(o *Options) { o.AskModels = ask }
		Doctor(t.Context(), f.options(&output, "model=claude-haiku-4-5"))
		return output.String()
	}
	lacks(t, doctor(false), "answered")
	contains(t, doctor(true), "anthropic answered with claude-haiku-4-5: OK")
	login.valid.Store("")
	contains(t, doctor(true), "Your session has ended", "sign in again")
}
