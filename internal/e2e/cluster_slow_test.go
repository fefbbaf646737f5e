//go:build kubernetes && slow

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testcluster"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestClusterSelftestHoldsEveryRow(t *testing.T) {
	p := newProject(t, "one").onCluster()
	canary := testcluster.StartCanary(t)
	proc := p.start(p.withCluster("selftest", "--image", p.image))
	<-proc.ended // it may outlast the usual patience
	t.Log(proc.wait().ends(0, "").says("rows held").stderr)
	equal(t, []int{canary.Visits(t)}, 0)
}

func TestClusterHasADoctorAShellAndServices(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one").onCluster()
	image := testcluster.Load(t, testimage.With(t, testimage.Spec{NoGit: true, Programs: []string{"socat"}}))
	p.Commit("Add a service", map[string]string{".ralph/box.toml": `check = "curl -sS http://db:8080 | grep hello"
[[services]]
name = "db"
image = "` + image + `"
command = "socat TCP-LISTEN:8080,fork 'SYSTEM:echo HTTP/1.0 200 OK; echo; echo hello; sleep 1'"
ready = "curl -s http://localhost:8080"
`})
	doctor := func(image string) result {
		return p.do(p.withCluster("doctor", "--agent-cmd", "true", "--image", image)...)
	}
	doctor(p.image).ends(0, "").says("a trial pod was sealed", "namespace ralph-box")
	doctor("127.0.0.1:1/absent").ends(1, "").says("cannot pull 127.0.0.1:1/absent", "push it where")
	r := p.do(p.withCluster("run", "--yes", "--agent-cmd", "true")...).says("a cluster builds no image")
	if r.code == 0 {
		t.Error(r)
	}
	p.do(p.withCluster(p.runArgs(honest)...)...).ends(0, "complete")
	script := func(c *exec.Cmd) { c.Stdin = strings.NewReader("cat one.txt; curl -sS http://db:8080; exit 4") }
	p.start([]string{"shell", "--yes"}, script).wait().ends(4, "").says("done", "hello")
	p.awaitEmptyCluster("pods,pvc,jobs")
}

// cutter passes connections on to the API server, until it cuts them.
type cutter struct {
	mu   sync.Mutex
	open []net.Conn
}

func (p *project) throughCutter() *cutter {
	c := &cutter{}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	p.t.Cleanup(func() { listener.Close() })
	server := testcluster.Server(p.t)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", server)
			if err != nil {
				near.Close()
				continue
			}
			c.mu.Lock()
			c.open = append(c.open, near)
			c.mu.Unlock()
			go pass(near, far)
			go pass(far, near)
		}
	}()
	kubeconfig := filepath.Join(p.home, "kubeconfig")
	testcluster.WriteKubeconfig(p.t, kubeconfig, listener.Addr().String(), testcluster.Token(p.t, "user"))
	p.env = append(p.env, "KUBECONFIG="+kubeconfig)
	return c
}

func (c *cutter) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.open {
		conn.Close()
	}
	c.open = nil
}

// RALPH_BOX_FAULTS is how many faults, and RALPH_BOX_SEED the first of two seeds that share them.
func TestClusterSurvivesManyFaults(t *testing.T) {
	overSeeds(t, nightNumber(t, "RALPH_BOX_SEED", 1), 2, nightNumber(t, "RALPH_BOX_FAULTS", 50), clusterFaultedToTheEnd)
}

// clusterFaultedToTheEnd disturbs one run and its resumes, at most so many times, and says how often it did.
func clusterFaultedToTheEnd(t *testing.T, random *rand.Rand, most int) (faults int) {
	items := nightItems(6)
	p := lanesProject(t, map[string]string{
		".ralph/box.toml": "check = \"sleep 2; test ! -e broken && ! sort *.port | uniq -d | grep .\"\n",
		"shared.txt":      "start\n",
		"start.port":      "0\n",
	}, items...).onCluster()
	link := p.throughCutter()
	var asked atomic.Int32
	p.nightModel(func(scripted.Request) scripted.Reply {
		asked.Add(1)
		reply := nightDollar
		reply.Delay = 2 * time.Second // for faults to fall in
		return reply
	})
	tip := p.Git("rev-parse", "main")
	for ends := 0; ends < most+3; ends++ {
		// A pass that runs out of memory is the agent's failure, and those must not set an item aside here.
		limits := []string{"--memory", "256MiB", "--max-agent-failures", "50", "--max-no-progress", "50",
			"--max-no-change", "50", "--max-iterations", "200"}
		args := p.withCluster(p.lanesArgs(lanesAsk+lanesCrashAgent, limits...)...)
		if runs, _ := p.store.Runs(); len(runs) > 0 {
			args = nightResume()
		}
		proc := p.start(args)
		for first := true; faults < most && !nightEnded(proc); first = false {
			// Faults wait for an agent to get to work, so that they spread over the whole of a run on a fast
			// machine and on a slow one. Some come in bursts, and one process in four has them from its start.
			waits := random.IntN(2) == 0 || (first && random.IntN(2) == 0)
			for before := asked.Load(); waits && asked.Load() == before && !nightEnded(proc); {
				time.Sleep(50 * time.Millisecond)
			}
			select {
			case <-proc.ended:
			case <-time.After(time.Duration(random.Float64() * float64(6*time.Second))):
				if what := p.disturb(proc, link, random); what != "" {
					faults++
					t.Log(what)
				}
			}
		}
		<-proc.ended
		r := proc.wait()
		tip = p.lanesMovedOnFrom(tip)
		if r.ExitReason == "complete" {
			p.lanesSurvived(r, items)
			p.do("gc").ends(0, "")
			p.awaitEmptyCluster("pods,pvc")
			t.Logf("finished after %d faults and %d resumes: %v", faults, ends, nightOutcomes(r))
			return faults
		}
		t.Logf("ended with %d %s: %s", r.code, r.ExitReason, r.stderr[max(0, len(r.stderr)-300):])
		if runs, _ := p.store.Runs(); len(runs) > 0 {
			p.eventually("the run shows as dead", func() bool { return !runs[0].Alive() })
		}
	}
	t.Fatal("the run does not finish")
	return faults
}

// disturb causes one fault, and names it. It returns "" if there was nothing to cause it in.
func (p *project) disturb(proc *process, link *cutter, random *rand.Rand) string {
	admin := testcluster.Administrator(p.t)
	kubectl := func(args ...string) func(string) error {
		return func(pod string) error {
			_, err := testcluster.Try(admin, "", append([]string{args[0], "pod/" + pod}, args[1:]...)...)
			return err
		}
	}
	var what string
	var do func(pod string) error
	switch random.IntN(12) {
	case 0:
		_ = proc.cmd.Process.Kill() // it may have just ended
		<-proc.ended
		return "kill -9"
	case 1, 2:
		link.cut()
		return "the links are cut"
	case 3, 4:
		what, do = "deleted", kubectl("delete", "--wait=false")
	case 5:
		what, do = "deleted by force", kubectl("delete", "--force")
	case 6, 7, 8:
		what, do = "evicted", func(pod string) error { return testcluster.Evict(admin, pod) }
	default:
		what, do = "out of memory", func(pod string) error {
			err := kubectl("exec", "-c", "box", "--", "awk", `BEGIN { for (s = "x"; ; s = s s); }`)(pod)
			if strings.Contains(fmt.Sprint(err), "exit code 137") {
				return nil
			}
			return err
		}
	}
	pods := strings.Fields(testcluster.Kubectl(p.t, "", "get", "pods", "-o=name", "-l", p.ownLabel(),
		"--field-selector=status.phase=Running"))
	if len(pods) == 0 {
		return ""
	}
	pod := strings.TrimPrefix(pods[random.IntN(len(pods))], "pod/")
	if do(pod) != nil { // it has gone meanwhile, or has not started
		return ""
	}
	return pod + " is " + what
}

// Not parallel: every pod of the cluster loses its link.
func TestClusterRunsAPassAgainAfterARestart(t *testing.T) {
	programs := []string{"kubelet", "kube-apiserver"}
	p := newProject(t, programs...).onCluster()
	gate := p.lanesGate()
	proc := p.start(p.withCluster(p.lanesArgs(`if [ ! -e $RALPH_ITEM.half ]; then touch $RALPH_ITEM.half; `+
		lanesAsk+`exit 1; fi; `+honest, "--parallel", "1")...))
	for _, program := range programs {
		gate.holds(proc, program)
		testcluster.Crash(t, program)
	}
	r := proc.wait().says("trying again when it answers")
	p.lanesFinished(r, programs...)
	equal(t, r.passOutcomes(), record.Landed, record.Landed)
	p.awaitEmptyCluster("pods,pvc,jobs")
}
