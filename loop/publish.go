package loop

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/github"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// publish pushes the branch and proposes it, if asked to. A failure becomes the
// run's outcome: in CI, work that was not pushed is lost.
func (r *run) publish(ctx context.Context, o *Outcome) {
	if !r.cfg.Publish.Push {
		return
	}
	var err error
	switch {
	case r.control.working.Load() && r.state.Approved:
		err = r.publishOwn(ctx, *o)
	case o.Reason == Complete:
		err = r.publishEarlier(ctx)
	}
	if err == nil {
		return
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("%w (it was given %s, since the run was told to end)", err, endpoint.Grace)
	}
	o.Detail = r.cleaner.Text(fmt.Sprintf("%v\nThe run itself ended as %s: %s", err, o.Reason, o.Detail))
	o.Reason, o.Fix = Error, r.cleaner.Text(strings.TrimPrefix(hint.Fix(err)+"; the work is on the local branch "+r.state.Branch, "; "))
}

func (r *run) publishOwn(ctx context.Context, o Outcome) error {
	status := r.finalStatus(o)
	if r.state.BaselineFailing {
		r.out.Printf(term.Plain, "Nothing was pushed: no commit has passed the check.")
		return nil
	}
	passes, err := r.rec.Journal()
	if err != nil {
		r.warn("the journal cannot be read, so the report lacks its passes: %v", err)
	}
	return r.send(ctx, status.Head, report.Markdown(status, r.state, passes))
}

// publishEarlier is for a run that found nothing open, and so verified nothing.
// It may still send what an earlier run verified, with that run's report.
func (r *run) publishEarlier(ctx context.Context) error {
	s := &r.state
	if s.Tip != s.Baseline {
		return nil // the branch is new, or the remote is where it came from
	}
	for _, status := range r.earlier {
		earlier := r.store.Run(status.RunID)
		state, err := earlier.State()
		if err != nil || !state.Approved || state.BaselineFailing || state.Branch != s.Branch || state.Landed.Commit != s.Tip || !r.cfg.Invocation.Yes {
			continue
		}
		passes, err := earlier.Journal()
		if err != nil {
			return err
		}
		if Reason(status.ExitReason) == Error && state.FinalCheck != nil && state.FinalCheck.Green { // as after a failed push
			status.Status, status.ExitReason, status.Detail, status.Fix = record.Complete, string(Complete), "nothing is open", ""
		}
		return r.send(ctx, s.Tip, report.Markdown(status, state, passes))
	}
	pushed, err := r.checkout.RemoteTip(ctx, r.cfg.Publish.Remote, s.Branch)
	if err != nil || pushed == s.Tip || s.Tip == s.Fork && s.Origin != s.Branch {
		return err
	}
	return hint.Errorf("add --yes if an earlier run here verified it, or push it yourself", "%s was not pushed: with nothing open, this run put none of it through the gate", s.Branch)
}

func (r *run) send(ctx context.Context, commit git.ID, body string) error {
	remote, branch := r.cfg.Publish.Remote, r.state.Branch
	if empty, err := r.addsNothing(ctx, commit); err != nil {
		return fmt.Errorf("%s was not pushed: %w", branch, err)
	} else if empty {
		r.out.Printf(term.Plain, "Nothing was pushed: %s has no commit of its own.", branch)
		return nil
	}
	if err := r.checkout.Push(ctx, remote, branch, commit); err != nil {
		return fmt.Errorf("%s was not pushed: %w", branch, err)
	}
	r.out.Printf(term.Good, "Pushed %s to %s, at %s.", branch, remote, commit.Short())
	if !r.cfg.Publish.PR {
		return nil
	}
	if err := r.propose(ctx, body); err != nil {
		return fmt.Errorf("%s was pushed, but its pull request was not written: %w", branch, err)
	}
	return nil
}

func (r *run) addsNothing(ctx context.Context, commit git.ID) (bool, error) {
	s := &r.state
	if commit != s.Fork || s.Origin != s.Branch {
		return commit == s.Fork, nil
	}
	// A checkout that stands on the branch cannot tell where it began.
	base, err := r.checkout.RemoteDefaultBranch(ctx, r.cfg.Publish.Remote)
	if base == "" {
		return false, err
	}
	tip, err := r.checkout.RemoteTip(ctx, r.cfg.Publish.Remote, base)
	inBase, _ := r.checkout.IsAncestor(ctx, commit, tip) // the tip may not have been fetched
	return inBase, err
}

func (r *run) propose(ctx context.Context, body string) error {
	forge, err := r.forge(ctx)
	if err != nil {
		return err
	}
	base, _, err := forge.DefaultBranch(ctx)
	if err != nil {
		return err
	}
	branch := r.state.Branch
	title := r.cleaner.Message("Work by ralph-box on " + branch)
	pr, created, err := forge.Propose(ctx, github.Proposal{Head: branch, Base: cmp.Or(r.pushedOrigin(ctx), base), Title: title, Body: r.cleaner.Text(body)})
	if err != nil {
		return err
	}
	r.status.note(func(s *record.Status) { s.PullRequest = pr.URL })
	if created {
		r.out.Printf(term.Good, "Opened a draft pull request: %s", pr.URL)
	} else {
		r.out.Printf(term.Good, "Updated the pull request: %s", pr.URL)
	}
	return nil
}

func (r *run) forge(ctx context.Context) (*github.Client, error) {
	url, err := r.checkout.RemoteURL(ctx, r.cfg.Publish.Remote)
	if err != nil {
		return nil, err
	}
	return github.ForRemote(url, r.env.Get)
}

// pushedOrigin is the branch that the run started from, if a pull request can be made against it.
func (r *run) pushedOrigin(ctx context.Context) string {
	origin := r.state.Origin
	if origin == "" || origin == r.state.Branch || strings.HasPrefix(origin, branchPrefix) {
		return ""
	}
	if tip, err := r.checkout.RemoteTip(ctx, r.cfg.Publish.Remote, origin); err != nil || tip == "" {
		return ""
	}
	return origin
}
