package rescue

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/sandbox"
)

// note describes a lane's work that the gate has not seen.
type note struct {
	lane int // the file's name says it

	Task     string            `json:"task"`
	Commit   git.ID            `json:"commit"`             // that the work began from
	Worktree *sandbox.Worktree `json:"worktree,omitempty"` // holds later work than Work
	Work     *sandbox.Work     `json:"work,omitempty"`
	Lost     string            `json:"lost,omitempty"` // why a worktree could not be exported
}

// stem is the name of a lane's files, less their extension.
func stem(lane int) string {
	if lane == 0 {
		return "attempt"
	}
	return fmt.Sprint("attempt-", lane)
}

func notePath(run record.Run, lane int) string { return run.Path(stem(lane) + ".json") }

// read gives an empty note if there is none that can be read.
func read(run record.Run, lane int) note {
	n := note{lane: lane}
	data, err := os.ReadFile(notePath(run, lane))
	if err != nil || json.Unmarshal(data, &n) != nil {
		return note{lane: lane}
	}
	return n
}

// readAll gives the notes in the order of their lanes.
func readAll(run record.Run) []note {
	notes := []note{read(run, 0)}
	entries, _ := os.ReadDir(run.Dir) // a record that is gone has none
	for _, e := range entries {
		var lane int
		_, _ = fmt.Sscanf(e.Name(), "attempt-%d", &lane) // any other name leaves it 0
		if lane != 0 && run.Path(e.Name()) == notePath(run, lane) {
			notes = append(notes, read(run, lane))
		}
	}
	slices.SortFunc(notes, func(a, b note) int { return a.lane - b.lane })
	return notes
}

func noteOf(run record.Run, volume string) (note, bool) {
	for _, n := range readAll(run) {
		if n.names(volume) {
			return n, true
		}
	}
	return note{}, false
}

func (n note) names(volume string) bool { return n.Worktree != nil && n.Worktree.Volume == volume }

func (n note) save(run record.Run) error {
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return atomicfile.Write(notePath(run, n.lane), data, 0o600)
}
