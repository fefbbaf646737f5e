package sandbox

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestGitsWorkOnAnAgentsFilesIsLimited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base, e := f.prepare(), f.engine
	command, out := script("true")
	job := Job{Commit: f.spec.Commit, Landed: f.spec.Commit, Command: command, Last: true}

	blocking := job
	blocking.Command = Command{
		Argv:   shell("rm .git/HEAD; mkfifo .git/HEAD; echo"),
		Stdout: onOutput(func() { e.gitTimeout = watchEvery }),
	}
	_, work, err := base.Agent(t.Context(), blocking)
	if err != nil || !strings.Contains(work.Failure, "did not finish") {
		t.Errorf("an export that blocks: %+v, %v", work, err)
	}

	e.gitTimeout = time.Nanosecond
	r, err := base.Check(t.Context(), job)
	if err != nil || r.Green || !strings.Contains(out.String(), "did not finish") {
		t.Errorf("a check's checkout: %+v, %v:\n%s", r, err, out)
	}
	_, _, err = base.Agent(t.Context(), job)
	if err == nil || !strings.Contains(err.Error(), "setting up the agent's box: git did not finish") {
		t.Errorf("an agent's checkout: %v", err)
	}

	b, err := e.take(t.Context(), nil, base.boxOf(roleCheck, base.current()))
	must(t, err)
	e.gitTimeout, e.cfg.Disk = gitTimeout, 8<<20
	err = b.boundedGit(t.Context(), func(ctx context.Context) error {
		_, err := b.ask(ctx, link.Request{Run: &link.Run{Argv: shell(fillDisk)}})
		return err
	})
	if err == nil || !strings.Contains(err.Error(), string(DiskFull)) {
		t.Errorf("filling the disk: %v", err)
	}
}

// It goes on writing, since other users of the disk may free some meanwhile.
const fillDisk = "for i in $(seq 200); do head -c 10000000 /dev/zero >> ignored; sleep 0.1; done"

func TestACheckThatWasCutOffIsRedAndNoLossOfTheEngine(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	b, err := f.engine.startBox(t.Context(), base.boxOf(roleCheck, base.current()))
	must(t, err)
	b.link.Close() // as when the guest does not report the killed command in time
	if r, err := b.verdict(t.Context(), Result{Ending: TimedOut}); err != nil || r.Green || r.Ending != TimedOut {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestAHugeFileBesideTheTreeIsDroppedUnread(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	work := f.agent(f.prepare(), "dd if=/dev/null of=ignored bs=1M seek=1000000", "ignored", "a")
	if !work.Dropped || len(work.Files) != 1 || work.Files[0].Path != "a" {
		t.Errorf("got %+v", work)
	}
}

func TestFillingDisk(t *testing.T) {
	const gb = 1 << 30
	for _, c := range []struct {
		atStart, now int64
		want         bool
	}{
		{100 * gb, 80 * gb, false},
		{100 * gb, 80*gb - 1, true},
		{2 * gb, diskFloor, false},
		{2 * gb, diskFloor - 1, true},
		{diskFloor, diskFloor / 2, false}, // a disk that was nearly full already
		{diskFloor, diskFloor/2 - 1, true},
	} {
		if got := fillingDisk(c.atStart, c.now, 20*gb); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
