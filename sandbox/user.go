package sandbox

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// user is who a box runs as: the name for the engine, the ids for its folders.
type user struct {
	name     string
	uid, gid int
}

var errNoUser = errors.New("the image has no user")

var defaultUser = user{"1000:1000", 1000, 1000}

// findUser keeps the image's user unless that is root, under any name.
func (e *Engine) findUser(ctx context.Context, image, name string) (user, error) {
	account, group, hasGroup := strings.Cut(name, ":")
	uid, uidErr := strconv.Atoi(account)
	gid, gidErr := strconv.Atoi(group)
	switch {
	case account == "" || account == "root" || (uidErr == nil && uid == 0):
		return defaultUser, nil
	case uidErr == nil && (!hasGroup || gidErr == nil):
		return user{name, uid, cmp.Or(gid, uid)}, nil
	}
	key := image + " " + name
	e.mu.Lock()
	u, known := e.users[key]
	e.mu.Unlock()
	if known {
		return u, nil
	}
	u, err := e.backend.lookUpUser(ctx, image, name)
	switch {
	case errors.Is(err, errRoot):
		u = defaultUser
	case errors.Is(err, errNoUser):
		return user{}, hint.Errorf("add that user to the image, or give a numeric one", "%w %s", errNoUser, name)
	case err != nil:
		return user{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.users[key] = u
	return u, nil
}

type accountKey struct{ image, user string }

// startNamed starts a box whose user has a name. No box may write the account files, and
// nothing is copied into one that has run. So the first box of an image that lacks the name
// says what the files should hold, and gives way to another. A base keeps them.
func (e *Engine) startNamed(ctx context.Context, s boxSpec) (*box, error) {
	b, err := e.startAlone(ctx, s)
	if err != nil || !s.bare || b.facts.Accounts == nil {
		return b, err
	}
	e.accounts.Store(accountKey{s.image, s.user.name}, b.facts.Accounts)
	if s.nameless {
		return b, nil
	}
	b.discard()
	return e.startAlone(ctx, s)
}
