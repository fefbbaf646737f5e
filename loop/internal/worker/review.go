package worker

import (
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/sandbox"
)

const maxFindings = 20

var (
	findingLine = regexp.MustCompile(`(?im)^[\s>*\-\d.]*FINDING\**:\**\s*(\S.*)$`)
	noFindings  = regexp.MustCompile(`(?im)^\W*no findings\W*$`)
)

// findings reads a reviewer's final message. One that keeps to neither form is
// a finding itself, so that nothing it says is lost.
func findings(message string) (found []string) {
	for _, match := range findingLine.FindAllStringSubmatch(message, maxFindings) {
		found = append(found, strings.TrimSpace(match[1]))
	}
	if found == nil && !noFindings.MatchString(message) {
		return []string{message}
	}
	return found
}

// review has an agent read what has landed since the task's start, in a box that
// starts from the landed commit with a fresh HOME, and of which nothing is kept.
func (p *pass) review(ctx context.Context) error {
	head := p.Task.Landed
	diff := sandbox.File{Path: prompt.DiffFile, Open: func() (io.ReadCloser, error) {
		out, in := io.Pipe()
		go func() { in.CloseWithError(p.Private.Diff(ctx, in, p.Task.Start, head.Commit)) }()
		return out, nil
	}}
	files := append(p.Brief.Files.ForBox(head, p.Operator.File), diff)
	job := sandbox.Job{Commit: head.Commit, Files: files, Exclude: p.Brief.NeverLands}
	visit := func(ctx context.Context, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
		base, err := p.Boxes.BaseFor(ctx, p.caller(), job.Commit)
		if err != nil {
			return sandbox.Result{}, sandbox.Work{}, err
		}
		return base.Visit(ctx, job)
	}
	for {
		t, err := p.converse(ctx, prompt.ForReview(p.Task, p.Concern), job, visit)
		switch {
		case err != nil:
			return err
		case p.Stop.Halted():
			return stop.ErrRequested
		case t.answered() || !t.troubled:
			p.takeReview(t)
			return nil
		}
		if err := p.waitForProvider(ctx, t.spent.Wait); err != nil {
			return err
		}
	}
}

func (p *pass) takeReview(t turn) {
	switch {
	case !t.answered():
		p.record.ExitReason = record.AgentFailed
	case strings.TrimSpace(t.said.Text) == "":
		p.record.ExitReason = record.AgentFailed
		p.record.AgentError = "the reviewer said nothing"
	case p.Task.OrderQuestion != "":
		p.record.ExitReason = record.Reviewed
		p.result.Answer = t.said.Text
	default:
		p.record.ExitReason = record.Reviewed
		// It is cleaned before it is cut into lines, since a cut can halve a secret.
		p.record.Findings = findings(p.Report.Filter().Text(t.said.Text))
	}
}
