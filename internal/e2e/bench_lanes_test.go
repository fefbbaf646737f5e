package e2e

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	benchLanesItems = flag.Int("lanes.items", 48, "how many items BenchmarkLanes has")
	benchLanesScale = flag.Float64("lanes.scale", 1, "what BenchmarkLanes multiplies its waits by")
)

// benchWatched is what a run took.
type benchWatched struct {
	seconds      float64
	own, withGit int // peak resident bytes
}

// benchWatch follows a process that has just started to its end.
func benchWatch(proc *process) (w benchWatched) {
	began, pid := time.Now(), strconv.Itoa(proc.cmd.Process.Pid)
	for {
		select {
		case <-proc.ended:
			w.seconds = time.Since(began).Seconds()
			w.withGit = max(w.withGit, w.own)
			return w
		case <-time.After(20 * time.Millisecond):
			w.own = max(w.own, benchPeakRSS(pid))
			w.withGit = max(w.withGit, benchTreeRSS(pid, "none"))
		}
	}
}

// benchPeakRSS is the most resident memory that a process has had, in bytes. It is 0 once the process has ended.
func benchPeakRSS(pid string) int {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

// One plan of independent items, with an agent that waits 30 s and a check that waits 6 s, on 1, 4 and 16 lanes.
// One lane takes half an hour, so this is `make bench-lanes` and no part of `make bench`. The three runs go side by
// side, since they mostly sleep. Each time is the whole command's, pre-flight included.
func BenchmarkLanes(b *testing.B) {
	lanes, items := []int{1, 4, 16}, nightItems(*benchLanesItems)
	agent := fmt.Sprintf("sleep %.3f; %s", 30**benchLanesScale, honest)
	check := fmt.Sprintf("sleep %.3f", 6**benchLanesScale)
	var projects []*project
	for range lanes {
		projects = append(projects, lanesProject(b, nil, items...))
	}

	procs, watched := make([]*process, len(lanes)), make([]benchWatched, len(lanes))
	var watching sync.WaitGroup
	for i, p := range projects {
		procs[i] = p.start(p.runArgs(agent, "--check", check, "--parallel", strconv.Itoa(lanes[i])))
		watching.Go(func() { watched[i] = benchWatch(procs[i]) })
	}
	watching.Wait()

	for i, w := range watched {
		projects[i].lanesFinished(procs[i].wait(), items...)
		b.Run(strconv.Itoa(lanes[i]), func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(w.seconds, "s")
			b.ReportMetric(watched[0].seconds/w.seconds, "times-sooner")
			b.ReportMetric(float64(w.own)/1e6, "MB")
			b.ReportMetric(float64(w.withGit)/1e6, "MB-with-git")
		})
	}
}
