package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/awake"
)

// dockerBox is a container.
type dockerBox struct {
	docker *docker
	id     string
	spec   boxSpec
	stdio  *attachment
}

func (d *docker) create(ctx context.Context, s boxSpec) (instance, error) {
	cfg, host := d.configure(s)
	limit := requestTimeout
	if s.volume != "" { // the engine may seed it
		limit = copyTimeout
	}
	made, err := callToCompletion(ctx, d.Engine, limit, func(ctx context.Context) (container.CreateResponse, error) {
		return d.api.ContainerCreate(ctx, cfg, host, nil, nil, d.uniqueName(string(s.role)))
	})
	if err != nil {
		return nil, failed(ctx, "creating a box", err)
	}
	return &dockerBox{docker: d, id: made.ID, spec: s}, nil
}

func (b *dockerBox) start(ctx context.Context, connect func(io.ReadWriteCloser)) error {
	d := b.docker
	if b.spec.bare {
		if err := d.furnish(ctx, b.id, b.spec); err != nil { // first, so that it cannot replace the guest
			return err
		}
		if err := d.install(ctx, b.id, b.spec); err != nil {
			return err
		}
	}
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	made, err := d.api.ContainerInspect(ctx, b.id)
	if err != nil {
		return failed(ctx, "inspecting a box", err)
	}
	cfg, host := d.configure(b.spec)
	if err := verifyCreated(cfg, host, made); err != nil {
		return err
	}
	b.stdio, err = d.attach(ctx, b.id)
	if err != nil {
		return failed(ctx, "attaching to a box", err)
	}
	connect(b.stdio)
	// A removal that races a start can fail, so Close waits for it.
	_, err = callToCompletion(ctx, d.Engine, requestTimeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, d.api.ContainerStart(ctx, b.id, container.StartOptions{})
	})
	if err != nil {
		return failed(ctx, "starting a box", err)
	}
	return nil
}

// A base is an image, which the engine makes of a stopped container.
func (*dockerBox) restore(context.Context, *box) error { return nil }
func (*dockerBox) capture(context.Context, *box) error { return nil }

// commit saves a stopped prepare box as an image, which takes its labels.
func (b *dockerBox) commit(ctx context.Context, files int) (string, error) {
	d := b.docker
	save := func(ctx context.Context) (container.CommitResponse, error) {
		return d.api.ContainerCommit(ctx, b.id, container.CommitOptions{
			Reference: "ralph-box-base:" + strings.ToLower(rand.Text()[:12]),
			Changes:   []string{fmt.Sprintf("LABEL %s=%d", labelFiles, files)},
			Config:    &container.Config{}, // Podman refuses a request with no body
		})
	}
	made, err := callToCompletion(ctx, d.Engine, copyTimeout, save)
	if err != nil {
		return "", failed(ctx, "saving the base image", err)
	}
	return made.ID, nil
}

func (b *dockerBox) exit(ctx context.Context) (exitState, error) {
	api := b.docker.api
	stopped, broken := api.ContainerWait(ctx, b.id, container.WaitConditionNotRunning)
	select { // one of them always arrives, cancelled or not
	case <-stopped:
	case err := <-broken:
		return exitState{}, failed(ctx, "waiting for a box", err)
	}
	made, err := api.ContainerInspect(ctx, b.id)
	if err != nil {
		return exitState{}, failed(ctx, "inspecting a box", err)
	}
	if made.State == nil || made.State.Running {
		return exitState{}, fmt.Errorf("%w: it reports a stopped box as running", ErrLost)
	}
	return exitState{made.State.ExitCode, made.State.OOMKilled, b.stdio.complaint()}, nil
}

func (b *dockerBox) discard() error { return b.docker.Remove(Resource{Kind: Container, ID: b.id}) }
