package git

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// compactAt is how many loose objects make a pack worth its cost.
const compactAt = 64

// Compact packs the loose objects, reachable or not, once there are enough of
// them. Every box is sent all that a run has added so far, and git copies a
// packed object, but inflates and deflates a loose one each time.
func (p *Private) Compact(ctx context.Context) error {
	if !p.compacting.TryLock() {
		return nil // it is being done
	}
	defer p.compacting.Unlock()
	files, err := fs.Glob(os.DirFS(p.dir), "objects/??/[0-9a-f]*")
	if err != nil || len(files) < compactAt {
		return err
	}
	var list strings.Builder
	var packed []string
	for _, file := range files {
		if id := ID(path.Base(path.Dir(file)) + path.Base(file)); id.Valid() {
			list.WriteString(string(id) + "\n")
			packed = append(packed, filepath.Join(p.dir, file))
		}
	}
	err = p.quarantined(func(q runner, dir string) error {
		ids := strings.NewReader(list.String())
		err := q.stream(ctx, ids, nil, "pack-objects", "--quiet", "--window=0", filepath.Join(dir, "pack"))
		if err != nil {
			return err
		}
		return p.adopt(dir)
	})
	if err != nil {
		return err
	}
	// Git's own prune-packed also removes empty folders, from under whoever is about to write there.
	for _, file := range packed {
		if err := os.RemoveAll(file); err != nil {
			return err
		}
	}
	return nil
}
