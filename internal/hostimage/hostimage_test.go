package hostimage

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// memory is a Store that keeps the headers of what it imports.
type memory struct {
	mu      sync.Mutex
	refs    []string
	headers map[string]*tar.Header
}

func (m *memory) Has(_ context.Context, ref string) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.refs, ref), nil
}

func (m *memory) Import(_ context.Context, ref string, rootfs io.Reader, _ []string) error {
	headers := map[string]*tar.Header{}
	for entries := tar.NewReader(rootfs); ; {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		headers[h.Name] = h
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refs, m.headers = append(m.refs, ref), headers
	return nil
}

func ensure(t *testing.T, store Store, spec Spec) string {
	t.Helper()
	ref, err := Ensure(t.Context(), store, spec)
	if err != nil {
		t.Error(err)
	}
	return ref
}

func TestConcurrentCallersShareOneImport(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var store memory
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { ensure(t, &store, Spec{}) })
	}
	callers.Wait()
	if len(store.refs) != 1 {
		t.Errorf("imported %q", store.refs)
	}
}

func TestFolderIsCopiedWithoutSetUIDOrWhatItsLinksLeadTo(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	err := errors.Join(os.WriteFile(program, nil, 0o700), os.Chmod(program, 0o700|os.ModeSetuid),
		os.WriteFile(filepath.Join(dir, "a.log"), nil, 0o600),
		os.Symlink("/etc", filepath.Join(dir, "link")))
	if err != nil {
		t.Fatal(err)
	}
	var store memory
	spec := Spec{NoGit: true, Folders: []Folder{{From: dir, To: "/opt", Skip: []string{"**/*.log"}}}}
	first := ensure(t, &store, spec)
	h := store.headers
	if h["opt/program"].Mode != 0o755 || h["opt/link"].Linkname != "/etc" ||
		h["opt/link/passwd"] != nil || h["opt/a.log"] != nil {
		t.Errorf("got %+v, %+v, %+v", h["opt/program"], h["opt/link"], h["opt/a.log"])
	}
	if err := os.WriteFile(program, []byte("new"), 0o700); err != nil {
		t.Fatal(err)
	}
	if ensure(t, &store, spec) == first {
		t.Error("a changed file kept the tag")
	}
}

func TestMissingProgramIsNamed(t *testing.T) {
	_, err := Ensure(t.Context(), &memory{}, Spec{Programs: []string{"no-such-program"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-program") || hint.Fix(err) == "" {
		t.Errorf("got %v", err)
	}
}
