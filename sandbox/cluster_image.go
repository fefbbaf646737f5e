package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox/internal/shelf"
)

// labelImage names the image that a base's pack is laid over.
const labelImage = "ralph-box.base.image"

// baseID matches the id of a base, which no image's reference can be.
var baseID = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// imageLook is an image as a box of some user finds it. A cluster tells nothing of an image but its id.
type imageLook struct {
	facts    imageFacts
	accounts *link.Accounts // set if the user has no name
	files    map[string]string
}

func (c *cluster) inspectImage(ctx context.Context, ref string) (imageFacts, error) {
	if baseID.MatchString(ref) {
		_, err := c.shelved(ref)
		return imageFacts{id: ref}, err
	}
	look, err := c.look(ctx, ref, defaultUser)
	if err == nil { // from now on it is asked for by its id
		_, err = c.looks.get(ctx, accountKey{look.facts.id, defaultUser.name}, func(*imageLook) (imageLook, error) {
			return look, nil
		})
	}
	return look.facts, err
}

func (c *cluster) shelved(name string) (shelf.Item, error) {
	item, err := c.shelf.Get(name)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && item.Size == 0) {
		return item, hint.Errorf("`ralph-box resume` makes it again", "%w %s", ErrNoImage, name)
	}
	return item, err
}

func (c *cluster) look(ctx context.Context, ref string, as user) (imageLook, error) {
	return c.looks.get(ctx, accountKey{ref, as.name}, func(known *imageLook) (imageLook, error) {
		if known != nil {
			return *known, nil
		}
		spec := boxSpec{role: rolePrepare, image: ref, user: as, bare: true, alone: true, nameless: true, probes: true}
		b, err := c.boot(ctx, spec)
		if err != nil {
			return imageLook{}, err
		}
		defer b.discard()
		id := b.instance.(*pod).latest.Status.Container(boxContainer).ImageID
		if _, rest, hasScheme := strings.Cut(id, "://"); hasScheme {
			id = rest
		}
		if id == "" {
			return imageLook{}, fmt.Errorf("the node does not say which image %s is", ref)
		}
		c.pulled.Store(id, true)
		look := imageLook{imageFacts{id: id, env: b.facts.Env}, b.facts.Accounts, map[string]string{}}
		found, err := b.collect(ctx, []string{link.PasswdPath, link.GroupPath})
		for _, f := range found.files {
			look.files[f.Path] = string(f.Data)
		}
		return look, err
	})
}

func (c *cluster) lookUpUser(ctx context.Context, image, name string) (user, error) {
	look, err := c.look(ctx, image, defaultUser)
	if err != nil {
		return user{}, err
	}
	return resolveUser(name, look.files[link.PasswdPath], look.files[link.GroupPath])
}

// resolveUser reads USER or USER:GROUP, each a name or a number, by an image's account files.
func resolveUser(name, passwd, groups string) (user, error) {
	const idField, groupField = 2, 3
	idOf := func(name, file string, field int) (int, error) {
		for line := range strings.Lines(file) {
			if fields := strings.Split(line, ":"); fields[0] == name && len(fields) > groupField {
				return strconv.Atoi(fields[field])
			}
		}
		return strconv.Atoi(name)
	}
	account, group, hasGroup := strings.Cut(name, ":")
	uid, uidErr := idOf(account, passwd, idField)
	gid, gidErr := idOf(account, passwd, groupField)
	if hasGroup {
		gid, gidErr = idOf(group, groups, idField)
	}
	switch {
	case uidErr != nil || gidErr != nil || uid < 0 || gid < 0:
		return user{}, errNoUser
	case uid == 0:
		return user{}, errRoot
	}
	return user{name, uid, gid}, nil
}

// restore has the guest lay the base's pack over the image.
func (p *pod) restore(ctx context.Context, b *box) error {
	ctx, cancel := awake.WithTimeout(ctx, copyTimeout)
	defer cancel()
	if p.spec.labels != nil { // it may become a base, which then needs no other
		if _, err := b.ask(ctx, link.Request{Mark: true}); err != nil {
			return err
		}
	}
	if p.base.Name == "" {
		return nil
	}
	_, unseeded := p.cluster.empty.LoadAndDelete(p.spec.volume)
	_, err := b.ask(ctx, link.Request{Unpack: &link.Unpack{Workspace: p.spec.volume == "" || unseeded}})
	return err
}

// capture keeps what the box has changed. Until commit it is a base of this run's alone, for a sweep to take.
func (p *pod) capture(ctx context.Context, b *box) error {
	c := p.cluster
	ctx, cancel := awake.WithTimeout(ctx, copyTimeout)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	room := int64(math.MaxInt64)
	if c.cfg.Disk > 0 {
		room = max(c.cfg.Disk, 1<<30)
	}
	p.captured = rand.Text()
	labels := c.labels(rolePrepare)
	labels[labelKey] = unshared
	err := c.shelf.Put(p.captured, labels, func(w io.Writer) error {
		_, err := b.call(ctx, exchange{request: link.Request{Pack: true}, take: func(_ link.Kind, data []byte) {
			room -= int64(len(data))
			if room < 0 {
				giveUp(hint.Errorf("raise --max-disk", "the project and what setup made are more than a box may hold"))
			} else if _, err := w.Write(data); err != nil {
				giveUp(err)
			}
		}})
		return cmp.Or(context.Cause(ctx), err)
	})
	if err != nil {
		return fmt.Errorf("saving the base: %w", errors.Join(err, c.shelf.Remove(p.captured)))
	}
	return nil
}

func (p *pod) commit(_ context.Context, files int) (string, error) {
	if p.captured == "" {
		return "", errors.New("the box ended before it could be saved")
	}
	labels := p.cluster.labels(p.spec.role)
	maps.Copy(labels, p.spec.labels)
	labels[labelFiles] = strconv.Itoa(files)
	labels[labelImage] = p.image
	return p.captured, p.cluster.shelf.Label(p.captured, labels)
}

func (c *cluster) savedBases(_ context.Context, labels ...string) (found []savedBase, err error) {
	items, err := c.shelf.List(labels...)
	for _, item := range items {
		found = append(found, savedBase{id: item.Name, created: item.Created, labels: item.Labels})
	}
	return found, err
}

func (c *cluster) kitVolumes(_ context.Context, keeper string) (found []KitVolume, err error) {
	items, err := c.shelf.List(labelKeeper + "=" + keeper)
	for _, item := range items {
		found = append(found, KitVolume{Name: item.Name, Keeper: keeper, Content: item.Labels[labelKit]})
	}
	return found, err
}

func (c *cluster) fillKit(_ context.Context, v KitVolume, _ string, content io.Reader) error {
	return c.shelf.Put(v.Name, map[string]string{labelKeeper: v.Keeper, labelKit: v.Content}, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (c *cluster) removeKit(v KitVolume) error { return c.shelf.Remove(v.Name) }
