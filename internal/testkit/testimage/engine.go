package testimage

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/ralph-box/ralph-box/internal/endpoint"
)

// NeedEngine skips the test under -short. Every function of this package calls it, so a test has to only if it
// reaches the engine in some other way, or does slow work first.
func NeedEngine(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("this test needs a container engine")
	}
}

// Client returns a client for the engine that the environment names.
func Client(tb testing.TB) *client.Client {
	tb.Helper()
	NeedEngine(tb)
	engine, err := endpoint.Resolve(os.Getenv)
	if err != nil {
		tb.Fatal(err)
	}
	api, err := client.NewClientWithOpts(
		client.WithHost("unix:///dialled"),
		client.WithDialContext(func(ctx context.Context, _, _ string) (net.Conn, error) { return engine.Dial(ctx) }),
		client.WithAPIVersionNegotiation())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { api.Close() })
	return api
}

// Run runs a script with sh -e in a container that has no network, and returns what it printed.
// The test fails if the script does.
func Run(tb testing.TB, ref, script string) string {
	tb.Helper()
	api := Client(tb)
	ctx := tb.Context()
	config := &container.Config{
		Image:      ref,
		Entrypoint: []string{"sh", "-ec", script},
		Labels:     map[string]string{"ralph-box.test": "probe"},
	}
	created, err := api.ContainerCreate(ctx, config, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
	if err != nil {
		tb.Fatal(err)
	}
	defer func() {
		options := container.RemoveOptions{Force: true, RemoveVolumes: true}
		_ = api.ContainerRemove(context.Background(), created.ID, options)
	}()
	if err := api.ContainerStart(ctx, created.ID, container.StartOptions{}); err != nil {
		tb.Fatal(err)
	}
	var code int64
	exited, failed := api.ContainerWait(ctx, created.ID, container.WaitConditionNotRunning)
	select {
	case exit := <-exited:
		code = exit.StatusCode
	case err := <-failed:
		tb.Fatal(err)
	}
	logs, err := api.ContainerLogs(ctx, created.ID, container.LogsOptions{ShowStdout: true, ShowStderr: true})
	if err != nil {
		tb.Fatal(err)
	}
	defer logs.Close()
	var out bytes.Buffer
	if _, err := stdcopy.StdCopy(&out, &out, logs); err != nil || code != 0 {
		tb.Fatalf("script in %s: exit %d, %v:\n%s", ref, code, err, &out)
	}
	return out.String()
}

type store struct{ api *client.Client }

func (s store) Has(ctx context.Context, ref string) (bool, error) {
	found, err := s.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", ref))})
	return len(found) > 0, err
}

func (s store) Import(ctx context.Context, ref string, rootfs io.Reader, changes []string) error {
	source := image.ImportSource{Source: rootfs, SourceName: "-"}
	reply, err := s.api.ImageImport(ctx, source, ref, image.ImportOptions{Changes: changes})
	if err != nil {
		return err
	}
	defer reply.Close()
	return jsonmessage.DisplayJSONMessagesStream(reply, io.Discard, 0, false, nil)
}
