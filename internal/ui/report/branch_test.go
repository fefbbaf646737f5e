package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

type files = map[string]string

const (
	totalTest   = "package shop\n\nfunc TestTotal(t *testing.T) {\n\tif total() != 3 {\n\t\tt.Fail()\n\t}\n}\n"
	emptiedTest = "package shop\n\nfunc TestTotal(t *testing.T) {\n}\n"
	withLeftPad = `{"dependencies": {"left-pad": "1.3.0"}, "scripts": {"postinstall": "node x.js"}}`
)

var (
	token      = "ghp_" + "R7x2Kq9LmZ4tVb8Nc1Hs5Wd3Yf6Gj0PaUeIo"
	ran        = record.Evidence{Signs: []record.Sign{record.TestsRan, record.OldTestsPass}}
	redToGreen = record.Evidence{Signs: []record.Sign{record.TestsRan, record.OldTestsPass, record.RedToGreen}}
	doubted    = record.Evidence{Signs: ran.Signs, Doubts: []record.Doubt{doubt}}
	doubt      = record.Doubt{Kind: record.OldTestsFail, Detail: "TestTotal"}
	weakened   = files{"total_test.go": emptiedTest, "package.json": withLeftPad}
)

// scene is a repository that stands on ralph/plan, and a complete run of that branch.
type scene struct {
	*recordtest.Run
	t *testing.T
}

func newScene(t *testing.T, more files) *scene {
	s := &scene{recordtest.Bare(t), t}
	s.Repo = gittest.New(t)
	s.Repo.Commit("Start", files{"total_test.go": totalTest, "package.json": "{}"})
	if more != nil {
		s.Repo.Commit("More", more)
	}
	s.Repo.Git("switch", "--quiet", "-c", "ralph/plan")
	s.Status.Status = record.Complete
	s.Status.ExitReason = "complete"
	s.Status.Detail = "every item is done and verified"
	s.State = record.State{Approved: true, Branch: "ralph/plan", Origin: "main", Fork: s.head()}
	s.begin()
	return s
}

func (s *scene) head() git.ID { return git.ID(s.Repo.Git("rev-parse", "HEAD")) }

// begin has the run start from the branch as it is.
func (s *scene) begin() {
	s.State.Baseline = s.head()
	s.State.Landed.Commit = s.head()
}

func (s *scene) commit(f trailer.Facts, changes files) git.ID {
	id := git.ID(s.Repo.Commit("Work\n\n"+f.String(), changes))
	if f.Run == s.ID {
		s.State.Landed.Commit = id
	}
	return id
}

// finish commits a done item, as the given run. The scene's own run records it too.
func (s *scene) finish(run, title string, grade record.Grade, e record.Evidence, changes files) git.ID {
	task := record.Task{Title: title}
	pass := len(s.Passes) + 1
	id := s.commit(trailer.Facts{
		Run: run, Pass: pass, Item: &task, Finished: []trailer.Finished{{Task: task, Grade: grade}},
		CostUSD: 0.5, Evidence: e,
	}, changes)
	item := record.Item{Title: title, State: plan.Done}
	if run == s.ID {
		item = record.Item{
			Title: title, State: plan.Done, Grade: grade, Pass: pass, Commit: id, Commits: []git.ID{id}, Evidence: e,
		}
		s.Passes = append(s.Passes, record.Pass{
			Iteration: pass, ExitReason: record.Landed, Step: "build", Task: &task, Commit: id,
			CostUSD: 0.25, Evidence: e,
		})
	}
	s.State.Items = append(s.State.Items, item)
	return id
}

func open(t *testing.T, repo *gittest.Repo) *git.Checkout {
	t.Helper()
	checkout, err := git.Open(t.Context(), repo.Dir, repo.Env)
	if err != nil {
		t.Fatal(err)
	}
	return checkout
}

func (s *scene) look() Record {
	r := recordOf(s.Run)
	r.Look(s.t.Context(), open(s.t, s.Repo), s.Store)
	return r
}

func TestReportCoversEarlierRunsAndOtherHands(t *testing.T) {
	s := newScene(t, nil)
	s.finish("elsewhere", "Weaken", record.Checked, doubted, weakened)
	s.Repo.Commit("By hand", files{"hand.txt": "a\nb\n"})
	s.commit(trailer.Facts{Run: "released", Pass: 1}, files{"old.txt": "a\n"})
	s.begin()
	s.finish(s.ID, "Discount", record.Proved, redToGreen, files{"a.go": "a\nb\nc\n", ".ralph/plan.md": "- [x]\n"})
	s.finish(s.ID, "Comment", record.Checked, record.Evidence{Gaps: []string{"no probe"}, Flaky: []string{"TestClock"}},
		files{"b.go": "// b\n"})
	r := s.look()
	wantInOrder(t, r.Markdown(),
		"complete: done, with 1 doubt", "every item is done, with 1 doubt",
		"1 doubt, 1 change to what an install runs, 1 new dependency, ",
		"1 commit that no check saw, 1 flaky test, 1 test edit",
		"3 (1 proved, 2 checked)", "in 1 of 3 finished items; 1 has no test evidence; 1 thing was not seen",
		"5 commits that `main` lacks, from 3 runs: 6 files, +8 −4 lines",
		"## Doubts", "Earlier tests fail on the new code** · Weaken\n  > TestTotal", "postinstall",
		"## New dependencies", "`left-pad 1.3.0 (package.json)` (commit",
		"## Commits that no run made", "By hand (1 file, +2",
		"`TestClock` · Comment", "These commits hold no secret-shaped string.",
		"**checked** · Weaken (run elsewhere",
		"2 files, +1 −4 lines · $0.50 · **1 doubt** · **no test shows its change**",
		"**proved** · Discount (pass 1", "1 file, +3 −0 lines · $0.25\n  - Seen: a test failed before and passes now",
		"**no test evidence** · **no test shows its change**", "**Not seen:** no probe",
		"## Other commits", "**no evidence on record**", "## Test edits with evidence", "total_test.go")
	wantInOrder(t, r.Summary(), "done, with 1 doubt", "5 commits that main lacks", "1 new dependency", "Doubt: Earlier")
	wantInOrder(t, pageOf(t, r, s.Run), "done, with 1 doubt", "<h2>Doubts", "left-pad", "no test shows its change")
	wantNone(t, r.Markdown()+r.Summary()+r.Outcome(), "done and verified", "no new dependency")

	data, _ := json.Marshal(r.Document().Items)
	wantInOrder(t, string(data), `"Weaken"`, `"grade":"checked"`, `"evidence":["tests_ran"]`,
		`"doubts":[{"kind":"old_tests_fail","detail":"TestTotal"}]`, `"Comment"`, `"evidence":[],"doubts":[]`)
}

func TestAFreshCloneHasTheReportOfTheBranch(t *testing.T) {
	s := newScene(t, nil)
	s.finish("elsewhere", "Weaken", record.Proved, doubted, weakened)
	s.Repo.Git("switch", "--quiet", "main")
	clone := s.Repo.Clone()
	for _, name := range []string{"", "ralph/plan", "origin/ralph/plan"} {
		r, err := OfBranch(t.Context(), open(t, clone), s.Store, name)
		if err != nil {
			t.Fatal(err)
		}
		wantInOrder(t, r.Markdown(), "# ralph-box branch origin/ralph/plan", "## Doubts", "left-pad", "has no record",
			"**checked** · Weaken", "git switch main && git merge origin/ralph/plan")
		wantNone(t, r.Markdown()+pageOf(t, r, s.Run), "Exceptions", "Final check", "Metered", "abandon", "Egress")
	}
	clone.Git("switch", "--quiet", "ralph/plan")
	r, _ := OfBranch(t.Context(), open(t, clone), s.Store, "")
	wantInOrder(t, r.Markdown(), "1 commit that `main` lacks", "git merge ralph/plan")
	clone.Git("branch", "ralph/other")
	_, err := OfBranch(t.Context(), open(t, clone), s.Store, "")
	wantInOrder(t, fmt.Sprint(err), "2 branches", "ralph/other, ralph/plan")
}

func TestAReleasedRunsCommitsAreReadFromItsRecord(t *testing.T) {
	s := newScene(t, nil)
	old := s.Another(0)
	id := s.commit(trailer.Facts{Run: old.ID, Pass: 2}, files{"a.go": "a\n"})
	old.State.Landed.Commit = id
	old.State.Items = []record.Item{{Title: "Old", State: plan.Done, Grade: record.Checked, Pass: 2, Commit: id}}
	for _, p := range []record.Pass{{Iteration: 1}, {Iteration: 2, ExitReason: record.Landed, Commit: id}} {
		p.Task = &record.Task{Title: "Old"}
		p.CostUSD = 1
		if err := old.Append(p); err != nil {
			t.Fatal(err)
		}
	}
	old.End(record.Complete, "single_pass")
	s.begin()
	s.State.Items = []record.Item{{Title: "Old", State: plan.Done}}
	body := s.look().Markdown()
	wantInOrder(t, body, "**checked** · Old (run "+old.ID, "$2.00 · **no test evidence**", "git merge ralph/plan")
	wantNone(t, body, "no evidence on record", "To abandon")
}

func TestATokenStandsAboveAHundredEditedTestsAndTheRestIsCounted(t *testing.T) {
	before, after := files{}, files{"z.txt": token + "\n"}
	for i := range 130 {
		name := fmt.Sprintf("p%03d/a_test.go", i)
		before[name] = totalTest + "// " + name + "\n"
		after[name] = emptiedTest + "// " + name + "\n"
	}
	s := newScene(t, before)
	s.finish(s.ID, "Edit", record.Checked, record.Evidence{}, after)
	r := s.look()
	wantInOrder(t, r.Markdown(), "1 secret-shaped string, 130 changes to tests",
		"`z.txt`: line 1", "p099/", "and 30 more")
	wantNone(t, r.Markdown(), token)
}

func TestADroppedItemLeavesOnlyWhatTheHistoryHolds(t *testing.T) {
	s := newScene(t, nil)
	s.finish("elsewhere", "Weaken", record.Checked, doubted,
		files{"total_test.go": emptiedTest, "package.json": withLeftPad, "key.txt": token})
	s.commit(trailer.Facts{Run: s.ID, Dropped: &record.Task{Title: "Weaken"}},
		files{"total_test.go": totalTest, "package.json": "{}", "key.txt": ""})
	s.State.Items[0] = record.Item{Title: "Weaken", State: plan.Skipped, Evidence: doubted}
	body := s.look().Markdown()
	wantInOrder(t, body, "done and verified", "`key.txt`: line 1", "since removed", "no new dependency",
		"**dropped** · Weaken", "reverts Weaken")
	wantNone(t, body, "Doubts", "left-pad", "total_test.go")

	s.State.Items = nil
	s.finish(s.ID, "Weaken", record.Proved, redToGreen, files{"a.go": "a\n"})
	wantInOrder(t, s.look().Markdown(), "done and verified", "**proved** · Weaken", "1 file, +1")
}

func TestTheRecordAloneKnowsOfADrop(t *testing.T) {
	s := newScene(t, nil)
	s.finish(s.ID, "Weaken", record.Checked, doubted, files{"a.go": "a\n"})
	s.State.Items[0] = record.Item{Title: "Weaken", State: plan.Skipped, Reason: "dropped by the operator"}
	wantInOrder(t, recordOf(s.Run).Markdown(), "done and verified", "**dropped** · Weaken")
}

func TestADropHidesNothingThatIsStillThere(t *testing.T) {
	s := newScene(t, nil)
	s.finish("elsewhere", "Weaken", record.Checked, ran, weakened)
	s.commit(trailer.Facts{Run: "forged", Dropped: &record.Task{Title: "Weaken"}}, files{"a.go": "a\n"})
	wantInOrder(t, s.look().Markdown(), "postinstall", "left-pad", "## Tests and runner", "total_test.go")
}

func TestWithoutItsBranchAReportSaysSoAndAssuresNothing(t *testing.T) {
	for want, commands := range map[string][]string{
		"since ralph/plan no longer exists":        {"branch -D ralph/plan"},
		"since main already has all that is on":    {"merge --squash ralph/plan", "commit -m All"},
		"since the branch could not be read: they": {"checkout --orphan x", "commit -m X", "branch -M main"},
	} {
		s := newScene(t, nil)
		s.finish(s.ID, "Weaken", record.Checked, doubted, files{"a.go": "a\n"})
		s.Repo.Git("switch", "--quiet", "main")
		for _, command := range commands {
			s.Repo.Git(strings.Fields(command)...)
		}
		r := s.look()
		wantInOrder(t, r.Markdown(), "only this run's own record, "+want, "## Doubts")
		wantInOrder(t, r.Summary(), want)
		wantNone(t, r.Markdown(), "Looked for", "no new dependency")
	}
}

func TestAManifestThatCannotBeReadWithholdsTheAssurance(t *testing.T) {
	s := newScene(t, nil)
	s.finish(s.ID, "Break", record.Checked, ran, files{"package.json": "{"})
	body := s.look().Markdown()
	wantInOrder(t, body, "## Not looked at", "package.json changed")
	wantNone(t, body, "no new dependency")
}

func TestACommitThatWasAmendedIsNotTakenForChecked(t *testing.T) {
	s := newScene(t, nil)
	s.finish(s.ID, "Discount", record.Proved, redToGreen, files{"a.go": "a\n"})
	s.State.FinalCheck = &record.Check{Name: "final check", Green: true}
	wantNone(t, s.look().Markdown(), "since their check", "no longer")
	s.Repo.Write("a.go", "b\n")
	s.Repo.Git("commit", "--quiet", "--all", "--amend", "--no-edit")
	wantInOrder(t, s.look().Markdown(), "1 rewritten commit", "no longer holds this run's last commit",
		"**changed since its check**", "which is no longer the tip")
}

func TestAnOlderRunsReportHasWhatLaterRunsDid(t *testing.T) {
	s := newScene(t, nil)
	s.finish(s.ID, "First", record.Checked, ran, files{"a.go": "a\n"})
	s.finish("later", "Add @ types/node", record.Proved, redToGreen, files{"b.go": "b\n"})
	s.State.Items[1] = record.Item{Title: "Add @types/node", State: plan.Open}
	wantInOrder(t, s.look().Markdown(), "2 (1 proved, 1 checked)")
}

func TestAPullRequestCoversWhatItsBaseLacks(t *testing.T) {
	s := newScene(t, files{"package.json": withLeftPad})
	s.finish(s.ID, "First", record.Checked, ran, files{"a.go": "a\n"})
	wantNone(t, s.look().Markdown(), "left-pad")
	r := recordOf(s.Run)
	r.LookFrom(t.Context(), open(t, s.Repo), s.Store, Base{"origin/main", git.ID(s.Repo.Git("rev-parse", "main~"))})
	wantInOrder(t, r.Markdown(), "2 commits that `origin/main` lacks", "left-pad", "no run made")
}

func TestTrailersStayText(t *testing.T) {
	s := newScene(t, nil)
	hostile := "<iframe src=x> [a](b) fixes #1 @ann \x1b[2J\u202e " + token
	e := record.Evidence{
		Signs:  []record.Sign{record.Sign(hostile)},
		Doubts: []record.Doubt{{Kind: record.DoubtKind(hostile), Detail: hostile}},
		Gaps:   []string{hostile}, Flaky: []string{hostile},
	}
	s.finish("../../"+hostile, hostile, record.Grade(hostile), e, files{"a.go": "a\n"})
	s.State.Items = nil
	r := s.look()
	wantInOrder(t, r.Markdown(), "1 doubt", "**claimed**")
	wantNone(t, r.Markdown(), "<iframe", "fixes #1", "@ann")
	wantNone(t, pageOf(t, r, s.Run)+r.Summary()+fmt.Sprint(r.Document()), "\x1b", "\u202e", token)
	wantNone(t, pageOf(t, r, s.Run), "<iframe")
}

func TestALongBranchTakesNoProcessForEachCommit(t *testing.T) {
	s := newScene(t, nil)
	var script strings.Builder
	for i := range 500 {
		task := record.Task{Title: fmt.Sprint("Item ", i)}
		message := "Work\n\n" + trailer.Facts{Run: "r", Pass: i, Item: &task, Evidence: doubted}.String()
		fmt.Fprintf(&script,
			"commit refs/heads/ralph/plan\ncommitter T <t@example.com> 1700000000 +0000\ndata %d\n%s\n",
			len(message), message)
		if i == 0 {
			fmt.Fprintf(&script, "from %s\n", s.head())
		}
		body := fmt.Sprintf("%s// %d\n", totalTest, i)
		fmt.Fprintf(&script, "M 644 inline p%d/a_test.go\ndata %d\n%s\n", i%50, len(body), body)
	}
	s.Repo.Pipe(script.String(), "fast-import", "--quiet")

	realGit, err := exec.LookPath("git")
	dir := t.TempDir()
	counting := fmt.Sprintf("#!/bin/sh\necho >>'%s/calls'\nexec '%s' \"$@\"\n", dir, realGit)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "git"), []byte(counting), 0o700)); err != nil {
		t.Fatal(err)
	}
	s.Repo.Env = append(s.Repo.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	body := s.look().Markdown()
	wantInOrder(t, body, "500 doubts", "500 commits that")
	if calls, _ := os.ReadFile(filepath.Join(dir, "calls")); len(calls) == 0 || len(calls) > 20 {
		t.Errorf("git was started %d times", len(calls))
	}
}

func TestTheWorstIsCutLast(t *testing.T) {
	r := filled(strings.Repeat("word ", 40), 60)
	for i := range 100 {
		r.State.Items = append(r.State.Items, record.Item{Title: fmt.Sprint("Doubted ", i), Evidence: doubted})
	}
	wantInOrder(t, r.Markdown(), "Doubted 99\n", "## Secret-shaped", "## Warnings", "and 55 more")
}

func TestQuestionsAndObstaclesAreInTheAgentsWords(t *testing.T) {
	var r Record
	long := strings.Repeat("Some words. ", 60)
	r.State.Items = []record.Item{
		{Key: "a", Title: "Stuck", State: plan.SetAside, Reason: "3 passes", Said: long + "No driver.", Saved: "c"},
		{Key: "b", Title: "Unsure", State: plan.SetAside, Asked: true, Said: long + "Which currency?", Saved: "d"},
	}
	wantInOrder(t, r.Markdown(), "1 question", "## Questions", "retry Unsure --answer", "Which currency?",
		"## Blockers", "(3 passes)", "retry Stuck", "No driver.", "--part 1", "--part 2")
}
