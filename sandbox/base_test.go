package sandbox

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestABaseIsReusedOnlyByItsOwnerRepositoryAndDescendants(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	root := f.spec.Commit
	f.spec.Commit = f.commit("Second", map[string]string{"a": "second\n"})
	f.spec.Setup = []Command{{Argv: shell("cat a >> ~/setups")}}
	base := f.prepare()
	f.agent(base, "touch ~/agent /tmp/agent ignored untracked")

	child := f.commit("Third", map[string]string{"a": "third\n"})
	sibling := f.commitTree("HEAD^{tree}", root, "Sibling")
	image, err := f.engine.backend.inspectImage(t.Context(), f.spec.Image)
	must(t, err)
	for _, c := range []struct {
		name   string
		engine *Engine
		change func(*Spec)
		want   bool
	}{
		{"the same commit", f.engine, func(*Spec) {}, true},
		{"a descendant", f.engine, func(s *Spec) { s.Commit = child }, true},
		{"an ancestor", f.engine, func(s *Spec) { s.Commit = root }, false},
		{"a sibling", f.engine, func(s *Spec) { s.Commit = sibling }, false},
		{"another repository", f.engine, func(s *Spec) { s.Key = "other" }, false},
		{"another setup", f.engine, func(s *Spec) { s.Setup = nil }, false},
		{"another owner", openEngine(t), func(*Spec) {}, false},
	} {
		spec := f.spec
		c.change(&spec)
		found, err := c.engine.findBase(t.Context(), c.engine.baseKey(image.id, spec), spec)
		if err != nil || (found != nil) != c.want {
			t.Errorf("%s: found %+v, %v", c.name, found, err)
		}
	}

	f.spec.Commit = child
	f.check(f.prepare(), `test "$(echo $(cat ~/setups))" = "second third"; `+
		`for x in ~/agent /tmp/agent ignored untracked; do test ! -e $x; done`)
}

// Git in a box compares only sizes and whole seconds.
func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	f.spec.Setup = []Command{{Argv: shell("touch -d 2001-01-01 a b c d; git status")}}
	base := f.prepare()
	for _, c := range []struct{ script, file, want string }{
		{"mv a b", "b", "aaa"},
		{"echo new > c; touch -r d c", "c", "new"},
		{"echo one > d; git add d; echo two > d", "d", "two"},
		{"echo six > d", "d", "six"},
	} {
		work := f.agent(base, c.script)
		if got := f.Git("show", string(work.Tree)+":"+c.file); got != c.want {
			t.Errorf("after `%s`, %s holds %q", c.script, c.file, got)
		}
		f.spec.Commit = f.commitTree(work.Tree, f.spec.Commit, "Pass")
		base.Holds(f.spec.Commit)
	}
}

func TestTheWorktreeKeepsOnlyIgnoredFilesAndOnlyUntilARollback(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	work := f.agent(base, "echo kept > ignored; echo x > a; mkdir -p new/locked; touch new/locked/f ~/x; "+
		"chmod 555 new/locked; ln -s /etc/passwd link; mkfifo pipe", "ignored", "link", "pipe")
	if len(work.Files) != 1 || string(work.Files[0].Data) != "kept\n" {
		t.Errorf("collected %+v", work.Files)
	}
	f.agent(base,
		`test "$(cat a)" = aaa; test ! -e new; test ! -e ~/x; test -z "$(git status --porcelain)"; touch ignored`)
	f.agent(base, "test -e ignored")
	base.Rollback()
	f.agent(base, "test ! -e ignored")
}

func TestASymlinkCannotDivertAFileAndALongMessageIsCutBetweenWords(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	work := f.agent(base,
		`mkdir away; touch away/x; ln -s away tests; git add -A; git commit -qm "Short $(seq -s '' 1000)"`)
	if len(work.Messages) != 1 || work.Messages[0] != "Short" {
		t.Errorf("messages: %q", work.Messages)
	}
	command, out := script("test ! -L tests; test -f tests/deep/hidden; test ! -e away/deep")
	commit := f.commitTree(work.Tree, f.spec.Commit, "Pass")
	job := Job{Commit: commit, Files: []File{{Path: "tests/deep/hidden"}}, Command: command, Last: true}
	if r, err := base.Check(t.Context(), job); err != nil || !r.Green {
		t.Errorf("the check %s, %v:\n%s", r, err, out)
	}
}

func TestSetupSeesOnlyTheCommitThatItIsGiven(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	// With no parent, as when the history between the two is cut off.
	f.spec.SetupAt = git.ID(f.Git("commit-tree", "-m", "Older", "HEAD^{tree}"))
	f.spec.Commit, f.spec.Private = f.commit("Second", map[string]string{"a": "second\n", "new": "new\n"}), true
	setup, _ := script("test ! -e new; cp a made")
	f.spec.Setup = []Command{setup}
	f.check(f.prepare(), `test "$(echo $(cat made a new))" = "aaa second new"; test -z "$(git status --porcelain)"; `+
		`test $(git rev-parse HEAD) = `+string(f.spec.Commit))
}

func TestAPrivateBaseIsSavedToTheEndSoThatCloseRemovesIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.spec.Private, f.spec.Progress = true, func(step string) {
		if strings.HasPrefix(step, "saving") {
			time.AfterFunc(10*time.Millisecond, cancel)
		}
	}
	if _, _, err := f.engine.Prepare(ctx, f.spec); !errors.Is(err, context.Canceled) {
		must(t, err)
	}
	must(t, f.engine.Close())
	if left, err := f.engine.Owned(t.Context()); err != nil || len(left) > 0 {
		t.Errorf("left %+v, %v", left, err)
	}
}

// sentFrom notes the commit that each pack was relative to.
type sentFrom struct {
	Source
	haves *[]git.ID
}

func (s sentFrom) Pack(ctx context.Context, w io.Writer, want, have git.ID) error {
	*s.haves = append(*s.haves, have)
	return s.Source.Pack(ctx, w, want, have)
}

func TestAnAdvancedBaseKeepsTheWorktreeAndRunsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	var haves []git.ID
	f.spec.Source = sentFrom{f.spec.Source, &haves}
	setup, _ := script("echo once >> ~/setup; echo tool > from-setup")
	f.spec.Setup = []Command{setup}
	base := f.prepare()
	f.agent(base, "touch ignored")
	landed := f.commit("Landed", map[string]string{"b": "landed"})
	must(t, base.Advance(t.Context(), landed))

	haves, f.spec.Commit = nil, f.commit("Next", map[string]string{"c": "next"})
	f.agent(base, "test -e ignored; test -e b; test -e c")
	f.check(base, `test ! -e ignored; test -e b; test -e c; test "$(cat ~/setup)" = once`)
	if len(haves) != 2 || haves[0] != landed || haves[1] != landed {
		t.Errorf("packs were relative to %v, not %s", haves, landed)
	}

	// Were this taken in, a later commit could delete what setup made.
	if err := base.Advance(t.Context(), f.commit("Over", map[string]string{"from-setup": "the agent's"})); err == nil {
		t.Error("the base took a commit that replaces a file of setup's")
	}
	f.check(base, `test "$(cat from-setup)" = tool`)
}
