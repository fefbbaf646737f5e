// Package publish pushes a run's branch, and proposes it as a pull request.
//
// It never forces a push, and sends only a commit that a run on this machine verified.
//
// [Workflows] foresees what a forge will then run. It reads GitHub workflows and .gitlab-ci.yml, and errs
// towards "it runs": a file that cannot be read, a path filter and a job's own condition all count.
package publish

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/github"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/policy"
)

// Publisher sends one run's branch.
type Publisher struct {
	Config   policy.Publish
	Checkout *git.Checkout
	Store    record.Store
	State    *record.State
	Getenv   func(string) string
	Report   *progress.Reporter
}

// Own sends what this run has landed, with its report. status is as the run will end.
func (p Publisher) Own(ctx context.Context, run record.Run, status record.Status) error {
	if p.State.BaselineFailing {
		p.Report.Say("Nothing was pushed: no commit has passed the check.")
		return nil
	}
	passes, err := run.Journal()
	if err != nil {
		p.Report.Warn("the journal cannot be read, so the report lacks its passes: %v", err)
	}
	p.Report.AddRemarks(p.State)
	return p.send(ctx, status.Head, report.Record{Status: status, State: *p.State, Passes: passes})
}

// Earlier is for a run that found nothing open, and so verified nothing. If the
// operator has agreed, it sends what an earlier run verified, with that run's report.
func (p Publisher) Earlier(ctx context.Context, store record.Store, earlier []record.Status, agreed bool) error {
	s := p.State
	if s.Tip != s.Baseline {
		return nil // the branch is new, or the remote is where it came from
	}
	for _, status := range earlier {
		run := store.Run(status.RunID)
		state, err := run.State()
		verified := err == nil && state.Approved && !state.BaselineFailing
		if !agreed || !verified || state.Branch != s.Branch || state.Landed.Commit != s.Tip {
			continue
		}
		passes, err := run.Journal()
		if err != nil {
			return err
		}
		status = withoutFailedPush(status, state)
		return p.send(ctx, s.Tip, report.Record{Status: status, State: state, Passes: passes})
	}
	pushed, err := p.Checkout.RemoteTip(ctx, p.Config.Remote, s.Branch)
	hasNoCommit := s.Tip == s.Fork && s.Origin != s.Branch
	if err != nil || pushed == s.Tip || hasNoCommit {
		return err
	}
	return hint.Errorf("add --yes if an earlier run here verified it, or push it yourself",
		"%s was not pushed: with nothing open, this run put none of it through the gate", s.Branch)
}

// withoutFailedPush is the status of a run that ended in an error after a green final check, had it not.
func withoutFailedPush(status record.Status, state record.State) record.Status {
	wasGreen := state.FinalCheck != nil && state.FinalCheck.Green
	if wasGreen && ending.Reason(status.ExitReason) == ending.Error {
		status.Status = record.Complete
		status.ExitReason = string(ending.Complete)
		status.Detail = "nothing is open"
		status.Fix = ""
	}
	return status
}

func (p Publisher) send(ctx context.Context, commit git.ID, account report.Record) error {
	remote, branch := p.Config.Remote, p.State.Branch
	empty, err := p.addsNothing(ctx, commit)
	if err != nil {
		return fmt.Errorf("%s was not pushed: %w", branch, err)
	}
	if empty {
		p.Report.Say("Nothing was pushed: %s has no commit of its own.", branch)
		return nil
	}
	if err := p.Checkout.Push(ctx, remote, branch, commit); err != nil {
		return fmt.Errorf("%s was not pushed: %w", branch, err)
	}
	p.Report.Out.Printf(term.Good, "Pushed %s to %s, at %s.", branch, remote, commit.Short())
	if !p.Config.PR {
		return nil
	}
	if err := p.propose(ctx, account); err != nil {
		return fmt.Errorf("%s was pushed, but its pull request was not written: %w", branch, err)
	}
	return nil
}

func (p Publisher) addsNothing(ctx context.Context, commit git.ID) (bool, error) {
	s := p.State
	if commit != s.Fork || s.Origin != s.Branch {
		return commit == s.Fork, nil
	}
	// A checkout that stands on the branch cannot tell where it began.
	base, err := p.Checkout.RemoteDefaultBranch(ctx, p.Config.Remote)
	if base == "" {
		return false, err
	}
	tip, err := p.Checkout.RemoteTip(ctx, p.Config.Remote, base)
	inBase, _ := p.Checkout.IsAncestor(ctx, commit, tip) // the tip may not have been fetched
	return inBase, err
}

func (p Publisher) propose(ctx context.Context, account report.Record) error {
	forge, err := p.Forge(ctx)
	if err != nil {
		return err
	}
	base, _, err := forge.DefaultBranch(ctx)
	if err != nil {
		return err
	}
	base = cmp.Or(p.PushedOrigin(ctx), base)
	baseTip, _ := p.Checkout.FetchBranch(ctx, p.Config.Remote, base) // without it, the checkout's own branch stands in
	account.LookFrom(ctx, p.Checkout, p.Store, report.Base{Name: base, Tip: baseTip})
	branch, filter := p.State.Branch, p.Report.Filter()
	pr, created, err := forge.Propose(ctx, github.Proposal{
		Head: branch, Base: base,
		Title: filter.Message("Work by ralph-box on " + branch), Body: filter.Text(account.Markdown()),
	})
	if err != nil {
		return err
	}
	p.Report.Status.Note(func(s *record.Status) { s.PullRequest = pr.URL })
	if created {
		p.Report.Out.Printf(term.Good, "Opened a draft pull request: %s", pr.URL)
	} else {
		p.Report.Out.Printf(term.Good, "Updated the pull request: %s", pr.URL)
	}
	return nil
}

// Forge returns a client for the remote's forge.
func (p Publisher) Forge(ctx context.Context) (*github.Client, error) {
	url, err := p.Checkout.RemoteURL(ctx, p.Config.Remote)
	if err != nil {
		return nil, err
	}
	return github.ForRemote(url, p.Getenv)
}

// PushedOrigin is the branch that the run started from, if a pull request can be made against it, and otherwise "".
func (p Publisher) PushedOrigin(ctx context.Context) string {
	origin := p.State.Origin
	if origin == "" || origin == p.State.Branch || strings.HasPrefix(origin, brief.BranchPrefix) {
		return ""
	}
	if tip, err := p.Checkout.RemoteTip(ctx, p.Config.Remote, origin); err != nil || tip == "" {
		return ""
	}
	return origin
}
