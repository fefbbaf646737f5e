package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
)

// InHand is an item that is under way beside others. It has its own view of
// the branch, which falls behind while a pass works on it.
type InHand struct {
	Cycle    Cycle    `json:"cycle"`
	Landed   Snapshot `json:"landed"`
	Noted    git.ID   `json:"noted,omitempty"`
	Work     Snapshot `json:"work"`
	Feedback string   `json:"feedback,omitempty"`

	Lane int `json:"lane"`           // that had it last, from 0
	Pass int `json:"pass,omitempty"` // that has begun, and is not in the journal
	// InPlace says that its next pass starts where the last one did, in the same lane, whose worktree may hold work.
	InPlace bool `json:"in_place,omitempty"`
	Returns int  `json:"returns,omitempty"` // how often the queue has sent it back
}

// Base is [State.Base], as the item last saw the branch.
func (h *InHand) Base() Snapshot {
	return Snapshot{Commit: cmp.Or(h.Noted, h.Landed.Commit), Untracked: h.Landed.Untracked}
}

// SpentOn returns what each pass that is under way has spent, or left reserved at a crash, by its number.
func (r Run) SpentOn(hands []*InHand) map[int]float64 {
	spent := map[int]float64{}
	if len(hands) == 0 {
		return spent
	}
	// What these lack is booked to the first pass that ends.
	settled, _ := os.ReadFile(r.Path(EgressFile))
	reserved, _ := os.ReadFile(r.Path(ReservedFile))
	for line := range bytes.Lines(slices.Concat(settled, []byte("\n"), reserved)) {
		var request struct {
			Pass int     `json:"pass"`
			Cost float64 `json:"cost_usd"`
		}
		isOpen := func(h *InHand) bool { return h.Pass != 0 && h.Pass == request.Pass }
		if json.Unmarshal(line, &request) == nil && slices.ContainsFunc(hands, isOpen) {
			spent[request.Pass] += request.Cost
		}
	}
	return spent
}

// Hands returns all the work that is under way: that of a run with one lane, and then each lane's.
func (s *State) Hands() []*InHand {
	serial := &InHand{Cycle: s.Cycle, Landed: s.Landed, Noted: s.Noted, Work: s.Work, Feedback: s.Feedback}
	return append([]*InHand{serial}, s.InHand...)
}

// IsUnverified reports whether the item has a commit that has not landed.
func (h *InHand) IsUnverified() bool { return h.Work.Commit != "" && h.Work.Commit != h.Base().Commit }

// UnfixedFindings lists what reviewers have found of the items in hand.
func (s *State) UnfixedFindings() (findings []string) {
	for _, h := range s.Hands() {
		findings = append(findings, h.Cycle.Findings...)
	}
	return findings
}
