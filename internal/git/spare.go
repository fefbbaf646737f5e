package git

import (
	"context"
	"sync"
	"time"
)

// spareFor is how long a reader that nobody uses is kept.
const spareFor = time.Second

// spare keeps the last reader of a private repository for the next use. A pass opens a dozen trees
// in a row, and starting git for each took longer than reading them. Git finds new objects by itself.
type spare struct {
	mu     sync.Mutex
	reader *keptReader // nil if there is none
}

// keptReader is a reader that can outlast the context in which it was started.
type keptReader struct {
	*objects
	kill   context.CancelCauseFunc
	expiry *time.Timer
}

// borrow returns a reader that works until ctx ends, or giveBack is called.
func (s *spare) borrow(ctx context.Context, r runner) (o *objects, giveBack func() error, err error) {
	if ctx.Err() != nil {
		return nil, nil, r.failure(ctx, "cat-file", ctx.Err(), nil)
	}
	reader := s.swap(nil)
	if reader == nil {
		life, kill := context.WithCancelCause(context.WithoutCancel(ctx))
		o, err := r.objects(life)
		if err != nil {
			kill(nil)
			return nil, nil, err
		}
		reader = &keptReader{objects: o, kill: kill}
	}
	detach := context.AfterFunc(ctx, func() { reader.kill(context.Cause(ctx)) })
	return reader.objects, sync.OnceValue(func() error {
		stillWanted := detach()
		if !stillWanted || reader.ended() {
			return reader.end()
		}
		return s.swap(reader).end()
	}), nil
}

// swap makes a reader, or nil, the spare one, and returns the one that was.
func (s *spare) swap(reader *keptReader) *keptReader {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.reader
	if was != nil {
		was.expiry.Stop()
	}
	s.reader = reader
	if reader != nil {
		reader.expiry = time.AfterFunc(spareFor, func() { _ = s.swap(nil).end() }) // it has nothing to report
	}
	return was
}

// end does nothing to a nil reader.
func (k *keptReader) end() error {
	if k == nil {
		return nil
	}
	defer k.kill(nil)
	return k.finish()
}
