package loop

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/notify"
)

func (r *run) tell(ctx context.Context, kind, headline, text string) {
	title := r.cleaner.Line(fmt.Sprintf("ralph-box: %s, %s: %s", filepath.Base(r.checkout.Root()), r.state.Branch, headline), 200)
	if err := notify.Send(ctx, r.cfg.Notify, r.env, notify.Event{Kind: kind, RunID: r.id, Title: title, Text: r.cleaner.Text(text)}); err != nil {
		r.out.Printf(term.Warn, "  warning: a notification failed: %v", err)
	}
}

// audit writes to the system log, if the machine's policy asks for that.
func (r *run) audit(lines ...string) error {
	if !r.cfg.Machine.Syslog {
		return nil
	}
	for i, line := range lines {
		lines[i] = r.cleaner.Line(fmt.Sprintf("run=%s uid=%d %s", r.id, os.Getuid(), line), 900)
	}
	return notify.Syslog(r.opts.syslog, lines...)
}

// tellOfStart refuses a run that the administrator would not hear of.
func (r *run) tellOfStart() error {
	lines := []string{fmt.Sprintf("event=start repository=%q branch=%q image=%q agent=%q max_cost=%g resumed=%t",
		r.checkout.Root(), r.state.Branch, r.state.Image, r.state.Agent, r.cfg.Limits.MaxCost, r.resumed())}
	for _, e := range r.state.Exceptions {
		lines = append(lines, fmt.Sprintf("event=exception name=%s detail=%q", e.Name, e.Detail))
	}
	if err := r.audit(lines...); err != nil {
		return end(Refused, "ask the machine's administrator", "the machine's policy has every run logged, and the system log cannot be reached: %w", err)
	}
	return nil
}

// tellOfWait tells of a long wait, and once of short ones that add up to one.
func (r *run) tellOfWait(ctx context.Context, waited, d time.Duration, why string) {
	if limit := r.cfg.Notify.Wait; limit > 0 && (d >= limit || waited < limit && waited+d >= limit) {
		r.tell(ctx, "wait", "waiting "+term.Span(waited+d), fmt.Sprintf("Run %s waits until %s: %s", r.id, time.Now().Add(d).Format("15:04 MST"), why))
	}
}

func (r *run) tellOfPass(ctx context.Context, p *pass) {
	if limit := r.cfg.Notify.PassCost; limit > 0 && p.CostUSD > limit {
		r.tell(ctx, "pass_cost", "a pass cost "+term.Dollars(p.CostUSD),
			fmt.Sprintf("Pass %d of run %s cost %s. The run has spent %s.", p.Iteration, r.id, term.Dollars(p.CostUSD), term.Dollars(r.gateway.Total())))
	}
}

func (r *run) tellOfEnd(ctx context.Context, s record.Status, summary string) {
	if err := r.audit(fmt.Sprintf("event=end reason=%s passes=%d cost_usd=%.4f head=%s", s.ExitReason, s.Iteration, s.CostUSD, s.Head)); err != nil {
		r.out.Printf(term.Warn, "  warning: the system log cannot be reached: %v", err)
	}
	r.tell(ctx, "end", s.ExitReason, summary)
}

// stayAwake keeps a Mac from idle sleep for as long as this process lives.
func (r *run) stayAwake() {
	if runtime.GOOS != "darwin" {
		return
	}
	cmd := exec.Command("/usr/bin/caffeinate", "-i", "-s", "-w", strconv.Itoa(os.Getpid()))
	if err := cmd.Start(); err != nil {
		r.warn("the machine may sleep during the run: %v", err)
		return
	}
	r.onRelease(func() error {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
		return nil
	})
}
