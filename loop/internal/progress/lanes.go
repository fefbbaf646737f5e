package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

const (
	labelLength = 24
	wavesShown  = 8
)

// For returns a Reporter whose lines say that they are a pass's, for a run with lanes.
func (r *Reporter) For(t schedule.Task) *Reporter {
	own := *r
	own.pass = t.Pass
	name := t.Step.Name
	if t.Item != nil {
		name = r.shortName(*t.Item)
	}
	own.Out = r.Out.For(fmt.Sprintf("%d %s", t.Pass, name))
	return &own
}

func (r *Reporter) shortName(item plan.Item) string {
	return r.filter.Line(strings.Replace(item.Title, "[P] ", "", 1), labelLength)
}

// ShowWaves prints which items will be worked side by side.
func (r *Reporter) ShowWaves(waves [][]plan.Item) {
	for i, wave := range waves[:min(len(waves), wavesShown)] {
		var names []string
		for _, item := range wave {
			names = append(names, fmt.Sprintf("%q", r.shortName(item)))
		}
		how := "together"
		if len(wave) == 1 {
			how = "alone"
		}
		r.Say("  %*d. %-9s %s", 13, i+1, how+":", phrase.Some(names))
	}
	if more := len(waves) - wavesShown; more > 0 {
		r.Say("  %sand %d more rounds", strings.Repeat(" ", 15), more)
	}
}

// Enter says what the Reporter's pass is doing now or, if it has none of its own, the run.
func (r *Reporter) Enter(phase record.Phase) {
	_ = r.Status.Set(func(s *record.Status) { enter(s, r.pass, phase, "") })
}

var lanePhases = map[record.Phase]record.LanePhase{
	record.Running: record.LaneWorking, record.Verifying: record.LaneVerifying, record.Waiting: record.LaneWaiting,
}

func enter(s *record.Status, pass int, phase record.Phase, waitingFor string) {
	s.Tasks = slices.Clone(s.Tasks) // a reader may hold the old list
	for i, t := range s.Tasks {
		if t.Pass == pass || (pass == 0 && len(s.Tasks) == 1) {
			s.Tasks[i].Phase = cmp.Or(lanePhases[phase], t.Phase)
			s.Tasks[i].WaitingFor = waitingFor
		}
	}
	s.Status = phase
	if pass != 0 {
		summarize(s)
	}
}

// summarize has the run's own phase and task follow its lanes'. It waits only if all of them do.
func summarize(s *record.Status) {
	has := func(phase record.LanePhase) bool {
		return slices.ContainsFunc(s.Tasks, func(t record.LaneTask) bool { return t.Phase == phase })
	}
	switch {
	case has(record.LaneWorking) || len(s.Tasks) == 0:
		s.Status = record.Running
	case has(record.LaneVerifying) || has(record.LaneQueued):
		s.Status = record.Verifying
	default:
		s.Status = record.Waiting
	}
	s.CurrentTask = nil
	if len(s.Tasks) > 0 {
		s.CurrentTask = new(s.Tasks[0].Task)
	}
}

// Queued says which passes wait in the queue, front first.
func (s *Status) Queued(passes []int) {
	s.Note(func(now *record.Status) {
		now.Tasks = slices.Clone(now.Tasks)
		for i, t := range now.Tasks {
			if place := slices.Index(passes, t.Pass) + 1; place > 0 {
				now.Tasks[i].Phase = record.LaneQueued
				now.Tasks[i].Place = place
			}
		}
		summarize(now)
	})
}
