package loop

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Visit is a person's stay in a box.
type Visit struct {
	RunID   string
	AsCheck bool // what a check box last saw, not the worktree

	// Without Terminal, the shell reads Script and writes to Stdout and Stderr.
	Terminal       *sandbox.Terminal
	Script         []byte
	Stdout, Stderr io.Writer
	Ready          func() // called when all messages have been printed
}

// Shell opens a shell in a sealed box on a copy of a run's work, live or not,
// and returns its exit status. Config should be loaded over the run's saved
// one. What the shell prints is passed on as it is.
func Shell(ctx context.Context, opts Options, v Visit) (int, error) {
	opts.Resume = v.RunID
	r := newRun(opts)
	r.visitor = "shell-" + record.NewID()
	defer r.release()
	if err := r.openForVisit(ctx, !v.AsCheck); err != nil {
		return 0, err
	}
	job := sandbox.Job{Commit: r.state.Work.Commit, Files: slices.Concat(r.besideFiles(r.state.Work), r.gifts.files), Exclude: r.neverLands()}
	if v.AsCheck {
		job = sandbox.Job{Commit: cmp.Or(r.state.Checked, r.state.Baseline), Files: r.gifts.files}
	}
	base, err := r.baseFor(ctx, nil, job.Commit)
	if err != nil {
		return 0, err
	}
	job.Command = sandbox.Command{
		Argv: shell("command -v bash >/dev/null && exec bash || exec sh"), Terminal: v.Terminal, Stdin: v.Script, Stdout: v.Stdout, Stderr: v.Stderr,
		Env: slices.Concat(r.gifts.env, r.offline, []string{"TERM=" + cmp.Or(r.env.Get("TERM"), "xterm")}),
	}
	r.out.Printf(term.Plain, "A sealed box at %s. Nothing done here is kept. The check is: %s", job.Commit.Short(), r.cfg.Work.Check)
	if v.Ready != nil {
		v.Ready()
	}
	result, _, err := base.Visit(ctx, job)
	if err == nil && result.Ending != sandbox.Exited {
		err = fmt.Errorf("the shell %s", result)
	}
	return result.Status, err
}

// openForVisit reads a run's record without holding it, and finds or remakes its base.
func (r *run) openForVisit(ctx context.Context, withAgent bool) (err error) {
	if r.store, err = record.DefaultStore(r.env.Get); err != nil {
		return err
	}
	run := r.store.Run(r.id)
	status, err := run.Status()
	if err != nil {
		return err
	}
	leave, err := r.store.Visit(r.visitor)
	if err != nil {
		return err
	}
	r.onRelease(leave)
	r.status.attach(nil, status)
	if r.state, err = run.State(); err != nil {
		return err
	}
	if err := r.openCheckout(ctx); err != nil {
		return err
	}
	if r.private, err = git.OpenPrivate(ctx, run.Path(record.PrivateRepo), r.env); err != nil {
		return err
	}
	head, err := r.checkout.Tree(ctx, r.head)
	if err != nil {
		return err
	}
	defer head.Close()
	r.cfg.Guard.HiddenTests = ""
	if err := r.gatherGifts(head); err != nil {
		return err
	}
	_ = r.readPrompt() // only a copy for the visitor to read
	if err := r.readyWithoutModel(ctx); err != nil {
		return err
	}
	if withAgent {
		r.checkSupply(ctx, true)
	}
	if err := r.table.refusal(); err != nil {
		return err
	}
	if err := r.openGateway(nil); err != nil {
		return err
	}
	_, _, err = r.prepare(ctx, nil, false)
	return err
}
