package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

var lanesFour = []string{"one", "two", "three", "four"}

func TestOfTwoLanesThatEditOneLineTheSecondGoesBackAndSeesTheFirst(t *testing.T) {
	t.Parallel()
	p := lanesProject(t, map[string]string{"line.txt": "old\n"}, "one", "two")
	r := p.lanesGate().inTurn(`if grep -q '^<<<<<<<' line.txt; then
			cat line.txt "$RALPH_PROMPT"; echo "one and two" > line.txt
		else
			echo "by $RALPH_ITEM" > line.txt; echo "$RALPH_PASS" > "$RALPH_ITEM.txt"
		fi; `+tick, "--max-iterations", "2") // so a pass that is sent back counts as none
	p.lanesFinished(r, "one", "two")
	equal(t, nightOutcomes(r), "landed", "sent_back", "landed")
	r.says("[2 two]   sent back: it conflicts with what has landed meanwhile, in line.txt")
	contains(t, r.file(record.PassLog(3)), "by one\n=======\nby two\n", "-old\n+by one\n")
	equal(t, strings.Split(p.Git("show", nightBranch+":line.txt", nightBranch+":two.txt"), "\n"), "one and two", "2")
	lacks(t, p.Git("log", "-p", nightBranch), "<<<<<<<")
	p.do("logs", "two").says("pass-2", "pass-3")
}

func TestOfTwoLanesThatAreRedOnlyTogetherTheSecondGoesBack(t *testing.T) {
	t.Parallel()
	p := lanesProject(t, map[string]string{
		".ralph/box.toml": "check = \"sh check.sh\"\n",
		"check.sh":        "! cat *.port | sort | uniq -d | sed 's/^/used twice: /' | grep .\n",
		"web.port":        "80\n",
	}, "one", "two")
	r := p.lanesGate().inTurn(`cat "$RALPH_PROMPT"; echo "808$(ls *.port | wc -l)" > "$RALPH_ITEM.port"; ` + tick)
	p.lanesFinished(r, "one", "two")
	equal(t, nightOutcomes(r), "landed", "sent_back", "landed")
	if checks := r.journal()[1].Checks; len(checks) != 2 || !checks[0].Green || checks[1].Green {
		t.Errorf("want green alone and red together, got %+v", checks)
	}
	contains(t, r.file(record.PassLog(3)), "used twice: 8081", "+++ b/one.port")
	equal(t, strings.Fields(p.Git("show", nightBranch+":one.port", nightBranch+":two.port")), "8081", "8083")
}

// The check passes only where setup has seen the very lock file that it is given.
func TestTwoLanesChangeOneLockFileAndSetupSeesTheMergedOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ after, outcomes, lock string }{
		"far apart":    {"z", "landed landed landed", "a one b c d z two"},
		"at one place": {"a", "landed sent_back landed landed", "a one two b c d z"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := lanesProject(t, map[string]string{
				".ralph/plan.md":  lanesPlan("one", "two") + "\n## Then\n\n- [ ] last\n",
				".ralph/box.toml": "check = \"sh check.sh\"\nsetup = \"cp yarn.lock ~/installed\"\n",
				"check.sh":        `[ "$(cat yarn.lock)" = "$(cat ~/installed)" ]` + "\n",
				"yarn.lock":       "a\nb\nc\nd\nz\n",
			})
			r := p.lanesGate().inTurn(`case $RALPH_ITEM in
				one) sed -i '/^a/a one' yarn.lock;;
				two) grep -q two yarn.lock || sed -i '/^`+c.after+`/a two' yarn.lock; `+lanesUnmark+`yarn.lock;;
				last) cp ~/installed seen.txt;;
			esac; `+tick, "--allow-registries")
			p.lanesFinished(r, "one", "two", "last")
			equal(t, nightOutcomes(r), strings.Fields(c.outcomes)...)
			for _, name := range []string{"yarn.lock", "seen.txt"} {
				equal(t, strings.Fields(p.Git("show", nightBranch+":"+name)), strings.Fields(c.lock)...)
			}
			if bases := p.owned(); len(bases) != 1 {
				t.Errorf("want only the baseline's base, got %+v", bases)
			}
		})
	}
}

// lanesUnderWay starts four agents that each write a line and ask the model four times.
// It returns when "one" has had no reply, "two" one, and so on, and each has another request in flight.
func lanesUnderWay(t *testing.T) (*project, *lanesGate, *process) {
	p := lanesProject(t, nil, lanesFour...)
	gate := p.lanesGate()
	proc := p.start(p.lanesArgs(`echo "$RALPH_ITEM" >> "$RALPH_ITEM.tries"; ` + strings.Repeat(lanesAsk, 4) + tick))
	for replies, item := range lanesFour {
		for range replies {
			gate.answer(proc, item, nightDollar)
		}
	}
	gate.holds(proc, lanesFour...)
	return p, gate, proc
}

// lanesGoOn resumes that run, and checks that each item has its own earlier work, and that the spend is the bill.
func (p *project) lanesGoOn(gate *lanesGate) result {
	gate.open()
	r := p.do(nightResume()...)
	p.lanesFinished(r, lanesFour...)
	for _, item := range lanesFour {
		equal(p.t, strings.Fields(p.Git("show", nightBranch+":"+item+".tries")), item, item)
	}
	if bill := nightBill(gate.model); !nightSame(r.CostUSD, bill) {
		p.t.Errorf("the run spent $%g, and the provider billed $%g", r.CostUSD, bill)
	}
	return r
}

func TestAHaltKeepsEachLanesWorkAndSpend(t *testing.T) {
	t.Parallel()
	p, gate, proc := lanesUnderWay(t)
	p.do("halt")
	r := proc.wait().ends(4, "halted")
	equal(t, nightOutcomes(r), "interrupted", "interrupted", "interrupted", "interrupted")
	p.lanesLeftNothing()
	p.do("diff").says("part 4: unverified work on four", "+one", "+two", "+three", "+four")
	contains(t, r.file(record.ReportFile), "Unverified work on four, left in a lane", "--part 4")
	p.do("halt", "--clear")
	equal(t, lanesCosts(p.lanesGoOn(gate), lanesFour...), 5, 6, 7, 8)
}

func TestAKillKeepsEachLanesWorkAndSpend(t *testing.T) {
	t.Parallel()
	p, gate, proc := lanesUnderWay(t)
	proc.signal(syscall.SIGKILL)
	proc.wait()
	if r := p.do("status", "--json"); r.Status.Status != record.Crashed || len(r.Tasks) > 0 || r.CostUSD != 10 {
		t.Errorf("want a crashed run that spent $10, and has no pass under way: %s", r)
	}
	r := p.lanesGoOn(gate)
	equal(t, nightOutcomes(r), "landed", "landed", "landed", "landed")
	equal(t, lanesCosts(r, lanesFour...), 5, 6, 7, 8)
}

// A request reserves a dollar, and costs five cents.
func TestFourLanesTakeTurnsAtABudgetThatFitsOneRequest(t *testing.T) {
	t.Parallel()
	p := lanesProject(t, nil, lanesFour...)
	allAsk := make(chan struct{})
	var inFlight atomic.Int32
	model := p.nightModel(func(scripted.Request) scripted.Reply {
		if inFlight.Add(1) > 1 {
			t.Error("the provider has two requests at once, which together could pass the cap")
		}
		defer inFlight.Add(-1)
		select {
		case <-allAsk:
		case <-t.Context().Done():
		}
		return scripted.Reply{Text: "ok", Usage: scripted.Usage{Input: 1, Output: 50}}
	})
	// curl says when it has sent a request, so the test knows that all four are at the gateway.
	ask := strings.Replace(lanesAsk, "-sSN", "-sSNv", 1)
	proc := p.start(p.lanesArgs(ask+lanesAsk+honest, "--max-cost", "1.5", "--max-agent-failures", "1"))
	proc.until("all four have asked", func() bool { return strings.Count(proc.stderr.String(), "} [") >= 4 })
	close(allAsk)
	r := proc.wait()
	p.lanesFinished(r, lanesFour...)
	equal(t, nightOutcomes(r), "landed", "landed", "landed", "landed")
	if bill := nightBill(model); !nightSame(bill, 0.4) || !nightSame(r.CostUSD, bill) {
		t.Errorf("the run spent $%g, and the provider billed $%g", r.CostUSD, bill)
	}
}

// An agent that is at work goes on until it meets the limit itself. No other starts.
func TestARateLimitInOneLaneHoldsTheOthersBack(t *testing.T) {
	t.Parallel()
	p := lanesProject(t, nil, "one", "two", "three")
	gate := p.lanesGate()
	proc := p.start(p.lanesArgs(lanesAsk+honest, "--parallel", "2", "--max-agent-failures", "1"))
	gate.holds(proc, "one", "two")
	gate.answer(proc, "one", scripted.Reply{
		Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}},
	})
	proc.until("one lane waits", func() bool { return p.lanesIn(record.LaneWaiting) == 1 })
	gate.open()
	proc.until("the next item waits, or asks", func() bool {
		return p.lanesIn(record.LaneWaiting) == 2 || len(gate.model.Requests()) > 2
	})
	if n := len(gate.model.Requests()); n != 2 {
		t.Fatalf("the provider has had %d requests, want only the two from before the limit", n)
	}
	equal(t, p.landed(nightBranch), "two")
	if status := p.nightStatus(); status.Status != record.Waiting || status.WaitingUntil.IsZero() {
		t.Errorf("the run does not show as waiting: %+v", status)
	}
	p.do("status").says("rate limit was reached")
	p.do("stop")
	proc.wait().ends(4, "stopped")
	p.lanesLeftNothing()
	p.lanesFinished(p.do(nightResume()...), "one", "two", "three")
}

func TestLanesGoOnByThemselvesAfterAShortRateLimit(t *testing.T) {
	t.Parallel()
	p := lanesProject(t, nil, "one", "two")
	gate := p.lanesGate()
	proc := p.start(p.lanesArgs(lanesAsk+lanesAsk+honest, "--max-agent-failures", "1", "--max-iterations", "2"))
	gate.holds(proc, "one", "two")
	gate.answer(proc, "one", scripted.Reply{
		Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"2"}},
	})
	gate.answer(proc, "two", nightDollar)
	proc.await("rate limit was reached")
	gate.open()
	r := proc.wait()
	p.lanesFinished(r, "one", "two")
	equal(t, nightOutcomes(r), "landed", "landed")
}
