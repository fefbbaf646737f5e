package supply

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/sandbox"
)

// Stock is all that there is of one kit.
type Stock struct {
	ID       string
	Volumes  []sandbox.KitVolume // whole
	Broken   []sandbox.KitVolume // half filled, or being filled
	Bytes    int64               // of its downloads
	Used     time.Time           // zero if the host has nothing of it
	Outdated bool                // another release of ralph-box pinned it
}

// Stocks lists the kits on the host and, unless it is nil, on an engine.
func (c Cache) Stocks(ctx context.Context, engine Volumes) ([]Stock, error) {
	ids := map[string]bool{}
	var volumes []sandbox.KitVolume
	if engine != nil {
		var err error
		volumes, err = c.volumes(ctx, engine)
		if err != nil {
			return nil, err
		}
	}
	for _, v := range volumes {
		ids[v.Content] = true
	}
	folders, err := os.ReadDir(c.kitDir(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, folder := range folders {
		ids[folder.Name()] = true
	}
	var stocks []Stock
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		stocks = append(stocks, c.stock(id, volumes))
	}
	return stocks, nil
}

func (c Cache) stock(id string, volumes []sandbox.KitVolume) Stock {
	s := Stock{ID: id, Outdated: strings.Contains(id, "-"+pinnedKind+"-") && !pinnedIDs()[id]}
	for _, v := range volumes {
		switch {
		case v.Content != id:
		case c.whole(v):
			s.Volumes = append(s.Volumes, v)
		default:
			s.Broken = append(s.Broken, v)
		}
	}
	if info, err := os.Stat(c.kitDir(id)); err == nil {
		s.Used = info.ModTime()
	}
	files, _ := os.ReadDir(c.kitDir(id)) // without the folder there are none
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			s.Bytes += info.Size()
		}
	}
	return s
}

// Hold keeps runs from a kit until release is called, and describes it as it is
// then. It fails with ErrInUse if a live run has the kit.
func (c Cache) Hold(s Stock) (now Stock, release func() error, err error) {
	lock := c.lock(s.ID, "use")
	free, err := lock.TryLock()
	if err != nil {
		return s, nil, err
	}
	if !free {
		return s, nil, ErrInUse
	}
	return c.stock(s.ID, slices.Concat(s.Volumes, s.Broken)), lock.Close, nil
}

// ErrInUse marks a kit that a live run has.
var ErrInUse = errors.New("a live run uses it")

// Forget removes a held kit's downloads and markers, after which none of its volumes is used.
func (c Cache) Forget(s Stock) error { return os.RemoveAll(c.kitDir(s.ID)) }

// ForgetImages removes what was seen of images before a time. It is looked at again if need be.
func (c Cache) ForgetImages(before time.Time) {
	dir := filepath.Join(c.dir, "images")
	files, _ := os.ReadDir(dir) // without the folder there are none
	for _, file := range files {
		if info, err := file.Info(); err == nil && info.ModTime().Before(before) {
			_ = os.Remove(filepath.Join(dir, file.Name())) // one that stays costs only a few bytes
		}
	}
}
