// Package downloads keeps what a setup fetched from package registries, for the next try if this one fails.
//
// The files are on the host, so they serve whatever the image or the setup has become. A box starts clean and
// asks for each file as it would have, and a kept one is its answer only after the registry has said that the
// file is still there and the same. So nothing that is kept can change how a setup or a check ends.
// A file that is damaged, missing or cannot be written is fetched as usual. Nothing is unpacked.
package downloads

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	maxBytes     = 2 << 30 // for one repository
	shareOfDisk  = 10      // nor more than one part in so many of what is free
	maxFolders   = 3
	fileOverhead = 8 << 10 // the blocks that a file and its note take, however small
)

// Folder holds one repository's downloads. It is safe for concurrent use, also by several processes.
type Folder struct {
	dir     string
	earlier bool
	room    atomic.Int64
	kept    atomic.Int64
	reused  atomic.Int64
}

// Stock describes a Folder on disk.
type Stock struct {
	Dir   string
	Bytes int64
	used  time.Time
}

func root(cacheDir string) string { return filepath.Join(cacheDir, "downloads") }

// List returns the folders under a cache, the last used first.
func List(cacheDir string) ([]Stock, error) {
	entries, err := os.ReadDir(root(cacheDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stocks []Stock
	for _, entry := range entries {
		stock := Stock{Dir: filepath.Join(root(cacheDir), entry.Name())}
		files, _ := os.ReadDir(stock.Dir) // another process may be removing it
		for _, file := range files {
			if info, err := file.Info(); err == nil {
				stock.Bytes += info.Size()
			}
		}
		if info, err := entry.Info(); err == nil {
			stock.used = info.ModTime()
		}
		stocks = append(stocks, stock)
	}
	slices.SortFunc(stocks, func(a, b Stock) int { return cmp.Compare(b.used.UnixNano(), a.used.UnixNano()) })
	return stocks, err
}

// Open returns a repository's folder, which is made when the first file is kept.
func Open(cacheDir, repository string) *Folder {
	f := &Folder{dir: filepath.Join(root(cacheDir), fmt.Sprintf("%.8x", sha256.Sum256([]byte(repository))))}
	room := int64(maxBytes)
	stocks, _ := List(cacheDir) // what cannot be listed cannot be written either
	for _, stock := range stocks {
		if stock.Dir == f.dir {
			f.earlier = true
			room -= stock.Bytes
		}
	}
	f.room.Store(min(room, freeBytes(cacheDir)/shareOfDisk))
	return f
}

func freeBytes(dir string) int64 {
	var disk syscall.Statfs_t
	if os.MkdirAll(dir, 0o700) != nil || syscall.Statfs(dir, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ between systems
}

// Earlier reports whether an earlier try had left files.
func (f *Folder) Earlier() bool { return f.earlier }

// Reused counts the files that were not fetched again.
func (f *Folder) Reused() int { return int(f.reused.Load()) }

// Held counts the files of this try that the next one need not fetch.
func (f *Folder) Held() int { return int(f.kept.Load()) + f.Reused() }

// Remove throws the files away.
func (f *Folder) Remove() { _ = os.RemoveAll(f.dir) } // gc takes what is left

// Leave keeps the files for the next try, and removes the folders of all but a few other repositories.
func (f *Folder) Leave() {
	stocks, _ := List(filepath.Dir(filepath.Dir(f.dir))) // gc takes what is left
	others := slices.DeleteFunc(stocks, func(s Stock) bool { return s.Dir == f.dir })
	for _, stock := range others[min(len(others), maxFolders-1):] {
		_ = os.RemoveAll(stock.Dir)
	}
}

// take reports whether there is room for so many more bytes, and takes it if so.
func (f *Folder) take(bytes int64) bool {
	if f.room.Add(-bytes) >= 0 {
		return true
	}
	f.room.Add(bytes)
	return false
}
