package testimage

import (
	"context"
	"sync"
	"testing"

	"github.com/docker/docker/api/types/container"
)

// warmUp runs go test and pytest once, and leaves their caches open to any user.
const warmUp = `set -e; mkdir /tmp/warm; cd /tmp/warm
printf 'module warm\n' > go.mod
printf 'package warm\nimport "testing"\nfunc TestA(*testing.T) {}\n' > a_test.go
printf 'def test_a(): pass\n' > test_a.py
go vet .; go test .; pytest
cd /; rm -r /tmp/warm; chmod -R a+rwX /var/cache/warm`

var warm struct {
	sync.Mutex
	ref string
}

// WithWarmRunners is WithRunners with Go's standard library and pytest compiled, which each project would do again.
func WithWarmRunners(tb testing.TB) string {
	tb.Helper()
	warm.Lock()
	defer warm.Unlock()
	if warm.ref == "" {
		warm.ref = ensureWarm(tb)
	}
	return warm.ref
}

func ensureWarm(tb testing.TB) string {
	tb.Helper()
	cold, api := WithRunners(tb), Client(tb)
	ref := cold + "-warm"
	if _, err := api.ImageInspect(tb.Context(), ref); err == nil {
		return ref
	}
	config := &container.Config{
		Image: cold,
		Cmd:   []string{"sh", "-c", warmUp},
		Env:   []string{"GOCACHE=/var/cache/warm/go", "PYTHONPYCACHEPREFIX=/var/cache/warm/python"},
	}
	created, err := api.ContainerCreate(tb.Context(), config, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
	if err != nil {
		tb.Fatal(err)
	}
	defer func() {
		_ = api.ContainerRemove(context.Background(), created.ID, container.RemoveOptions{Force: true})
	}()
	if err := api.ContainerStart(tb.Context(), created.ID, container.StartOptions{}); err != nil {
		tb.Fatal(err)
	}
	ended, failed := api.ContainerWait(tb.Context(), created.ID, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		tb.Fatal(err)
	case end := <-ended:
		if end.StatusCode != 0 {
			tb.Fatalf("in %s, this exited %d:\n%s", cold, end.StatusCode, warmUp)
		}
	}
	if _, err := api.ContainerCommit(tb.Context(), created.ID, container.CommitOptions{Reference: ref}); err != nil {
		tb.Fatal(err)
	}
	return ref
}
