package record

// Sign is a word of evidence: one thing that was seen in a check box.
type Sign string

// The signs.
const (
	TestsRan         Sign = "tests_ran"          // the check gave a result for each test
	CheckCanFail     Sign = "check_can_fail"     // a planted test made it fail
	TestsStillRun    Sign = "tests_still_run"    // each test that passed before has run, or its old form has
	OldTestsPass     Sign = "old_tests_pass"     // the earlier tests, as they were, pass on the new code
	EarlierItemsHold Sign = "earlier_items_hold" // their verify commands still pass
	VerifyPassed     Sign = "verify_passed"      // the item's own does
	RedToGreen       Sign = "red_to_green"       // a test, or the verify command, failed on the old code and passes now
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
