package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestLanesWorkAndCheckSideBySideWhileTheBaseAdvances(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	older := f.spec.Commit
	sibling := f.commit("Sibling", map[string]string{"a": "sibling\n"})
	f.Git("reset", "--hard", string(older))
	landed := f.commit("Landed", map[string]string{"a": "landed\n", "new": "new\n"})
	holds := map[git.ID]string{
		older:   `test "$(cat a)" = aaa; test ! -e new`,
		sibling: `test "$(cat a)" = sibling; test ! -e new`,
		landed:  `test "$(cat a)" = landed; test -e new`,
	}
	jobAt := func(commit git.ID, more string) Job {
		command, _ := script(holds[commit] + `; test -z "$(git status --porcelain)"; git log -p >/dev/null; ` + more)
		return Job{Commit: commit, Landed: older, Command: command}
	}
	commits := []git.ID{older, sibling, landed}
	lanes := []*Base{base, base.Lane(), base.Lane()}
	images := make([]string, len(lanes))
	var running sync.WaitGroup
	for n, lane := range lanes {
		running.Go(func() {
			for pass := range commits {
				own := fmt.Sprintf(`printf %d >> ignored; grep -x '%d\{%d\}' ignored`, n, n, pass+1)
				job := jobAt(commits[(n+pass)%len(commits)], own)
				if r, work, err := lane.Agent(t.Context(), job); err != nil || !r.succeeded() || work.Tree == "" {
					t.Errorf("lane %d, pass %d: %s, %v, %s", n, pass, r, err, work.Failure)
				}
				lane.Holds(job.Commit)
			}
		})
		running.Go(func() {
			if err := lane.Advance(t.Context(), landed); err != nil {
				t.Error(err)
			}
			images[n] = lane.ID()
			if r, err := base.Check(t.Context(), jobAt(commits[n], "test ! -e ignored")); err != nil || !r.Green {
				t.Errorf("check %d: %s, %v", n, r, err)
			}
		})
	}
	running.Wait()
	for _, image := range images {
		if image == base.first.id || image != images[0] {
			t.Errorf("from %s, the lanes moved to %v", base.first.id, images)
		}
	}
}

func TestACancelledCheckLeavesNoBox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	for _, after := range []time.Duration{2 * time.Millisecond, 100 * time.Millisecond, 2 * time.Second} {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(after, cancel)
		command, _ := script("sleep 1000")
		job := Job{Commit: f.spec.Commit, Command: command, Last: true}
		if _, err := base.Check(ctx, job); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled after %v: %v", after, err)
		}
	}
	f.engine.background.Wait()
	left, err := f.engine.Owned(t.Context())
	must(t, err)
	for _, r := range left {
		if r.Kind == Container {
			t.Errorf("left %+v", r)
		}
	}
}

func TestJobsSideBySidePoolTheirDisk(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	f.engine.cfg.Disk = 1 << 20
	f.engine.crowd.jobs.Add(1 << 20) // so many, since other users of the disk write too
	f.agent(base, "head -c 50000000 /dev/zero > ignored; sleep 1")
}

func TestSetupAtTheCommitOfTheBaseIsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	setup, _ := script("touch ~/installed")
	derived, err := f.prepare().Derive(t.Context(), f.spec.Commit, nil, []Command{setup})
	must(t, err)
	f.check(derived, "test -e ~/installed")
}
