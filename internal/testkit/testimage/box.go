package testimage

import (
	"context"
	"io"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"
)

// A Box is a container with no network in which user 1000 runs commands. Its home is /tmp.
type Box struct {
	api *client.Client
	id  string
}

// Start returns a Box that lasts as long as the test.
func Start(tb testing.TB, ref string) Box {
	tb.Helper()
	api := Client(tb)
	config := &container.Config{
		Image:      ref,
		Entrypoint: []string{"sleep", "3600"},
		User:       "1000:1000",
		Env:        []string{"HOME=/tmp"},
		Labels:     map[string]string{"ralph-box.test": "probe"},
	}
	created, err := api.ContainerCreate(tb.Context(), config, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = api.ContainerRemove(context.Background(), created.ID, container.RemoveOptions{Force: true})
	})
	if err := api.ContainerStart(tb.Context(), created.ID, container.StartOptions{}); err != nil {
		tb.Fatal(err)
	}
	return Box{api, created.ID}
}

// Exec runs a command in the folder dir and returns its exit status.
func (b Box) Exec(tb testing.TB, dir string, argv []string, stdout, stderr io.Writer) int {
	tb.Helper()
	options := container.ExecOptions{Cmd: argv, WorkingDir: dir, AttachStdout: true, AttachStderr: true}
	created, err := b.api.ContainerExecCreate(tb.Context(), b.id, options)
	if err != nil {
		tb.Fatal(err)
	}
	streams, err := b.api.ContainerExecAttach(tb.Context(), created.ID, container.ExecAttachOptions{})
	if err != nil {
		tb.Fatal(err)
	}
	defer streams.Close()
	if _, err := stdcopy.StdCopy(stdout, stderr, streams.Reader); err != nil {
		tb.Fatal(err)
	}
	ended, err := b.api.ContainerExecInspect(tb.Context(), created.ID)
	if err != nil || ended.Running {
		tb.Fatalf("%q has no exit status: %v", argv, err)
	}
	return ended.ExitCode
}
