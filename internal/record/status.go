// Package record keeps what a run leaves in the user's state folder.
//
// Every file is private to the user and carries a format version. A file is
// replaced whole or appended to a line at a time, so a crash cannot tear what
// a reader sees. A run is alive exactly while its process holds the record's
// lock, whatever has become of its process id.
//
// Text that a box wrote has been cleaned for a terminal before it is stored,
// except in State's snapshots. It still needs escaping for Markdown or HTML.
package record

import (
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
)

// Version is the format of status.json, state.json and journal.jsonl.
const Version = 1

// Phase is what a run is doing.
type Phase string

// The phases. A run cannot store that it has Crashed: a reader concludes it.
const (
	Preparing Phase = "preparing"
	Running   Phase = "running"
	Verifying Phase = "verifying"
	Waiting   Phase = "waiting"
	Complete  Phase = "complete"
	Stopped   Phase = "stopped"
	Crashed   Phase = "crashed"
)

// Live reports whether a run in this phase has a process.
func (p Phase) Live() bool { return p != Complete && p != Stopped && p != Crashed }

// Status is status.json, and what --json prints. It only ever gains fields.
type Status struct {
	Version        int       `json:"version"`
	RunID          string    `json:"run_id"`
	Status         Phase     `json:"status"`
	ExitReason     string    `json:"exit_reason"`
	Iteration      int       `json:"iteration"`
	MaxIterations  int       `json:"max_iterations"`
	CurrentTask    *Task     `json:"current_task"`
	RemainingTasks int       `json:"remaining_tasks"`
	CostUSD        float64   `json:"cost_usd"`
	Branch         string    `json:"branch"`
	Baseline       git.ID    `json:"baseline"`
	Head           git.ID    `json:"head"`
	StartedAt      time.Time `json:"started_at"`
	UpdatedAt      time.Time `json:"updated_at"`
	LogFile        string    `json:"log_file"`
	RunDir         string    `json:"run_dir"`

	Detail     string `json:"detail,omitempty"` // why it ended, in words
	Fix        string `json:"fix,omitempty"`
	Repository string `json:"repository"` // the checkout's root
	GitDir     string `json:"git_dir"`    // shared by the repository's worktrees
	PID        int    `json:"pid"`        // for people; never proof of life

	Step           string    `json:"step,omitempty"`
	StepPass       int       `json:"step_pass,omitempty"`   // passes of this step on this item
	StepBudget     int       `json:"step_budget,omitempty"` // 0 is no budget of its own
	TotalTasks     int       `json:"total_tasks"`
	MaxCostUSD     float64   `json:"max_cost_usd"`
	EstimatedUSD   float64   `json:"cost_estimated_usd"` // the part of CostUSD that is an upper bound
	Notional       bool      `json:"cost_notional"`      // a subscription: nothing is billed by the token
	ElapsedSeconds float64   `json:"elapsed_seconds"`    // at UpdatedAt, resumes included
	MaxHours       float64   `json:"max_hours"`
	WaitingUntil   time.Time `json:"waiting_until,omitzero"`
	WaitingFor     string    `json:"waiting_for,omitempty"`
	SetAside       []Held    `json:"set_aside,omitempty"`
	PullRequest    string    `json:"pull_request,omitempty"`

	Tasks []LaneTask `json:"tasks"`           // one for each lane that has a pass under way
	Lanes int        `json:"lanes,omitempty"` // with --parallel
}

// LanePhase is what a lane's pass is doing.
type LanePhase string

// The phases of a lane.
const (
	LaneWorking   LanePhase = "working"
	LaneVerifying LanePhase = "verifying"
	LaneWaiting   LanePhase = "waiting"
	LaneQueued    LanePhase = "queued" // its work is verified, and is in the queue
)

// LaneTask is a pass under way. Its Task is empty if the pass has no item.
type LaneTask struct {
	Task
	Lane       int       `json:"lane"` // from 1
	Pass       int       `json:"pass"`
	Step       string    `json:"step"`
	Phase      LanePhase `json:"phase"`
	StartedAt  time.Time `json:"started_at"`
	LogFile    string    `json:"log_file"`
	WaitingFor string    `json:"waiting_for,omitempty"`
	Place      int       `json:"place,omitempty"` // in the queue, from 1
}

// Task names a plan item.
type Task struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}
