package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
)

const itemsShown = 30

// What a pass is taken to need until this repository has had one.
const (
	guessedCost = 1.0
	guessedTime = 5 * time.Minute
)

// preview shows the operator what a run would do. It changes nothing.
type preview struct {
	brief.Brief
	board    *schedule.Board
	project  *project
	operator prompt.Text
	routes   []egress.Route
	timeLeft time.Duration
	report   *progress.Reporter

	// A dry run has none of these, and a question that is put before the base is made has only the first.
	private      *git.Private
	gateway      *gateway.Live
	unchangeable []string
}

// showWork prints the plan and the first pass's prompt.
func (p preview) showWork(ctx context.Context) {
	if p.Interactive {
		return
	}
	if p.board.HasPlan() {
		p.showPlan()
	}
	task, hasPrompt := p.board.Preview()
	if !hasPrompt || p.Gate == nil {
		return
	}
	notes, err := p.readNotes(ctx, task.Work)
	if err != nil {
		return // pre-flight has a failed row for it
	}
	setting := prompt.Setting{Operator: p.operator.Text, Notes: notes, Unchangeable: p.unchangeable}
	p.report.Out.Printf(term.Bold, "Prompt")
	p.report.Out.Quote(prompt.ForWork(p.Brief, task, setting).Text)
}

func (p preview) readNotes(ctx context.Context, work record.Snapshot) (prompt.Notes, error) {
	open := p.project.checkout.Tree
	if p.private != nil { // only it has a resumed run's unverified work
		open = p.private.Tree
	}
	tree, err := open(ctx, work.Commit)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	return prompt.ReadNotes(p.Files, tree, work)
}

func (p preview) showPlan() {
	p.report.Out.Printf(term.Bold, "Plan: %s", p.Files.Plan)
	finished := func(item record.Item) bool { return item.State.Finished() }
	open := slices.DeleteFunc(slices.Clone(p.board.State.Items), finished)
	for _, item := range open[:min(len(open), itemsShown)] {
		p.report.Say("  %s", describeItem(item))
	}
	if more := len(open) - itemsShown; more > 0 {
		p.report.Say("  and %d more", more)
	}
}

func describeItem(item record.Item) string {
	text := "[ ] " + item.Title
	switch {
	case item.AgentAdded:
		text += " (added by a builder: not worked)"
	case !item.State.Workable():
		text += " (" + strings.ReplaceAll(string(item.State), "_", " ") + ": not worked)"
	}
	switch {
	case item.OwnVerify:
		text += "; the agent's own verify: " + item.Verify
	case item.Verify != "":
		text += "; verify: " + item.Verify
	}
	return text
}

// showTerms prints what the run may reach and spend, when it stops, and how to undo it.
func (p preview) showTerms() {
	s, how := p.board.State, p.Config.Invocation
	line := func(name, format string, args ...any) {
		p.report.Say("  %-10s  %s", name, fmt.Sprintf(format, args...))
	}
	p.report.Out.Printf(term.Bold, "Terms")
	line("routes", "agent: %s", listRoutes(p.agentRoutes()))
	line("", "setup: %s", listRoutes(append(p.registryRoutes(), p.Config.Network.SetupHosts...)))
	line("", "check: nothing")
	line("ceiling", "%s", p.ceiling())
	p.showStops(line)
	p.showLanes(line)
	for _, e := range s.Exceptions {
		p.report.Out.Printf(term.Warn, "  %-10s  %s: %s", "exception", strings.TrimSpace(e.Name+" "+e.Detail), e.Risk)
	}
	if s.Tip == "" {
		line("undo", "git branch -D %s", shellword.Word(s.Branch))
	} else {
		line("undo", "git update-ref %s %s", shellword.Word("refs/heads/"+s.Branch), s.Tip.Short())
	}
	if !p.project.hasHadAPass() && !how.SinglePass && !how.Yes && !p.Interactive {
		line("tip", "this is the first run here: "+
			"--single-pass tries one pass, and projects the whole plan's cost and time")
	}
}

func (p preview) showStops(line func(name, format string, args ...any)) {
	limits := p.Config.Limits
	if p.Interactive {
		line("stops", "when you leave the agent, or after %g hours", limits.MaxHours)
		return
	}
	line("stops", "when done; after %s or %g hours; after %d that change nothing or %d agent failures in a row",
		phrase.Passes(limits.MaxIterations), limits.MaxHours, limits.MaxNoChange, limits.MaxAgentFailures)
	if !p.board.Itemless() {
		then := "the next is taken"
		if limits.OnStuck == "stop" {
			then = "the run ends"
		}
		line("", "an item is set aside after %s with no verified tick, or if the agent is blocked, and %s",
			phrase.Passes(limits.MaxNoProgress), then)
	}
	line("", "likely first: %s", p.likelyStop())
}

func (p preview) ceiling() string {
	limits := p.Config.Limits
	text := term.Dollars(limits.MaxCost) + " for the run"
	if limits.MaxPassCost > 0 {
		text += ", " + term.Dollars(limits.MaxPassCost) + " a pass"
	}
	if limits.DailyCap > 0 {
		text += ", " + term.Dollars(limits.DailyCap) + " a day"
	}
	if p.gateway != nil && p.gateway.Notional() {
		text += " (notional: a subscription is not billed by the token)"
	}
	return text
}

func listRoutes(routes []string) string { return cmp.Or(strings.Join(routes, "; "), "nothing") }

func (p preview) agentRoutes() (routes []string) {
	for _, route := range p.routes {
		routes = append(routes, route.Describe())
	}
	if p.Config.Network.AllowRegistries {
		routes = append(routes, p.registryRoutes()...)
	}
	return append(routes, p.Config.Network.AllowHosts...)
}

// registryRoutes names the registries by their addresses or, until those are known, by their kinds.
func (p preview) registryRoutes() (routes []string) {
	if p.gateway == nil {
		return slices.Clone(p.Config.Network.Registries)
	}
	for _, source := range p.gateway.Registries() {
		routes = append(routes, source.URL+" (read-only)")
	}
	return routes
}

// likelyStop divides each limit by what a pass has needed here.
func (p preview) likelyStop() string {
	if p.Config.Invocation.SinglePass {
		return "the end of the single pass"
	}
	if p.board.State.Only != "" {
		return "the end of the one item"
	}
	cost, took, basis := p.usualPass()
	s, limits := p.board.State, p.Config.Limits
	first, passes := "the pass limit", float64(limits.MaxIterations+s.Uncounted-s.Iteration)
	consider := func(stop string, after float64) {
		if after <= passes {
			first, passes = stop, after
		}
	}
	consider("the time limit", p.timeLeft.Seconds()/took.Seconds()*p.overlap())
	consider("the cost ceiling", (limits.MaxCost-p.report.Status.Get().CostUSD)/cost)
	switch opening, cycle := schedule.Steps(p.Config); {
	case len(cycle) == 0:
		consider("the end of planning", float64(len(opening)))
	case !p.board.Itemless() && len(opening) == 0:
		consider("the end of the plan", float64(s.Remaining()*len(cycle)))
	}
	return fmt.Sprintf("%s, after about %s (at %s and %s a pass, %s)",
		first, phrase.Passes(max(0, int(passes))), term.Dollars(cost), term.Span(took), basis)
}

// overlap is how many passes are under way at once, on average, as far as is known.
func (p preview) overlap() float64 {
	if p.Config.Limits.Parallel < 2 || schedule.WhyOneLane(p.board) != "" {
		return 1
	}
	backlog := p.board.Backlog
	return float64(max(1, len(backlog.Waves(1)))) / float64(max(1, len(backlog.Waves(p.Config.Limits.Parallel))))
}

// usualPass is what a pass cost and took in the last run that had any.
func (p preview) usualPass() (cost float64, took time.Duration, basis string) {
	cost, took, basis = guessedCost, guessedTime, "a guess"
	for _, s := range p.project.earlier {
		if s.Iteration > 0 {
			cost = s.CostUSD / float64(s.Iteration)
			took = cmp.Or(meanPassTime(p.project.store.Run(s.RunID)), took)
			basis = "as in the last run"
			break
		}
	}
	if len(p.routes) == 0 {
		cost = 0
	}
	return cost, took, basis
}

// meanPassTime leaves out the run's preparing and its final check. It is 0 if no pass can be read.
func meanPassTime(run record.Run) time.Duration {
	passes, err := run.Journal()
	if err != nil || len(passes) == 0 {
		return 0
	}
	var total time.Duration
	for _, p := range passes {
		total += p.EndedAt.Sub(p.StartedAt)
	}
	return total / time.Duration(len(passes))
}
