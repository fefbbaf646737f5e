package supply

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/sandbox"
)

// sought are the programs that decide what an image is supplied with.
var sought = append(slices.Sorted(maps.Keys(releases)), "sh", "git", "bash", "node", "rg")

// image is what an image was seen to hold.
type image struct {
	ref, id string
	seen    bool // this process probed it, so it is not in the cache yet
	Missing []string
	Libc    sandbox.Libc
}

func (i image) has(program string) bool { return !slices.Contains(i.Missing, program) }

func (i image) key() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, layout, i.id, sought)))
}

func (c Cache) imageFile(i image) string { return filepath.Join(c.dir, "images", i.key()) }

// inspect starts a box only for an image that the cache has not seen.
func (s *Supplier) inspect(ctx context.Context, ref string) (image, error) {
	id, err := s.Engine.ImageID(ctx, ref)
	if err != nil {
		return image{}, err
	}
	img := image{ref: ref, id: id}
	if data, err := os.ReadFile(s.Cache.imageFile(img)); err == nil && json.Unmarshal(data, &img) == nil {
		return img, nil
	}
	probed, err := s.Engine.Probe(ctx, id, sought, nil)
	return image{ref: ref, id: id, seen: true, Missing: probed.Missing, Libc: probed.Libc}, err
}

func (c Cache) remember(i image) error {
	if !i.seen {
		return nil
	}
	data, err := json.Marshal(i)
	if err != nil {
		return err
	}
	return atomicfile.Write(c.imageFile(i), data, 0o600)
}
