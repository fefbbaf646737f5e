package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/project/consent"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// errEdited sends the run back to pre-flight.
var errEdited = errors.New("edited at approval")

// What a pass is taken to need until this repository has had one.
const (
	guessedCost = 1.0
	guessedTime = 5 * time.Minute
)

func (r *run) ask(ctx context.Context, question string) (string, error) {
	r.control.asking.Store(true)
	defer r.control.asking.Store(false)
	defer r.status.pause()()
	answer, err := r.opts.Ask(ctx, r.cleaner.Text(question))
	return strings.ToLower(strings.TrimSpace(answer)), err
}

// approve shows what the run will do, and with no --yes asks.
func (r *run) approve(ctx context.Context) error {
	asks := !r.cfg.Invocation.Yes
	if asks {
		r.showWork()
	}
	r.showTerms()
	consent.Show(r.out, r.unseenChoices(ctx))
	for asks {
		answer, err := r.ask(ctx, "Start? [y]es, [e]dit, [c]ancel:")
		switch {
		case err != nil || answer == "c" || answer == "cancel" || answer == "n" || answer == "no":
			return end(Stopped, "", "cancelled at approval; nothing was spent")
		case answer == "y" || answer == "yes":
			return nil
		case answer == "e" || answer == "edit":
			if err := r.edit(ctx); err != nil {
				r.out.Error(err)
				continue
			}
			return errEdited
		}
	}
	return nil
}

func (r *run) edit(ctx context.Context) error {
	files := r.state.Files
	name := cmp.Or(files.Plan, files.Prompt)
	if r.resumed() {
		name = files.Prompt
	} else if files.Plan != "" && files.Prompt != "" {
		if answer, _ := r.ask(ctx, "Edit the [p]lan, or the p[r]ompt?"); answer == "r" || answer == "prompt" {
			name = files.Prompt
		}
	}
	if name == "" || r.opts.Edit == nil {
		return errors.New("this run has no file to edit")
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.checkout.Root(), name)
	}
	r.control.asking.Store(true)
	defer r.control.asking.Store(false)
	defer r.status.pause()()
	return r.opts.Edit(name)
}

// showWork prints the plan and the first pass's prompt.
func (r *run) showWork() {
	const shown = 30
	if r.plan != nil {
		r.out.Printf(term.Bold, "Plan: %s", r.state.Files.Plan)
		n := 0
		for _, item := range r.state.Items {
			if item.State.Finished() {
				continue
			}
			if n++; n <= shown {
				r.out.Printf(term.Plain, "  %s", describeItem(item))
			}
		}
		if n > shown {
			r.out.Printf(term.Plain, "  and %d more", n-shown)
		}
	}
	steps := r.cfg.Steps()
	p := &pass{step: r.scoped(steps[min(r.state.Planned+r.state.Cycle.Step, len(steps)-1)])}
	if r.plan != nil && p.step.Kind == policy.KindBuild {
		if item, ok := r.nextItem(r.plan); ok {
			p.item = &item
		}
	}
	if r.gate == nil || p.step.Kind == policy.KindReview || p.step.Kind == policy.KindBuild && r.plan != nil && p.item == nil && !r.state.BaselineFailing {
		return
	}
	if prompt, err := r.composePrompt(context.Background(), p); err == nil { // else pre-flight has a failed row
		r.out.Printf(term.Bold, "Prompt")
		r.out.Quote(prompt.text)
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
	if item.OwnVerify {
		return text + "; the agent's own verify: " + item.Verify
	} else if item.Verify != "" {
		return text + "; verify: " + item.Verify
	}
	return text
}

// showTerms prints what the run may reach and spend, when it stops, and how to undo it.
func (r *run) showTerms() {
	l := r.cfg.Limits
	line := func(name, format string, args ...any) {
		r.out.Printf(term.Plain, "  %-10s  %s", name, fmt.Sprintf(format, args...))
	}
	r.out.Printf(term.Bold, "Terms")
	routes := r.describeRoutes()
	line("routes", "agent: %s", routes[0])
	line("", "setup: %s", routes[1])
	line("", "check: nothing")
	ceiling := term.Dollars(l.MaxCost) + " for the run"
	if l.MaxPassCost > 0 {
		ceiling += ", " + term.Dollars(l.MaxPassCost) + " a pass"
	}
	if l.DailyCap > 0 {
		ceiling += ", " + term.Dollars(l.DailyCap) + " a day"
	}
	if r.gateway != nil && r.gateway.Notional() {
		ceiling += " (notional: a subscription is not billed by the token)"
	}
	line("ceiling", "%s", ceiling)
	line("stops", "when done; after %s or %g hours; after %d that change nothing or %d agent failures in a row",
		term.Count(l.MaxIterations, "pass", "passes"), l.MaxHours, l.MaxNoChange, l.MaxAgentFailures)
	stuck := "the next is taken"
	if l.OnStuck == "stop" {
		stuck = "the run ends"
	}
	if !r.itemless() {
		line("", "an item is set aside after %s with no verified tick, and %s", term.Count(l.MaxNoProgress, "pass", "passes"), stuck)
	}
	line("", "likely first: %s", r.likelyStop())
	for _, e := range r.state.Exceptions {
		r.out.Printf(term.Warn, "  %-10s  %s: %s", "exception", strings.TrimSpace(e.Name+" "+e.Detail), e.Risk)
	}
	if r.state.Tip == "" {
		line("undo", "git branch -D %s", shellword.Word(r.state.Branch))
	} else {
		line("undo", "git update-ref %s %s", shellword.Word("refs/heads/"+r.state.Branch), r.state.Tip.Short())
	}
	first := !slices.ContainsFunc(r.earlier, func(s record.Status) bool { return s.Iteration > 0 })
	if first && !r.cfg.Invocation.SinglePass && !r.cfg.Invocation.Yes {
		line("tip", "this is the first run here: --single-pass tries one pass, and projects the whole plan's cost and time")
	}
}

// describeRoutes returns what the agent may reach, and what setup may.
func (r *run) describeRoutes() [2]string {
	n := r.cfg.Network
	var agent, registries []string
	for _, route := range r.keys.routes {
		agent = append(agent, fmt.Sprintf("%s, with the %s", route.Upstream, route.Credential))
	}
	if registries = n.Registries; r.gateway != nil {
		registries = nil
		for _, source := range r.gateway.Registries() {
			registries = append(registries, source.URL+" (read-only)")
		}
	}
	if n.AllowRegistries {
		agent = append(agent, registries...)
	}
	list := func(routes ...string) string { return cmp.Or(strings.Join(routes, "; "), "nothing") }
	return [2]string{list(append(agent, n.AllowHosts...)...), list(append(registries[:len(registries):len(registries)], n.SetupHosts...)...)}
}

// likelyStop divides each limit by what a pass has needed here.
func (r *run) likelyStop() string {
	if r.cfg.Invocation.SinglePass {
		return "the end of the single pass"
	}
	cost, took, basis := guessedCost, guessedTime, "a guess"
	for _, s := range r.earlier {
		if s.Iteration > 0 {
			cost, basis = s.CostUSD/float64(s.Iteration), "as in the last run"
			took = cmp.Or(meanPassTime(r.store.Run(s.RunID)), took)
			break
		}
	}
	if len(r.keys.routes) == 0 {
		cost = 0
	}
	l := r.cfg.Limits
	what, passes := "the pass limit", float64(l.MaxIterations-r.state.Iteration)
	consider := func(name string, n float64) {
		if n <= passes {
			what, passes = name, n
		}
	}
	consider("the time limit", r.timeLeft().Seconds()/took.Seconds())
	consider("the cost ceiling", (l.MaxCost-r.status.get().CostUSD)/cost)
	if opening, cycle := r.steps(); len(cycle) == 0 {
		consider("the end of planning", float64(len(opening)))
	} else if !r.itemless() && len(opening) == 0 {
		consider("the end of the plan", float64(r.remaining()*len(cycle)))
	}
	return fmt.Sprintf("%s, after about %s (at %s and %s a pass, %s)", what, term.Count(max(0, int(passes)), "pass", "passes"), term.Dollars(cost), term.Span(took), basis)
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

// showDryRun prints what approval would, and every setting with its origin.
func (r *run) showDryRun(ctx context.Context) {
	if r.state.Baseline != "" {
		r.showWork()
		r.showTerms()
		consent.Show(r.out, r.unseenChoices(ctx))
	}
	r.out.Printf(term.Bold, "Policy in force")
	for _, v := range r.cfg.Values() {
		if v.Text != "" && (v.Text != "false" || v.Origin != policy.Origin{}) {
			r.out.Printf(term.Plain, "  %-22s %-28s %s", v.Key, r.cleaner.Line(v.Text, 200), v.Origin)
		}
	}
	if r.gate != nil {
		r.out.Printf(term.Plain, "  %-22s %s", "protected", strings.Join(r.gate.Protected(), " "))
	}
}
