package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// Settled is a status as it is shown: Tasks is a list, and empty unless the run is live.
func Settled(s record.Status) record.Status {
	if s.Tasks == nil || !s.Status.Live() {
		s.Tasks = []record.LaneTask{}
	}
	return s
}

// hasLanes reports whether the run is live, on several lanes.
func (v View) hasLanes() bool { return v.Status.Lanes > 1 && v.Status.Status.Live() }

func (v View) taskOf(lane int) (record.LaneTask, bool) {
	i := slices.IndexFunc(v.Status.Tasks, func(t record.LaneTask) bool { return t.Lane == lane })
	if i < 0 {
		return record.LaneTask{}, false
	}
	return v.Status.Tasks[i], true
}

// inHand reports whether a pass is at work on the item.
func (v View) inHand(item record.Item) bool {
	s := v.Status
	task := record.Task{ID: item.ID, Title: item.Title}
	if v.hasLanes() {
		return slices.ContainsFunc(s.Tasks, func(t record.LaneTask) bool { return t.Task == task })
	}
	return s.Status.Live() && s.CurrentTask != nil && *s.CurrentTask == task
}

func taskName(t record.LaneTask) string {
	return plain.Line(cmp.Or(report.ItemName(t.ID, t.Title), t.Step), 200)
}

// lanes shows a row for each lane and one for the queue, in at most so many rows.
// Where they do not fit, idle lanes go first, then those furthest from the chosen one.
func (v View) lanes(d Display, most int) (lines []line) {
	if !v.hasLanes() || most < 1 {
		return nil
	}
	var shown []int
	for lane := 1; lane <= v.Status.Lanes; lane++ {
		_, busy := v.taskOf(lane)
		if busy || lane == v.chosen || v.Status.Lanes < most {
			shown = append(shown, lane)
		}
	}
	if len(shown) >= most {
		room := max(0, most-2)
		from := max(0, min(slices.Index(shown, v.chosen)-room/2, len(shown)-room))
		shown = shown[from : from+room]
	}
	for _, lane := range shown {
		lines = append(lines, v.laneLine(d, lane))
	}
	if left := v.Status.Lanes - len(shown); left > 0 && len(lines)+1 < most {
		text := fmt.Sprintf("         and %d more; %d of %d are busy", left, len(v.Status.Tasks), v.Status.Lanes)
		lines = append(lines, line{{term.Dim, text}})
	}
	return append(lines, v.queueLine())
}

var laneStyles = map[record.LanePhase]term.Style{record.LaneWorking: term.Good, record.LaneWaiting: term.Warn}

func (v View) laneLine(d Display, lane int) line {
	narrow := d.Columns > 0 && d.Columns < 60
	label := span{term.Dim, fmt.Sprintf("Lane %-2d  ", lane)}
	if narrow {
		label.text = fmt.Sprintf("%2d  ", lane)
	}
	if lane == v.chosen {
		label = span{term.Bold, strings.TrimSuffix(label.text, "  ") + "> "}
	}
	t, busy := v.taskOf(lane)
	if !busy {
		return line{label, {term.Dim, "idle"}}
	}
	l := line{label, {laneStyles[t.Phase], fmt.Sprintf("%-10s", t.Phase)}}
	if !narrow && !t.StartedAt.IsZero() {
		l = append(l, span{term.Dim, fmt.Sprintf("%6s  ", term.Span(max(0, v.Now.Sub(t.StartedAt))))})
	}
	name := taskName(t)
	facts := fmt.Sprintf("  (pass %d, %s)", t.Pass, t.Step)
	if t.WaitingFor != "" {
		name = plain.Line(name, 24)
		facts = "  (" + t.WaitingFor + ")"
	}
	return append(l, span{term.Plain, name}, span{term.Dim, facts})
}

func (v View) queueLine() line {
	label := span{term.Dim, "Queue    "}
	queued := slices.DeleteFunc(slices.Clone(v.Status.Tasks), func(t record.LaneTask) bool {
		return t.Phase != record.LaneQueued
	})
	if len(queued) == 0 {
		return line{label, {term.Dim, "empty"}}
	}
	slices.SortStableFunc(queued, func(a, b record.LaneTask) int { return a.Place - b.Place })
	var names []string
	for _, t := range queued {
		names = append(names, plain.Line(cmp.Or(t.ID, taskName(t)), 24))
	}
	return line{label, {term.Plain, fmt.Sprintf("%d to land: %s", len(queued), strings.Join(names, ", "))}}
}

// outputTitle says whose the output is.
func (v View) outputTitle() string {
	t, busy := v.taskOf(v.chosen)
	switch {
	case !v.hasLanes() || v.chosen == 0:
		return "Output"
	case busy:
		return fmt.Sprintf("Output of lane %d: %s", v.chosen, taskName(t))
	}
	return fmt.Sprintf("Output of lane %d, from its last pass", v.chosen)
}

// laneLog is the log of the chosen lane's current or last pass, or with none chosen the run's own.
func (v View) laneLog() string {
	if v.chosen == 0 {
		return record.RunLog
	}
	if t, busy := v.taskOf(v.chosen); busy {
		return record.PassLog(t.Pass)
	}
	last := 0 // no pass has this number, or a log
	for _, p := range v.Passes {
		if p.Lane == v.chosen {
			last = max(last, p.Iteration)
		}
	}
	return record.PassLog(last)
}

var arrows = strings.NewReplacer("\x1b[A", "k", "\x1bOA", "k", "\x1b[Z", "k", "\x1b[B", "j", "\x1bOB", "j")

// choose returns the lane to follow after these keys. 0 is the whole run.
func choose(chosen, lanes int, typed string) int {
	keys, _, _ := strings.Cut(arrows.Replace(typed), "\x1b") // another key's sequence may hold digits
	for _, key := range keys {
		switch {
		case lanes < 2:
		case key == 'j' || key == '\t':
			chosen = (chosen + 1) % (lanes + 1)
		case key == 'k':
			chosen = (chosen + lanes) % (lanes + 1)
		case key >= '0' && int(key-'0') <= min(9, lanes):
			chosen = int(key - '0')
		}
	}
	return chosen
}
