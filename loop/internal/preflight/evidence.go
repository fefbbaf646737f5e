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
		r.table.warn("evidence", "",
			"the check failed twice when its runner was asked for results, and passed as it is, %s", noEvidence)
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
		count := term.Count(tests, "test", "tests")
		r.table.pass("evidence", fmt.Sprintf("a result for each of %s, from %s", count, runners))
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
func (r *runCheck) fetchEarlierTests(ctx context.Context) error {
	s, checkout := &r.state, r.project.checkout
	if s.Fork == s.Baseline {
		return nil
	}
	if !r.resumed {
		if err := r.inheritEvidence(ctx); err != nil {
			return err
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

// inheritEvidence learns from the trailers of an old branch which commits rewrote tests, and which doubts stand.
func (r *runCheck) inheritEvidence(ctx context.Context) error {
	s, filter := &r.state, r.Report.Filter()
	commits, err := r.project.checkout.Log(ctx, s.Fork, s.Baseline)
	// Of items with one name, each has the commits up to the one that finishes it.
	byName := map[record.Task][]record.Evidence{}
	open := map[record.Task]bool{}
	for _, commit := range commits {
		facts, _ := trailer.Parse(commit.Message)
		seen := filter.Evidence(facts.Evidence)
		if facts.RewroteTests {
			s.AddRewrite(record.Rewrite{Parent: commit.Parent, Commit: commit.ID})
		}
		switch {
		case facts.Dropped != nil:
			delete(byName, *facts.Dropped)
			delete(open, *facts.Dropped)
		case facts.Item == nil:
			s.Doubts = append(s.Doubts, seen.Doubts...)
		default:
			name := *facts.Item
			if !open[name] && len(byName[name]) < max(1, countNamed(s.Items, name)) {
				byName[name] = append(byName[name], record.Evidence{})
			}
			last := &byName[name][len(byName[name])-1]
			*last = last.Then(seen)
			open[name] = len(facts.Finished) == 0
		}
	}
	for _, items := range [][]record.Item{s.Items, r.work.baseItems} {
		for i, item := range items {
			name := record.Task{ID: item.ID, Title: item.Title}
			if len(byName[name]) == 0 {
				continue
			}
			if nth := countNamed(items[:i], name); nth < len(byName[name]) {
				items[i].Evidence = byName[name][nth]
			}
		}
	}
	return err
}

func countNamed(items []record.Item, name record.Task) (n int) {
	for _, item := range items {
		if item.Title == name.Title && item.ID == name.ID {
			n++
		}
	}
	return n
}
