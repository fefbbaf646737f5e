package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// stepsTell has a pass send its prompt to the scripted model, where the test can read it, and act meanwhile.
const stepsTell = `curl -sf -o /dev/null "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" ` +
	`-H 'content-type: application/json' ` +
	`-d "{\"model\":\"claude-sonnet-4-5\",\"max_tokens\":500,\"messages\":[{\"role\":\"user\",\"content\":\"$(od ` +
	`-An -v -tx1 "$RALPH_PROMPT" | tr -d ' \n')\"}]}"; `

// stepsPrompts returns what stepsTell sent, in order.
func stepsPrompts(t *testing.T, model *scripted.Server, want int) (prompts []string) {
	t.Helper()
	for _, request := range model.Requests() {
		var prompt string
		if _, err := fmt.Sscanf(request.Prompt, "%x", &prompt); err != nil {
			t.Fatal(err)
		}
		t.Logf("prompt %d:\n%s", request.N, prompt)
		prompts = append(prompts, prompt)
	}
	if len(prompts) != want {
		t.Fatalf("the model heard %d prompts, want %d", len(prompts), want)
	}
	return prompts
}

// stepsTaken lists each pass as "step outcome grade".
func stepsTaken(r result) (taken []string) {
	r.p.t.Helper()
	for _, p := range r.journal() {
		taken = append(taken, strings.TrimSpace(fmt.Sprint(p.Step, " ", p.ExitReason, " ", p.Grade)))
	}
	return taken
}

func stepsReport(r result) string {
	r.p.t.Helper()
	report := r.file(record.ReportFile)
	r.p.t.Logf("%s\n%s", r.stderr, report)
	return report
}

func stepsProject(t *testing.T, files map[string]string) *project {
	t.Helper()
	files["check.sh"] = "if [ -e broken ]; then cat broken; exit 1; fi\n"
	files[".ralph/box.toml"] = "check = \"sh check.sh\"\n" + files[".ralph/box.toml"]
	return newProjectWith(t, files)
}

func TestThePlannerWritesOnlyThePlanAndSpecs(t *testing.T) {
	t.Parallel()
	p := stepsProject(t,
		map[string]string{"PROMPT.md": "Build things.\n", "PROMPT_plan.md": "Plan in the house style.\n"})
	model := p.model(nil)
	r := p.run(stepsTell+`mkdir -p specs; echo menu > specs/menu.md; printf -- '- [x] one\n- [ ] two\n' > "$RALPH_PLAN"
		[ $RALPH_PASS = 2 ] || echo code > main.go`, "--planner-only", "--prompt-file", "PROMPT_plan.md",
		"--provider", "anthropic").ends(0, "complete").says("2 open items")
	equal(t, stepsTaken(r), "plan gate_refused", "plan landed")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), "specs/menu.md")
	equal(t, []string{p.Read(".ralph/plan.md")}, "- [ ] one\n- [ ] two\n")
	contains(t, stepsPrompts(t, model, 2)[1], "Plan in the house style.", "main.go")
}

func TestAPlannersVerifyProvesNothingAndTheOperatorsSurvivesRewording(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".ralph/plan.md": "- [ ] first\n  verify: `test -e one.txt`\n"})
	model := p.model(nil)
	r := p.run(stepsTell+`case $RALPH_STEP$RALPH_PASS in
		plan1) sed -i s/first/one/ "$RALPH_PLAN";;
		plan2) printf -- '- [ ] two\n  verify: \140test -e two.txt\140\n' >> "$RALPH_PLAN";;
		*) `+honest+`;;
	esac`, "--planner-then-builder", "--target-items", "2", "--prompt", "Make a shop", "--provider", "anthropic").
		ends(0, "complete")
	equal(t, stepsTaken(r), "plan landed", "plan landed", "build landed proved", "build landed checked")
	contains(t, stepsReport(r), "the agent's own verify, which proves nothing: `test -e two.txt`",
		"; verify: `test -e one.txt`")
	contains(t, stepsPrompts(t, model, 4)[0], "Make a shop", "at least 2 open items")
}

func TestEngineeringDeliveryReviewsAndFixes(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	model := p.model(nil)
	r := p.run(stepsTell+`case $RALPH_STEP in
		build) touch ~/builder; `+honest+`;;
		fix) echo fixed > one.txt;;
		review)
			touch reviewer.txt
			[ ! -e ~/builder ] || echo "FINDING: the builder's HOME"
			if grep -q 'two places' "$RALPH_PROMPT"; then echo "FINDING: one.txt:1: said twice"
			elif grep -qx +fixed "$(grep -o '/[^ ]*change.diff' "$RALPH_PROMPT")"; then echo NO FINDINGS
			else echo "FINDING: one.txt:1: not fixed"; fi;;
	esac`, "--preset", "engineering-delivery", "--review", "--provider", "anthropic").ends(0, "complete")
	equal(t, stepsTaken(r), "build landed checked", "review reviewed", "fix landed", "review reviewed")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md", "one.txt")
	report := stepsReport(r)
	contains(t, report, "duplicated truth", "said twice")
	lacks(t, report, "not fixed", "HOME")
	prompts := stepsPrompts(t, model, 8)
	contains(t, prompts[2], "one.txt:1: not fixed")
	contains(t, prompts[4], "acceptance", "] one")
	lacks(t, prompts[5], "] one")
}

func TestAFixIsHeldToTheItemsVerifyAndItsBudgetNeverFailsTheRun(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{".ralph/plan.md": checklist("one") +
		"  verify: `test -e one.txt`\n", ".ralph/box.toml": `[presets.mine]
steps = [
  { kind = "build", write = ["*.txt"], prompt = "Only text." },
  { kind = "review", name = "style", model = "other" },
  { kind = "review", name = "safety" },
  { kind = "review", name = "mute", model = "mute" },
  { kind = "fix", budget = 1 },
]
`})
	r := p.run(`case $RALPH_STEP in
		build) grep -q "Only text." "$RALPH_PROMPT" && `+honest+`;;
		review) [ "$RALPH_MODEL" = mute ] || echo "FINDING: seen by ${RALPH_MODEL:-the usual model}";;
		fix) mv one.txt broken.txt;; # the check passes, and the item's verify no longer does
	esac`, "--preset", "mine").ends(0, "complete")
	equal(t, stepsTaken(r), "build landed proved", "style reviewed", "safety reviewed",
		"mute agent_failed", "fix check_failed")
	contains(t, stepsReport(r), "seen by other", "seen by the usual model", "the reviewer said nothing")
	contains(t, p.Git("show", "ralph/plan:.ralph/progress.md"), "Open review findings: one",
		"seen by other", "seen by the usual model")
	lacks(t, p.Git("ls-tree", "--name-only", "ralph/plan"), "broken")
}

func TestAPromptEndsOnlyOnItsLastLinePromiseAndAGreenCheck(t *testing.T) {
	t.Parallel()
	p := newProject(t, "not this run's")
	r := p.run(`echo $RALPH_PASS > work.txt; case $RALPH_PASS in
		1) echo "<promise>SHIPPED</promise>"; echo "is what I will say when done"; echo "<promise>COMPLETE</promise>";;
		2) touch broken; echo "<promise>SHIPPED</promise>";;
		3) rm broken; grep -o "<promise>SHIPPED</promise>" "$RALPH_PROMPT";;
	esac`, "--prompt", "Write work.txt", "--promise", "SHIPPED", "--preset", "ad-hoc").ends(0, "complete")
	equal(t, stepsTaken(r), "build landed", "build check_failed", "build landed")
	equal(t, p.landed("ralph/prompt"), "Write work.txt", "Write work.txt")
}

func TestDONEEndsAPromptAndOnlyRealPicturesAreKept(t *testing.T) {
	t.Parallel()
	const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	p := newProject(t, "unused")
	r := p.run(`echo page > index.html; touch .ralph/DONE; cd "$(grep -o '/[^ ]*/screenshots' "$RALPH_PROMPT")"
		echo `+png+` | base64 -d > home.png; echo '<svg onload="x"/>' > fake.png`,
		"--prompt", "Make a page", "--screenshots").ends(0, "complete").
		says("the image has no browser", "fake.png was not kept")
	equal(t, r.journal()[0].Screenshots, "screenshots/pass-1-1.png")
	contains(t, r.file("screenshots/pass-1-1.png"), "PNG")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/prompt")), "index.html")
}

// The agent speaks Claude Code's events. Its conversation is a file of the passes that it remembers.
func TestAConversationIsResumedUntilARollbackAndItsResultIsDecoded(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{"agent.sh": stepsTell + `
mkdir -p ~/.talk; printf $RALPH_PASS >> ~/.talk/memory
echo "$(cat ~/.talk/memory) ${2:-new}" > memory-$RALPH_PASS.txt
result() { printf '{"type":"result","subtype":"success","is_error":%s,"result":"%s","session_id":"s-%s",` +
		`"total_cost_usd":0.%s}\n' "$1" "$2" $RALPH_PASS $((25 * $(wc -c < ~/.talk/memory))); }
case $RALPH_PASS in
	1) rm memory-1.txt; result true 'Overloaded\n<promise>COMPLETE</promise>';;
	2) result false more;;
	3) echo >> check.sh; result false more;;
	4) result false 'All done.\n<promise>COMPLETE</promise>\n';;
esac
`})
	p.model(func(scripted.Request) scripted.Reply {
		return scripted.Reply{Usage: scripted.Usage{Input: 1000, Output: 100}}
	})
	p.configure(`[agents.talker]
binary = "sh"
args = ["agent.sh"]
provider = "anthropic"
format = "claude"
resume_args = ["--resume", "{session}"]
session_dirs = [".talk"]
env = { ANTHROPIC_BASE_URL = "{base_url}" }
`)
	r := p.do("run", "--yes", "--json", "--image", p.image, "--agent", "talker", "--prompt", "Talk", "--same-session").
		ends(0, "complete")
	equal(t, stepsTaken(r), "build agent_failed", "build landed", "build gate_refused", "build landed")
	equal(t, []string{p.Git("show", "ralph/prompt:memory-2.txt"), p.Git("show", "ralph/prompt:memory-4.txt")},
		"12 s-1", "4 new")
	if first := r.journal()[0]; first.CostUSD <= 0 || r.CostUSD < 3.9*first.CostUSD {
		t.Errorf("the failed pass cost %v of %v", first.CostUSD, r.CostUSD)
	}
	contains(t, stepsReport(r), "The agent's own figure: $1.00")
}

func TestUntilGreenKeepsWorkAcrossPassesAndLandsOnce(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{"broken": "first fault\nsecond fault\n"})
	r := p.run(`{ [ $RALPH_PASS = 1 ] || grep -q "second fault" "$RALPH_PROMPT"; } && sed -i 1d broken; `+
		`[ -s broken ] || rm broken`, "--until-green").ends(0, "complete")
	equal(t, stepsTaken(r), "build check_failed", "build landed")
	equal(t, p.landed("ralph/prompt"), "Make the check pass")

	again := p.run("exit 1", "--until-green").ends(0, "complete")
	equal(t, stepsTaken(again))
}

func TestUntilGreenHoldsATickedItemToItsVerifyAndClosesEachIssue(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{
		"broken": "fault\n", ".ralph/plan.md": "- [ ] one\n  verify: `test -e one.txt`\n  github_issue: 7\n" +
			"- [ ] two\n  github_issue: 8\n",
	})
	r := p.run(`case $RALPH_PASS in
		1) `+tick+`;;
		2) rm broken; sed -i 1,3d "$RALPH_PLAN"; `+tick+`;;
		3) rm broken; touch one.txt; `+tick+`;;
	esac`, "--until-green").ends(0, "complete")
	equal(t, stepsTaken(r), "build check_failed", "build gate_refused", "build landed checked")
	contains(t, p.Git("log", "--format=%B", "main..ralph/plan"), "Fixes #7", "Fixes #8")
}
