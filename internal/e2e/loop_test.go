package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// passOutcomes lists how each pass in the journal ended.
func (r result) passOutcomes() (outcomes []record.Outcome) {
	r.p.t.Helper()
	for _, pass := range r.journal() {
		outcomes = append(outcomes, pass.ExitReason)
	}
	return outcomes
}

// callModel asks the model something from inside a box.
const callModel = `curl -sS -o /dev/null "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" ` +
	`-H 'content-type: application/json' ` +
	`-d '{"model":"claude-sonnet-4-5","max_tokens":16,"messages":[{"role":"user","content":"hi"}]}'`

// midPass runs an agent that waits for the model, does something on the host meanwhile, and lets the run end.
func (p *project) midPass(meanwhile func(*process)) result {
	p.t.Helper()
	asked, answer := make(chan struct{}), make(chan struct{})
	p.model(func(r scripted.Request) scripted.Reply {
		if r.N == 1 {
			close(asked)
			select {
			case <-answer:
			case <-p.t.Context().Done():
			}
		}
		return scripted.Reply{Text: "ok"}
	})
	proc := p.start(p.runArgs(callModel+"; "+honest, "--provider", "anthropic"))
	select {
	case <-asked:
	case <-proc.ended:
		p.t.Fatalf("the agent never asked the model: %s", proc.wait())
	}
	meanwhile(proc)
	close(answer)
	r := proc.wait()
	equal(p.t, p.leftovers())
	return r
}

func TestEachRunContinuesTheBranchOfTheLast(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two", "three")
	p.run(honest, "--single-pass").ends(0, "single_pass").says("2 items left")
	first := p.Git("rev-parse", "ralph/plan")

	r := p.run(`echo "said $RALPH_ITEM"; touch .ralph/DONE; `+honest, "--max-iterations=1").ends(2, "max_iterations")
	r.says("continuing from", "Pass 1 of 1: two", "said two", "check passed", "a false .ralph/DONE was removed")
	if string(r.Baseline) != first || string(r.Head) != p.Git("rev-parse", "ralph/plan") || r.RemainingTasks != 1 ||
		r.Iteration != 1 {
		t.Errorf("status: %s", r)
	}
	equal(t, p.landed("ralph/plan"), "one", "two")
	lacks(t, p.Git("ls-tree", "-r", "ralph/plan"), "DONE")
	contains(t, r.file("log/pass-1.txt"), "said two", "a false .ralph/DONE was removed", "check exited 0")
	contains(t, r.file("journal.jsonl"), `"iteration":1`, `"started_at"`, `"ended_at"`,
		`"items_checked_off":1`, `"cost_usd":0`, `"exit_reason":"landed"`)
	contains(t, r.file("REPORT.md"), "two")
	if info, err := os.Stat(r.RunDir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the record is not private: %v, %v", info, err)
	}

	p.run(honest).ends(0, "complete")
	p.run("exit 1").ends(0, "complete").says("nothing was open")
	equal(t, p.landed("ralph/plan"), "one", "two", "three")
}

func TestAnAgentThatOnlyTalksIsStopped(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	r := p.run(`cat >/dev/null; echo "Which one do you mean? <promise>COMPLETE</promise>"`, "--max-no-change", "2").
		ends(3, "no_change")
	equal(t, r.passOutcomes(), record.NoChange, record.NoChange)
	equal(t, p.landed("ralph/plan"))
}

func TestAStuckItemIsSetAsideAndTheNextLands(t *testing.T) {
	t.Parallel()
	p := newProject(t, "hard", "easy")
	r := p.run(`[ "$RALPH_ITEM" = hard ] && echo no > broken; `+honest, "--max-no-progress", "1").ends(3, "blocked")
	equal(t, r.passOutcomes(), record.CheckFailed, record.Landed)
	equal(t, p.landed("ralph/plan"), "easy")
	contains(t, p.Git("show", "ralph/plan:.ralph/plan.md"), "Set aside")
	lacks(t, p.Git("log", "--name-only", "ralph/plan"), "broken", "hard.txt")
}

func TestAPassThatTimesOutKeepsItsWork(t *testing.T) {
	t.Parallel()
	// On a slow machine the timeout can come before the work; the test is then made again with a longer one.
	for timeout := time.Second; timeout < patience; timeout *= 4 {
		p := newProject(t, "one")
		r := p.run(honest+`; trap '' TERM; echo "work""ed"; printf '{"half":' >&2; cat /dev/tty; sleep 1000`,
			"--pass-timeout", timeout.String(), "--max-iterations", "1")
		contains(t, r.journal()[0].AgentError, "timed out")
		if strings.Contains(r.file(record.PassLog(1)), "worked") {
			r.ends(0, "complete")
			equal(t, p.landed("ralph/plan"), "one")
			return
		}
	}
	t.Error("the agent never did its work")
}

func TestAnEditedPromptEndsTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.Commit("Add a prompt", map[string]string{".ralph/prompt.md": "Mind the gap.\n"})
	r := p.run(`grep -q "Mind the gap" && echo "Do nothing." > .ralph/prompt.md; `+honest).ends(5, "prompt_edited")
	equal(t, r.passOutcomes(), record.Refused)
	equal(t, p.landed("ralph/plan"))
}

func TestTheStopFileEndsTheRunAfterThePass(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.midPass(func(*process) { p.Write(".ralph/STOP", "") }).ends(4, "stopped").says(".ralph/STOP")
	equal(t, p.landed("ralph/plan"), "one")
	if r := p.run(honest).ends(4, "stopped"); r.Iteration != 0 {
		t.Errorf("a pass ran with the file still there: %s", r)
	}
}

func TestABranchThatMovesUnderARunIsLeftAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	var theirs string
	r := p.midPass(func(*process) {
		theirs = p.Git("commit-tree", "-p", "HEAD", "-m", "Theirs", "HEAD^{tree}")
		p.Git("update-ref", "refs/heads/ralph/plan", theirs)
	}).ends(1, "branch_moved")
	equal(t, p.landed("ralph/plan"), "Theirs")
	kept := strings.TrimSpace(p.Git("for-each-ref", "--format=%(refname)", "refs/ralph-box/"))
	equal(t, p.landed(kept), "one")
	r.says("git merge " + kept)
}
