package record

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrDamaged is the error of a file that is not what was written.
var ErrDamaged = errors.New("is damaged")

// MendStatus makes a damaged status.json again, for a run of the given repository, from
// the record's other files. The run then shows as crashed, and has used the hours of its passes.
func (r Run) MendStatus(repository, gitDir string) error {
	w, err := r.Hold()
	if err != nil {
		return err
	}
	defer w.Close()
	if _, err := r.Status(); !errors.Is(err, ErrDamaged) {
		return err
	}
	state, err := r.State()
	if err != nil {
		return err
	}
	passes, err := r.Journal()
	if err != nil {
		return err
	}
	limits := state.Config.Limits
	s := Status{
		RunID: r.ID, RunDir: r.Dir, Repository: repository, GitDir: gitDir,
		Status: Preparing, StartedAt: r.startedAt(), UpdatedAt: time.Now().UTC(),
		Branch: state.Branch, Baseline: state.Baseline, Head: state.Landed.Commit,
		Iteration: state.Iteration, CostUSD: max(state.Booked, r.savedCost()),
		MaxIterations: limits.MaxIterations, MaxCostUSD: limits.MaxCost, MaxHours: limits.MaxHours,
	}
	s.ElapsedSeconds = timeCovered(passes).Seconds()
	for _, p := range passes {
		s.EstimatedUSD += p.EstimatedUSD
	}
	return w.SaveStatus(s)
}

// timeCovered counts once the time in which passes overlap.
func timeCovered(passes []Pass) (total time.Duration) {
	byStart := func(a, b Pass) int { return a.StartedAt.Compare(b.StartedAt) }
	var until time.Time
	for _, p := range slices.SortedFunc(slices.Values(passes), byStart) {
		if p.StartedAt.After(until) {
			until = p.StartedAt
		}
		if p.EndedAt.After(until) {
			total += p.EndedAt.Sub(until)
			until = p.EndedAt
		}
	}
	return total
}

func (r Run) startedAt() time.Time {
	at, _ := time.Parse(idTime, r.ID[:min(len(r.ID), len(idTime))]) // every id of a store begins so
	return at
}

// savedCost is 0 if COST cannot be read.
func (r Run) savedCost() float64 {
	data, _ := os.ReadFile(r.Path(CostFile))
	usd, _ := strconv.ParseFloat(strings.TrimSpace(string(data)), 64)
	return usd
}
