package loop

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	diffFile    = boxDir + "/change.diff"
	maxFindings = 20
)

// concerns are the reviewers that --review adds at the end. Each has a prompt of its name.
var concerns = []string{"acceptance", "blind", "duplicated truth", "edge cases"}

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

func (r *run) reviewPass(ctx context.Context, p *pass) error {
	return r.review(ctx, p, r.state.Cycle.Start, r.reviewPrompt(p, "review"))
}

// review has an agent read what has landed since a commit, in a box that
// starts from the landed commit with a fresh HOME, and of which nothing is kept.
func (r *run) review(ctx context.Context, p *pass, since git.ID, text string) error {
	head := r.state.Landed
	diff := sandbox.File{Path: diffFile, Open: func() (io.ReadCloser, error) {
		out, in := io.Pipe()
		go func() { in.CloseWithError(r.private.Diff(ctx, in, since, head.Commit)) }()
		return out, nil
	}}
	job := sandbox.Job{Commit: head.Commit, Files: append(r.besideFiles(head), diff), Exclude: r.neverLands()}
	for {
		t, err := r.converse(ctx, p, prompt{text, text}, job, func(ctx context.Context, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
			base, err := r.baseFor(ctx, p.log, job.Commit)
			if err != nil {
				return sandbox.Result{}, sandbox.Work{}, err
			}
			return base.Visit(ctx, job)
		})
		answered := t.result.Ending == sandbox.Exited && !t.said.Failed
		switch {
		case err != nil:
			return err
		case closed(r.control.halt):
			return r.control.requested()
		case !answered && t.wait.Trouble != egress.NoTrouble:
			if err := r.waitForProvider(ctx, p, t.wait); err != nil {
				return err
			}
			continue
		case !answered:
			p.ExitReason = record.AgentFailed
			return nil
		case strings.TrimSpace(t.said.Text) == "":
			p.ExitReason, p.AgentError = record.AgentFailed, "the reviewer said nothing"
			return nil
		}
		p.ExitReason = record.Reviewed
		for _, text := range findings(r.cleaner.Text(t.said.Text)) {
			p.Findings = append(p.Findings, r.cleaner.Line(text, 600))
		}
		return nil
	}
}

// branchStart is where the branch's own commits begin, as far back as the private repository goes.
func (r *run) branchStart(ctx context.Context) git.ID {
	if has, _ := r.private.Has(ctx, r.state.Fork); has {
		return r.state.Fork
	}
	return r.state.Baseline
}

// finalReview has the whole diff read once for each concern. It decides nothing.
func (r *run) finalReview(ctx context.Context) error {
	since := r.branchStart(ctx)
	if since == r.state.Landed.Commit {
		return nil
	}
	log, err := r.openLog("log/review.txt")
	if err != nil {
		return err
	}
	defer log.Close()
	for _, concern := range concerns {
		if r.spent != nil || r.timeLeft() <= 0 || closed(r.control.stop) {
			r.warn("the final review (%s) did not run: the run was stopped, or had no budget left", concern)
			continue
		}
		r.out.Group("Final review: " + concern)
		log.Section("final review: " + concern)
		p := &pass{step: agents.FinalReview(r.cfg), log: log, Pass: record.Pass{Iteration: r.state.Iteration + 1}}
		if err := r.review(ctx, p, since, r.reviewPrompt(p, concern)); err != nil {
			return err
		}
		if p.ExitReason != record.Reviewed {
			r.warn("the final review (%s) did not finish: %s", concern, p.AgentError)
		}
		for _, text := range p.Findings {
			r.state.Findings = append(r.state.Findings, record.Finding{Source: concern, Text: text})
		}
		r.out.Printf(term.Plain, "  %s", term.Count(len(p.Findings), "finding", "findings"))
	}
	return nil
}

// noteFindings adds open findings to the progress notes, which later passes read.
func (r *run) noteFindings(ctx context.Context, title string, open []string) error {
	name := r.state.Files.Progress
	data, err := r.readLoopFile(ctx, r.state.Landed, name)
	if err != nil {
		return err
	}
	text, encoding, err := textfile.Decode(data)
	if err != nil {
		r.warn("open findings could not be added to %s: %v", name, err)
		return r.save()
	}
	note := fmt.Sprintf("\n## Open review findings: %s\n\n- %s\n", cmp.Or(title, "the work as a whole"), strings.Join(open, "\n- "))
	if bytes.Contains(data, []byte("\r\n")) {
		note = strings.ReplaceAll(note, "\n", "\r\n")
	}
	return r.landNote(ctx, name, encoding.Encode(text+note), "Note open review findings", nil)
}
