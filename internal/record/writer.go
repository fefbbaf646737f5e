package record

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// The reserve is disk space that a record holds, and gives up to write its last
// status when the disk is full.
const (
	reserveFile = "reserve"
	reserveSize = 1 << 20
)

// Writer is a record that this process holds. It is safe for concurrent use.
// Of two saves of one file at once, either may be the one that stays.
type Writer struct {
	Run
	lock *flock.Flock

	journal sync.Mutex
	lineOf  map[int]int // in the journal, from 0, by iteration
	lines   int

	pointing sync.Mutex
}

const idTime = "20060102-150405-"

// NewID returns an id for a run that starts now.
func NewID() string { return time.Now().UTC().Format(idTime) + randomID(6) }

// Create makes a record, which appears whole or not at all.
func (s Store) Create(status Status, state State) (*Writer, error) {
	if err := s.ensure(); err != nil {
		return nil, err
	}
	final := s.Run(status.RunID)
	draft := Run{final.ID, filepath.Join(s.runs(), draftPrefix+final.ID)}
	if err := os.MkdirAll(draft.Path("log"), 0o700); err != nil {
		return nil, err
	}
	w, err := draft.Hold()
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(draft.Dir))
	}
	err = errors.Join(w.SaveState(state), w.SaveStatus(status))
	if err == nil {
		err = os.Rename(draft.Dir, final.Dir)
	}
	if err != nil {
		w.Close()
		return nil, errors.Join(err, os.RemoveAll(draft.Dir))
	}
	w.Run = final
	return w, nil
}

// Hold takes a record that no process is working on, and mends what a crash left.
func (r Run) Hold() (*Writer, error) {
	w := &Writer{Run: r, lock: flock.New(r.Path(lockFile), flock.SetPermissions(0o600))}
	// A reader's probe holds the lock for an instant.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := w.lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, hint.Errorf("watch it with `ralph-box status`, or end it with `ralph-box stop`",
			"run %s is still going", r.ID)
	} else if err != nil {
		return nil, err
	}
	err := errors.Join(w.dropTornLine(JournalFile), w.dropTornLine(EgressFile), w.dropTornLine(ReservedFile),
		os.RemoveAll(r.Path(stopFile)), os.WriteFile(r.Path(reserveFile), make([]byte, reserveSize), 0o600))
	passes, readErr := r.Journal()
	if err := errors.Join(err, readErr); err != nil {
		w.Close()
		return nil, err
	}
	entries, _ := os.ReadDir(r.Dir)
	for _, e := range entries {
		if atomicfile.IsDraft(e.Name()) {
			_ = os.Remove(r.Path(e.Name())) // it only takes up room
		}
	}
	w.lineOf = map[int]int{}
	for line, p := range passes {
		w.lineOf[p.Iteration] = line
	}
	w.lines = len(passes)
	return w, nil
}

func (w *Writer) dropTornLine(name string) error {
	data, err := os.ReadFile(w.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return os.WriteFile(w.Path(name), nil, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Truncate(w.Path(name), int64(len(wholeLines(data))))
}

// FreeReserve makes room for the run's last writes.
func (w *Writer) FreeReserve() { _ = os.Remove(w.Path(reserveFile)) }

// Close lets go of the record.
func (w *Writer) Close() error {
	w.FreeReserve()
	return w.lock.Close()
}

// SaveStatus replaces status.json.
func (w *Writer) SaveStatus(s Status) error {
	s.Version = Version
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return w.Save(StatusFile, append(data, '\n'))
}

// SaveCost replaces COST.
func (w *Writer) SaveCost(usd float64) error {
	return w.Save(CostFile, fmt.Appendf(nil, "%.6f\n", usd))
}

// SaveState replaces state.json.
func (w *Writer) SaveState(s State) error {
	s.Version = Version
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return w.Save(StateFile, data)
}

// Save replaces a file of the record.
func (w *Writer) Save(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(w.Path(name)), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(w.Path(name), data, 0o600)
}

// Append adds a pass to the journal. An iteration that is there already is replaced where it stands.
func (w *Writer) Append(p Pass) error {
	p.Version = Version
	line, err := json.Marshal(p)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	w.journal.Lock()
	defer w.journal.Unlock()
	if at, known := w.lineOf[p.Iteration]; known {
		return w.replacePass(at, line)
	}
	f, err := openAppend(w.Path(JournalFile))
	if err != nil {
		return err
	}
	if _, err := f.Write(line); err != nil {
		return errors.Join(err, f.Close(), w.dropTornLine(JournalFile))
	}
	w.lineOf[p.Iteration] = w.lines
	w.lines++
	return errors.Join(f.Sync(), f.Close())
}

func (w *Writer) replacePass(at int, line []byte) error {
	data, err := os.ReadFile(w.Path(JournalFile))
	if err != nil {
		return err
	}
	lines := slices.Collect(bytes.Lines(wholeLines(data)))
	if len(lines) != w.lines {
		return fmt.Errorf("%s %w: another program has changed it", w.Path(JournalFile), ErrDamaged)
	}
	lines[at] = line
	return w.Save(JournalFile, slices.Concat(lines...))
}

func openAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// PointAt makes STATUS lead to a log.
func (w *Writer) PointAt(log string) error {
	w.pointing.Lock()
	defer w.pointing.Unlock()
	draft := w.Path(CurrentLog + ".new")
	_ = os.Remove(draft) // left by a crash, if there at all
	if err := os.Symlink(log, draft); err != nil {
		return err
	}
	return os.Rename(draft, w.Path(CurrentLog))
}
