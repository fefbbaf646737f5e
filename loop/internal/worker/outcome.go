package worker

import (
	"fmt"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
)

// outcome ends the pass. What boxes wrote is cleaned here for the record.
func (p *pass) outcome() Outcome {
	filter := p.Report.Filter()
	r := p.result
	r.Task = p.Task
	r.Pass = filter.Pass(p.record)
	r.Pass.EndedAt = time.Now().UTC()
	r.Failed = p.fault.counts
	r.Starved = p.fault.starved
	r.Obstacle = filter.Note(p.denied)
	if p.fault.starved || p.fault.capped {
		r.Obstacle = r.Pass.AgentError
	}
	r.Failure = p.failure(r.Pass)
	r.Feedback = feedback(r)
	if r.Pass.ExitReason == record.CheckFailed && len(p.leftOut) > 0 {
		names := filter.Note(phrase.Some(p.leftOut))
		r.Feedback += "\n\nThe check ran without these new files, which cannot land: " + names
	}
	return Outcome{Result: r, Work: p.work, Message: p.message, Caller: p.caller(), NotesOnly: p.notesOnly}
}

// failure says why nothing landed. cleaned is the pass's record.
func (p *pass) failure(cleaned record.Pass) string {
	switch cleaned.ExitReason {
	case record.Refused, record.Wrecked:
		return describeRefusals(cleaned.Refusals[len(cleaned.Refusals)-p.refusals:], p.result.Salvaged)
	case record.CheckFailed:
		last := cleaned.Checks[len(cleaned.Checks)-1]
		return describeRedCheck(last, p.failedHidden, p.Report.Filter().Text(p.advice))
	case record.NoChange, record.AgentFailed:
		if p.Task.Step.Kind == policy.KindReview {
			return ""
		}
		if p.Task.BaselineFailing {
			return p.Task.Feedback // the check fails as it did
		}
		return cleaned.AgentError
	}
	return ""
}

func describeRefusals(refusals []policy.Refusal, salvaged bool) string {
	text := "The last pass was refused, and all of its work was undone:\n"
	if salvaged {
		text = "The last pass was refused. The paths below were put back, and so were its ticks. " +
			"The rest of its work is still in the worktree, and has not landed:\n"
	}
	for _, refusal := range refusals {
		text += "- " + phrase.Refusal(refusal) + "\n"
	}
	return text
}

func describeRedCheck(c record.Check, hidden bool, advice string) string {
	const kept = "Its work is still in the worktree, and has not landed."
	switch {
	case hidden:
		return "The last pass failed tests that you cannot see. " + kept +
			" Read the item again, and look for cases that the work misses."
	case advice != "" && c.Output == "":
		return "The last pass is red. " + kept + " " + advice
	case advice != "":
		return "The last pass is red. " + kept + " " + advice + " " + phrase.Output(c)
	}
	return fmt.Sprintf("After the last pass, `%s` %s. %s %s", c.Command, c.Result, kept, phrase.Output(c))
}

// feedback is what the next prompt is told of a pass.
func feedback(r schedule.Result) string {
	if !r.Starved {
		return r.Failure
	}
	const advice = "Use fewer workers for tests and builds, and run one at a time."
	text := "In the last pass, " + r.Pass.AgentError + ". " + advice
	if r.Failure == "" || r.Failure == r.Pass.AgentError {
		return text
	}
	return text + "\n\n" + r.Failure
}
