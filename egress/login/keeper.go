package login

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// earliestRenewal is how long before its expiry a token is renewed, if it has twice that to live.
const earliestRenewal = 5 * time.Minute

// ErrUnchanged says that there is no other token to try.
var ErrUnchanged = errors.New("the credential has not changed")

// wallClock runs on while the machine sleeps, as a token's life does.
func wallClock() time.Time { return time.Now().Round(0) }

// A Keeper holds a credential and renews it, once for however many callers. It is safe for concurrent use.
type Keeper struct {
	source *Source // nil for a token that never changes
	now    func() time.Time

	mu       sync.Mutex
	token    Token
	renewAt  time.Time // zero is never
	secrets  []string  // of every token so far
	watchers []func(secrets []string)
	renewal  *renewal // in progress
}

type renewal struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// Fixed keeps a token that cannot be renewed.
func Fixed(t Token) *Keeper {
	k := &Keeper{now: wallClock}
	k.take(t)
	return k
}

// Keep reads a credential now, and again when it is about to expire or has been refused.
func Keep(ctx context.Context, s Source) (*Keeper, error) {
	t, err := s.Read(ctx)
	if err != nil {
		return nil, err
	}
	k := Fixed(t)
	if !s.once {
		k.source = &s
	}
	return k, nil
}

// take makes t the token. The watchers hear of it before any request can use it.
func (k *Keeper) take(t Token) {
	isKnown := func(s string) bool { return s == "" || slices.Contains(k.secrets, s) }
	if fresh := slices.DeleteFunc(t.secrets(), isKnown); len(fresh) > 0 {
		k.secrets = append(k.secrets, fresh...)
		for _, tell := range k.watchers {
			tell(fresh)
		}
	}
	if !t.Expires.After(k.now()) { // this machine's clock may be wrong, so the provider is to judge
		t.Expires = time.Time{}
	}
	k.token = t
	k.schedule()
}

func (k *Keeper) schedule() {
	k.renewAt = time.Time{}
	if expires := k.token.Expires; !expires.IsZero() {
		k.renewAt = expires.Add(-min(earliestRenewal, expires.Sub(k.now())/2))
	}
}

// Latest returns the token without renewing it.
func (k *Keeper) Latest() Token {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.token
}

// Secrets lists the secret parts of every token so far, oldest first.
func (k *Keeper) Secrets() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.secrets)
}

// Watch has tell hear the secret parts of each later token, before it is used. tell must not call the Keeper.
func (k *Keeper) Watch(tell func(secrets []string)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.watchers = append(k.watchers, tell)
}

// Token returns the token to use now. It waits for a renewal only if the last one has expired.
func (k *Keeper) Token(ctx context.Context) (Token, error) {
	k.mu.Lock()
	t, now := k.token, k.now()
	var r *renewal
	if k.source != nil && !k.renewAt.IsZero() && !now.Before(k.renewAt) {
		r = k.renew()
	}
	k.mu.Unlock()
	if r == nil || now.Before(t.Expires) {
		return t, nil
	}
	return k.await(ctx, r)
}

// Replace returns a token to try in the place of one that the provider refused, or ErrUnchanged.
func (k *Keeper) Replace(ctx context.Context, refused Token) (t Token, err error) {
	k.mu.Lock()
	t = k.token
	var r *renewal
	if k.source != nil && t.same(refused) {
		r = k.renew()
	}
	k.mu.Unlock()
	if r != nil {
		t, err = k.await(ctx, r)
	}
	if err == nil && t.same(refused) {
		err = ErrUnchanged
	}
	return t, err
}

// renew joins the renewal in progress, or starts one, which outlasts the request that needed it. k.mu is held.
func (k *Keeper) renew() *renewal {
	if k.renewal != nil {
		return k.renewal
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &renewal{cancel: cancel, done: make(chan struct{})}
	k.renewal = r
	go func() {
		defer close(r.done)
		defer cancel()
		t, err := k.source.Read(ctx)
		k.mu.Lock()
		defer k.mu.Unlock()
		k.renewal = nil
		r.err = err
		if err == nil {
			k.take(t)
		} else if k.now().Before(k.token.Expires) {
			k.schedule() // again when half of what is left has gone
		}
	}()
	return r
}

func (k *Keeper) await(ctx context.Context, r *renewal) (Token, error) {
	select {
	case <-ctx.Done():
		return Token{}, ctx.Err()
	case <-r.done:
		return k.Latest(), r.err
	}
}

// Rest ends a renewal in progress, and its command. The Keeper can still be used.
func (k *Keeper) Rest() {
	k.mu.Lock()
	r := k.renewal
	k.mu.Unlock()
	if r != nil {
		r.cancel()
		<-r.done
	}
}
