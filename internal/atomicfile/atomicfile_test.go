package atomicfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAReaderSeesOneWholeVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	version := func(n int) []byte { return bytes.Repeat([]byte{byte(n)}, 256<<10) }
	if err := Write(path, version(0), 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	go func() {
		var err error
		for n := range 10 {
			err = errors.Join(err, Write(path, version(n), 0o600))
		}
		written <- err
	}()
	for len(written) == 0 {
		if data, err := os.ReadFile(path); len(data) == 0 || !bytes.Equal(data, version(int(data[0]))) {
			t.Errorf("read %d bytes, %v", len(data), err)
			break
		}
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}

func TestASymlinkIsReplacedAndNeverFollowed(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	path := filepath.Join(dir, "file")
	root, err := os.OpenRoot(dir)
	err = errors.Join(err, os.Symlink(outside+"/target", path), os.Symlink(outside, dir+"/folder"),
		Write(path, []byte("new"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if info, err := os.Lstat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	if WriteIn(root, "folder/file", nil, 0o600) == nil {
		t.Error("wrote through a link out of the root")
	}
	if entries, _ := os.ReadDir(outside); len(entries) > 0 {
		t.Errorf("wrote %v outside", entries)
	}
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(dir+"/folder/full", 0o700); err != nil {
		t.Fatal(err)
	}
	err := Write(dir+"/folder", []byte("new"), 0o600)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("got %v, and %v", err, entries)
	}
}

func TestOnlyADraftsNameIsTakenForOne(t *testing.T) {
	draft := draftPrefix + rand.Text()
	for name, want := range map[string]bool{
		draft: true, draft + ".md": false, "x" + draft: false, ".tmp-notes": false,
	} {
		if IsDraft(name) != want {
			t.Errorf("IsDraft(%q) is not %v", name, want)
		}
	}
}
