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

// take empties slot and returns its box if that still lives, else a new one.
func (e *Engine) take(ctx context.Context, slot **pending, s boxSpec) (*box, error) {
	if p := *slot; p != nil {
		select {
		case <-p.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		*slot = nil
		if p.err == nil {
			if _, err := p.box.ask(ctx, link.Request{Disk: true}); err == nil {
				return p.box, nil
			}
			p.box.discard()
		}
	}
	return e.startBox(ctx, s)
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
