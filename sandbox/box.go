package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
)

var (
	errRoot = errors.New("the box runs as root")
	errDied = errors.New("the box died")
)

// box is one container, from its creation to its removal.
type box struct {
	engine *Engine
	id     string
	base   snapshot // as it was when the box was made
	stdio  *attachment
	link   *link.Link
	facts  *link.Facts
	routes routes

	discardOnce sync.Once
	gone        chan struct{} // closed once removal has been tried

	mu       sync.Mutex
	services []*server
}

func (e *Engine) uniqueName(kind string) string {
	return "ralph-box-" + e.cfg.Run + "-" + kind + "-" + strings.ToLower(rand.Text()[:8])
}

// startBox returns a running box whose guest has answered and whose services are ready.
func (e *Engine) startBox(ctx context.Context, s boxSpec) (*box, error) {
	b, err := e.startNamed(ctx, s)
	if err != nil || s.alone {
		return b, err
	}
	if err := b.startServices(ctx); err != nil {
		b.discard()
		return nil, err
	}
	return b, nil
}

// startAlone first waits its turn, so that no time limit runs while the engine is busy with other boxes.
func (e *Engine) startAlone(ctx context.Context, s boxSpec) (*box, error) {
	if err := e.starting.take(ctx); err != nil {
		return nil, err
	}
	defer e.starting.free()
	cfg, host := e.configure(s)
	limit := requestTimeout
	if s.volume != "" { // the engine may seed it
		limit = copyTimeout
	}
	made, err := callToCompletion(ctx, e, limit, func(ctx context.Context) (container.CreateResponse, error) {
		return e.docker.ContainerCreate(ctx, cfg, host, nil, nil, e.uniqueName(string(s.role)))
	})
	if err != nil {
		return nil, failed(ctx, "creating a box", err)
	}
	b := &box{engine: e, id: made.ID, base: s.base, gone: make(chan struct{})}
	err = b.boot(ctx, s, cfg, host)
	if err == nil {
		e.mu.Lock()
		e.boxes[b] = struct{}{}
		e.mu.Unlock()
		err = e.life.Err() // Close may have listed the boxes before this one was added
	}
	if err != nil {
		b.discard()
		return nil, err
	}
	return b, nil
}

func (b *box) boot(ctx context.Context, s boxSpec, cfg *container.Config, host *container.HostConfig) error {
	e := b.engine
	if s.bare {
		if err := e.furnish(ctx, b.id, s); err != nil { // first, so that it cannot replace the guest
			return err
		}
		if err := e.install(ctx, b.id, s); err != nil {
			return err
		}
	}
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	made, err := e.docker.ContainerInspect(ctx, b.id)
	if err != nil {
		return failed(ctx, "inspecting a box", err)
	}
	if err := verifyCreated(cfg, host, made); err != nil {
		return err
	}
	b.stdio, err = e.attach(ctx, b.id)
	if err != nil {
		return failed(ctx, "attaching to a box", err)
	}
	b.link = link.New(b.stdio, link.Host)
	go b.routes.serve(b.link)
	// A removal that races a start can fail, so Close waits for it.
	_, err = callToCompletion(ctx, e, requestTimeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, e.docker.ContainerStart(ctx, b.id, container.StartOptions{})
	})
	if err != nil {
		return failed(ctx, "starting a box", err)
	}
	reply, err := b.ask(ctx, link.Request{Hello: e.hello(s)})
	switch {
	case err != nil && timedOut(ctx):
		return failed(ctx, "starting a box", err)
	case errors.Is(err, errDied):
		return e.didNotStart(err)
	case err != nil:
		return err
	case reply.Facts == nil:
		return errors.New("the guest did not describe its box")
	case reply.Facts.UID == 0:
		return errRoot
	case reply.Facts.EmptyKit:
		return errKitGone
	}
	b.facts = reply.Facts
	return verifyRunning(b.facts, host.Runtime)
}

// didNotStart explains a box that died before its guest answered.
func (e *Engine) didNotStart(err error) error {
	if e.info.Snap && strings.Contains(err.Error(), "operation not permitted") {
		return hint.Errorf(SnapFix, "%s: %w", SnapFault, err)
	}
	fix := "use an image built for linux/" + e.info.Arch + ", and leave the box enough memory and processes"
	return hint.Errorf(fix, "a box did not start: %w", err)
}

// discard ends the box now, and removes it in the background.
func (b *box) discard() {
	b.discardOnce.Do(func() {
		if b.link != nil {
			b.link.Close()
		}
		b.mu.Lock()
		services := b.services
		b.mu.Unlock()
		for _, s := range services {
			s.discard()
		}
		e := b.engine
		e.background.Go(func() {
			defer close(b.gone)
			for _, s := range services {
				<-s.gone
			}
			_ = e.Remove(Resource{Kind: Container, ID: b.id}) // Close sweeps again, and reports
			e.mu.Lock()
			defer e.mu.Unlock()
			delete(e.boxes, b)
		})
	})
}

// exitState waits for the container to stop and returns the engine's account of it.
func (b *box) exitState(ctx context.Context, patience time.Duration) (*container.State, error) {
	ctx, cancel := awake.WithTimeout(ctx, patience)
	defer cancel()
	docker := b.engine.docker
	stopped, broken := docker.ContainerWait(ctx, b.id, container.WaitConditionNotRunning)
	select { // one of them always arrives, cancelled or not
	case <-stopped:
	case err := <-broken:
		return nil, failed(ctx, "waiting for a box", err)
	}
	made, err := docker.ContainerInspect(ctx, b.id)
	if err != nil {
		return nil, failed(ctx, "inspecting a box", err)
	}
	if made.State == nil || made.State.Running {
		return nil, fmt.Errorf("%w: it reports a stopped box as running", ErrLost)
	}
	return made.State, nil
}

// died is the error of a box that ended under a request.
type died struct {
	state     *container.State
	complaint string
}

func (d *died) Is(target error) bool {
	return target == errDied || reportsFullDisk(d.complaint, target)
}

func (d *died) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the box %s (exit %d) %s", d.ending(), d.state.ExitCode, d.complaint))
}

func (d *died) ending() Ending {
	if d.state.OOMKilled {
		return OutOfMemory
	}
	return Killed
}

// explain says why the link failed: the box died, or the way to it was lost.
func (b *box) explain(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	b.link.Close()
	state, err := b.exitState(ctx, 15*time.Second)
	switch {
	case errors.Is(err, ErrLost) || ctx.Err() != nil:
		return err
	case err != nil: // removed from outside
		return &died{&container.State{ExitCode: 137}, err.Error()}
	case state.ExitCode == link.ExitLinkLost && !state.OOMKilled:
		return fmt.Errorf("%w: %w", ErrLost, cause)
	}
	return &died{state, b.stdio.complaint()}
}

// verdict ends the box and completes r from the exit status that the engine reports.
func (b *box) verdict(ctx context.Context, r Result) (Result, error) {
	if r.Ending != "" && r.Ending != Exited && b.link.Err() != nil {
		return r, nil // the box died, or the host cut the link to end the command
	}
	stream, err := b.link.Open()
	if err == nil {
		defer stream.Close()
		err = link.NewCall(stream, link.MaxFromGuest).SendMessage(link.Request{Exit: true})
	}
	if err != nil {
		return settleDeath(r, b.explain(ctx, err))
	}
	state, err := b.exitState(ctx, requestTimeout)
	switch {
	case err != nil:
		return r, err
	case state.OOMKilled:
		r.Ending = OutOfMemory
	case state.ExitCode == link.ExitLinkLost:
		return r, ErrLost
	case state.ExitCode != 0 && state.ExitCode != link.ExitRed:
		r.Ending = Killed
		r.Status = state.ExitCode
	}
	r.Green = r.Ending == Exited && r.Status == 0 && state.ExitCode == 0
	return r, nil
}

// settleDeath turns a box's death into a red result, and leaves other errors.
func settleDeath(r Result, err error) (Result, error) {
	if d, ok := errors.AsType[*died](err); ok {
		return Result{Ending: d.ending(), Status: d.state.ExitCode, MemoryKilled: d.state.OOMKilled}, nil
	}
	return r, err
}
