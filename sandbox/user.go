package sandbox

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/guest/link"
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
	// Only the image knows what a name stands for, and its files are not the host's to read.
	b, err := e.startAlone(ctx, boxSpec{role: rolePrepare, image: image, user: user{name: name}, bare: true})
	switch {
	case errors.Is(err, errRoot):
		u = defaultUser
	case err != nil && strings.Contains(err.Error(), "unable to find"):
		return user{}, hint.Errorf("add that user to the image, or give a numeric one",
			"%w %s: %w", errNoUser, name, err)
	case err != nil:
		return user{}, err
	default:
		u = user{name, b.facts.UID, b.facts.GID}
		b.discard()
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

// install copies the guest, and the folders and the name that the user needs, into a
// container that has never run.
func (e *Engine) install(ctx context.Context, id string, s boxSpec) error {
	guest, err := guestbin.Load(ctx, e.info.Arch, e.cfg.CacheDir)
	if err != nil {
		return err
	}
	dir := func(name string, mode int64, owner user) *tar.Header {
		return &tar.Header{Typeflag: tar.TypeDir, Name: name[1:] + "/", Mode: mode, Uid: owner.uid, Gid: owner.gid}
	}
	headers := []*tar.Header{
		dir(path.Dir(link.GuestPath), 0o755, user{}),
		dir(link.VarDir, 0o755, s.user),
		dir(link.VarDir+"/home", 0o755, s.user),
		dir(link.SeedDir, 0o755, s.user),
		dir(link.Workspace, 0o755, s.user),
		dir("/tmp", 0o1777, user{}),
	}
	contents := map[*tar.Header][]byte{}
	addFile := func(name string, mode int64, data []byte) {
		h := &tar.Header{Typeflag: tar.TypeReg, Name: name[1:], Mode: mode, Size: int64(len(data))}
		headers = append(headers, h)
		contents[h] = data
	}
	addFile(link.GuestPath, 0o555, guest)
	if known, ok := e.accounts.Load(accountKey{s.image, s.user.name}); ok {
		accounts := known.(*link.Accounts)
		addFile(link.PasswdPath, 0o644, accounts.Passwd)
		addFile(link.GroupPath, 0o644, accounts.Group)
	}
	archive, in := io.Pipe()
	defer archive.Close()
	go func() {
		w := tar.NewWriter(in)
		for _, h := range headers {
			_ = w.WriteHeader(h) // the writer keeps its first error
			_, _ = w.Write(contents[h])
		}
		in.CloseWithError(w.Close())
	}()
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := e.docker.CopyToContainer(ctx, id, "/", archive, container.CopyToContainerOptions{}); err != nil {
		return failed(ctx, "copying the guest into a box", err)
	}
	return nil
}
