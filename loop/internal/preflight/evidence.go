package preflight

import (
	"context"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const (
	noEvidence    = "so there will be no test evidence, and the gate judges edits of tests by their text"
	noEvidenceFix = "if it can write JUnit XML or TAP, name that file with `test_results`"
)

// checkEvidence says what the baseline's check has shown. tests is how many results it gave, if this process ran it.
func (r *runCheck) checkEvidence(tests int) {
	runners := strings.Join(r.state.Runners, " and ")
	switch {
	case r.state.PlainCheck:
		r.table.warn("evidence", "", "the check passes only if its runner is not asked for results, %s", noEvidence)
	case runners == "" && len(r.Config.Work.TestResults) > 0:
		r.table.warn("evidence", "correct `test_results`", "the check left no results in %s, %s",
			strings.Join(r.Config.Work.TestResults, ", "), noEvidence)
	case runners == "":
		r.table.warn("evidence", noEvidenceFix, "the check gave no result for each test, %s", noEvidence)
	case r.state.Approved: // an earlier process has said it all
		r.table.pass("evidence", "from "+runners)
	case tests == 0:
		r.table.warn("evidence", "", "%s ran, and named no test: there is none yet, or the check replaces a variable "+
			"such as GOFLAGS. Until it names one there is no test evidence", runners)
	default:
		r.table.pass("evidence", fmt.Sprintf("a result for each of %s, from %s", term.Count(tests, "test", "tests"), runners))
	}
}

// foreseeEvidence is checkEvidence for a dry run, which can only read the command.
func (r *runCheck) foreseeEvidence() {
	sources := append([]string{}, r.Config.Work.TestResults...)
	for _, name := range runner.Recognise(r.Config.Work.Check) {
		sources = append(sources, string(name))
	}
	if len(sources) == 0 {
		r.table.skip("evidence", "the check names no known test runner; a run sees whether it calls one")
		return
	}
	r.table.pass("evidence", "a result for each test is expected from "+strings.Join(sources, " and "))
}

// fetchEarlierTests brings in the commits that hold the tests which passes are held to.
// A new run on an old branch learns from its trailers which those are, and which doubts stand.
func (r *runCheck) fetchEarlierTests(ctx context.Context) error {
	s, checkout := &r.state, r.project.checkout
	if s.Fork == s.Baseline {
		return nil
	}
	if !r.resumed {
		commits, err := checkout.Log(ctx, s.Fork, s.Baseline)
		if err != nil {
			return err
		}
		for _, commit := range commits {
			r.inheritEvidence(commit)
		}
	}
	wanted := []git.ID{s.Fork}
	for _, rewrite := range s.Rewrites {
		wanted = append(wanted, rewrite.Commit, rewrite.Parent)
	}
	for _, commit := range wanted {
		if err := fetchIfMissing(ctx, r.private, checkout, commit); err != nil {
			return explainCopy(err)
		}
	}
	return nil
}

func (r *runCheck) inheritEvidence(commit git.Logged) {
	facts, ours := trailer.Parse(commit.Message)
	if !ours {
		return
	}
	if facts.RewroteTests {
		r.state.AddRewrite(record.Rewrite{Parent: commit.Parent, Commit: commit.ID})
	}
	for _, items := range [][]record.Item{r.state.Items, r.work.baseItems} {
		for i, item := range items {
			switch {
			case facts.Dropped != nil && facts.Dropped.Title == item.Title:
				items[i].Evidence = record.Evidence{}
			case facts.Item != nil && facts.Item.Title == item.Title:
				items[i].Evidence = item.Then(r.Report.Filter().Evidence(facts.Evidence))
			}
		}
	}
}
