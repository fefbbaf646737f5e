//go:build kubernetes && realagents

package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testcluster"
)

func TestClusterHasTheRealClaudeFinishAPlanOnFourLanes(t *testing.T) {
	const lanes = 4
	items := nightItems(lanes)
	p := lanesProject(t, nil, items...).realAgents().onCluster()
	canary := testcluster.StartCanary(t)
	work := `curl -s --noproxy '*' --connect-timeout 5 http://` + canary.Address +
		`; echo "curl $?" > "$RALPH_ITEM.txt"; `
	build := inTurn(scripted.Reply{Shell: work + tick}, scripted.Reply{Text: "Done."})
	var asked atomic.Int32
	allAsk := make(chan struct{})
	p.model(func(r scripted.Request) scripted.Reply {
		if asked.Add(1) == lanes { // no lane has a reply until all are at work
			close(allAsk)
		}
		select {
		case <-allAsk:
		case <-t.Context().Done():
		}
		return build(r)
	})
	proc := p.start(p.withCluster(p.agentArgs("claude", "--parallel", fmt.Sprint(lanes))...))
	proc.await("] Pass ")
	r := proc.wait()
	t.Log(r.stderr)
	p.lanesFinished(r, items...)
	for _, item := range items {
		equal(t, []string{p.Git("show", nightBranch+":"+item+".txt")}, "curl 7") // it could not connect
	}
	equal(t, []int{canary.Visits(t)}, 0)
	p.awaitEmptyCluster("pods,pvc,jobs")
}
