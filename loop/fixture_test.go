package loop

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	planFile  = ".ralph/plan.md"
	branch    = "ralph/plan"
	twoItems  = "- [ ] one\n- [ ] two\n"
	dummyKey  = "sk-test-dummy-key-0123456789"
	brokenBit = "broken" // a commit that has this file fails the check
)

// secretToken has the shape of a real one.
var secretToken = "ghp_" + strings.Repeat("aB3dE6gH9", 4)

// fixture is a real repository and a real record, with fake boxes.
type fixture struct {
	t      *testing.T
	repo   *gittest.Repo
	engine *fakebox.Engine
	store  record.Store

	env      []string
	sources  policy.Sources
	adjust   func(*Options)
	output   string   // of the last command
	prompts  []string // that agents were given
	previous Outcome
}

// newFixture commits the files. Its agent is honest, and its check fails while there is a file called broken.
func newFixture(t *testing.T, files map[string]string) *fixture {
	t.Helper()
	t.Parallel()
	repo := gittest.New(t)
	committed := map[string]string{"README.md": "A project.\n"}
	maps.Copy(committed, files)
	repo.Commit("Start", committed)
	state := t.TempDir()
	f := &fixture{t: t, repo: repo, env: append(repo.Env, "XDG_STATE_HOME="+state), adjust: func(*Options) {}}
	f.store = record.Store{Dir: filepath.Join(state, "ralph-box")}
	f.engine = &fakebox.Engine{Check: func(b *fakebox.Box) {
		if text := b.Read(brokenBit); text != "" {
			b.Fail("FAIL: " + text)
		}
	}}
	f.agent(honest)
	return f
}

func withPlan(t *testing.T, text string) *fixture {
	t.Helper()
	return newFixture(t, map[string]string{planFile: text})
}

// honest writes a file for its item, and ticks it.
func honest(b *fakebox.Box) {
	b.Write(b.Item()+".txt", "done\n")
	b.Tick(b.Item())
}

func doNothing(*fakebox.Box) {}

// agent gives each pass the next script. The last one serves for all later passes.
func (f *fixture) agent(scripts ...func(*fakebox.Box)) {
	f.engine.Agent = func(b *fakebox.Box) {
		f.prompts = append(f.prompts, b.Prompt())
		script := scripts[0]
		if len(scripts) > 1 {
			scripts = scripts[1:]
		}
		script(b)
	}
}

// options takes flags as NAME or NAME=VALUE. -NAME drops one of the usual ones.
func (f *fixture) options(output io.Writer, flags ...string) Options {
	f.t.Helper()
	sources := f.sources
	sources.Getenv = environ.List(f.env).Get
	if data, err := os.ReadFile(f.repo.Path(".ralph/box.toml")); err == nil {
		sources.Project = policy.File{Name: ".ralph/box.toml", Data: data}
	}
	for _, flag := range append([]string{"yes", "check=run-tests", "agent-cmd=agent"}, flags...) {
		name, value, hasValue := strings.Cut(flag, "=")
		if !hasValue {
			value = "true"
		}
		if !strings.HasPrefix(name, "-") && !slices.Contains(flags, "-"+name) {
			sources.Flags = append(sources.Flags, policy.Flag{Name: name, Value: value})
		}
	}
	cfg, err := policy.Load(sources)
	f.must(err)
	opts := Options{Config: cfg, Dir: f.repo.Dir, Environ: f.env, Output: output, connect: f.engine.Connect}
	f.adjust(&opts)
	return opts
}

func (f *fixture) run(flags ...string) *fixture { return f.start("", flags) }

// resume takes up the last run that had a record.
func (f *fixture) resume(flags ...string) *fixture { return f.start(f.record().ID, flags) }

func (f *fixture) start(resume string, flags []string) *fixture {
	f.t.Helper()
	var output strings.Builder
	opts := f.options(&output, flags...)
	opts.Resume = resume
	id := f.previous.RunID
	f.previous = Run(f.t.Context(), opts)
	f.previous.RunID = cmp.Or(f.previous.RunID, id)
	f.output = output.String()
	return f
}

// ends sees that the last run ended for a reason, and said each of the texts.
func (f *fixture) ends(reason string, texts ...string) *fixture {
	f.t.Helper()
	if string(f.previous.Reason) != reason {
		f.t.Fatalf("the run ended as %s, want %s:\n%s", f.previous.Reason, reason, f.output)
	}
	contains(f.t, f.output, texts...)
	return f
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// landed sees that the branch has exactly these commits of its own, oldest first.
func (f *fixture) landed(subjects ...string) {
	f.t.Helper()
	got := f.repo.Git("log", "--reverse", "--format=%s", "main.."+branch)
	if want := strings.Join(subjects, "\n"); got != want {
		f.t.Errorf("the branch has:\n%s\nwant:\n%s\n%s", got, want, f.output)
	}
}

func (f *fixture) onBranch(name string) string { return f.repo.Pipe("", "show", branch+":"+name) }

func (f *fixture) filesOnBranch() string { return f.repo.Git("ls-tree", "-r", "--name-only", branch) }

func (f *fixture) record() record.Run { return f.store.Run(f.previous.RunID) }

func (f *fixture) state() record.State {
	f.t.Helper()
	state, err := f.record().State()
	f.must(err)
	return state
}

func (f *fixture) journal() []record.Pass {
	f.t.Helper()
	passes, err := f.record().Journal()
	f.must(err)
	return passes
}

// passes sees that the journal has these outcomes, separated by spaces.
func (f *fixture) passes(outcomes string) {
	f.t.Helper()
	var got []string
	for _, p := range f.journal() {
		got = append(got, string(p.ExitReason))
	}
	if strings.Join(got, " ") != outcomes {
		f.t.Errorf("the passes were %q, want %q:\n%s", got, outcomes, f.output)
	}
}

// model starts a scripted provider, and returns the flag that gives the agent a route to it.
func (f *fixture) model(script func(scripted.Request) scripted.Reply) string {
	server := httptest.NewServer(&scripted.Server{Script: script})
	f.t.Cleanup(server.Close)
	f.env = append(f.env, "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL="+server.URL)
	return "provider=anthropic"
}

// callModel sends one request through a box's route. The command fails unless that is answered.
func callModel(b *fakebox.Box) bool {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go b.Job.Route.ServeConn(theirs)
			return ours, nil
		},
	}}
	const body = `{"model":"claude-sonnet-4-5","max_tokens":1000,"messages":[{"role":"user","content":"hi"}]}`
	reply, err := client.Post("http://"+sandbox.RouteAddr+"/v1/messages", "application/json", strings.NewReader(body))
	if err != nil {
		b.Fail(err.Error())
		return false
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		b.Fail(string(text))
	}
	return reply.StatusCode == http.StatusOK
}

// paying is honest, once the model has answered.
func paying(b *fakebox.Box) {
	if callModel(b) {
		honest(b)
	}
}
