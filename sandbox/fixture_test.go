package sandbox

import (
	"context"
	"crypto/rand"
	"flag"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/internal/text/tail"
)

var guestCache string

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		os.Exit(m.Run()) // no box starts, so no guest is needed
	}
	var err error
	guestCache, err = os.MkdirTemp("", "ralph-box-guest-")
	if err == nil {
		_, err = guestbin.Load(context.Background(), runtime.GOARCH, guestCache)
	}
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	os.RemoveAll(guestCache)
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// repoSource serves boxes straight from a test repository.
type repoSource struct{ *gittest.Repo }

func (s repoSource) Pack(_ context.Context, w io.Writer, want, have git.ID) error {
	if have != "" {
		want += "\n^" + have
	}
	_, err := io.WriteString(w, s.Pipe(string(want)+"\n", "pack-objects", "--revs", "--stdout", "-q"))
	return err
}

func (repoSource) Shallow(context.Context) ([]git.ID, error) { return nil, nil }

func (s repoSource) Contains(_ context.Context, commit, ancestor git.ID) (bool, error) {
	return slices.Contains(strings.Fields(s.Git("rev-list", string(commit))), string(ancestor)), nil
}

func (s repoSource) Receive(_ context.Context, pack io.Reader, _ int64, _, _ git.ID) error {
	data, err := io.ReadAll(pack)
	if err == nil {
		s.Pipe(string(data), "unpack-objects", "-q")
	}
	return err
}

// fixture is a new owner's engine and a repository with one commit.
type fixture struct {
	*gittest.Repo
	t      *testing.T
	engine *Engine
	spec   Spec
}

func newFixture(t *testing.T, image string, adjust ...func(*Config)) *fixture {
	t.Helper()
	underTest.offer(t, image)
	f := &fixture{Repo: gittest.New(t), t: t, engine: openEngine(t, adjust...)}
	commit := f.commit("Start", map[string]string{
		"a": "aaa\n", "b": "bbb\n", "c": "ccc\n", "d": "ddd\n", ".gitignore": "ignored\n",
	})
	f.spec = Spec{
		Image: image, Key: f.Dir, Source: repoSource{f.Repo}, Format: "sha1", Commit: commit, Branch: "ralph/test",
	}
	return f
}

// openEngine fails the test if Close leaves anything but bases.
func openEngine(t *testing.T, adjust ...func(*Config)) *Engine {
	t.Helper()
	testimage.NeedEngine(t)
	cfg := Config{
		Owner: "test-" + rand.Text(), Run: "test", CacheDir: guestCache,
		Memory: 512 << 20, Pids: 256,
	}
	underTest.connect(t, &cfg)
	for _, change := range adjust {
		change(&cfg)
	}
	e, err := Open(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() {
		must(t, e.Close())
		left, err := e.Owned(context.Background())
		must(t, err)
		for _, r := range left {
			if r.Kind != BaseImage {
				t.Errorf("Close left %+v", r)
			}
			must(t, e.Remove(r))
		}
	})
	return e
}

func (f *fixture) prepare() *Base {
	f.t.Helper()
	base, result, err := f.engine.Prepare(f.t.Context(), f.spec)
	if err != nil || base == nil {
		f.t.Fatalf("no base: %v, %v", result, err)
	}
	return base
}

// script is a command that stops at its first failure, and what it prints.
func script(text string) (Command, *tail.Buffer) {
	out := tail.New(16 << 10)
	return Command{Argv: []string{"sh", "-exc", text}, Stdout: out, Stderr: out}, out
}

// check fails the test unless the script is green in a check box.
func (f *fixture) check(base *Base, text string) {
	f.t.Helper()
	command, out := script(text)
	r, err := base.Check(f.t.Context(), Job{Commit: f.spec.Commit, Command: command, Last: true})
	if err != nil || !r.Green {
		f.t.Fatalf("the check %s, %v:\n%s", r, err, out)
	}
}

// agent fails the test unless the script succeeds in an agent box, and its work comes out.
func (f *fixture) agent(base *Base, text string, collect ...string) Work {
	f.t.Helper()
	command, out := script(text)
	job := Job{Commit: f.spec.Commit, Landed: f.spec.Commit, Command: command, Collect: collect}
	r, work, err := base.Agent(f.t.Context(), job)
	if err != nil || !r.succeeded() || work.Tree == "" {
		f.t.Fatalf("the agent %s, %v, %s:\n%s", r, err, work.Failure, out)
	}
	return work
}

func (f *fixture) commit(message string, files map[string]string) git.ID {
	return git.ID(f.Commit(message, files))
}

func (f *fixture) commitTree(tree, parent git.ID, message string) git.ID {
	return git.ID(f.Git("commit-tree", "-p", string(parent), "-m", message, string(tree)))
}
