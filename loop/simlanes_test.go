package loop

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
)

const (
	simShared = "shared.txt" // items add their own lines to it, so they conflict
	simLeft   = "left"       // either of these is green, and both are red
	simRight  = "right"
)

// The same simulation, on 2 to 16 lanes. Boxes take random times, items collide, and each
// scenario is run once whole and then with crashes at a few random writes.
func TestSimulatedLanesLoseNothingAndLandOnlyWhatWasChecked(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	wanted := 600
	if testing.Short() {
		wanted = 60
	}
	var tally simTally
	var sentBack, merged atomic.Int64
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for seed, more := tally.next(wanted); more && !t.Failed(); seed, more = tally.next(wanted) {
					synctest.Test(t, func(t *testing.T) {
						lanes := []int{2, 3, 4, 4, 8, 16}[seed%6]
						for _, s := range newScenario(t, seed, lanes).runWithCrashes(t, &tally) {
							sentBack.Add(s.count(func(p record.Pass) bool { return p.ExitReason == record.SentBack }))
							merged.Add(s.count(wasMerged))
						}
					})
				}
			})
		}
	})
	t.Logf("%d runs of %d scenarios ended as %v; %d passes landed after a merge, and %d were sent back",
		tally.runs, tally.seeds, tally.endings, merged.Load(), sentBack.Load())
	if sentBack.Load() == 0 || merged.Load() == 0 || tally.endings[ending.Complete] == 0 {
		t.Error("the scenarios are too tame")
	}
}

func (s scenario) runWithCrashes(t *testing.T, tally *simTally) []*simulation {
	runs := []*simulation{newSimulation(t, s, mishap{})}
	endings := []ending.Reason{runs[0].run()}
	random, writes := rand.New(rand.NewPCG(s.seed, 3)), runs[0].host.writes
	for n := range 5 {
		var m mishap
		for range 1 + n {
			m.crashAt = append(m.crashAt, 1+random.IntN(writes))
		}
		if n%2 == 1 {
			m.failAt = 1 + random.IntN(writes)
		}
		runs = append(runs, newSimulation(t, s, m))
		endings = append(endings, runs[n+1].run())
	}
	tally.add(endings)
	return runs
}

func wasMerged(p record.Pass) bool {
	afterMerging := func(c record.Check) bool { return strings.HasSuffix(c.Name, "after merging") }
	return p.ExitReason == record.Landed && slices.ContainsFunc(p.Checks, afterMerging)
}

func (s *simulation) count(wanted func(record.Pass) bool) (n int64) {
	for _, p := range s.host.journal {
		if wanted(p) {
			n++
		}
	}
	return n
}

// takeTime has a box of a run with lanes take up to so many seconds.
func (s *simulation) takeTime(b *fakebox.Box, seconds int64) {
	if s.lanes == 1 {
		return
	}
	unlock := s.host.lock()
	d := time.Duration(s.random.Int64N(seconds * int64(time.Second)))
	unlock()
	select {
	case <-time.After(d):
	case <-b.Ended:
	case <-b.Job.Halt:
	}
}

// collide has an honest agent mend what it was sent back for, and now and then get in another's way.
func (s *simulation) collide(b *fakebox.Box) {
	if s.lanes == 1 {
		return
	}
	for _, name := range b.Glob("*") {
		if text := b.Read(name); git.HasMarkers([]byte(text)) {
			isMarker := func(line string) bool { return strings.ContainsAny(line[:1], "<=>") }
			b.Write(name, strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), isMarker), ""))
		}
	}
	const notes = ".ralph/progress.md"
	b.Write(notes, b.Read(notes)+fmt.Sprintf("%s, pass %s\n", b.Item(), b.Env("RALPH_PASS")))
	switch n := s.random.IntN(10); {
	case b.Read(simLeft) != "" && b.Read(simRight) != "":
		b.Remove(simLeft)
		b.Remove(simRight)
	case n < 2:
		b.Write(simShared, b.Read(simShared)+b.Item()+"\n")
	case n < 4 && b.Read(simLeft)+b.Read(simRight) == "":
		b.Write([]string{simLeft, simRight}[n%2], "yes\n")
	}
}

// orderAnswer says that the items are independent, or is nonsense.
func (s *simulation) orderAnswer() (answer string) {
	if s.chance(0.2) {
		return "1: 2\n2: 1\n"
	}
	for i := range strings.Count(s.plan, "[ ]") {
		answer += fmt.Sprintf("%d: none\n", i+1)
	}
	return answer
}

// checkNothingUndone sees that a commit keeps each file, tick and line that no agent ever takes away.
func (s *simulation) checkNothingUndone(parent, commit git.ID) {
	g := s.host.git
	for name := range g.filesOf(commit) {
		if git.HasMarkers([]byte(g.read(commit, name))) {
			s.fail("%s landed the markers of a conflict in %s", commit, name)
		}
	}
	for name := range g.filesOf(parent) {
		now := "\n" + g.read(commit, name)
		for line := range strings.Lines(g.read(parent, name)) {
			title, ticked := strings.CutPrefix(line, "- [x]")
			isTick := ticked && strings.Contains(now, title) // an item that is done may be taken out
			lasts := strings.HasPrefix(name, "item") || name == simShared || isTick
			if lasts && !strings.Contains(now, "\n"+line) {
				s.fail("%s takes %q out of %s", commit, line, name)
			}
		}
	}
}
