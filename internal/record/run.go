package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// The files of a record.
const (
	StatusFile  = "status.json"
	StateFile   = "state.json"
	JournalFile = "journal.jsonl"
	EgressFile  = "egress.jsonl"
	ReportFile  = "REPORT.md"
	CostFile    = "COST"
	CurrentLog  = "STATUS"      // a symlink to the log being written
	RunLog      = "log/run.txt" // what the run printed
	PrepareLog  = "log/prepare.txt"
	PrivateRepo = "private.git"

	// ReservedFile says which pass each reservation of the gateway's was for.
	ReservedFile = "reserved.jsonl"

	// Older is added to the name of a file that was rolled over.
	Older = ".1"

	lockFile = "lock"
	stopFile = "STOP"
)

// PassLog is the name of a pass's log.
func PassLog(n int) string { return fmt.Sprintf("log/pass-%d.txt", n) }

// Run reads one record.
type Run struct{ ID, Dir string }

// Path returns where a file of the record is.
func (r Run) Path(name string) string { return filepath.Join(r.Dir, name) }

// Alive reports whether a process is working on the run.
func (r Run) Alive() bool { return locked(r.Path(lockFile)) }

func locked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// Status reads the status, and reports a run that died as Crashed.
func (r Run) Status() (s Status, err error) {
	alive := r.Alive() // first: a run writes its last status before it releases its lock
	if err := r.read(StatusFile, &s); err != nil {
		return s, err
	}
	if s.Status.Live() && !alive {
		s.Status = Crashed
	}
	return s, nil
}

// State reads the state.
func (r Run) State() (s State, err error) {
	err = r.read(StateFile, &s)
	return s, err
}

func (r Run) read(name string, into any) error {
	data, err := os.ReadFile(r.Path(name))
	if err != nil {
		return err
	}
	return decode(r.Path(name), data, into)
}

func decode(path string, data []byte, into any) error {
	var head struct{ Version int }
	err := json.Unmarshal(data, &head)
	if err == nil && head.Version != Version {
		return hint.Errorf("use the ralph-box that wrote it, or a later one",
			"%s has format version %d, and this ralph-box reads %d", path, head.Version, Version)
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err == nil {
		return nil
	}
	fix := "the run cannot go on, but what it landed is safe: "
	if filepath.Base(path) == StatusFile {
		fix = "`ralph-box resume`, in the run's repository, makes it again; or "
	}
	fix += "`ralph-box run` continues from the branch. To forget the run, delete " + filepath.Dir(path)
	return hint.Errorf(fix, "%s %w: %w", path, ErrDamaged, err)
}

// Journal reads the passes, in the order in which they ended, which with several lanes is not
// that of their numbers. A last line that a crash cut short is no pass.
func (r Run) Journal() ([]Pass, error) {
	data, err := os.ReadFile(r.Path(JournalFile))
	if err != nil {
		return nil, err
	}
	var passes []Pass
	for line := range bytes.Lines(wholeLines(data)) {
		var p Pass
		if err := decode(r.Path(JournalFile), line, &p); err != nil {
			return passes, err
		}
		passes = append(passes, p)
	}
	return passes, nil
}

func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

// RequestStop asks the run to end after its current pass or, with force, at once.
func (r Run) RequestStop(force bool) error {
	if _, already := r.StopRequested(); force || already {
		return atomicfile.Write(r.Path(stopFile), []byte("force\n"), 0o600)
	}
	return atomicfile.Write(r.Path(stopFile), nil, 0o600)
}

// StopRequested reports what RequestStop asked.
func (r Run) StopRequested() (stop, force bool) {
	info, err := os.Stat(r.Path(stopFile))
	return err == nil, err == nil && info.Size() > 0
}
