package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/volume"

	"github.com/ralph-box/ralph-box/internal/gc"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestGCCleansRecordsWithNoEngine(t *testing.T) {
	live := recordtest.Bare(t)
	live.Env = append(live.Env, "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "absent"))
	const long = gc.MaxAge + time.Hour
	young := live.Another(time.Hour)
	old, oldLive, holding, damaged := live.Another(long), live.Another(long), live.Another(long), live.Another(long)
	holding.State.Work.Commit = "abc"
	for _, r := range []*recordtest.Run{young, old, holding, damaged} {
		r.End(record.Stopped, "stopped")
	}
	draft := filepath.Join(filepath.Dir(live.Dir), ".new-"+record.NewID())
	then := time.Now().Add(-time.Hour)
	for _, err := range []error{
		os.Mkdir(draft, 0o700), os.Chtimes(draft, then, then), damaged.Save(record.StateFile, nil),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	left := func(want ...string) {
		t.Helper()
		got, _ := filepath.Glob(filepath.Join(filepath.Dir(live.Dir), "*"))
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("left %q, want %q", got, want)
		}
	}
	d := shownJSON[gcDocument](t, startObserver(t, live, "gc", "--dry-run", "--json").exits(exitError))
	showsInOrder(t, d.Error, "were not looked at")
	if len(d.Removed) != 2 || len(d.Kept) != 2 || d.Bytes == 0 {
		t.Errorf("%+v", d)
	}
	left(live.Dir, young.Dir, old.Dir, oldLive.Dir, holding.Dir, damaged.Dir, draft)
	showsInOrder(t, startObserver(t, live, "gc").exits(exitError), "holds unverified work; --force", "Removed 2 things")
	left(live.Dir, young.Dir, oldLive.Dir, holding.Dir, damaged.Dir)
	showsInOrder(t, startObserver(t, live, "gc", "--force").exits(exitError),
		"forced, although it holds unverified work")
	left(live.Dir, young.Dir, oldLive.Dir)
}

func TestGCOnTheEngineRemovesOnlyWhatIsDeadAndOwn(t *testing.T) {
	docker := testimage.Client(t)
	shell := testimage.Shell(t)
	ctx := context.Background()
	live := recordtest.Bare(t)
	for _, name := range []string{"DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		live.Env = append(live.Env, name+"="+os.Getenv(name))
	}
	dead := live.Another(time.Hour)
	dead.Close()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	owner, err := live.Store.Owner()
	must(err)
	exists := map[string]func() error{}
	labels := func(owner, run string) map[string]string {
		return map[string]string{
			"ralph-box.owner": owner, "ralph-box.run": run,
			"ralph-box.base.key": "key", "ralph-box.base.depth": "0",
		}
	}
	box := func(name, from string, labels map[string]string, start bool) string {
		config := &container.Config{Image: from, Cmd: []string{"sleep", "600"}, Labels: labels}
		made, err := docker.ContainerCreate(ctx, config, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
		must(err)
		t.Cleanup(func() { _ = docker.ContainerRemove(ctx, made.ID, container.RemoveOptions{Force: true}) })
		if start {
			must(docker.ContainerStart(ctx, made.ID, container.StartOptions{}))
		}
		exists[name] = func() error { _, err := docker.ContainerInspect(ctx, made.ID); return err }
		return made.ID
	}
	base := func(name, from, depth string) string {
		l := labels(owner, dead.ID)
		l["ralph-box.base.depth"] = depth
		options := container.CommitOptions{Reference: "ralph-box-base:" + record.NewID()}
		made, err := docker.ContainerCommit(ctx, box("dead box for "+name, from, l, false), options)
		must(err)
		t.Cleanup(func() { _, _ = docker.ImageRemove(ctx, made.ID, image.RemoveOptions{Force: true}) })
		exists[name] = func() error { _, err := docker.ImageInspect(ctx, made.ID); return err }
		return made.ID
	}
	for name, run := range map[string]string{"live volume": live.ID, "dead volume": dead.ID} {
		made, err := docker.VolumeCreate(ctx, volume.CreateOptions{Labels: labels(owner, run)})
		must(err)
		t.Cleanup(func() { _ = docker.VolumeRemove(ctx, made.Name, true) })
		exists[name] = func() error { _, err := docker.VolumeInspect(ctx, made.Name); return err }
	}
	live.Status.Status = record.Running
	live.State.BaseImage = base("used base", base("its parent", shell, "0"), "1")
	live.Write()
	base("unused base", shell, "0")
	box("live box", shell, labels(owner, live.ID), false)
	box("dead box", shell, labels(owner, dead.ID), true)
	box("another owner's box", shell, labels("not-"+owner, dead.ID), false)
	doctor := box("doctor's box", shell, labels(owner, "doctor"), true)
	left := func(want ...string) {
		t.Helper()
		for name, inspect := range exists {
			if err := inspect(); (err == nil) != (want == nil || slices.Contains(want, name)) {
				t.Fatalf("%s: inspecting it gives %v", name, err)
			}
		}
	}
	showsInOrder(t, observe(t, live, "gc", "--dry-run"), "kept", "would remove", "Would remove 5 things")
	left()
	observe(t, live, "gc")
	left("another owner's box", "live box", "live volume", "used base", "its parent", "unused base", "doctor's box")
	must(docker.ContainerStop(ctx, doctor, container.StopOptions{Timeout: new(0)}))
	showsInOrder(t, observe(t, live, "gc"), "a live run uses it", "another base depends on it")
	left("another owner's box", "live box", "live volume", "used base", "its parent")
	live.Close()
	observe(t, live, "gc")
	left("another owner's box")
}
