// Package shelf keeps, on the host, the bases and kits of an engine that cannot keep them itself.
//
// An item is a file that is never opened but to copy it, and its labels. The labels
// are written first, so that whoever cleans up after a crash can tell whose the file is.
package shelf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
)

const (
	labelsSuffix  = ".json"
	contentSuffix = ".tar"
)

// Shelf is a folder, which need not exist yet.
type Shelf string

// Item is one thing on a Shelf.
type Item struct {
	Name    string
	Labels  map[string]string
	Size    int64
	Created int64 // in Unix seconds
}

// path keeps any name, such as one from a run's record, inside the folder.
func (s Shelf) path(name, suffix string) string {
	return filepath.Join(string(s), filepath.Base(name+suffix))
}

// Label sets an item's labels.
func (s Shelf) Label(name string, labels map[string]string) error {
	data, err := json.Marshal(labels)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(s.path(name, labelsSuffix), data, 0o600)
}

// Put adds an item. After an error, the caller must remove it.
func (s Shelf) Put(name string, labels map[string]string, write func(io.Writer) error) error {
	if err := s.Label(name, labels); err != nil {
		return err
	}
	f, err := os.OpenFile(s.path(name, contentSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Sync(), f.Close())
}

// Get fails with [fs.ErrNotExist] for an item that is not there.
func (s Shelf) Get(name string) (Item, error) {
	item := Item{Name: name}
	data, err := os.ReadFile(s.path(name, labelsSuffix))
	if err != nil {
		return item, err
	}
	if err := json.Unmarshal(data, &item.Labels); err != nil {
		return item, fmt.Errorf("reading %s: %w", s.path(name, labelsSuffix), err)
	}
	if info, err := os.Stat(s.path(name, contentSuffix)); err == nil {
		item.Size = info.Size()
		item.Created = info.ModTime().Unix()
	}
	return item, nil
}

// Copy writes an item's content.
func (s Shelf) Copy(w io.Writer, name string) error {
	f, err := os.Open(s.path(name, contentSuffix))
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyBuffer(w, struct{ io.Reader }{f}, make([]byte, 1<<20))
	return err
}

// List returns the items that have all the labels, each a name or name=value.
func (s Shelf) List(labels ...string) (found []Item, err error) {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name, isLabels := strings.CutSuffix(entry.Name(), labelsSuffix)
		if !isLabels {
			continue
		}
		// Another process may have removed it, and one that cannot be read is not used.
		if item, err := s.Get(name); err == nil && item.has(labels) {
			found = append(found, item)
		}
	}
	return found, err
}

func (i Item) has(labels []string) bool {
	for _, label := range labels {
		name, want, hasValue := strings.Cut(label, "=")
		if got, ok := i.Labels[name]; !ok || (hasValue && got != want) {
			return false
		}
	}
	return true
}

// Remove takes an item away. One that is gone is no error.
func (s Shelf) Remove(name string) error {
	for _, suffix := range []string{contentSuffix, labelsSuffix} {
		if err := os.Remove(s.path(name, suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
