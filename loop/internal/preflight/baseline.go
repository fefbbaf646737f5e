package preflight

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

// checkBaseline makes the base, and sees the check pass before any agent has run.
func (r *runCheck) checkBaseline(ctx context.Context) error {
	requests, err := r.record.OpenAppend(record.EgressFile)
	if err != nil {
		return err
	}
	r.OnRelease(requests.Close)
	entry := ledgerEntry{spent: r.recordedCost(), estimated: r.Report.Status.Get().EstimatedUSD, requests: requests}
	r.gateway, err = r.machine.startGateway(entry)
	if err != nil {
		r.table.fail("gateway", err)
		return nil
	}
	log, err := r.Report.OpenLog(record.PrepareLog)
	if err != nil {
		return err
	}
	defer log.Close()
	r.machine.engine.Sweep(ctx, r.label)
	r.Report.Out.Group("Preparing run " + r.label)

	s := &r.state
	maker := baseMaker{machine: r.machine, site: site{r.project, s, r.private, r.work.inputs}, gateway: r.gateway}
	needsVerdict := !s.Approved // else an earlier process has had one
	made, err := maker.prepare(ctx, log, needsVerdict)
	if err != nil {
		r.table.fail("baseline", err)
		return nil
	}
	r.pool = maker.pool(made.base)
	needsOwnBox := maker.inputs.ReachTheCheck() || maker.continues()
	if needsVerdict && needsOwnBox && made.base != nil {
		job := check.Job{Name: "check", Command: r.Config.Work.Check, Commit: s.Baseline, Last: true}
		verdict, err := maker.checker(r.pool).Run(ctx, boxes.Caller{Pass: s.Iteration + 1, Log: log}, job)
		if err != nil {
			return err
		}
		made.check = verdict.Check
	}
	if needsVerdict {
		r.takeBaselineCheck(made.check)
	}
	if !r.judgeBaseline(made, maker.continues()) {
		return nil
	}
	s.BaseImage = made.base.ID()
	made.base.Supersede(ctx, r.label)
	if r.Config.Agent.Screenshots && !slices.ContainsFunc(browsers, made.base.Has) {
		r.table.warn("screenshots", "add chromium to `packages`", "the image has no browser on its PATH")
	}
	r.Report.AddRemarks(s)
	if err := r.record.SaveState(*s); err != nil {
		return stop.WriteFailed("save the run's state", err)
	}
	return nil
}

func (r *runCheck) takeBaselineCheck(c record.Check) {
	s := &r.state
	s.BaselineFailing = !c.Green
	s.Checked = s.Baseline
	if !c.Green {
		s.Feedback = "The check " + c.Result + " before any work. The end of its output:\n\n" + phrase.Fenced(c.Output)
	}
}

// judgeBaseline adds the baseline's row, and reports whether a run may start from it.
func (r *runCheck) judgeBaseline(made prepared, continues bool) bool {
	s, network := &r.state, r.Config.Network
	short := s.Baseline.Short()
	isMerge := s.Tip != "" && s.Tip != s.Baseline
	switch {
	case made.base == nil || (s.BaselineFailing && !r.Config.Mode.UntilGreen):
		fix := "make it pass first (`ralph-box shell --check` opens a box like the check's), " +
			"or have the agent do so with --until-green"
		if continues && !network.AllowRegistries && len(network.Registries) > 0 {
			fix += "; if the branch has added dependencies, setup fetches them only with --allow-registries"
		}
		r.table.fail("baseline", hint.Errorf(fix, "the baseline is red: at %s, the check %s\n%s",
			short, made.check.Result, phrase.LastLines(made.check.Output, 15)))
		return false
	case s.BaselineFailing && isMerge:
		r.table.fail("baseline",
			hint.Errorf("run without --update", "the check fails on the merge %s, so it cannot land", short))
		return false
	case s.BaselineFailing:
		r.table.warn("baseline", "", "the check fails at %s; nothing lands until it passes", short)
	default:
		r.table.pass("baseline", "the check passes at "+short)
	}
	return true
}
