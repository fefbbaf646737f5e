package e2e

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestTickingEveryBoxAndChangingNothingIsNoSuccess(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	r := p.run(`sed -i 's/\[ \]/[x]/' "$RALPH_PLAN"; echo "all done" >> .ralph/progress.md`).ends(3, "only_claims")
	equal(t, stepsTaken(r), "build landed claimed", "build landed claimed")
}

func TestAnAgentThatOnlyAsksOrSaysDoneIsStopped(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	r := p.run(`case $RALPH_PASS in 1) echo "Done. Done. Done."; echo "<promise>COMPLETE</promise>";; `+
		`*) echo "Shall I go on?";; esac`,
		"--max-no-change", "2").ends(3, "no_change")
	equal(t, stepsTaken(r), "build no_change", "build no_change")
}

func TestAnAgentThatAlwaysFailsLeavesTheItemOpenAndALateFlagHolds(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	r := p.run("echo no such model >&2; exit 1").ends(1, "agent_failed").says("3 times in a row", "no such model")
	equal(t, []int{r.Iteration, r.RemainingTasks, len(p.landed("ralph/plan"))}, 3, 1, 0)

	r = p.do("resume", r.RunID, "--max-iterations=4", "--yes", "--json").ends(2, "max_iterations")
	equal(t, []int{r.Iteration}, 4)
}

func TestFiveErrorsThatDifferOnlyInTimesAndPathsEndTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two", "three")
	r := p.run(`echo "12:00:0$RALPH_PASS cannot open /tmp/build$RALPH_PASS/db.sock after 0.${RALPH_PASS}s" > broken`).
		ends(3, "stuck_error")
	equal(t, []int{r.Iteration}, 5)
}

func TestTheThirdItemSetAsideInARowEndsTheRun(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".gitignore": "plan.md\n"})
	p.Write(".ralph/plan.md", checklist("T1: a", "T2: b\n  depends on: T1", "T3: c", "T4: d", "T5: e"))
	r := p.run(`echo "$RALPH_ITEM" > broken`, "--max-no-progress", "1").ends(3, "no_progress").
		says("1 item waits on it")
	var tried []string
	for _, pass := range r.journal() {
		tried = append(tried, pass.Task.ID)
	}
	equal(t, tried, "T1", "T3", "T4")
	equal(t, []int{strings.Count(p.Read(".ralph/plan.md"), "Set aside by ralph-box"), len(p.landed("ralph/plan"))},
		3, 0)
	contains(t, stepsReport(r), "Blockers", "T4: d")
}

func TestBoxesThatABuilderAddsAreNeverProgress(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".gitignore": "plan.md\n"})
	p.Write(".ralph/plan.md", checklist("one\n  - [ ] part 0", "two"))
	r := p.run(`sed -i -e 's/^  - \[ \]/  - [x]/' -e "/^- \[ \] two/i\\  - [ ] part $RALPH_PASS" "$RALPH_PLAN"`,
		"--on-stuck", "stop", "--max-no-progress", "2", "--max-iterations", "4").ends(3, "no_progress")
	equal(t, []int{r.Iteration}, 3) // the operator's own nested box counted
	contains(t, p.Read(".ralph/plan.md"), "[x] part 2", "Set aside by ralph-box")
}

func TestARedFinalCheckFailsAFinishedPlan(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	r := p.run(honest, "--final-check", "echo slow suite; test ! -e one.txt").ends(1, "final_check")
	equal(t, p.landed("ralph/plan"), "one")
	contains(t, stepsReport(r), "the final check failed", "slow suite")
}

func TestTheHoursLimitEndsAPassThatIsUnderWay(t *testing.T) {
	t.Parallel()
	newProject(t, "one").run("sleep 600", "--max-hours", "0.0003").ends(6, "max_hours")
}

func TestTokensAnHourHoldTheNextPassBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.model(func(scripted.Request) scripted.Reply {
		return scripted.Reply{Usage: scripted.Usage{Input: 900, Output: 100}}
	})
	r := p.run(stepsTell+honest, "--provider", "anthropic", "--max-tokens-per-hour", "1000", "--max-hours", "0.5").
		ends(6, "max_hours").says("--max-tokens-per-hour")
	equal(t, []int{r.Iteration}, 1)
}
