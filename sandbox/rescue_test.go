package sandbox

import (
	"context"
	"sync"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestTheWorkOfABoxThatIsEndedFromOutsideIsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base, api := f.prepare(), f.engine.backend.(*docker).api
	const write = "test ! -e half && echo done > half"
	want := f.agent(base, write).Tree
	for name, end := range map[string]func(context.Context, string) error{
		"killed": func(ctx context.Context, id string) error { return api.ContainerKill(ctx, id, "KILL") },
		"removed": func(_ context.Context, id string) error {
			return f.engine.Remove(Resource{Kind: Container, ID: id})
		},
	} {
		endBox := sync.OnceFunc(func() {
			agents := labelled(labelOwner+"="+f.engine.cfg.Owner, labelRole+"=agent")
			boxes, err := api.ContainerList(t.Context(), container.ListOptions{Filters: agents})
			must(t, err)
			must(t, end(t.Context(), boxes[0].ID))
		})
		command := Command{Argv: shell(write + " && echo && sleep 1000"), Stdout: onOutput(endBox)}
		r, work, err := base.Agent(t.Context(), Job{Commit: f.spec.Commit, Landed: f.spec.Commit, Command: command})
		if err != nil || r.Ending != Killed || work.Tree != want {
			t.Errorf("%s: %+v, %+v, %v; want the tree %s", name, r, work, err, want)
		}
	}
}
