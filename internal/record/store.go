package record

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/hint"
)

var (
	runID   = regexp.MustCompile(`^\d{8}-\d{6}-[a-z0-9]{6}$`)
	ownerID = regexp.MustCompile(`^[a-z0-9]{16}$`)
)

// Store is a user's state folder. It need not exist yet.
type Store struct{ Dir string }

// DefaultStore is $XDG_STATE_HOME/ralph-box.
func DefaultStore(getenv func(string) string) (Store, error) {
	if dir := getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return Store{filepath.Join(dir, "ralph-box")}, nil
	}
	if home := getenv("HOME"); filepath.IsAbs(home) {
		return Store{filepath.Join(home, ".local", "state", "ralph-box")}, nil
	}
	return Store{}, hint.Errorf("set HOME or XDG_STATE_HOME to an absolute path",
		"there is no folder for ralph-box's records")
}

func randomID(length int) string { return strings.ToLower(rand.Text()[:length]) }

// ensure makes the folder, and takes back any access that others were given.
func (s Store) ensure() error {
	err := os.MkdirAll(s.runs(), 0o700)
	if err == nil {
		err = os.Chmod(s.Dir, 0o700)
	}
	if err != nil {
		return hint.Errorf("make it writable, or point XDG_STATE_HOME elsewhere",
			"cannot keep records in %s: %w", s.Dir, err)
	}
	return nil
}

func (s Store) runs() string { return filepath.Join(s.Dir, "runs") }

// CacheDir holds what can be made again.
func (s Store) CacheDir() string { return filepath.Join(s.Dir, "cache") }

// Owner returns the random id that labels this user's things on an engine.
func (s Store) Owner() (string, error) {
	path := filepath.Join(s.Dir, "owner")
	if _, err := os.Stat(path); err != nil {
		if err := s.ensure(); err != nil {
			return "", err
		}
		// Linked into place, so that of several first runs one id wins.
		id := randomID(16)
		draft := path + "." + id
		if err := atomicfile.Write(draft, []byte(id+"\n"), 0o600); err != nil {
			return "", err
		}
		defer os.Remove(draft)
		if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	data, err := os.ReadFile(path)
	id := strings.TrimSpace(string(data))
	if err == nil && !ownerID.MatchString(id) {
		err = hint.Errorf("delete the file while no run is going; a new id will be made",
			"%s does not hold an owner id", path)
	}
	return id, err
}

// Runs lists the records, newest first to the second.
func (s Store) Runs() ([]Run, error) {
	entries, err := os.ReadDir(s.runs())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var runs []Run
	for _, e := range slices.Backward(entries) {
		if runID.MatchString(e.Name()) {
			runs = append(runs, s.Run(e.Name()))
		}
	}
	return runs, err
}

// Run names a record, which need not exist.
func (s Store) Run(id string) Run { return Run{id, filepath.Join(s.runs(), id)} }

// Find returns the one run whose id is, begins with or ends with name.
func (s Store) Find(name string) (Run, error) {
	runs, err := s.Runs()
	if err != nil {
		return Run{}, err
	}
	runs = slices.DeleteFunc(runs, func(r Run) bool {
		return name == "" || (!strings.HasPrefix(r.ID, name) && !strings.HasSuffix(r.ID, name))
	})
	if len(runs) != 1 {
		return Run{}, hint.Errorf("`ralph-box list` shows your runs", "%d runs match %q", len(runs), name)
	}
	return runs[0], nil
}

// Of returns the statuses of a repository's runs, newest first. gitDir is its
// common git folder. Records that do not open are passed over.
func (s Store) Of(gitDir string) ([]Status, error) {
	runs, err := s.Runs()
	if err != nil {
		return nil, fmt.Errorf("listing runs: %w", err)
	}
	var found []Status
	for _, r := range runs {
		if status, err := r.Status(); err == nil && status.GitDir == gitDir {
			found = append(found, status)
		}
	}
	slices.SortStableFunc(found, func(a, b Status) int { return b.StartedAt.Compare(a.StartedAt) })
	return found, nil
}
