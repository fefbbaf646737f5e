package preflight

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/evidence"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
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
	if r.Config.Limits.Parallel > 1 || len(r.state.InHand) > 0 {
		reserved, err := r.record.OpenAppend(record.ReservedFile)
		if err != nil {
			return err
		}
		r.OnRelease(reserved.Close)
		entry.reserved = reserved
	}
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
	maker.downloads = maker.openDownloads()
	ready := false
	defer func() { maker.closeDownloads(ready) }()
	needsVerdict := !s.Approved // else an earlier process has had one
	made, err := maker.prepare(ctx, log, needsVerdict)
	if err != nil {
		r.table.fail("baseline", err)
		return nil
	}
	r.pool = maker.pool(made.base)
	if made.base != nil {
		made.base.Supersede(ctx, r.label)
	}
	if needsVerdict && made.base != nil {
		made.check, err = maker.judge(ctx, r.pool, log, made.check)
		if err != nil {
			return err
		}
	}
	if needsVerdict {
		r.takeBaselineCheck(made.check)
	}
	if !s.RunnersKnown { // an earlier release began the run
		caller := boxes.Caller{Pass: s.Iteration + 1, Log: log}
		results, err := evidence.Landed(ctx, maker.checker(r.pool), caller, s.Landed.Commit, true)
		if err != nil {
			return err
		}
		s.Runners, s.RunnersKnown = evidence.Runners(results), true
	}
	ready = r.judgeBaseline(made, maker.continues())
	if !ready {
		return nil
	}
	r.checkEvidence(made.check.Tests)
	s.BaseImage = made.base.ID()
	if r.Config.Agent.Screenshots && !slices.ContainsFunc(browsers, made.base.Has) {
		r.table.warn("screenshots", "add chromium to `packages`", "the image has no browser on its PATH")
	}
	r.Report.AddRemarks(s)
	if err := r.record.SaveState(*s); err != nil {
		return stop.WriteFailed("save the run's state", err)
	}
	return nil
}

// judge returns the verdict on the baseline. prepared is that of the prepare box.
func (b baseMaker) judge(
	ctx context.Context, pool *boxes.Pool, log progress.Log, prepared check.Verdict,
) (check.Verdict, error) {
	checker, job := b.checker(pool), b.baselineJob()
	caller := boxes.Caller{Pass: b.state.Iteration + 1, Log: log}
	job.Quiet = !b.inputs.ReachTheCheck() && !b.continues()
	if job.Quiet { // the prepare box had all that a check box has
		if err := checker.Remember(ctx, prepared); err != nil {
			return prepared, err
		}
	}
	first, err := checker.Run(ctx, caller, job)
	if err != nil || first.Green {
		return first, err
	}
	// The second try has nothing added to the command, so that it also shows whether what we add is at fault.
	job.Quiet = true
	plainChecker := checker
	plainChecker.Plain = true
	plain, err := plainChecker.Run(ctx, caller, job)
	if err != nil || !plain.Green {
		return first, err
	}
	job.Once = false
	again, err := checker.Run(ctx, caller, job)
	if err != nil || again.Green {
		checker.WarnOfFlaky(again)
		return again, err
	}
	b.state.PlainCheck = true
	return plain, nil
}

func (r *runCheck) takeBaselineCheck(v check.Verdict) {
	s := &r.state
	s.BaselineFailing = !v.Green
	s.Checked = s.Baseline
	s.Runners, s.RunnersKnown = evidence.Runners(v.Results), true
	if !v.Green {
		s.Feedback = "The check " + v.Result + " before any work. " + phrase.Output(v.Check)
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
		r.table.fail("baseline", r.machine.redBaseline(made.check, short, fix))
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
