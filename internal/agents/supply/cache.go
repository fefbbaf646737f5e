package supply

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/sandbox"
)

const lockRetry = 100 * time.Millisecond

// Cache is the host's folder of downloads. Its locks and markers govern the
// volumes that were filled from it, and no other cache uses or removes those.
//
//	keeper             the random id that labels its volumes
//	images/HASH        what an image holds
//	kits/ID/           a kit's archives; the folder's time is that of its last use
//	kits/ID/VOLUME     the marker of a volume that is whole
//	kits/ID/ran-IMAGE  the kit has been seen to start in that image
//	locks/ID.use       shared by the runs that use the kit
//	locks/ID.fill      held by the one that downloads it or fills a volume
type Cache struct{ dir string }

// CacheIn returns the Cache under a folder of things that can be made again.
func CacheIn(dir string) Cache { return Cache{filepath.Join(dir, "agents")} }

func (c Cache) kitDir(id string) string { return filepath.Join(c.dir, "kits", id) }

func (c Cache) lock(id, purpose string) *flock.Flock {
	return flock.New(filepath.Join(c.dir, "locks", id+"."+purpose))
}

func (c Cache) marker(v sandbox.KitVolume) string { return filepath.Join(c.kitDir(v.Content), v.Name) }

func (c Cache) whole(v sandbox.KitVolume) bool { return exists(c.marker(v)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// keeper returns the id that labels this cache's volumes, or "" until the cache has been made.
func (c Cache) keeper() (string, error) {
	data, err := os.ReadFile(filepath.Join(c.dir, "keeper"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(data)), err
}

// create makes the folders and the keeper's id, unless they are there.
func (c Cache) create(ctx context.Context) error {
	for _, name := range []string{"images", "kits", "locks"} {
		if err := os.MkdirAll(filepath.Join(c.dir, name), 0o700); err != nil {
			return err
		}
	}
	lock := c.lock("keeper", "fill")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer lock.Close()
	if keeper, err := c.keeper(); keeper != "" || err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(c.dir, "keeper"), []byte(strings.ToLower(rand.Text())+"\n"), 0o600)
}

// volumes lists those that were filled from this cache, whole or not.
func (c Cache) volumes(ctx context.Context, engine Volumes) ([]sandbox.KitVolume, error) {
	keeper, err := c.keeper()
	if keeper == "" {
		return nil, err
	}
	volumes, err := engine.KitVolumes(ctx, keeper)
	// A label becomes a path here, and anyone at the engine can write one.
	return slices.DeleteFunc(volumes, func(v sandbox.KitVolume) bool { return !kitID.MatchString(v.Content) }), err
}

var kitID = regexp.MustCompile(`^[a-z][\w.-]*$`)

// Volumes is the part of [sandbox.Engine] that finds and removes kits.
type Volumes interface {
	KitVolumes(ctx context.Context, keeper string) ([]sandbox.KitVolume, error)
	RemoveKit(sandbox.KitVolume) error
}

// sweep removes the volumes that a killed run left half filled. What it cannot remove is left to gc.
func (c Cache) sweep(engine Volumes, volumes []sandbox.KitVolume) {
	for _, v := range volumes {
		if c.whole(v) {
			continue
		}
		lock := c.lock(v.Content, "fill")
		if free, _ := lock.TryLock(); free && !c.whole(v) {
			_ = engine.RemoveKit(v)
		}
		lock.Close()
	}
}
