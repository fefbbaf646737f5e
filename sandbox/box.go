package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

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
	engine   *Engine
	instance instance
	base     snapshot // as it was when the box was made
	link     *link.Link
	facts    *link.Facts
	routes   routes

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
	b, err := e.boot(ctx, s)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.boxes[b] = struct{}{}
	e.mu.Unlock()
	if err := e.life.Err(); err != nil { // Close may have listed the boxes before this one was added
		b.discard()
		return nil, err
	}
	return b, nil
}

// boot returns a box that has shown its seals, and holds its base.
func (e *Engine) boot(ctx context.Context, s boxSpec) (*box, error) {
	made, err := e.backend.create(ctx, s)
	if err != nil {
		return nil, err
	}
	b := &box{engine: e, instance: made, base: s.base, gone: make(chan struct{})}
	err = made.start(ctx, func(conn io.ReadWriteCloser) {
		b.link = link.New(conn, link.Host)
		go b.routes.serve(b.link)
	})
	if err == nil {
		err = b.greet(ctx, s)
	}
	if err == nil {
		err = made.restore(ctx, b)
	}
	if err != nil {
		b.discard()
		return nil, err
	}
	return b, nil
}

// greet has the guest say how the box looks from inside, and refuses one that is not sealed.
func (b *box) greet(ctx context.Context, s boxSpec) error {
	e := b.engine
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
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
	return verifyRunning(b.facts, cmp.Or(s.runtime, e.cfg.Runtime))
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
			_ = b.instance.discard() // Close sweeps again, and reports
			e.mu.Lock()
			defer e.mu.Unlock()
			delete(e.boxes, b)
		})
	})
}

func (b *box) awaitExit(ctx context.Context, patience time.Duration) (exitState, error) {
	ctx, cancel := awake.WithTimeout(ctx, patience)
	defer cancel()
	return b.instance.exit(ctx)
}

// died is the error of a box that ended under a request.
type died struct{ exitState }

func (d *died) Is(target error) bool {
	return target == errDied || reportsFullDisk(d.complaint, target)
}

func (d *died) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the box %s (exit %d) %s", d.ending(), d.code, d.complaint))
}

func (d *died) ending() Ending {
	if d.outOfMemory {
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
	state, err := b.awaitExit(ctx, 15*time.Second)
	switch {
	case errors.Is(err, ErrLost) || ctx.Err() != nil:
		return err
	case err != nil: // removed from outside
		return &died{exitState{code: 137, complaint: err.Error()}}
	case state.code == link.ExitLinkLost && !state.outOfMemory:
		return fmt.Errorf("%w: %w", ErrLost, cause)
	}
	return &died{state}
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
	state, err := b.awaitExit(ctx, requestTimeout)
	switch {
	case err != nil:
		return r, err
	case state.outOfMemory:
		r.Ending = OutOfMemory
	case state.code == link.ExitLinkLost:
		return r, ErrLost
	case state.code != 0 && state.code != link.ExitRed:
		r.Ending = Killed
		r.Status = state.code
	}
	r.Green = r.Ending == Exited && r.Status == 0 && state.code == 0
	return r, nil
}

// settleDeath turns a box's death into a red result, and leaves other errors.
func settleDeath(r Result, err error) (Result, error) {
	if d, ok := errors.AsType[*died](err); ok {
		return Result{Ending: d.ending(), Status: d.code, MemoryKilled: d.outOfMemory}, nil
	}
	return r, err
}
