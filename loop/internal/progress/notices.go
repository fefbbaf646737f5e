package progress

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/loop/internal/notify"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/policy"
)

// Audience is who is told of a run, beyond its terminal.
type Audience struct {
	RunID      string
	Resumed    bool
	Repository string // the checkout's root
	Config     policy.Config
	Env        environ.List
	Syslog     string // the system log's socket; "" is the machine's own
}

// notifier sends notices and writes to the system log. The zero notifier tells nobody.
type notifier struct {
	Audience
	branch string
	out    *term.Printer
	filter inert.Filter
}

func (n notifier) send(ctx context.Context, kind, headline, text string) {
	title := fmt.Sprintf("ralph-box: %s, %s: %s", filepath.Base(n.Repository), n.branch, headline)
	event := notify.Event{Kind: kind, RunID: n.RunID, Title: n.filter.Line(title, 200), Text: n.filter.Text(text)}
	if err := notify.Send(ctx, n.Config.Notify, n.Env, event); err != nil {
		n.out.Printf(term.Warn, "  warning: a notification failed: %v", err)
	}
}

// audit writes to the system log, if the machine's policy asks for that.
func (n notifier) audit(lines ...string) error {
	if !n.Config.Machine.Syslog {
		return nil
	}
	for i, line := range lines {
		lines[i] = n.filter.Line(fmt.Sprintf("run=%s uid=%d %s", n.RunID, os.Getuid(), line), 900)
	}
	return notify.Syslog(n.Syslog, lines...)
}

// Announce tells of a run's start. It fails if the machine's administrator should hear of it, and would not.
func (r *Reporter) Announce(a Audience, state *record.State) error {
	r.notices = notifier{Audience: a, branch: state.Branch, out: r.Out, filter: r.filter}
	lines := []string{fmt.Sprintf("event=start repository=%q branch=%q image=%q agent=%q max_cost=%g resumed=%t",
		a.Repository, state.Branch, state.Image, state.Agent, a.Config.Limits.MaxCost, a.Resumed)}
	for _, e := range state.Exceptions {
		lines = append(lines, fmt.Sprintf("event=exception name=%s detail=%q", e.Name, e.Detail))
	}
	if err := r.notices.audit(lines...); err != nil {
		return hint.Errorf("ask the machine's administrator",
			"the machine's policy has every run logged, and the system log cannot be reached: %w", err)
	}
	return nil
}

// AnnounceEnd tells of the end of a run that was announced.
func (r *Reporter) AnnounceEnd(ctx context.Context, s record.Status, summary string) {
	line := fmt.Sprintf("event=end reason=%s passes=%d cost_usd=%.4f head=%s",
		s.ExitReason, s.Iteration, s.CostUSD, s.Head)
	if err := r.notices.audit(line); err != nil {
		r.Out.Printf(term.Warn, "  warning: the system log cannot be reached: %v", err)
	}
	r.notices.send(ctx, "end", s.ExitReason, summary)
}

// ofWait tells of a long wait, and once of short ones that add up to one.
func (n notifier) ofWait(ctx context.Context, waited, d time.Duration, why string) {
	limit := n.Config.Notify.Wait
	addsUp := waited < limit && waited+d >= limit
	if limit > 0 && (d >= limit || addsUp) {
		text := fmt.Sprintf("Run %s waits until %s: %s", n.RunID, time.Now().Add(d).Format("15:04 MST"), why)
		n.send(ctx, "wait", "waiting "+term.Span(waited+d), text)
	}
}

// ofCost tells of a costly pass.
func (n notifier) ofCost(ctx context.Context, p record.Pass, total float64) {
	if limit := n.Config.Notify.PassCost; limit > 0 && p.CostUSD > limit {
		cost := term.Dollars(p.CostUSD)
		text := fmt.Sprintf("Pass %d of run %s cost %s. The run has spent %s.",
			p.Iteration, n.RunID, cost, term.Dollars(total))
		n.send(ctx, "pass_cost", "a pass cost "+cost, text)
	}
}

// Wait says why the run waits, and sleeps for d, unless the run's hours have no room for that.
// waited is how long it has waited for the same thing already.
func (r *Reporter) Wait(ctx context.Context, waited, d time.Duration, why string) error {
	why = r.filter.Note(why)
	wake := time.Now().Add(d)
	if clock := r.stop.Clock; d > clock.Left() {
		return stop.TimeUp("%s until %s, which is past %s", why, wake.Format(time.DateTime), clock.Limit())
	}
	r.Out.Printf(term.Warn, "  waiting %s, until %s: %s", term.Span(d), wake.Format("15:04:05 MST"), why)
	resume := r.Waiting(why, wake.UTC())
	defer resume()
	r.notices.ofWait(ctx, waited, d, why)
	return r.stop.Sleep(ctx, wake)
}
