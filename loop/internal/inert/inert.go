// Package inert is the one place where the loop cleans text that a box, or a
// stranger's repository, wrote.
//
// The rest of the loop holds such text as it came. It is cleaned on its way
// out: by progress for the terminal, the logs and notices, by the worker for
// its result, and by the board for the plan's items. Each of those calls this
// package, which has the limit of every field of the record.
package inert

import (
	"io"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

// Limits, in characters, of a line of each kind.
const (
	idLength       = 80
	nameLength     = 100
	titleLength    = 200 // also of a path
	noteLength     = 300
	errorLength    = 400
	commandLength  = 500
	warningLength  = 600
	questionLength = 1000

	summaryBytes = 1 << 10
	messageBytes = 2 << 10
)

// A Filter cleans text, and hides the secrets that it was made with. The zero Filter knows none.
type Filter struct{ cleaner *clean.Cleaner }

// Hiding returns a Filter that hides the secrets, and all that has the shape of one. It has out hide them too.
func Hiding(out *term.Printer, secrets []string) Filter {
	cleaner := clean.ForLogs(secrets...)
	out.Hide(cleaner)
	return Filter{cleaner}
}

// HideToo adds secrets to a Filter that [Hiding] made, and so to its copies and its printer.
func (f Filter) HideToo(secrets []string) { f.cleaner.Add(secrets...) }

// Text cleans text of any length.
func (f Filter) Text(s string) string { return f.cleaner.Text(s) }

// Line cleans text into one line of at most limit characters.
func (f Filter) Line(s string, limit int) string { return f.cleaner.Line(s, limit) }

// Stream cleans what is written to it into w. Close flushes it.
func (f Filter) Stream(w io.Writer) io.WriteCloser { return f.cleaner.Writer(w) }

// HoldsSecret reports whether text holds a known secret, or what looks like one.
func (f Filter) HoldsSecret(text string) bool {
	return len(clean.FindSecrets([]byte(text))) > 0 || f.Text(text) != Filter{}.Text(text)
}

// Note cleans a remark about a pass, an item or a wait.
func (f Filter) Note(s string) string { return f.Line(s, noteLength) }

// Warning cleans a warning or a reviewer's finding.
func (f Filter) Warning(s string) string { return f.Line(s, warningLength) }

// AgentError cleans the reason for which an agent failed.
func (f Filter) AgentError(s string) string { return f.Line(s, errorLength) }

// Command cleans a command line that is to be shown.
func (f Filter) Command(s string) string { return f.Line(s, commandLength) }

// Subject cleans the first line of a commit message or a pull request.
func (f Filter) Subject(s string) string {
	return strings.TrimSpace(f.Message(f.Line(s, nameLength)))
}

// Message cleans a commit message, so that a forge acts on nothing in it.
func (f Filter) Message(s string) string { return f.cleaner.Message(s) }

// AgentMessage is Message for one of an agent's own commits, of which only the start is kept.
func (f Filter) AgentMessage(s string) string {
	start := strings.ToValidUTF8(s[:min(len(s), messageBytes)], "")
	return strings.TrimSpace(f.Message(start))
}

// Task names an item.
func (f Filter) Task(id, title string) *record.Task {
	return &record.Task{ID: f.Line(id, idLength), Title: f.Line(title, titleLength)}
}

// Item cleans what the record says of an item. Its key is a digest, and stays.
func (f Filter) Item(item record.Item) record.Item {
	item.ID = f.Line(item.ID, idLength)
	item.Title = f.Line(item.Title, titleLength)
	item.Reason = f.Note(item.Reason)
	item.Verify = f.Note(item.Verify)
	item.Said = f.Line(item.Said, questionLength)
	item.Evidence = f.Evidence(item.Evidence)
	item.DependsOn = each(item.DependsOn, func(id string) string { return f.Line(id, idLength) })
	return item
}

// Refusal cleans one refusal of the gate.
func (f Filter) Refusal(r policy.Refusal) policy.Refusal {
	r.Path = f.Line(r.Path, titleLength)
	r.Reason = f.Line(r.Reason, commandLength)
	r.Lift = f.Note(r.Lift)
	return r
}

// Pass cleans a line of the journal. The output of its checks was cleaned as it came, by [Filter.Stream].
func (f Filter) Pass(p record.Pass) record.Pass {
	if p.Task != nil {
		p.Task = f.Task(p.Task.ID, p.Task.Title)
	}
	p.AgentError = f.AgentError(p.AgentError)
	p.Question = f.Line(p.Question, questionLength)
	p.Summary = phrase.LastBytes(f.Text(p.Summary), summaryBytes)
	p.Models = each(p.Models, func(s string) string { return f.Line(s, nameLength) })
	p.Dependencies = each(p.Dependencies, func(s string) string { return f.Line(s, titleLength) })
	p.Evidence = f.Evidence(p.Evidence)
	p.Notes = each(p.Notes, f.Note)
	p.Findings = each(p.Findings, f.Warning)
	p.Refusals = each(p.Refusals, f.Refusal)
	p.Notices = each(p.Notices, func(n policy.Notice) policy.Notice {
		n.Path = f.Line(n.Path, titleLength)
		n.Detail = f.Note(n.Detail)
		return n
	})
	return p
}

// Evidence cleans the names of tests, and all that is said of them.
func (f Filter) Evidence(e record.Evidence) record.Evidence {
	e.Gaps = each(e.Gaps, f.Warning)
	e.Flaky = each(e.Flaky, f.Note)
	e.Doubts = each(e.Doubts, func(d record.Doubt) record.Doubt {
		d.Detail = f.Line(d.Detail, questionLength)
		return d
	})
	return e
}

// Rows cleans a table of checks.
func (f Filter) Rows(rows []term.Row) []term.Row {
	return each(rows, func(row term.Row) term.Row {
		row.Detail = f.Text(row.Detail)
		row.Fix = f.Text(row.Fix)
		return row
	})
}

// Ending cleans how a run ended.
func (f Filter) Ending(e ending.Ending) ending.Ending {
	e.Detail = f.Text(e.Detail)
	e.Fix = f.Text(e.Fix)
	return e
}

func each[T any](list []T, change func(T) T) (changed []T) {
	for _, v := range list {
		changed = append(changed, change(v))
	}
	return changed
}
