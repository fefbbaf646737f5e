package watch

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
)

// View is a run as it stood at one moment.
type View struct {
	report.Record
	Now      time.Time
	Output   []string        // the last lines of the current log
	Recent   []record.Status // the repository's other runs, newest first
	Stopping bool
	Queued   []record.Command // that no process has obeyed yet
	Damage   error            // why a part of the record is missing

	chosen int // the lane whose log Output is; 0 is the whole run
}

// Look reads a run. Only a status that does not open is an error.
func Look(store record.Store, run record.Run) (View, error) {
	v, err := glance(store, run)
	if err != nil {
		return v, err
	}
	others, err := store.Of(v.Status.GitDir)
	others = slices.DeleteFunc(others, func(s record.Status) bool { return s.RunID == run.ID })
	for _, s := range others[:min(len(others), recentRuns)] {
		if s, err := report.ReadStatus(store, store.Run(s.RunID)); err == nil {
			v.Recent = append(v.Recent, s)
		}
	}
	v.Damage = errors.Join(v.Damage, err)
	return v, nil
}

// glance is Look without the other runs.
func glance(store record.Store, run record.Run) (View, error) {
	r, err := report.Load(store, run)
	if r.Status.RunID == "" && err != nil {
		return View{}, err
	}
	v := View{Record: r, Now: time.Now(), Damage: err}
	v.Stopping, _ = run.StopRequested()
	v.Queued, _ = run.Commands() // the run names one that cannot be read
	v.follow(run, 0)
	return v, nil
}

// follow reads the output: of one lane or the whole run, or with no lanes that of the current pass.
func (v *View) follow(run record.Run, lane int) {
	v.chosen = lane
	if v.hasLanes() && v.Status.Status != record.Preparing {
		v.Output = lastLines(run.Path(v.laneLog()))
		return
	}
	v.Output = lastLines(run.Path(record.CurrentLog))
	if v.Output == nil {
		v.Output = lastLines(run.Path(currentLog(run)))
	}
}

// lastLines returns the lines with text near the end of a log, if it can be read.
func lastLines(path string) []string {
	const window = 32 << 10
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil
	}
	data, _ := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-window), window))
	text := plain.Text(string(data))
	if _, whole, _ := strings.Cut(text, "\n"); info.Size() > window && whole != "" {
		text = whole
	}
	var lines []string
	for l := range strings.Lines(text) {
		if l := strings.TrimRight(l, " \t\n"); l != "" {
			lines = append(lines, l)
		}
	}
	return lines
}

// elapsed is the time that the run has used, before and since any resume.
func (v View) elapsed() time.Duration {
	used := time.Duration(v.Status.ElapsedSeconds * float64(time.Second))
	if v.Status.Status.Live() && v.Status.Status != record.Preparing && !v.Status.UpdatedAt.IsZero() {
		used += max(0, v.Now.Sub(v.Status.UpdatedAt))
	}
	return used
}

// timeLeft projects this run's pace so far over the items that can be worked.
func (v View) timeLeft() (left time.Duration, known bool) {
	var finished, open int
	for _, item := range v.State.Items {
		if item.Grade != "" {
			finished++
		} else if item.State.Workable() && !item.AgentAdded && item.Reason == "" {
			open++
		}
	}
	if finished == 0 || open == 0 || !v.Status.Status.Live() {
		return 0, false
	}
	left = v.elapsed() / time.Duration(finished) * time.Duration(open)
	if v.Status.MaxHours > 0 {
		left = min(left, max(0, time.Duration(v.Status.MaxHours*float64(time.Hour))-v.elapsed()))
	}
	return left, true
}
