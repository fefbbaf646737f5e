package record

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

// State is state.json: all that a resume or a report needs beside the journal.
type State struct {
	Version  int           `json:"version"`
	Config   policy.Config `json:"config"`
	Approved bool          `json:"approved"` // false if it never got past pre-flight

	Branch    string   `json:"branch"`
	Origin    string   `json:"origin"`        // the branch that the checkout was on; "" if detached
	Fork      git.ID   `json:"fork"`          // where the branch's own commits begin, over all runs
	Tip       git.ID   `json:"tip"`           // the branch before this run; "" if it did not exist
	Baseline  git.ID   `json:"baseline"`      // what this run started from
	Cut       []git.ID `json:"cut,omitempty"` // commits whose parents hold a credential, and enter no box
	Image     string   `json:"image"`         // the agent image
	BaseImage string   `json:"base_image"`    // id of the prepared base
	Agent     string   `json:"agent"`         // in words, such as "claude (sonnet)"
	Files     Files    `json:"files"`

	Clouds []egress.Service `json:"clouds,omitempty"` // that serve its models, in place of their makers

	Landed          Snapshot `json:"landed"`            // verified, and on the branch once Landing is nil
	Work            Snapshot `json:"work"`              // where the next pass starts; Landed, or unverified work on it
	BaselineFailing bool     `json:"red,omitempty"`     // Landed is a baseline that fails the check
	Checked         git.ID   `json:"checked,omitempty"` // the commit that a check box last saw
	Landing         *Landing `json:"landing,omitempty"`
	// Noted is a child of Landed that changes only loop files. Its edits ride on the next commit that lands.
	Noted git.ID `json:"noted,omitempty"`

	Told          []string `json:"told,omitempty"`            // the operator's lines for every pass
	First         string   `json:"first,omitempty"`           // the key of the item to work next
	Only          string   `json:"only,omitempty"`            // the key of the one item to work
	Interactive   bool     `json:"interactive,omitempty"`     // a person works with the agent
	GateAt        git.ID   `json:"gate_at,omitempty"`         // the head when the operator last changed a verify
	NeedsOwnMerge bool     `json:"needs_own_merge,omitempty"` // git alone could not merge a loop file
	PlanMoved     string   `json:"plan_moved,omitempty"`      // where the last pass put the finished plan

	Runners      []string `json:"runners,omitempty"`       // that gave the landed commit's check a result for each test
	RunnersKnown bool     `json:"runners_known,omitempty"` // false in a record that is older than Runners
	Doubts       []Doubt  `json:"doubts,omitempty"`        // of work that belongs to no item
	// PlainCheck says that the check passes only if nothing is added to it, so there are no such results.
	PlainCheck bool `json:"plain_check,omitempty"`
	// Rewrites are the latest commits that changed a test whose first form the operator's commit lacks.
	Rewrites []Rewrite `json:"rewrites,omitempty"`

	Booked float64 `json:"booked_usd"` // the run's spend when a pass, or the final review, last ended

	Iteration int    `json:"iteration"`         // the highest number of a finished pass
	Planned   int    `json:"planned,omitempty"` // opening planner steps finished
	Cycle     Cycle  `json:"cycle"`
	Feedback  string `json:"feedback,omitempty"` // the last failure, for the next prompt

	// With lanes, InHand takes the place of Work, Cycle and Feedback.
	InHand     []*InHand  `json:"in_hand,omitempty"`
	Uncounted  int        `json:"uncounted,omitempty"`    // passes that were sent back, and the order step's
	OutOfOrder bool       `json:"out_of_order,omitempty"` // passes have overlapped
	Ordered    bool       `json:"ordered,omitempty"`      // the order step has run
	Needs      plan.Needs `json:"needs,omitempty"`        // its answer

	Items         []Item             `json:"items"`
	Manual        []string           `json:"manual,omitempty"`         // steps left for a person
	Trusted       map[string]string  `json:"trusted,omitempty"`        // the operator's verify commands, by item
	AgentVerifies []string           `json:"agent_verifies,omitempty"` // verify commands that a planner wrote
	Findings      []Finding          `json:"findings,omitempty"`       // open ones
	Exceptions    []policy.Exception `json:"exceptions,omitempty"`
	Blocked       []Blocked          `json:"blocked,omitempty"`
	Warnings      []string           `json:"warnings,omitempty"`
	FinalCheck    *Check             `json:"final_check,omitempty"`
	Kept          string             `json:"kept,omitempty"` // a ref that holds verified work which could not land
}

// Files are the loop's files, by repository path. Prompt may be absolute.
type Files struct {
	Plan       string `json:"plan,omitempty"`
	Prompt     string `json:"prompt,omitempty"`
	Progress   string `json:"progress"`
	Guardrails string `json:"guardrails"`
	// Untracked has an entry for each file that travels beside the commits: a
	// digest of the checkout's copy as this run last read or wrote it.
	Untracked map[string]string `json:"beside,omitempty"`
	// Seen is the checkout's copy of each loop file, as this run last read or wrote it. Edits are told by it.
	Seen map[string][]byte `json:"seen,omitempty"`
	// Authored is each untracked loop file as the operator last saved it, without what runs have written there since.
	Authored map[string][]byte `json:"authored,omitempty"`
}

// Remember sets the copy of a file that the operator's edits are told by.
func (f *Files) Remember(name string, data []byte) {
	if f.Seen == nil {
		f.Seen = map[string][]byte{}
	}
	f.Seen[name] = data
}

// See notes what the checkout's copy of a loop file now holds.
func (f *Files) See(name string, data []byte) {
	f.Remember(name, data)
	if _, untracked := f.Untracked[name]; untracked {
		f.Untracked[name] = Digest(data)
	}
}

// SeeAuthored is See, for a copy that the operator has just saved.
func (f *Files) SeeAuthored(name string, data []byte) {
	f.See(name, data)
	if _, untracked := f.Untracked[name]; !untracked {
		return
	}
	if f.Authored == nil {
		f.Authored = map[string][]byte{}
	}
	f.Authored[name] = data
}

// Absent is the digest of a file that does not exist.
const Absent = "absent"

// Digest stands for a file's content. nil is a file that does not exist.
func Digest(data []byte) string {
	if data == nil {
		return Absent
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Snapshot is a commit of the private repository, with the loop files that are not in it.
type Snapshot struct {
	Commit    git.ID            `json:"commit"`
	Untracked map[string][]byte `json:"beside,omitempty"`
	Messages  []string          `json:"messages,omitempty"` // the agent's, for unverified work
}

// Landing is recorded before the branch moves to Landed, so that a resume can finish it.
type Landing struct {
	From git.ID `json:"from"`
	Pass *Pass  `json:"pass,omitempty"` // for the journal
}

// Cycle is how far one item has come through the run's steps.
type Cycle struct {
	Key      string   `json:"key,omitempty"`
	Start    git.ID   `json:"start,omitempty"` // the landed commit when it began
	Step     int      `json:"step,omitempty"`
	Passes   int      `json:"passes,omitempty"` // of the step
	Fixes    int      `json:"fixes,omitempty"`
	Findings []string `json:"findings,omitempty"`
	Cost     float64  `json:"cost_usd,omitempty"`
	Credited float64  `json:"credited_usd,omitempty"` // the part of Cost that its commits have stated
	Promised bool     `json:"promised,omitempty"`     // with no plan: the agent said it was done, and the check agreed
}

// Grade says how well an item's tick is backed.
type Grade string

// The grades.
const (
	Proved  Grade = "proved"  // the operator's command failed before and passes now
	Checked Grade = "checked" // a change, and the check passed
	Claimed Grade = "claimed" // ticked with no change
)

// Item is a plan item as it stands in the landed plan.
type Item struct {
	Key        string     `json:"key"`
	ID         string     `json:"id"`
	Title      string     `json:"title"`
	State      plan.State `json:"state"`
	Reason     string     `json:"reason,omitempty"` // why it is not worked
	Verify     string     `json:"verify,omitempty"`
	OwnVerify  bool       `json:"own_verify,omitempty"` // the agent wrote Verify, so it proves nothing
	AgentAdded bool       `json:"debt,omitempty"`       // a builder added it, so it is not worked
	DependsOn  []string   `json:"depends_on,omitempty"`

	// These are handed on from run to run.
	Asked    bool     `json:"asked,omitempty"`   // Said is a question, or an obstacle
	Said     string   `json:"said,omitempty"`    // by the agent, when the item was set aside
	Answer   string   `json:"answer,omitempty"`  // the operator's
	Commits  []git.ID `json:"commits,omitempty"` // its own on the branch, oldest first
	Evidence          // of those

	// Set for what this run did to it.
	Grade   Grade  `json:"grade,omitempty"`
	Pass    int    `json:"pass,omitempty"`
	Commit  git.ID `json:"commit,omitempty"`   // that finished it
	Saved   git.ID `json:"saved,omitempty"`    // unverified work that was rolled back when it was set aside
	ByHand  bool   `json:"by_hand,omitempty"`  // Saved is a person's work
	SavedOn git.ID `json:"saved_on,omitempty"` // what Saved was made on, until a pass has tried to go on from it
}

// Finding is something that a reviewer reported and nothing has fixed.
type Finding struct {
	Source string `json:"source"` // the step, or the final reviewer's concern
	Item   string `json:"item,omitempty"`
	Text   string `json:"text"`
}

// Blocked is a kind of request that the gateway refused.
type Blocked struct {
	What    string       `json:"what"`
	Allow   string       `json:"allow,omitempty"`    // the flag or key that would allow it
	AllowIn egress.Place `json:"allow_in,omitempty"` // where Allow goes
	Count   int          `json:"count"`
}

// Remains reports whether the item stands between the run and a complete plan.
func (i Item) Remains() bool { return !i.State.Finished() && !i.AgentAdded }

// Remaining counts the items that remain.
func (s *State) Remaining() (n int) {
	for _, item := range s.Items {
		if item.Remains() {
			n++
		}
	}
	return n
}

// Same reports whether two snapshots hold the same files.
func (s Snapshot) Same(other Snapshot) bool {
	return s.Commit == other.Commit && maps.EqualFunc(s.Untracked, other.Untracked, bytes.Equal)
}

// Base is where a pass starts if there is no unverified work: what has landed, with the notes that wait to.
func (s *State) Base() Snapshot {
	return Snapshot{Commit: cmp.Or(s.Noted, s.Landed.Commit), Untracked: s.Landed.Untracked}
}

// PlanFile is where the plan is on the branch.
func (s *State) PlanFile() string { return cmp.Or(s.PlanMoved, s.Files.Plan) }
