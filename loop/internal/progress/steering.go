package progress

import (
	"context"
	"fmt"
	"strconv"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// SetAside shows that an item is given up. A question is also sent at once, since an answer can still reach the run.
func (r *Reporter) SetAside(ctx context.Context, s schedule.SetAside) {
	r.Out.Printf(term.Warn, "  set aside: %s (%s)", s.Title, s.Reason)
	r.Out.Quote(s.Said)
	if s.Waiting > 0 {
		r.Out.Printf(term.Warn, "  %s on it", term.Count(s.Waiting, "item waits", "items wait"))
	}
	r.Say("  to have it tried again: %s", s.Command)
	if s.Asked {
		text := fmt.Sprintf("%s\nThe agent says: %s\nTo answer: %s", s.Title, s.Said, s.Command)
		r.notices.send(ctx, "question", "an item is blocked", text)
	}
}

// TookUp says what was taken from the operator's copy of a loop file.
func (r *Reporter) TookUp(name string, changes []plan.Change) {
	verbs := map[plan.ChangeKind]string{
		plan.Added: "added", plan.Removed: "removed", plan.Reworded: "reworded",
		plan.Reordered: "reordered", plan.Ticked: "ticked", plan.Edited: "edited", plan.Reopened: "reopened",
	}
	var parts []string
	for _, c := range changes {
		what := "the items"
		switch {
		case c.Title != "":
			what = strconv.Quote(r.filter.Line(c.Title, 80))
		case c.Kind == plan.Edited:
			what = "the text"
		}
		parts = append(parts, verbs[c.Kind]+" "+what)
	}
	if len(parts) == 0 {
		r.Say("Took up your edit of %s.", name)
		return
	}
	r.Say("Took up your edit of %s: %s.", name, phrase.Some(parts))
}
