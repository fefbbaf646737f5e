//go:build slow

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// lanesCrashAgent only ever adds lines, so a commit that takes one away has undone another. Two items conflict,
// two are red together, and one fails its first check. It can be cut short at any point, and run again.
const lanesCrashAgent = `case $RALPH_ITEM in
	item001|item002) grep -q $RALPH_ITEM shared.txt || echo $RALPH_ITEM >> shared.txt; ` + lanesUnmark + `shared.txt;;
	item003|item004) ls *.port | grep -v $RALPH_ITEM | wc -l > $RALPH_ITEM.port;;
	item005) if [ -e item005.txt ]; then rm -f broken; else echo no > broken; fi;;
	esac
	echo done > $RALPH_ITEM.txt; sed -i "s/\[ \] $RALPH_ITEM/[x] $RALPH_ITEM/" "$RALPH_PLAN"`

// RALPH_BOX_KILLS is how many kills, and RALPH_BOX_SEED the first of four seeds that share them.
func TestManyKillsOfFourLanes(t *testing.T) {
	overSeeds(t, nightNumber(t, "RALPH_BOX_SEED", 2), 4, nightNumber(t, "RALPH_BOX_KILLS", 100), lanesKilledToTheEnd)
}

// overSeeds shares a number of faults among seeds. disturb makes at most so many in one run, and says how many.
func overSeeds(t *testing.T, first, seeds, faults int, disturb func(t *testing.T, random *rand.Rand, most int) int) {
	for seed := first; seed < first+seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for left := (faults + seeds - 1) / seeds; left > 0; {
				left -= disturb(t, random, left)
			}
		})
	}
}

// lanesKilledToTheEnd kills one run and its resumes, at most so many times, and says how often it did.
func lanesKilledToTheEnd(t *testing.T, random *rand.Rand, most int) (kills int) {
	items := nightItems(6)
	p := lanesProject(t, map[string]string{
		".ralph/box.toml": "check = \"test ! -e broken && ! sort *.port | uniq -d | grep .\"\n",
		"shared.txt":      "start\n",
		"start.port":      "0\n",
	}, items...)
	model := p.nightModel(func(scripted.Request) scripted.Reply {
		reply := nightDollar
		reply.Delay = 100 * time.Millisecond // for kills to fall in
		return reply
	})
	tip := p.Git("rev-parse", "main")
	for {
		args := p.lanesArgs(lanesAsk + lanesCrashAgent)
		if runs, _ := p.store.Runs(); len(runs) > 0 {
			args = nightResume()
		}
		proc := p.start(args)
		if kills < most {
			lanesKillAtRandom(proc, random)
		}
		r := proc.wait()
		tip = p.lanesMovedOnFrom(tip)
		if t.Failed() {
			t.Fatal(r)
		}
		if r.code != -1 {
			p.lanesSurvived(r, items)
			// A kill may leave a reservation in each lane that was never billed.
			if bill := nightBill(model); r.CostUSD < bill-1e-6 || r.CostUSD > bill+4*float64(kills)+1e-6 {
				t.Errorf("after %d kills the run has spent $%g, and the provider billed $%g", kills, r.CostUSD, bill)
			}
			t.Logf("finished after %d kills: %v", kills, nightOutcomes(r))
			return kills
		}
		kills++
		if runs, _ := p.store.Runs(); len(runs) > 0 {
			p.eventually("the run shows as dead", func() bool { return !runs[0].Alive() })
		}
	}
}

// lanesKillAtRandom waits for a line of progress and then for a delay, so that kills spread over the whole
// of a run on a fast machine and on a slow one. A landing ends the wait too, since some lines may never come.
func lanesKillAtRandom(proc *process, random *rand.Rand) {
	const landing = "  landed "
	marks := []string{"", "Pre-flight", "] Pass ", "] Pass ", "check passed", "check passed", "sent back", landing}
	mark := marks[random.IntN(len(marks))]
	delay := time.Duration(random.Float64() * random.Float64() * float64(1500*time.Millisecond))
	proc.p.eventually("the run prints "+mark, func() bool {
		printed := proc.stderr.String()
		return nightEnded(proc) || strings.Contains(printed, mark) || strings.Contains(printed, landing)
	})
	select {
	case <-proc.ended:
	case <-time.After(delay):
		_ = proc.cmd.Process.Kill() // it may have just ended
		proc.p.t.Logf("kill %v after %q", delay.Round(time.Millisecond), mark)
	}
}

// lanesMovedOnFrom checks that the branch still has all that it had, and returns its tip.
func (p *project) lanesMovedOnFrom(was string) string {
	tip := p.Git("for-each-ref", "--format=%(objectname)", "refs/heads/"+nightBranch)
	if tip == "" {
		return was
	}
	p.Git("merge-base", "--is-ancestor", was, tip)
	return tip
}

// lanesSurvived reads the history for itself, whatever the journal says of it.
func (p *project) lanesSurvived(r result, items []string) {
	p.lanesFinished(r, items...)
	for commit := range strings.FieldsSeq(p.Git("rev-list", "main.."+nightBranch)) {
		item := p.Git("show", "-s", "--format=%s", commit)
		want := []string{"1\t1\t.ralph/plan.md", "1\t0\t" + item + ".txt"}
		switch item {
		case "item001", "item002":
			want = append(want, "1\t0\tshared.txt")
		case "item003", "item004":
			want = slices.Insert(want, 1, "1\t0\t"+item+".port")
		}
		equal(p.t, strings.Split(p.Git("show", "--numstat", "--format=", commit), "\n"), want...)
	}
	// No commit adds broken or changes a port, so if these two differ, every commit is green.
	equal(p.t, slices.Sorted(strings.FieldsSeq(
		p.Git("show", nightBranch+":item003.port", nightBranch+":item004.port"))), "1", "2")
	shared := p.Git("show", nightBranch+":shared.txt")
	equal(p.t, slices.Sorted(strings.FieldsSeq(shared)), "item001", "item002", "start")
	p.Git("fsck", "--strict")
	if p.t.Failed() {
		p.t.Fatal(r)
	}
}
