//go:build kubernetes

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/testkit/testcluster"
)

// onCluster moves the project's user to the test cluster, with the shipped Role alone, and takes Docker away.
func (p *project) onCluster() *project {
	p.t.Helper()
	testcluster.Load(p.t, p.image)
	p.env = slices.DeleteFunc(p.env, func(pair string) bool { return strings.HasPrefix(pair, "DOCKER_") })
	p.env = append(p.env, "KUBECONFIG="+testcluster.User(p.t), "DOCKER_HOST=unix://"+filepath.Join(p.home, "none"))
	p.t.Cleanup(func() {
		testcluster.Kubectl(p.t, "", "delete", "jobs", "--wait=false", "-l", p.ownLabel())
	})
	return p
}

func (p *project) ownLabel() string {
	owner, err := p.store.Owner()
	p.must(err)
	return "ralph-box.owner=" + owner
}

func (p *project) withCluster(args ...string) []string {
	return append(args, "--engine", "kubernetes", "--helper-image", testcluster.Helper(p.t))
}

// inCluster lists the user's objects of some kinds.
func (p *project) inCluster(kinds string) []string {
	return strings.Fields(testcluster.Kubectl(p.t, "", "get", kinds, "-o=name", "-l", p.ownLabel()))
}

func (p *project) awaitEmptyCluster(kinds string) {
	p.t.Helper()
	p.eventually("the cluster has none of the user's "+kinds, func() bool {
		time.Sleep(time.Second)
		return len(p.inCluster(kinds)) == 0
	})
}

func TestClusterFinishesARunThatWasKilledWithTheWorkOfItsPass(t *testing.T) {
	t.Parallel()
	p := lanesProject(t, nil, "one", "two").onCluster()
	gate := p.lanesGate()
	// The first attempt at "two" waits for the model with half of its work done. The second finds that half.
	agent := `if [ $RALPH_ITEM = two ] && [ ! -e half ]; then echo first > half; ` + lanesAsk + `exit 1; fi; ` + honest
	proc := p.start(p.withCluster(p.lanesArgs(agent)...))
	gate.holds(proc, "two")
	proc.await("  landed ")
	proc.signal(syscall.SIGKILL)
	proc.wait().says("this engine does not:", "apply --pids")

	r := p.do(nightResume()...).says("the agent starts from what that had done")
	p.lanesFinished(r, "one", "two")
	contains(t, p.Git("show", nightBranch+":half"), "first")
	p.do("gc").ends(0, "").says("base image")
	p.awaitEmptyCluster("pods,pvc")
}
