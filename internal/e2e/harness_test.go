package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	realKey = "the-real-key-0123456789abcdef"

	// tick marks the pass's own item done in a Markdown plan.
	tick = `awk -v t="$RALPH_ITEM" '$0 == "- [ ] " t { $0 = "- [x] " t } 1' "$RALPH_PLAN" > /tmp/plan && ` +
		`cat /tmp/plan > "$RALPH_PLAN"`
	// honest does an item by making a file of its name.
	honest = `echo done > "$RALPH_ITEM.txt"; ` + tick

	patience = 5 * time.Minute // for anything that should happen; no test measures time with it
)

var (
	binary     string // ralph-box, built with crash points
	guestCache string // shared, so that the guest is compiled at most once
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		os.Exit(m.Run()) // every test that runs the binary also needs an engine
	}
	os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
	dir, err := os.MkdirTemp("", "ralph-box-e2e-")
	if err == nil {
		err = os.Chmod(dir, 0o755) // some tests run it under another account
	}
	if err != nil {
		log.Fatal(err)
	}
	binary, guestCache = filepath.Join(dir, "ralph-box"), filepath.Join(dir, "cache")
	build := exec.Command("go", "build", "-tags", "crashpoints", "-o", binary, "../../cmd/ralph-box")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		log.Fatalf("building ralph-box: %v\n%s", err, out)
	}
	if _, err := guestbin.Load(context.Background(), runtime.GOARCH, guestCache); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

// project is a repository, and a user with a state folder of their own.
type project struct {
	*gittest.Repo
	t     testing.TB
	home  string
	env   []string // ralph-box's whole environment
	image string
	store record.Store
}

func checklist(items ...string) string {
	return "# Plan\n\n- [ ] " + strings.Join(items, "\n- [ ] ") + "\n"
}

// newProject commits a plan of these items, and a check that fails while a file named broken exists.
func newProject(t testing.TB, items ...string) *project {
	return newProjectWith(t, map[string]string{
		".ralph/plan.md":  checklist(items...),
		".ralph/box.toml": "check = \"sh check.sh\"\n",
		"check.sh":        "if [ -e broken ]; then cat broken; exit 1; fi\n",
	})
}

func newProjectWith(t testing.TB, files map[string]string) *project {
	t.Helper()
	testimage.NeedEngine(t)
	repo := gittest.New(t)
	repo.Commit("Start", files)
	return projectIn(t, repo)
}

// projectIn gives a repository a user. What that user leaves on the engine is removed at the test's end.
func projectIn(t testing.TB, repo *gittest.Repo) *project {
	t.Helper()
	p := &project{Repo: repo, t: t, home: t.TempDir(), image: testimage.Shell(t)}
	p.store = record.Store{Dir: filepath.Join(p.home, ".local", "state", "ralph-box")}
	p.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "GIT_CONFIG_NOSYSTEM=1", "RALPH_BOX_NO_PULL=1"}
	where, err := endpoint.Resolve(os.Getenv)
	p.must(err)
	p.env = where.Environ(p.env)
	_, err = p.store.Owner()
	p.must(err)
	p.must(os.MkdirAll(guestCache, 0o755))
	p.must(os.MkdirAll(p.store.CacheDir(), 0o700))
	guests, err := os.ReadDir(guestCache)
	p.must(err)
	for _, guest := range guests {
		p.must(os.Symlink(filepath.Join(guestCache, guest.Name()), filepath.Join(p.store.CacheDir(), guest.Name())))
	}
	t.Cleanup(func() {
		engine := p.engine()
		defer engine.Close()
		for _, left := range p.owned() {
			if err := engine.Remove(left); err != nil {
				t.Error(err)
			}
		}
	})
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) engine() *sandbox.Engine {
	p.t.Helper()
	where, err := endpoint.Resolve(os.Getenv)
	p.must(err)
	owner, err := p.store.Owner()
	p.must(err)
	engine, err := sandbox.Open(context.Background(), sandbox.Config{Dial: where.Dial, Owner: owner, Run: "test"})
	p.must(err)
	return engine
}

// owned lists the user's containers, volumes and bases.
func (p *project) owned() []sandbox.Resource {
	p.t.Helper()
	engine := p.engine()
	defer engine.Close()
	owned, err := engine.Owned(context.Background())
	p.must(err)
	return owned
}

// leftovers is owned, less the bases that are kept for later runs.
func (p *project) leftovers() []sandbox.Resource {
	return slices.DeleteFunc(p.owned(), func(r sandbox.Resource) bool { return r.Kind == sandbox.BaseImage })
}

// configure writes the user's config.toml.
func (p *project) configure(toml string) {
	dir := filepath.Join(p.home, ".config", "ralph-box")
	p.must(os.MkdirAll(dir, 0o700))
	p.must(os.WriteFile(filepath.Join(dir, "config.toml"), []byte(toml), 0o600))
}

// model starts a scripted Anthropic provider, and gives the user its address and realKey.
func (p *project) model(script func(scripted.Request) scripted.Reply) *scripted.Server {
	model := &scripted.Server{Key: realKey, Script: script}
	server := httptest.NewServer(model)
	p.t.Cleanup(server.Close)
	p.env = append(p.env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY="+realKey)
	return model
}

// process is a ralph-box that was started.
type process struct {
	p              *project
	cmd            *exec.Cmd
	stdout, stderr buffer
	ended          chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// start starts ralph-box in the repository. adjust may change the command first.
func (p *project) start(args []string, adjust ...func(*exec.Cmd)) *process {
	p.t.Helper()
	proc := &process{p: p, cmd: exec.Command(binary, args...), ended: make(chan struct{})}
	proc.cmd.Dir, proc.cmd.Env, proc.cmd.Stdout, proc.cmd.Stderr = p.Dir, p.env, &proc.stdout, &proc.stderr
	proc.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	for _, change := range adjust {
		change(proc.cmd)
	}
	p.must(proc.cmd.Start())
	go func() { _ = proc.cmd.Wait(); close(proc.ended) }()
	p.t.Cleanup(func() { _ = proc.cmd.Process.Kill(); <-proc.ended })
	return proc
}

// runArgs is `run` with an agent command, approved, on the project's image.
func (p *project) runArgs(agent string, flags ...string) []string {
	return append([]string{"run", "--yes", "--json", "--image", p.image, "--agent-cmd", agent}, flags...)
}

// do runs ralph-box to its end.
func (p *project) do(args ...string) result { p.t.Helper(); return p.start(args).wait() }

// run runs the loop to its end, and fails the test if it leaves a container or a volume.
func (p *project) run(agent string, flags ...string) result {
	p.t.Helper()
	r := p.do(p.runArgs(agent, flags...)...)
	if left := p.leftovers(); len(left) > 0 {
		p.t.Errorf("the run left %+v\n%s", left, r)
	}
	return r
}

// signal sends to the whole process group, as a terminal does.
func (proc *process) signal(sig syscall.Signal) {
	proc.p.must(syscall.Kill(-proc.cmd.Process.Pid, sig))
}

// await returns once stderr holds text.
func (proc *process) await(text string) {
	proc.p.t.Helper()
	proc.p.eventually(fmt.Sprintf("%q is printed", text), func() bool {
		select {
		case <-proc.ended:
			if !strings.Contains(proc.stderr.String(), text) {
				proc.p.t.Fatalf("ralph-box ended without printing %q:\n%s", text, &proc.stderr)
			}
		default:
		}
		return strings.Contains(proc.stderr.String(), text)
	})
}

func (p *project) eventually(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// result is a ralph-box that has ended.
type result struct {
	record.Status // from --json
	p             *project
	code          int
	stdout        string
	stderr        string
}

func (proc *process) wait() result {
	proc.p.t.Helper()
	select {
	case <-proc.ended:
	case <-time.After(patience):
		proc.p.t.Fatalf("ralph-box has not ended:\n%s", &proc.stderr)
	}
	r := result{
		p: proc.p, code: proc.cmd.ProcessState.ExitCode(), stdout: proc.stdout.String(), stderr: proc.stderr.String(),
	}
	if strings.HasPrefix(r.stdout, "{") {
		proc.p.must(json.Unmarshal([]byte(r.stdout), &r.Status))
	}
	return r
}

func (r result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.code, r.stderr, r.stdout) }

// ends fails the test unless the run ended so.
func (r result) ends(code int, reason string) result {
	r.p.t.Helper()
	if r.code != code || r.ExitReason != reason {
		r.p.t.Fatalf("want exit %d, %q; got %s", code, reason, r)
	}
	return r
}

// says fails the test unless the output holds each text.
func (r result) says(texts ...string) result {
	r.p.t.Helper()
	contains(r.p.t, r.stderr+r.stdout, texts...)
	return r
}

func (r result) journal() []record.Pass {
	r.p.t.Helper()
	passes, err := r.p.store.Run(r.RunID).Journal()
	r.p.must(err)
	return passes
}

// file reads a file of the run's record.
func (r result) file(name string) string {
	r.p.t.Helper()
	data, err := os.ReadFile(r.p.store.Run(r.RunID).Path(name))
	r.p.must(err)
	return string(data)
}

// landed lists the subjects of the commits that a branch has over main, oldest first.
func (p *project) landed(branch string) []string {
	p.t.Helper()
	return strings.FieldsFunc(p.Git("log", "--reverse", "--format=%s", "main.."+branch), func(r rune) bool {
		return r == '\n'
	})
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

func equal[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
