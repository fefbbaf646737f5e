package watch

import (
	"strings"
	"unicode/utf8"

	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// forYou shows the first items that wait for the operator, and the commands that wait for the run.
func (v View) forYou(d Display, most int) (lines []line) {
	held := v.State.Held()
	held = held[:min(len(held), most)]
	if len(held) > 0 {
		lines = heading("Set aside")
	}
	for _, h := range held {
		name := plain.Line(report.ItemName(h.ID, h.Title), 200)
		lines = append(lines, line{{term.Warn, "  " + name}, {term.Dim, "  (" + h.Reason + ")"}})
		for _, part := range wrap(plain.Line(h.Said, 0), d.Columns-len("    | ")) {
			lines = append(lines, line{{term.Dim, "    | "}, {term.Plain, part}})
		}
		lines = append(lines, line{{term.Bold, "    " + h.Command}})
	}
	if len(v.Queued) > 0 && most > 0 {
		when := "Queued, for the next `ralph-box resume` or `run`"
		if v.Status.Status.Live() {
			when = "Queued, for when this pass ends"
		}
		lines = append(lines, heading(when)...)
	}
	for _, c := range v.Queued[:min(len(v.Queued), most)] {
		words := []string{string(c.Verb)}
		if item, err := v.State.Find(c.Item); err == nil {
			words = append(words, item.Title)
		}
		if c.Text != "" {
			words = append(words, c.Text)
		}
		lines = append(lines, line{{term.Plain, "  " + plain.Line(strings.Join(words, ": "), 200)}})
	}
	return lines
}

// wrap breaks text between words, into lines of about width characters. With no width it is one line.
func wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && (width <= 0 || utf8.RuneCountInString(lines[last]+" "+word) < width) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
