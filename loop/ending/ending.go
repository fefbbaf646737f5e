// Package ending names the ways in which a run can end.
//
// An [Ending] is a value, and never an error: a run that succeeds has one too.
package ending

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Reason is why a run ended: the exit_reason of its record.
type Reason string

// The reasons, in the order of their exit codes.
const (
	Complete   Reason = "complete"
	SinglePass Reason = "single_pass"
	ItemDone   Reason = "item_done"
	DryRun     Reason = "dry_run"

	Error       Reason = "error"
	AgentFailed Reason = "agent_failed"
	BranchMoved Reason = "branch_moved"
	FinalCheck  Reason = "final_check"

	MaxIterations Reason = "max_iterations"

	NoChange   Reason = "no_change"
	NoProgress Reason = "no_progress"
	StuckError Reason = "stuck_error"
	Blocked    Reason = "blocked"
	OnlyClaims Reason = "only_claims"

	Stopped Reason = "stopped"
	Halted  Reason = "halted"

	Refused      Reason = "refused"
	PromptEdited Reason = "prompt_edited"
	Corruption   Reason = "corruption"

	MaxCost  Reason = "max_cost"
	DailyCap Reason = "daily_cap"
	MaxHours Reason = "max_hours"
)

// ExitCode is the process's exit code for the reason.
func (r Reason) ExitCode() int {
	switch r {
	case Complete, SinglePass, ItemDone, DryRun:
		return 0
	case MaxIterations:
		return 2
	case NoChange, NoProgress, StuckError, Blocked, OnlyClaims:
		return 3
	case Stopped, Halted:
		return 4
	case Refused, PromptEdited, Corruption:
		return 5
	case MaxCost, DailyCap, MaxHours:
		return 6
	}
	return 1
}

// Ending is how a run ends. Where a function returns a pointer to one, nil means that the run goes on.
type Ending struct {
	Reason Reason
	Detail string // what happened
	Fix    string // what the operator can do about it, if anything
}

// New makes an Ending whose detail is formatted as by fmt.Sprintf.
func New(reason Reason, format string, args ...any) *Ending {
	return &Ending{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// FreeSpace is the fix for a full disk.
const FreeSpace = "free some space, then `ralph-box resume`"

// From makes an Ending of an error and the fix that it carries. A full disk has the same fix wherever it is met.
func From(reason Reason, err error) *Ending {
	end := &Ending{Reason: reason, Detail: err.Error(), Fix: hint.Fix(err)}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		end.Fix = FreeSpace
	}
	return end
}

// WithFix returns the Ending with a fix.
func (e Ending) WithFix(fix string) *Ending {
	e.Fix = fix
	return &e
}

// Succeeded reports an Ending whose exit code is 0.
func (e Ending) Succeeded() bool { return e.Reason.ExitCode() == 0 }
