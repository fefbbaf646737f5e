package sandbox

import (
	"context"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// pending is a box that is started while another works. Until its turn it
// runs nothing but the guest, and has no route.
type pending struct {
	ready chan struct{}
	box   *box
	err   error
}

func (e *Engine) launch(s boxSpec) *pending {
	p := &pending{ready: make(chan struct{})}
	e.background.Go(func() {
		defer close(p.ready)
		p.box, p.err = e.startBox(e.life, s)
	})
	return p
}

// take returns the box that was started ahead, if there is one and it still lives, else a new one.
func (e *Engine) take(ctx context.Context, ahead *pending, s boxSpec) (*box, error) {
	if ahead != nil {
		b, err := ahead.wait(ctx, e)
		if err == nil {
			if _, err := b.ask(ctx, link.Request{Disk: true}); err == nil {
				return b, nil
			}
			b.discard()
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return e.launch(s).wait(ctx, e)
}

// wait gives up when ctx ends. The start then runs to its end, after which the box can be removed, and is.
func (p *pending) wait(ctx context.Context, e *Engine) (*box, error) {
	if err := await(ctx, p.ready); err != nil {
		p.discard(e)
		return nil, err
	}
	return p.box, p.err
}

func (b *Base) startNextCheck() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.nextCheck == nil {
		b.nextCheck = b.engine.launch(b.boxOf(roleCheck, b.current()))
	}
}

func (b *Base) takeNextCheck() (p *pending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, b.nextCheck = b.nextCheck, nil
	return p
}

func (b *Base) startNextAgent() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if w := b.worktree; w != nil && w.next == nil && !b.working {
		w.next = b.engine.launch(b.agentSpec(b.current()))
	}
}

// startSuccessor starts the next agent's box while this one works. That one leaves the worktree alone until its turn.
func (b *Base) startSuccessor() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if w := b.worktree; w != nil && w.next == nil {
		w.next = b.engine.launch(b.agentSpec(b.current()))
	}
}

func (b *Base) takeNextAgent() (p *pending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if w := b.worktree; w != nil {
		p, w.next = w.next, nil
	}
	return p
}

// setWorking keeps a box from being started ahead on a worktree that is in use, or not yet seeded.
func (b *Base) setWorking(working bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.working = working
}

// discard drops the box, if there is one, and returns a channel that is closed when it is gone.
func (p *pending) discard(e *Engine) <-chan struct{} {
	gone := make(chan struct{})
	e.background.Go(func() {
		defer close(gone)
		if p == nil {
			return
		}
		<-p.ready
		if p.err == nil {
			p.box.discard()
			<-p.box.gone
		}
	})
	return gone
}
