package record

import (
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy"
)

// Outcome is how a pass ended.
type Outcome string

// The outcomes of a pass.
const (
	Landed      Outcome = "landed"
	Unlanded    Outcome = "branch_moved" // verified, but the branch could not take it
	CheckFailed Outcome = "check_failed"
	Refused     Outcome = "gate_refused"
	Wrecked     Outcome = "corruption"
	NoChange    Outcome = "no_change"
	AgentFailed Outcome = "agent_failed" // and changed nothing
	Asked       Outcome = "blocked"      // the agent has a question, or cannot go on
	SentBack    Outcome = "sent_back"    // verified in its lane, but in conflict or red with what had landed meanwhile
	Reviewed    Outcome = "reviewed"
	Interrupted Outcome = "interrupted"
)

// Pass is a line of journal.jsonl.
type Pass struct {
	Version         int       `json:"version"`
	Iteration       int       `json:"iteration"`
	StartedAt       time.Time `json:"started_at"`
	EndedAt         time.Time `json:"ended_at"`
	ItemsCheckedOff int       `json:"items_checked_off"` // finished, in a verified commit
	CostUSD         float64   `json:"cost_usd"`          // metered
	ExitReason      Outcome   `json:"exit_reason"`

	Step         string        `json:"step"`
	Task         *Task         `json:"task,omitempty"`
	Grade        Grade         `json:"grade,omitempty"`
	Tokens       prices.Tokens `json:"tokens"`
	Models       []string      `json:"models,omitempty"`             // those that served, by the gateway's word
	EstimatedUSD float64       `json:"cost_estimated_usd,omitempty"` // the part of CostUSD that is an upper bound
	AgentCostUSD *float64      `json:"agent_cost_usd,omitempty"`     // the agent's own figure
	AgentError   string        `json:"agent_error,omitempty"`
	Summary      string        `json:"summary,omitempty"`  // the end of the agent's final message
	Question     string        `json:"question,omitempty"` // or obstacle, of an agent that is blocked
	WaitSeconds  float64       `json:"wait_seconds,omitempty"`

	// Parent..Commit, in the private repository, is the pass's work, landed or not.
	Parent       git.ID           `json:"parent,omitempty"`
	Commit       git.ID           `json:"commit,omitempty"`
	Checks       []Check          `json:"checks,omitempty"`
	Refusals     []policy.Refusal `json:"refusals,omitempty"`
	Notices      []policy.Notice  `json:"notices,omitempty"`
	Dependencies []string         `json:"dependencies,omitempty"` // newly added
	Notes        []string         `json:"notes,omitempty"`        // ticks undone, a false DONE, and the like
	Findings     []string         `json:"findings,omitempty"`
	Screenshots  []string         `json:"screenshots,omitempty"` // relative to the run's folder
	Evidence                      // of work that landed

	Lane int `json:"lane,omitempty"` // from 1, with --parallel
}

// Check is one box's verdict.
type Check struct {
	Name    string  `json:"name"` // check, verify, hidden tests, setup or final check
	Command string  `json:"command,omitempty"`
	Green   bool    `json:"green"`
	Result  string  `json:"result"` // such as "exited 1"
	Seconds float64 `json:"seconds"`
	Output  string  `json:"output,omitempty"` // its failures, or else its end; never that of hidden tests

	Tests   int      `json:"tests,omitempty"`   // how many gave a result
	Failing []string `json:"failing,omitempty"` // the first of those that failed, and a count of the rest
}
