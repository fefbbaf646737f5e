package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/sandbox"
)

func TestARunSweepsItsUsersOrphansAndNothingLiveOrAnothers(t *testing.T) {
	t.Parallel()
	p, other := newProject(t, "one"), newProject(t, "one")
	gate := p.nightGate()
	run := p.start(p.nightArgs(honest))
	gate.next()
	shell := func() *process {
		proc := p.start([]string{"shell"}, func(c *exec.Cmd) {
			c.Stdin = strings.NewReader("echo inside >&2; sleep 3000")
		})
		proc.await("inside")
		return proc
	}
	killed := shell()
	for _, proc := range []*process{killed, run} {
		proc.signal(syscall.SIGKILL)
		proc.wait()
	}
	// What a doctor leaves if it is killed between making a box and starting it.
	for _, user := range []*project{p, other} {
		owner, err := user.store.Owner()
		p.must(err)
		labels := map[string]string{
			"ralph-box.owner": owner, "ralph-box.run": "20200101-000000-doctor", "ralph-box.role": "prepare",
		}
		_, err = testimage.Client(t).
			ContainerCreate(t.Context(), &container.Config{
				Image: p.image, Cmd: []string{"true"}, Labels: labels, NetworkDisabled: true,
			}, nil, nil, nil, "")
		p.must(err)
	}
	orphans := p.leftovers()
	live := shell()

	p.do(p.runArgs(honest)...).ends(0, "complete")
	left := p.leftovers()
	if len(orphans) < 4 || len(left) != 1 ||
		slices.ContainsFunc(orphans, func(r sandbox.Resource) bool { return r.ID == left[0].ID }) || nightEnded(live) {
		t.Errorf("of %+v and a live shell's box, the run left %+v", orphans, left)
	}
	live.signal(syscall.SIGTERM)
	live.wait()
	p.do("gc")
	if len(p.owned()) > 0 || len(other.owned()) != 1 {
		t.Errorf("after gc the user has %+v, and the other user %+v", p.owned(), other.owned())
	}
}
