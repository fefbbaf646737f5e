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

// Writer is a record that this process holds. Its methods may be called from
// several goroutines, but each from only one at a time.
type Writer struct {
	Run
	lock      *flock.Flock
	journaled int // the last iteration in the journal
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
	err := errors.Join(w.dropTornLine(JournalFile), w.dropTornLine(EgressFile),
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
	if len(passes) > 0 {
		w.journaled = passes[len(passes)-1].Iteration
	}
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

// Append adds a pass to the journal. The last pass may be written again, and is then replaced.
func (w *Writer) Append(p Pass) error {
	if p.Iteration < w.journaled {
		return nil
	}
	p.Version = Version
	line, err := json.Marshal(p)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	if p.Iteration == w.journaled {
		return w.replaceLastPass(line)
	}
	f, err := openAppend(w.Path(JournalFile))
	if err != nil {
		return err
	}
	_, err = f.Write(line)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, w.dropTornLine(JournalFile))
	}
	w.journaled = p.Iteration
	return nil
}

func (w *Writer) replaceLastPass(line []byte) error {
	data, err := os.ReadFile(w.Path(JournalFile))
	if err != nil {
		return err
	}
	earlier := wholeLines(bytes.TrimSuffix(data, []byte("\n")))
	return w.Save(JournalFile, append(earlier, line...))
}

func openAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// PointAt makes STATUS lead to a log.
func (w *Writer) PointAt(log string) error {
	draft := w.Path(CurrentLog + ".new")
	_ = os.Remove(draft) // left by a crash, if there at all
	if err := os.Symlink(log, draft); err != nil {
		return err
	}
	return os.Rename(draft, w.Path(CurrentLog))
}
