package preflight

import (
	"fmt"
	"time"

	"github.com/ralph-box/ralph-box/internal/text/units"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

// checkLanes says what --parallel will come to.
func (r *runCheck) checkLanes() {
	lanes := r.Config.Limits.Parallel
	if lanes < 2 || r.machine == nil || r.table.failed("engine") {
		return
	}
	if why := schedule.WhyOneLane(r.board()); why != "" {
		r.table.warn("lanes", "", "--parallel has no effect, since %s", why)
		return
	}
	has, each := r.machine.engine.Info().Memory, r.Config.Box.Memory
	if has > 0 && int64(lanes)*each > has {
		r.table.warn("lanes", "if passes run out of it, lower --parallel or --memory",
			"%d lanes may take %s of memory each, and their checks more; the engine has %s",
			lanes, units.FormatSize(each), units.FormatSize(has))
		return
	}
	r.table.pass("lanes", fmt.Sprintf("up to %d items at once", lanes))
}

// showLanes prints what will overlap and how long that should take. Of a run with one lane, it says if more would help.
func (p preview) showLanes(line func(name, format string, args ...any)) {
	const suggested = 4
	opening, cycle := schedule.Steps(p.Config)
	lanes, backlog := p.Config.Limits.Parallel, p.board.Backlog
	switch {
	case schedule.WhyOneLane(p.board) != "":
		return
	case lanes < 2:
		if rounds := len(backlog.Waves(suggested)); rounds < len(backlog.Waves(1)) && !p.Resumed {
			line("tip", "the plan has independent items: with --parallel %d, its %d would take %s",
				suggested, p.board.State.Remaining(), term.Count(rounds, "round", "rounds"))
		}
		return
	case len(opening) > 0:
		line("lanes", "%d, once the planner is done", lanes)
		return
	}
	_, took, basis := p.usualPass()
	span := func(rounds int) string { return term.Span(took * time.Duration(rounds*len(cycle))) }
	oneByOne := len(backlog.Waves(1))
	if backlog.NeedsOrder() {
		line("lanes", "%d; the plan does not say which items are independent, so the agent is asked first", lanes)
		line("", "between %s and %s (at %s a pass, %s)",
			span((oneByOne+lanes-1)/lanes+1), span(oneByOne+1), term.Span(took), basis)
		return
	}
	waves := backlog.Waves(lanes)
	line("lanes", "%d: about %s, where one would take %s (at %s a pass, %s)",
		lanes, span(len(waves)), span(oneByOne), term.Span(took), basis)
	p.report.ShowWaves(waves)
}
