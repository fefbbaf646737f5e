package loop

import (
	"context"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// setAside saves and rolls back an item's unverified work, and notes in the
// plan that later runs should leave it alone.
func (r *run) setAside(ctx context.Context, p *pass, reason string) error {
	key := r.state.Cycle.Key
	if n := len(p.Checks); p.ExitReason == record.CheckFailed {
		reason += fmt.Sprintf("; the last time, %s %s", p.Checks[n-1].Name, p.Checks[n-1].Result)
	} else if len(p.Refusals) > 0 {
		reason += "; the last one was refused: " + strings.TrimSpace(p.Refusals[0].Path+" ("+string(p.Refusals[0].Rule)+")")
	}
	r.changeItem(key, func(item *record.Item) {
		item.State, item.Reason, item.Pass = plan.SetAside, reason, p.Iteration
		if r.state.Work.Commit != r.state.Landed.Commit {
			item.Saved = r.state.Work.Commit
		}
	})
	r.dropUnverified()
	r.state.Cycle, r.state.Feedback, r.streaks.noProgress = record.Cycle{}, "", 0
	r.out.Printf(term.Warn, "  set aside: %s (%s)", p.Task.Title, reason)
	if waiting := r.plan.Dependants(key); len(waiting) > 0 {
		r.out.Printf(term.Warn, "  %s on it", term.Count(len(waiting), "item waits", "items wait"))
	}
	if err := r.noteSetAside(ctx, key, p.Task.Title, reason); err != nil {
		return err
	}
	switch r.streaks.setAside++; {
	case r.cfg.Limits.OnStuck == "stop":
		return end(NoProgress, lookFix, "%q was set aside: %s", p.Task.Title, reason)
	case r.streaks.setAside == maxSetAside:
		return end(NoProgress, lookFix, "%d items in a row were set aside", maxSetAside)
	}
	return nil
}

func (r *run) noteSetAside(ctx context.Context, key, title, reason string) error {
	name := r.state.Files.Plan
	data, err := r.plan.SetAside(key, reason)
	var noted *plan.Plan
	if err == nil {
		noted, err = plan.Parse(name, data)
	}
	if err != nil {
		r.warn("a note could not be added to %s: %v", name, err)
		return r.save()
	}
	return r.landNote(ctx, name, data, "Set aside: "+title, func() { r.plan = noted; r.syncItems() })
}
