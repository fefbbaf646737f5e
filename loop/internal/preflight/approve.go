package preflight

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/project/consent"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// answer is the operator's, to the run's one question.
type answer int

const (
	notAsked answer = iota
	approved
	declined
	edited // so what was checked is not what would run
)

// approveNewChoices puts the run's one question before anything is pulled, built
// or run, if the project chose something that the operator has not seen.
func (r *runCheck) approveNewChoices(ctx context.Context) error {
	unseen := r.unseenChoices(ctx)
	if len(unseen) == 0 {
		return nil
	}
	if r.Config.Invocation.Yes {
		return r.consents().obtain(ctx, r.machine.image)
	}
	r.showTable()
	r.answer = r.approve(ctx)
	if r.answer != approved {
		return nil
	}
	return r.consents().book(ctx).Agree(unseen)
}

// turnedDown reports whether the operator has been asked, and has not approved.
func (r *runCheck) turnedDown() bool { return r.answer == declined || r.answer == edited }

func (r *runCheck) unseenChoices(ctx context.Context) []consent.Choice {
	if r.machine == nil {
		return r.consents().unseen(ctx, nil)
	}
	return r.consents().unseen(ctx, r.machine.image)
}

func (r *runCheck) preview() preview {
	p := preview{
		Brief: r.brief(), board: r.board(), project: r.project, private: r.private, operator: r.work.prompt,
		report: r.Report, timeLeft: r.Stop.Clock.Left(), gateway: r.gateway,
	}
	if r.team != nil {
		p.routes = r.team.routes
	}
	if r.pool != nil && r.pool.Root != nil {
		p.unchangeable = r.pool.Root.Unchangeable()
	}
	return p
}

// approve shows what the run will do, and with no --yes asks.
func (r *runCheck) approve(ctx context.Context) answer {
	preview, asks := r.preview(), !r.Config.Invocation.Yes
	if asks {
		preview.showWork(ctx)
	}
	preview.showTerms()
	consent.Show(r.Report.Out, r.unseenChoices(ctx))
	for asks {
		reply, err := r.ask(ctx, "Start? [y]es, [e]dit, [c]ancel:")
		if err != nil {
			return declined
		}
		switch reply {
		case "y", "yes":
			return approved
		case "c", "cancel", "n", "no":
			return declined
		case "e", "edit":
			err := r.edit(ctx)
			if err == nil {
				return edited
			}
			r.Report.Out.Error(err)
		}
	}
	return approved
}

func (r *runCheck) edit(ctx context.Context) error {
	name := r.fileToEdit(ctx)
	if name == "" || r.Edit == nil {
		return errors.New("this run has no file to edit")
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.project.checkout.Root(), name)
	}
	resume := r.Stop.Clock.Pause()
	defer resume()
	return r.Edit(name)
}

func (r *runCheck) fileToEdit(ctx context.Context) string {
	files := r.state.Files
	switch {
	case r.resumed || files.Plan == "": // a resumed run has its plan already
		return files.Prompt
	case files.Prompt == "":
		return files.Plan
	}
	if answer, _ := r.ask(ctx, "Edit the [p]lan, or the p[r]ompt?"); answer == "r" || answer == "prompt" {
		return files.Prompt
	}
	return files.Plan
}

// showDryRun prints what approval would, and every setting with its origin.
func (r *runCheck) showDryRun(ctx context.Context) {
	if r.work != nil && r.state.Baseline != "" {
		preview := r.preview()
		preview.showWork(ctx)
		preview.showTerms()
		consent.Show(r.Report.Out, r.unseenChoices(ctx))
	}
	r.Report.Out.Printf(term.Bold, "Policy in force")
	for _, v := range r.Config.Values() {
		offByDefault := v.Text == "false" && v.Origin == policy.Origin{}
		if v.Text != "" && !offByDefault {
			r.Report.Say("  %-22s %-28s %s", v.Key, r.line(v.Text, 200), v.Origin)
		}
	}
	if r.work != nil && r.work.gate != nil {
		r.Report.Say("  %-22s %s", "protected", strings.Join(r.work.gate.Protected(), " "))
	}
}
