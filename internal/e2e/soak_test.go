//go:build slow && linux

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// RALPH_BOX_SOAK is the number of passes. This test measures time, so run it alone, on a quiet machine.
func TestSoak(t *testing.T) {
	items := nightItems(nightNumber(t, "RALPH_BOX_SOAK", 200))
	p := newProject(t, items...)
	p.nightModel(scripted.Sequence(nightDollar)).Forget = true
	vitalsFile := filepath.Join(p.home, "vitals")
	proc := p.start(p.nightArgs(honest, "--max-iterations", fmt.Sprint(len(items))),
		nightEnv("RALPH_BOX_VITALS="+vitalsFile))
	<-proc.ended
	r := proc.wait()
	p.nightFinished(r, items...)

	data, err := os.ReadFile(vitalsFile)
	p.must(err)
	var memory, goroutines, files, seconds []float64
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] { // the first is from before any pass
		var m, g, f float64
		_, err := fmt.Sscan(line, &m, &g, &f)
		p.must(err)
		memory, goroutines, files = append(memory, m/(1<<20)), append(goroutines, g), append(files, f)
	}
	// From start to start, so that the landing and all else between passes counts.
	passes := r.journal()
	for i := 1; i < len(passes); i++ {
		seconds = append(seconds, passes[i].StartedAt.Sub(passes[i-1].StartedAt).Seconds())
	}
	n := min(20, len(seconds)/2)
	mean := func(values []float64) (sum float64) {
		for _, v := range values {
			sum += v / float64(len(values))
		}
		return sum
	}
	// Boxes come and go in the background, so a count wavers by a few.
	for _, m := range []struct {
		name         string
		values       []float64
		times, slack float64
	}{
		{"resident MiB", memory, 1.2, 2}, {"goroutines", goroutines, 1, 8}, {"open files", files, 1, 4},
		{"seconds a pass", seconds, 1.2, 0},
	} {
		early, late := mean(m.values[:n]), mean(m.values[len(m.values)-n:])
		t.Logf("%-14s first %d: %.2f, last %d: %.2f, ratio %.2f, most %.2f", m.name, n, early,
			n, late, late/early, slices.Max(m.values))
		if late > early*m.times+m.slack {
			t.Errorf("%s grew", m.name)
		}
	}
}

// To a box, a sleeping laptop with a remote engine is a host that falls silent.
func TestASuspendedHostGoesOnAfterItsBoxesHaveEndedThemselves(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	gate := p.nightGate()
	proc := p.start(p.nightArgs(honest, "--max-agent-failures", "1", "--max-iterations", "2"))
	gate.next() <- nightDollar
	gate.next()
	proc.signal(syscall.SIGSTOP)
	for deadline, running := time.Now().Add(patience), true; running; time.Sleep(time.Second) {
		running = false
		for _, left := range p.leftovers() {
			running = running || left.Running
		}
		if time.Now().After(deadline) {
			t.Fatal("a box still runs without its host")
		}
	}
	p.do("gc").says("its run is live")
	gate.open()
	proc.signal(syscall.SIGCONT)
	p.nightFinished(proc.wait().says("trying again"), "one", "two")
}

func TestOnlyAnUpstreamThatWasNeverReachedIsGivenUpOn(t *testing.T) {
	t.Parallel()
	failing, absent := newProject(t, "one"), newProject(t, "one")
	failing.nightModel(scripted.Sequence(append(slices.Repeat([]scripted.Reply{{Status: 529}}, 5), nightDollar)...))
	waits := failing.start(failing.nightArgs(honest))
	absent.nightModel(nil)
	plain := httptest.NewServer(nil)
	defer plain.Close()
	// It speaks no TLS, so no request gets through.
	r := absent.start(absent.nightArgs(honest, "--upstream", strings.Replace(plain.URL, "http:", "https:", 1))).wait()
	r.ends(1, "agent_failed").says("never answered")
	failing.nightFinished(waits.wait(), "one")
}
