package loop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// preflight checks all that it can, so that one table shows every fault, and
// spends nothing. It returns nil only if the run is ready for approval.
func (r *run) preflight(ctx context.Context) error {
	if err := r.openStore(); err != nil {
		return &ending{Refused, err}
	}
	err := r.inspect(ctx)
	if asked := r.control.requested(); asked != nil {
		return asked
	}
	r.showTable()
	if r.cfg.Invocation.DryRun {
		r.showDryRun(ctx)
	}
	if refusal := r.table.refusal(); refusal != nil {
		return refusal
	}
	if err == nil && r.cfg.Invocation.DryRun {
		return succeed(DryRun, "nothing was run, spent or changed")
	}
	return err
}

// showTable prints the rows that have not been printed.
func (r *run) showTable() {
	r.out.EndGroup()
	rows := r.table.rows[r.table.shown:]
	if len(rows) == 0 {
		return
	}
	r.out.Printf(term.Bold, "Pre-flight")
	r.out.Rows(rows)
	r.table.shown = len(r.table.rows)
}

func (r *run) inspect(ctx context.Context) error {
	dry := r.cfg.Invocation.DryRun
	inRepository := r.checkRepository(ctx) && r.checkWork(ctx)
	if inRepository && r.table.passed() && !dry && r.nothingToDo() {
		r.table.check("work", "nothing is open", nil)
		return r.finishedAlready(ctx)
	}
	if inRepository && r.who.Sign {
		r.table.check("signing", "commits are signed, as your git configuration asks", r.who.TrySigning(ctx))
	}
	r.checkCrew(ctx)
	r.checkSettings(ctx)
	if !dry && !r.cfg.Invocation.Yes && r.opts.Ask == nil {
		r.table.check("approval", "", hint.Errorf("look the run over with --dry-run, then add --yes", "there is no terminal to ask for approval at"))
	}
	r.table.check("kill switch", "off", killSwitch(r.cfg.Machine, r.env.Get))
	r.checkHeadroom()
	haveEngine := r.checkEngine(ctx)
	if inRepository && !dry && r.table.passed() {
		if err := r.openRecord(ctx); err != nil {
			return err
		}
		if r.control.poll(r); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if inRepository {
		r.checkTracked(ctx)
	}
	prepare := r.private != nil && r.table.passed()
	if !haveEngine || r.crew == nil {
		r.table.skip("image", "needs the rows above")
	} else if r.chooseImage(ctx) {
		if prepare {
			if err := r.approveFirst(ctx); err != nil {
				return err
			}
		}
		r.checkImage(ctx, prepare)
		r.checkRegistries(ctx)
		r.checkSupply(ctx, prepare)
	}
	switch {
	case dry:
		r.table.skip("baseline", "setup and the check are not run in a dry run")
	case !r.table.passed():
		r.table.skip("baseline", "needs the rows above")
	default:
		return r.checkBaseline(ctx)
	}
	return nil
}

func (r *run) openStore() (err error) {
	if r.store, err = record.DefaultStore(r.env.Get); err != nil || !r.resumed() {
		return err
	}
	return r.reopen()
}

func (r *run) checkRepository(ctx context.Context) bool {
	err := r.openCheckout(ctx)
	if err != nil {
		return r.table.check("repository", "", err)
	}
	if op := r.checkout.Operation(); op != "" && !r.resumed() {
		name, abort := op, op+" --abort"
		switch op {
		case "bisect":
			abort = "bisect reset"
		case "am":
			name = "`git am`"
		}
		r.table.check("repository", "", hint.Errorf("finish it, or give it up with `git "+abort+"`", "a %s is under way", name))
		return true
	}
	r.table.check("repository", r.checkout.Root(), nil)
	if r.who.Fallback {
		r.table.warn("identity", "set user.name and user.email with git config", "git has no identity, so commits are by %s <%s>", r.who.Name, r.who.Email)
	}
	return true
}

func (r *run) openCheckout(ctx context.Context) error {
	dir := r.opts.Dir
	if r.resumed() {
		dir = r.status.get().Repository
	}
	checkout, err := git.Open(ctx, dir, r.env)
	if err != nil {
		return err
	}
	head, branch, err := checkout.Head(ctx)
	if err != nil {
		return err
	}
	if r.who, err = checkout.Identity(ctx); err != nil {
		return err
	}
	r.checkout, r.head = checkout, head
	if !r.resumed() {
		r.state.Origin = branch
	}
	r.earlier, err = r.store.Of(checkout.CommonDir())
	r.earlier = slices.DeleteFunc(r.earlier, func(s record.Status) bool { return s.RunID == r.id })
	return err
}

// checkCleanTree refuses uncommitted work, which boxes would not see.
func (r *run) checkCleanTree(changed git.Status) {
	loopFile := func(path string) bool {
		_, beside := r.state.Files.Untracked[path]
		return beside || path == r.state.Files.Prompt || strings.HasPrefix(path, loopDir+"/") || r.gifts.holds(path)
	}
	all := slices.Concat(changed.Dirty, changed.Untracked)
	switch dirty := slices.DeleteFunc(all, loopFile); {
	case len(dirty) == 0:
		r.table.check("clean tree", "nothing uncommitted, loop files aside", nil)
	case r.cfg.Invocation.AllowDirty:
		r.table.warn("clean tree", "", "uncommitted work is left out of the run: %s", some(dirty))
	default:
		r.table.check("clean tree", "", hint.Errorf("commit or stash it, or add --allow-dirty to leave it out of the run", "the tree is dirty, with uncommitted work in %s", some(dirty)))
	}
}

func (r *run) checkHeadroom() {
	limits := r.cfg.Limits
	spend, err := egress.ReadSpend(r.store.Dir, r.id)
	detail := "up to " + term.Dollars(limits.MaxCost-max(spend.Run, r.recordedCost()))
	if limits.DailyCap > 0 {
		detail += fmt.Sprintf("; %s of today's %s is left", term.Dollars(limits.DailyCap-spend.Today), term.Dollars(limits.DailyCap))
		if err == nil && spend.Today >= limits.DailyCap {
			err = hint.Errorf("wait for midnight UTC, or raise --daily-cap", "%s has been spent today, and the daily cap is %s", term.Dollars(spend.Today), term.Dollars(limits.DailyCap))
		}
	}
	r.table.check("budget", detail, err)
}

// openRecord gives a new run its record, and any run its private repository and logs.
func (r *run) openRecord(ctx context.Context) (err error) {
	if !r.resumed() {
		now := time.Now().UTC()
		first := record.Status{
			RunID: r.id, Status: record.Preparing, StartedAt: now, UpdatedAt: now, RunDir: r.store.Run(r.id).Dir,
			Branch: r.state.Branch, Baseline: r.state.Baseline, Repository: r.checkout.Root(), GitDir: r.checkout.CommonDir(),
		}
		r.state.Config = r.cfg
		if r.rec, err = r.store.Create(first, r.state); err != nil {
			return &ending{Refused, err}
		}
		r.status.attach(r.rec, first)
	}
	log, err := r.rec.OpenLog(record.RunLog)
	if err != nil {
		return err
	}
	r.runLog = log
	r.out.CopyTo(log)
	r.publishProgress()
	if err := r.status.set(func(s *record.Status) {
		s.Status, s.ExitReason, s.Detail, s.Fix, s.PID = record.Preparing, "", "", "", os.Getpid()
		s.MaxIterations, s.MaxCostUSD, s.MaxHours = r.cfg.Limits.MaxIterations, r.cfg.Limits.MaxCost, r.cfg.Limits.MaxHours
	}); err != nil {
		return err
	}
	r.control.record.Store(&r.rec.Run)
	r.control.stopFile.Store(new(filepath.Join(r.checkout.Root(), stopPath)))
	r.verbose("record: %s", r.rec.Dir)

	if r.private, err = git.CreatePrivate(ctx, r.rec.Path(record.PrivateRepo), r.checkout); err == nil && !r.nothingToDo() {
		err = r.private.Fetch(ctx, r.checkout, r.state.Baseline)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("copying the branch into the run's private repository: %w", err)
	}
	return err
}
