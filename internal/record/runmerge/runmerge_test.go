package runmerge_test

import (
	"os"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/runmerge"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

type files = map[string]string

const (
	open   = "- [ ] one\n- [ ] two\n"
	ticked = "- [x] one\n- [x] two\n"
	edited = "- [ ] one\n- [ ] fix\n- [ ] two\n"
	merged = "- [x] one\n- [ ] fix\n- [x] two\n"
)

// night is a repository on main, after a run.
type night struct {
	*gittest.Repo
	t     *testing.T
	state record.State
}

func newNight(t *testing.T, work files) *night {
	n := &night{Repo: gittest.New(t), t: t}
	fork := n.Commit("Start", files{"plan.md": open, "code": "old\n", "other": "old\n", ".gitignore": "*.env\n"})
	n.Git("switch", "-qc", "ralph/plan")
	for name, text := range work {
		n.Write(name, text)
		n.Git("add", "--force", name)
	}
	tip := n.Commit("Work", files{"code": "new\n"})
	n.Git("switch", "-q", "main")
	n.state = record.State{
		Branch: "ralph/plan", Origin: "main", Fork: git.ID(fork), Landed: record.Snapshot{Commit: git.ID(tip)},
		Files: record.Files{Plan: "plan.md", Progress: "progress.md", Guardrails: "guardrails.md"},
	}
	return n
}

func (n *night) checkout() *git.Checkout {
	c, err := git.Open(n.t.Context(), n.Dir, n.Env)
	if err != nil {
		n.t.Fatal(err)
	}
	return c
}

// merge merges, having seen that the report would say whether git alone can.
func (n *night) merge(needed bool) {
	n.t.Helper()
	if got, err := runmerge.Needed(n.t.Context(), n.checkout(), n.state); err != nil || got != needed {
		n.t.Errorf("needed: %v, %v", got, err)
	}
	for range 2 { // the second time changes nothing
		if _, err := runmerge.IntoCheckout(n.t.Context(), n.checkout(), n.state); err != nil {
			n.t.Fatal(err)
		}
	}
	n.Git("merge-base", "--is-ancestor", "ralph/plan", "HEAD")
	n.want(n.Read("code"), "new\n")
}

func (n *night) want(got, want string) {
	n.t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		n.t.Errorf("got %q, want %q", got, want)
	}
}

func (n *night) status() string { return n.Git("status", "--short") }

func TestGitAloneWouldDo(t *testing.T) {
	t.Parallel()
	n := newNight(t, files{"plan.md": ticked})
	n.Write("other", "mine\n")
	n.merge(false)
	n.want(n.Git("rev-parse", "HEAD"), string(n.state.Landed.Commit))
	n.want(n.status(), "M other")
}

func TestCommittedEditsAreMergedByMeaning(t *testing.T) {
	t.Parallel()
	n := newNight(t, files{"plan.md": ticked, "progress.md": "theirs\n"})
	head := n.Commit("Steer", files{"plan.md": edited, "progress.md": "mine\n"})
	n.merge(true)
	n.want(n.Read("plan.md")+n.Read("progress.md")+n.status(), merged+"mine\ntheirs\n")
	n.want(n.Git("log", "-1", "--format=%P"), head+" "+string(n.state.Landed.Commit))
}

func TestUncommittedEditsStayUncommitted(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"saved", "staged", "after a commit"} {
		t.Run(how, func(t *testing.T) {
			n := newNight(t, files{"plan.md": ticked, "progress.md": "theirs\n"})
			top := ""
			if how == "after a commit" {
				top = "# Plan\n"
				n.Commit("Steer", files{"plan.md": top + open})
			}
			n.Write("plan.md", top+edited)
			n.Write("progress.md", "mine\n")
			if how == "staged" {
				n.Git("add", "--all")
			}
			n.merge(true)
			n.want(n.Read("plan.md")+n.Read("progress.md"), top+merged+"mine\ntheirs\n")
			n.want(n.Git("show", "HEAD:plan.md"), top+ticked)
			n.want(n.status(), "M plan.md\n M progress.md")
		})
	}
}

func TestAnEditThatTheRunTookUp(t *testing.T) {
	t.Parallel()
	const done = "- [x] one\n- [x] fix\n- [x] two\n"
	for name, c := range map[string]struct{ own, want, status string }{
		"leaves nothing to commit": {edited, done, ""},
		"can be undone":            {open + "- [ ] more\n", ticked + "- [ ] more\n", "M plan.md"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNight(t, files{"plan.md": done})
			n.state.Files.Seen = map[string][]byte{"plan.md": []byte(edited)}
			n.Write("plan.md", c.own)
			n.merge(true)
			n.want(n.Read("plan.md"), c.want)
			n.want(n.status(), c.status)
		})
	}
	t.Run("is not undone by a stash", func(t *testing.T) {
		n := newNight(t, files{"plan.md": "# Plan\n" + done})
		n.state.Files.Seen = map[string][]byte{"plan.md": []byte("# Plan\n" + edited)}
		n.Commit("Steer", files{"plan.md": "# Plan\n" + open})
		n.Write("plan.md", "# Plan\n"+edited)
		n.Git("stash")
		n.merge(true)
		n.want(n.Read("plan.md"), "# Plan\n"+done)
	})
}

func TestAnUntrackedPlanGetsTheTicksThatWereNotWrittenBack(t *testing.T) {
	t.Parallel()
	n := newNight(t, nil)
	n.state.Files.Plan = "mine.md"
	n.state.Files.Seen = map[string][]byte{"mine.md": []byte(open)}
	n.state.Landed.Untracked = map[string][]byte{"mine.md": []byte(ticked)}
	n.Write("mine.md", edited)
	n.merge(true)
	n.want(n.Read("mine.md")+n.status(), merged+"?? mine.md")
}

func TestAFailedMergeChangesNothing(t *testing.T) {
	t.Parallel()
	for want, prepare := range map[string]func(*night){
		"conflicts with main in code":   func(n *night) { n.Commit("Mine", files{"code": "mine\n"}) },
		"overwritten by merge:\n\tcode": func(n *night) { n.Write("code", "mine\n") },
		"keys.env":                      func(n *night) { n.Write("keys.env", "mine\n") },
		"staged in one version": func(n *night) {
			n.Write("plan.md", "- [ ] only in the index\n")
			n.Git("add", "plan.md")
		},
		"on no branch":     func(n *night) { n.Git("switch", "-q", "--detach") },
		"is under way":     func(n *night) { n.Git("bisect", "start") },
		"has been deleted": func(n *night) { n.Git("branch", "-D", "ralph/plan") },
	} {
		t.Run(want, func(t *testing.T) {
			n := newNight(t, files{"plan.md": ticked, "progress.md": "theirs\n", "keys.env": "theirs\n"})
			prepare(n)
			n.Write("plan.md", edited)
			n.Write("progress.md", "mine\n")
			all := func() string {
				keys, _ := os.ReadFile(n.Path("keys.env"))
				return n.Git("show-ref") + n.Git("ls-files", "--stage") + n.status() +
					n.Read("plan.md") + n.Read("progress.md") + n.Read("code") + string(keys)
			}
			before := all()
			_, err := runmerge.IntoCheckout(t.Context(), n.checkout(), n.state)
			if err == nil || !strings.Contains(err.Error(), want) || hint.Fix(err) == "" {
				t.Errorf("got %v", err)
			}
			n.want(all(), before)
		})
	}
}

func TestNoHookFilterOrDriverRuns(t *testing.T) {
	t.Parallel()
	n := newNight(t, files{"plan.md": ticked, ".gitattributes": "* merge=trip filter=trip\n"})
	n.Commit("Steer", files{"plan.md": edited})
	trip := "touch " + n.Path("ran")
	for _, hook := range []string{"post-merge", "post-index-change", "reference-transaction", "commit-msg"} {
		n.Write(".git/hooks/"+hook, "#!/bin/sh\n"+trip+"\n")
		if err := os.Chmod(n.Path(".git/hooks/"+hook), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	n.Git("config", "merge.trip.driver", trip)
	n.Git("config", "filter.trip.smudge", trip+"; cat")
	_, err := runmerge.IntoCheckout(t.Context(), n.checkout(), n.state)
	if _, ran := os.Stat(n.Path("ran")); err != nil || ran == nil {
		t.Errorf("got %v, and looking for the trace of a program gives %v", err, ran)
	}
	n.want(n.Read("plan.md"), merged)
}

func TestIntoBranchMovesNothing(t *testing.T) {
	t.Parallel()
	n := newNight(t, files{"plan.md": ticked})
	head := n.Commit("Steer", files{"plan.md": edited})
	n.Write("plan.md", "- [ ] not committed\n")
	before := n.Git("show-ref") + n.status()
	commit, conflicts, err := runmerge.IntoBranch(t.Context(), n.checkout(), runmerge.Update{
		Head: git.ID(head), Tip: n.state.Landed.Commit, Files: n.state.Files, Earlier: &n.state,
		Message: "Merge", Who: git.Identity{Name: "Test", Email: "test@example.com"},
	})
	if err != nil || len(conflicts) > 0 {
		t.Fatal(conflicts, err)
	}
	n.want(n.Git("show", string(commit)+":plan.md"), merged)
	n.want(n.Git("log", "-1", "--format=%P", string(commit)), string(n.state.Landed.Commit)+" "+head)
	n.want(n.Git("show-ref")+n.status(), before)
}
