package loop

import (
	"context"
	"fmt"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// pass is one pass under way: its journal line, and what the loop needs to know of it.
type pass struct {
	record.Pass
	step  policy.Step
	item  *plan.Item // nil for a pass with no item
	plan  *plan.Plan // what the plan rules judge against
	log   *record.Log
	notes map[string][]byte // progress and guardrails, as the pass found them

	cutShort session // the conversation that a wait for the provider broke off
	denied   string  // what the agent's settings did not let it do
	starved  bool    // the agent failed for want of memory or processes
	capped   bool    // it was ended at the pass's cap on spend

	waits    int    // for the provider
	changed  bool   // any file at all
	salvaged bool   // it was refused, and the rest of its work was kept
	ticked   bool   // a box of its item, verified
	done     bool   // it did what its step is for
	promised bool   // the agent said that the work is done
	failed   bool   // the agent did, in a way that counts against it
	failure  string // what the next prompt is told
	fatal    error  // ends the run once the pass is recorded
}

func (r *run) note(p *pass, format string, args ...any) {
	text := r.cleaner.Line(fmt.Sprintf(format, args...), 300)
	if len(p.Notes) < 20 {
		p.Notes = append(p.Notes, text)
		r.out.Printf(term.Warn, "  note: %s", text)
		fmt.Fprintf(p.log, "ralph-box: %s\n", text)
	}
}

// pass runs one step once, and records it whatever happens.
func (r *run) pass(ctx context.Context, step policy.Step) (*pass, error) {
	p, err := r.beginPass(ctx, step)
	if err != nil {
		return nil, err
	}
	defer p.log.Close()
	from := r.state.Landed.Commit
	if step.Kind == policy.KindReview {
		err = r.reviewPass(ctx, p)
	} else {
		err = r.workPass(ctx, p)
	}
	if err != nil && p.ExitReason != record.Landed {
		p.ExitReason = record.Interrupted
	} else {
		r.state.Feedback = p.feedback()
		r.advance(p)
	}
	p.EndedAt, r.state.Iteration = time.Now().UTC(), p.Iteration
	// A stop must not come between the verdict and the branch.
	if landErr := r.land(r.control.steady, from, &p.Pass); landErr != nil {
		err = landErr
	}
	r.journal = append(r.journal, record.Pass{EndedAt: p.EndedAt, ExitReason: p.ExitReason, Tokens: p.Tokens})
	r.showOutcome(ctx, p)
	if err == nil {
		err = p.fatal
	}
	return p, err
}

func (r *run) beginPass(ctx context.Context, step policy.Step) (*pass, error) {
	p := &pass{step: r.scoped(step), plan: r.plan, Pass: record.Pass{Iteration: r.state.Iteration + 1, StartedAt: time.Now().UTC(), Step: step.Name}}
	if err := r.chooseItem(ctx, p); err != nil {
		return nil, err
	}
	title := fmt.Sprintf("Pass %d of %d", p.Iteration, r.cfg.Limits.MaxIterations)
	if step.Name != string(policy.KindBuild) {
		title += " (" + step.Name + ")"
	}
	if p.item != nil {
		p.Task = &record.Task{ID: r.cleaner.Line(p.item.ID, 80), Title: r.cleaner.Line(p.item.Title, 200)}
		title += ": " + p.Task.Title
	}
	var err error
	if p.log, err = r.openLog(record.PassLog(p.Iteration)); err != nil {
		return nil, err
	}
	r.out.Group(title)
	p.log.Section(title)
	r.verbose("log: %s", r.rec.Path(record.PassLog(p.Iteration)))
	used := r.state.Cycle.Passes
	if step.Kind == policy.KindFix {
		used = r.state.Cycle.Fixes
	}
	_ = r.status.set(func(s *record.Status) {
		s.Status, s.Iteration, s.CurrentTask = record.Running, p.Iteration, p.Task
		s.Step, s.StepPass, s.StepBudget = step.Name, used+1, step.Budget
	})
	return p, nil
}

// chooseItem gives the pass its cycle's item. While the check has never been
// green nothing can land, so ticks add up in the unverified plan instead.
func (r *run) chooseItem(ctx context.Context, p *pass) error {
	if r.plan == nil || p.step.Kind == policy.KindPlan {
		return nil
	}
	if r.state.BaselineFailing && p.step.Kind == policy.KindBuild {
		data, err := r.readLoopFile(ctx, r.state.Work, r.state.Files.Plan)
		if err == nil {
			p.plan, err = plan.Parse(r.state.Files.Plan, data)
		}
		if err != nil {
			return err
		}
		item, _ := r.nextItem(p.plan)
		r.state.Cycle.Key = item.Key
	}
	if item, ok := p.plan.Item(r.state.Cycle.Key); ok {
		p.item = &item
	}
	return nil
}

// workPass has an agent work, admits what it left, and verifies that. A pass
// that the provider cut short is tried again, on top of what it had done.
func (r *run) workPass(ctx context.Context, p *pass) error {
	for {
		t, err := r.work(ctx, p)
		if err != nil {
			return err
		}
		c, err := r.admit(r.control.steady, p, &t)
		if err == nil {
			err = rescue.Forget(r.rec.Run)
		}
		switch {
		case err != nil || p.fatal != nil:
			return err
		case closed(r.control.halt):
			return r.control.requested()
		case t.wait.Trouble != egress.NoTrouble:
			if err := r.waitForProvider(ctx, p, t.wait); err != nil {
				return err
			}
			p.ExitReason, p.failure = "", ""
		case c == nil:
			return nil
		default:
			return r.verify(ctx, p, c)
		}
	}
}

func (r *run) showOutcome(ctx context.Context, p *pass) {
	style, text := term.Bad, "not landed"
	switch p.ExitReason {
	case record.Landed:
		style, text = term.Good, "landed "+r.state.Landed.Commit.Short()+" on "+r.state.Branch
		if p.Commit == "" {
			text = "verified, with nothing to commit"
		}
		if p.Grade != "" {
			text += "; the item is " + string(p.Grade)
		}
	case record.Reviewed:
		style, text = term.Plain, "reviewed: "+term.Count(len(p.Findings), "finding", "findings")
	case record.NoChange, record.AgentFailed:
		style, text = term.Warn, "no change"
	case record.CheckFailed:
		text += ": the work stays in the worktree, unverified"
	case record.Refused, record.Wrecked:
		if text += ": the pass was rolled back"; p.salvaged {
			text = "not landed: those paths were put back, and the rest stays in the worktree, unverified"
		}
	case record.Unlanded:
		text = "verified, but not landed"
	case record.Interrupted:
		style, text = term.Warn, "interrupted"
	}
	label := ""
	if r.gateway.Notional() {
		label = " notional"
	}
	cost := term.Dollars(p.CostUSD)
	if p.EstimatedUSD > 0 {
		cost += ", " + term.Dollars(p.EstimatedUSD) + " of it estimated"
	}
	r.out.EndGroup()
	r.out.Printf(style, "  %s (%s, %s; %s%s so far)", text, term.Span(p.EndedAt.Sub(p.StartedAt)), cost, term.Dollars(r.gateway.Total()), label)
	r.tellOfPass(ctx, p)
}
