package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/units"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// How much a status that is printed once shows.
const (
	statusItems  = 30
	statusOutput = 10
	recentRuns   = 3
)

// Display is how text is drawn.
type Display struct {
	Columns  int // 0 is any
	Terminal bool
	Colour   bool
}

// Text returns the status as lines, each with its newline.
func (v View) Text(d Display) string {
	var b strings.Builder
	top := slices.Concat(v.head(d), v.lanes(d, v.Status.Lanes+1), v.forYou(d, statusItems))
	for _, l := range slices.Concat(top, v.checklist(statusItems), v.recent(), v.output(statusOutput)) {
		b.WriteString(l.render(d.Columns, d.Colour) + "\n")
	}
	return b.String()
}

// frame returns exactly rows lines, which fit the columns. The head gets its rows
// first, then the lanes, then the checklist and the output, then the other runs.
func (v View) frame(d Display, rows int) []string {
	const frameOfList = 2 // a blank line and a heading
	lines := v.head(d)
	forLanes := rows - len(lines) - 1
	if v.chosen > 0 {
		forLanes /= 2 // the rest is for its log
	}
	lines = append(lines, v.lanes(d, forLanes)...)
	held := v.forYou(d, rows/16)
	if !v.hasLanes() || (v.chosen == 0 && len(lines)+len(held) < rows) {
		lines = append(lines, held...)
	}
	room := rows - len(lines) - 1
	recent := v.recent()
	if room < len(recent)+16 {
		recent = nil
	}
	room -= len(recent)
	forOutput := min(len(v.output(rows)), room/2)
	if forOutput <= frameOfList {
		forOutput = 0
	}
	if v.hasLanes() && (v.chosen > 0 || room < 12) {
		forOutput = room // the lanes say what is in hand
	}
	items := v.checklist(room - forOutput - frameOfList)
	lines = slices.Concat(lines, items, recent, v.output(room-len(items)-frameOfList))
	frame := make([]string, rows)
	if len(lines) < rows {
		frame[rows-1] = line{{term.Dim, v.keys()}}.render(d.Columns, d.Colour)
	}
	for i, l := range lines[:min(len(lines), rows)] {
		frame[i] = l.render(d.Columns, d.Colour)
	}
	return frame
}

func (v View) keys() string {
	if v.hasLanes() {
		return "q quits; ↑↓ or 1-9 picks a lane's log, and 0 the run's"
	}
	return "q quits; the run goes on"
}

func phaseStyle(p record.Phase) term.Style {
	switch p {
	case record.Crashed:
		return term.Bad
	case record.Stopped, record.Waiting:
		return term.Warn
	}
	return term.Good
}

func (v View) head(d Display) []line {
	s := v.Status
	state := span{phaseStyle(s.Status), v.Outcome()}
	if v.Stopping && s.Status.Live() {
		state.text += ", asked to stop"
	}
	lines := []line{{state, {term.Bold, "  " + s.Branch}, {term.Dim, "  " + s.RunID}}}
	add := func(name string, style term.Style, value string, before ...span) {
		if value != "" {
			label := line{{term.Dim, fmt.Sprintf("%-9s", name)}}
			lines = append(lines, slices.Concat(label, before, line{{style, value}}))
		}
	}
	add("Waiting", term.Warn, v.waiting())
	add("Reason", term.Plain, s.Detail)
	add("Fix", term.Plain, s.Fix)
	if s.Status == record.Crashed {
		add("Next", term.Plain, "ralph-box resume "+s.RunID)
	}
	if v.Damage != nil {
		add("Damaged", term.Bad, v.Damage.Error())
	}
	add("Pass", term.Plain, v.pass())
	if t := s.CurrentTask; t != nil && s.Status != record.Complete && !v.hasLanes() {
		add("Item", term.Plain, report.ItemName(t.ID, t.Title))
	}
	if s.TotalTasks > 0 {
		done := s.TotalTasks - s.RemainingTasks
		counts := fmt.Sprintf("%d of %d items, %d left", done, s.TotalTasks, s.RemainingTasks)
		add("Progress", term.Plain, counts, bar(d, term.Good, float64(done), float64(s.TotalTasks))...)
	}
	add("Spend", term.Plain, report.Spend(s), bar(d, term.Warn, s.CostUSD, s.MaxCostUSD)...)
	used := term.Span(v.elapsed()) + " of " + units.FormatNumber(s.MaxHours) + "h"
	if left, known := v.timeLeft(); known {
		used += ", about " + roughly(left) + " left"
	}
	add("Time", term.Plain, used, bar(d, term.Warn, v.elapsed().Hours(), s.MaxHours)...)
	add("PR", term.Plain, s.PullRequest)
	return lines
}

// roughly writes an estimate to the minute.
func roughly(d time.Duration) string {
	return strings.TrimSuffix(term.Span(max(time.Minute, d.Round(time.Minute))), "00s")
}

func (v View) pass() string {
	s := v.Status
	text := fmt.Sprintf("%d of %d", s.Iteration, s.MaxIterations)
	if s.Step != "" && s.Status.Live() && !v.hasLanes() {
		text += ", step " + s.Step
		if s.StepBudget > 0 {
			text += fmt.Sprintf(" (%d of its %d passes)", s.StepPass, s.StepBudget)
		}
	}
	if len(v.Passes) > 0 {
		last := slices.MaxFunc(v.Passes, func(a, b record.Pass) int {
			return cmp.Or(a.EndedAt.Compare(b.EndedAt), a.Iteration-b.Iteration)
		})
		text += fmt.Sprintf("; pass %d: %s", last.Iteration, report.PassOutcome(last))
	}
	return text
}

func (v View) waiting() string {
	s := v.Status
	if s.Status != record.Waiting {
		return ""
	}
	if s.WaitingUntil.IsZero() {
		return s.WaitingFor
	}
	until := s.WaitingUntil.Local().Format("Mon " + time.TimeOnly + " MST")
	return strings.TrimSuffix("until "+until+": "+s.WaitingFor, ": ")
}

func bar(d Display, style term.Style, part, whole float64) []span {
	size := 24
	if d.Columns > 0 {
		size = min(size, d.Columns-46)
	}
	if size < 5 {
		return nil
	}
	full := 0
	if whole > 0 {
		full = int(float64(size) * min(1, max(0, part/whole)))
	}
	if !d.Terminal {
		return []span{{style, "[" + strings.Repeat("#", full) + strings.Repeat("-", size-full) + "] "}}
	}
	return []span{{style, strings.Repeat("█", full)}, {term.Dim, strings.Repeat("░", size-full) + " "}}
}

func heading(title string) []line { return []line{nil, {{term.Bold, title}}} }

// checklist shows at most most items, around the one in hand.
func (v View) checklist(most int) []line {
	items := v.State.Items
	if most <= 0 || len(items) == 0 {
		return nil
	}
	current := slices.IndexFunc(items, v.inHand)
	title := "Plan"
	from, to := 0, len(items)
	if len(items) > most {
		focus := current
		if focus < 0 {
			focus = slices.IndexFunc(items, func(i record.Item) bool { return !i.State.Finished() })
		}
		from = max(0, min(focus-most/2, len(items)-most))
		to = from + most
		title = fmt.Sprintf("Plan (%d to %d of %d)", from+1, to, len(items))
	}
	lines := heading(title)
	for i := from; i < to; i++ {
		lines = append(lines, itemLine(items[i], i == current || (v.hasLanes() && v.inHand(items[i]))))
	}
	return lines
}

func itemLine(item record.Item, current bool) line {
	mark := span{term.Plain, "[ ]"}
	style := term.Plain
	note := report.Standing(item)
	switch {
	case item.State == plan.Done:
		mark = span{term.Good, "[x]"}
		note = string(item.Grade)
	case item.State == plan.Skipped:
		mark = span{term.Dim, "[-]"}
		style = term.Dim
	case current:
		mark = span{term.Bold, "[>]"}
		style = term.Bold
		note = ""
	case !item.State.Workable():
		mark = span{term.Warn, "[!]"}
	case item.State == plan.Open && !item.AgentAdded:
		note = ""
	}
	if item.Reason != "" {
		note = strings.TrimPrefix(note+": "+item.Reason, ": ")
	}
	if note != "" {
		note = "  (" + note + ")"
	}
	name := plain.Line(report.ItemName(item.ID, item.Title), 200)
	return line{{term.Plain, "  "}, mark, {style, " " + name}, {term.Dim, note}}
}

func (v View) recent() []line {
	if len(v.Recent) == 0 {
		return nil
	}
	lines := heading("Recent runs")
	for _, s := range v.Recent {
		passes := term.Count(s.Iteration, "pass", "passes")
		facts := fmt.Sprintf("  %s  %s  %s", passes, term.Dollars(s.CostUSD), s.Branch)
		lines = append(lines, line{
			{term.Dim, "  " + s.RunID + "  "}, {phaseStyle(s.Status), State(s)}, {term.Plain, facts},
		})
	}
	return lines
}

// State is a run's phase, with the reason for its end where that says more.
func State(s record.Status) string {
	if s.ExitReason == "" || s.ExitReason == string(s.Status) || s.Status.Live() || s.Status == record.Crashed {
		return string(s.Status)
	}
	return fmt.Sprintf("%s (%s)", s.Status, s.ExitReason)
}

func (v View) output(most int) []line {
	if most <= 0 || len(v.Output) == 0 {
		return nil
	}
	lines := heading(v.outputTitle())
	for _, text := range v.Output[max(0, len(v.Output)-most):] {
		lines = append(lines, line{{term.Dim, "  | "}, {term.Plain, fit(text, 400)}})
	}
	return lines
}
