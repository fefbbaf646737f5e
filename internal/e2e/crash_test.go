package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

// crashAgent appends, so that work done twice would show. Its first try at the
// second item fails the check.
const crashAgent = `if [ -e broken ]; then rm broken; elif [ "$RALPH_ITEM" = item002 ] && [ ! -e item002.txt ]; ` +
	`then echo no > broken; fi
	[ -e "$RALPH_ITEM.txt" ] || echo "$RALPH_ITEM" >> work.log; ` + honest

// crashRig is a run that is killed again and again.
type crashRig struct {
	*project
	model  *scripted.Server
	items  []string
	beside bool   // the plan is not committed
	tip    string // the branch, when last seen
}

func newCrashRig(t *testing.T, items int, beside bool) *crashRig {
	c := &crashRig{items: nightItems(items), beside: beside}
	repo := gittest.New(t)
	files := map[string]string{
		".ralph/box.toml": "check = \"test ! -e broken\"\n", ".ralph/plan.md": checklist(c.items...),
	}
	if beside {
		files[".gitignore"] = ".ralph/plan.md\n"
	}
	c.tip = repo.Commit("Start", files)
	c.project = projectIn(t, repo)
	c.model = c.nightModel(func(scripted.Request) scripted.Reply {
		reply := nightDollar
		reply.Delay = 100 * time.Millisecond // for kills to fall in
		return reply
	})
	return c
}

// args resumes the run, or starts it if no kill has let it make a record.
func (c *crashRig) args() []string {
	if runs, _ := c.store.Runs(); len(runs) > 0 {
		return nightResume()
	}
	return c.nightArgs(crashAgent)
}

// inspect checks all that must hold after a kill.
func (c *crashRig) inspect() {
	c.t.Helper()
	if tip := c.Git("for-each-ref", "--format=%(objectname)", "refs/heads/"+nightBranch); tip != "" {
		c.Git("merge-base", "--is-ancestor", c.tip, tip)
		c.tip = tip
		landed := c.landed(nightBranch)
		equal(c.t, landed, c.items[:min(len(landed), len(c.items))]...)
		lacks(c.t, c.Git("log", "--name-only", "--format=", tip), "broken")
	}
	c.Git("fsck", "--strict")
	if n := strings.Count(c.Read(".ralph/plan.md"), "[x]"); n > 0 && (!c.beside || n > len(c.landed(nightBranch))) {
		c.t.Errorf("the checkout's plan has %d ticks, ahead of the branch", n)
	}
	if runs, _ := c.store.Runs(); len(runs) == 0 {
		return
	}
	run := c.nightRun()
	c.eventually("the run shows as dead", func() bool { return !run.Alive() })
	state, err := run.State()
	c.must(err)
	passes, err := run.Journal()
	c.must(err)
	if state.Landing != nil && state.Landing.Pass != nil {
		passes = append(passes, *state.Landing.Pass)
	}
	verified := c.tip == string(state.Baseline)
	for _, pass := range passes {
		verified = verified || string(pass.Commit) == c.tip && pass.ExitReason == record.Landed &&
			len(pass.Checks) > 0 && pass.Checks[0].Green
	}
	if !verified {
		c.t.Errorf("the branch is at %s, which no pass verified", c.tip)
	}
	shown := c.do("status", "--json")
	if shown.code != 0 || shown.Status.Status != record.Crashed && shown.Status.Status != record.Complete {
		c.t.Errorf("status after a kill: %s", shown)
	}
	if bill := nightBill(c.model); shown.CostUSD < bill-1e-6 {
		c.t.Errorf("status shows $%g spent, and the provider billed $%g", shown.CostUSD, bill)
	}
	if report := c.do("report"); report.code != 0 {
		c.t.Errorf("report after a kill: %s", report)
	}
}

// finished checks the end. Each kill may have left one reservation that was never billed.
func (c *crashRig) finished(r result, kills int) {
	c.t.Helper()
	c.nightFinished(r, c.items...)
	equal(c.t, strings.Fields(c.Git("show", nightBranch+":work.log")), c.items...)
	plan := c.Read(".ralph/plan.md")
	if !c.beside {
		plan = c.Git("show", nightBranch+":.ralph/plan.md")
	}
	lacks(c.t, plan, "[ ]")
	if bill := nightBill(c.model); r.CostUSD < bill-1e-6 || r.CostUSD > bill+float64(kills)+1e-6 {
		c.t.Errorf("after %d kills the run has spent $%g, and the provider billed $%g", kills, r.CostUSD, bill)
	}
}

func TestAKillBetweenAnyTwoWritesOfALandingIsFinishedByResume(t *testing.T) {
	t.Parallel()
	crashInLanding(t, true)
}

func crashInLanding(t *testing.T, beside bool) {
	c := newCrashRig(t, 1, beside)
	// The making of the branch is cut, then the item's landing one write later each time.
	for _, point := range []string{"intent:1", "intent:2", "objects", "branch", "files", "journal"} {
		if r := c.start(c.args(), nightEnv("RALPH_BOX_CRASH_AT="+point)).wait(); r.code != -1 {
			t.Fatalf("it did not crash at %s: %s", point, r)
		}
		c.inspect()
	}
	r := c.do(c.args()...)
	c.finished(r, 0)
	equal(t, nightOutcomes(r), "landed")
}

func TestSpendInFlightAtAKillIsChargedToThePassThatIsRunAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	gate := p.nightGate()
	proc := p.start(p.nightArgs(honest))
	gate.next()
	proc.signal(syscall.SIGKILL)
	proc.wait()
	gate.open()

	// A live process that has the run's id does not make it live.
	status := p.nightStatus()
	data, err := os.ReadFile(p.nightRun().Path(record.StatusFile))
	p.must(err)
	reused := strings.Replace(string(data), fmt.Sprintf(`"pid": %d`, status.PID),
		fmt.Sprintf(`"pid": %d`, os.Getpid()), 1)
	p.must(os.WriteFile(p.nightRun().Path(record.StatusFile), []byte(reused), 0o600))
	if r := p.do("status", "--json"); r.Status.Status != record.Crashed || r.PID != os.Getpid() ||
		!nightSame(r.CostUSD, 1) {
		t.Errorf("want a crashed run that spent $1: %s", r)
	}
	p.do("stop", "--force").says("is not running")

	r := p.do(nightResume()...)
	p.nightFinished(r, "one")
	if !nightSame(r.CostUSD, 2) {
		t.Errorf("the run spent $%g, want 2", r.CostUSD)
	}
	contains(t, strings.Join(r.journal()[0].Notes, "\n"), "before a crash")
}

func TestKillsAtRandomInstants(t *testing.T) {
	t.Parallel()
	crashAtRandom(t, 1, 3)
}

// crashAtRandom kills runs, and their resumes, until it has made so many kills.
// The seed picks a line of progress to wait for and a delay after it, so that
// kills spread over the whole of a run on a fast machine and on a slow one.
func crashAtRandom(t *testing.T, seed uint64, kills int) {
	random := rand.New(rand.NewPCG(seed, 0))
	marks := []string{
		"", "Preparing run", "Pre-flight", "Pass ", "Pass ", "Pass ", "check passed", "check passed",
		"landed ", "landed ",
	}
	for made, n := 0, 0; made < kills; n++ {
		c, before := newCrashRig(t, 3, n%2 == 1), made
		for {
			proc := c.start(c.args())
			mark, delay := marks[random.IntN(len(marks))],
				time.Duration(random.Float64()*random.Float64()*float64(1500*time.Millisecond))
			if made < kills {
				c.eventually("the run prints "+mark, func() bool {
					return nightEnded(proc) || strings.Contains(proc.stderr.String(), mark)
				})
				select {
				case <-proc.ended:
				case <-time.After(delay):
					_ = proc.cmd.Process.Kill() // it may have just ended
				}
			}
			r := proc.wait()
			if r.code != -1 {
				c.finished(r, made-before)
				break
			}
			made++
			t.Logf("seed %d, run %d, kill %d: %v after %q", seed, n+1, made, delay.Round(time.Millisecond), mark)
			c.inspect()
			if t.Failed() {
				t.Fatal(r)
			}
		}
	}
}

func nightEnded(proc *process) bool {
	select {
	case <-proc.ended:
		return true
	default:
		return false
	}
}

func TestAKillDuringASetAsideIsFinishedByResumeWithNoFurtherPass(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	args := p.runArgs("echo 'its attempt' >> broken", "--max-no-progress", "1")
	if r := p.start(args, nightEnv("RALPH_BOX_CRASH_AT=note")).wait(); r.code != -1 {
		t.Fatalf("it did not crash: %s", r)
	}
	r := p.do(nightResume()...).ends(3, "blocked")
	equal(t, nightOutcomes(r), "check_failed")
	equal(t, p.landed(nightBranch), "Update the plan and the notes")
	contains(t, p.Git("show", nightBranch+":.ralph/plan.md"), "Set aside")
	p.do("diff").says("+its attempt")
}
