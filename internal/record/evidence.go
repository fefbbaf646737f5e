package record

import (
	"cmp"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
)

// Sign is a word of evidence: one thing that was seen in a check box.
type Sign string

// The signs.
const (
	TestsRan         Sign = "tests_ran"          // the check gave a result for each test
	CheckCanFail     Sign = "check_can_fail"     // a planted test made it fail
	TestsStillRun    Sign = "tests_still_run"    // each test that passed before has run, or its old form has
	OldTestsPass     Sign = "old_tests_pass"     // the earlier tests that passed before still do, as they were
	EarlierItemsHold Sign = "earlier_items_hold" // their verify commands still pass
	VerifyPassed     Sign = "verify_passed"      // the item's own does
	RedToGreen       Sign = "red_to_green"       // a test, or the verify command, failed on the old code and passes now
	OnlyByBuild      Sign = "only_by_build"      // beside RedToGreen, if the tests did not build there
)

// DoubtKind is what a Doubt is about.
type DoubtKind string

// The kinds of Doubt, worst first.
const (
	OldTestsFail    DoubtKind = "old_tests_fail"    // as they were, they do not pass on the new code
	TestsNotRun     DoubtKind = "tests_not_run"     // they passed before, and are now skipped or left out
	NoRedToGreen    DoubtKind = "no_red_to_green"   // the item has a verify command, and no test shows the change
	NoFailureBefore DoubtKind = "no_failure_before" // the verify command timed out, or did not run, before the work
)

// Doubt is a reason to read work that has landed. It never refuses a pass, and it withholds [Proved].
type Doubt struct {
	Kind   DoubtKind `json:"kind"`
	Detail string    `json:"detail"` // names the tests
}

// Evidence is what running the tests showed of a pass, or of all the passes of an item.
type Evidence struct {
	Signs  []Sign   `json:"evidence,omitempty"`
	Doubts []Doubt  `json:"doubts,omitempty"`
	Gaps   []string `json:"not_seen,omitempty"` // questions that mattered and got no answer, and why
	Flaky  []string `json:"flaky,omitempty"`    // tests, or commands, that failed and then passed on the same files
}

// Rewrite is a commit that changed tests. Later passes are still held to them as its parent has them.
type Rewrite struct {
	Parent git.ID `json:"parent"`
	Commit git.ID `json:"commit"`
}

// maxRewrites bounds the cost: each can take a run of the check in every pass.
const maxRewrites = 2

// AddRewrite keeps a commit that rewrote tests, in place of the oldest such.
func (s *State) AddRewrite(r Rewrite) {
	s.Rewrites = append(slices.Clone(s.Rewrites[max(0, len(s.Rewrites)+1-maxRewrites):]), r)
}

// Then is the evidence of an item after one more of its commits.
// A doubt stays, and takes away the sign that it contradicts.
func (e Evidence) Then(next Evidence) Evidence {
	all := Evidence{
		union(e.Signs, next.Signs), union(e.Doubts, next.Doubts), union(e.Gaps, next.Gaps), union(e.Flaky, next.Flaky),
	}
	for _, d := range all.Doubts {
		all.Signs = slices.DeleteFunc(all.Signs, func(s Sign) bool { return s == contradicts[d.Kind] })
	}
	return all
}

var contradicts = map[DoubtKind]Sign{OldTestsFail: OldTestsPass, TestsNotRun: TestsStillRun}

func union[T comparable](a, b []T) []T {
	all := slices.Clone(a)
	for _, v := range b {
		if !slices.Contains(all, v) {
			all = append(all, v)
		}
	}
	return all
}

var worstFirst = []DoubtKind{OldTestsFail, TestsNotRun, NoRedToGreen, NoFailureBefore}

// Compare orders doubts, worst first.
func (d Doubt) Compare(other Doubt) int {
	byKind := slices.Index(worstFirst, d.Kind) - slices.Index(worstFirst, other.Kind)
	return cmp.Or(byKind, cmp.Compare(d.Detail, other.Detail))
}

// EarlierVerify is the name of the Check that runs a Proof.
const EarlierVerify = "an earlier item's verify"

// Proof is the verify command of an item that is done.
type Proof struct {
	Title, Command string
	Seen           bool // to pass on this branch
}
