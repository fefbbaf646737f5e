package e2e

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/record"
)

// lossProxy stands between ralph-box and the engine, and can be cut.
type lossProxy struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func newLossProxy(p *project) *lossProxy {
	where, err := endpoint.Resolve(os.Getenv)
	p.must(err)
	dir, err := os.MkdirTemp("", "engine-") // a socket's path must be short
	p.must(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "sock"))
	p.must(err)
	x := &lossProxy{}
	p.t.Cleanup(func() { listener.Close(); x.set(true); os.RemoveAll(dir) })
	p.env = append(slices.DeleteFunc(p.env, func(v string) bool { return strings.HasPrefix(v, "DOCKER_") }),
		"DOCKER_HOST=unix://"+listener.Addr().String())
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if engine, err := where.Dial(context.Background()); err == nil {
				x.join(client, engine)
			} else {
				client.Close()
			}
		}
	}()
	return x
}

func (x *lossProxy) join(a, b net.Conn) {
	x.mu.Lock()
	defer x.mu.Unlock()
	relay := func(to, from net.Conn, down bool) {
		if !down {
			_, _ = io.Copy(to, from)
		}
		to.Close()
	}
	x.conns = append(x.conns, a, b)
	go relay(a, b, x.down)
	go relay(b, a, x.down)
}

func (x *lossProxy) set(down bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.down = down
	if down {
		for _, c := range x.conns {
			c.Close()
		}
		x.conns = nil
	}
}

// cutUntilNoticed cuts the proxy, and mends it once the run says that it waits.
func (x *lossProxy) cutUntilNoticed(proc *process) {
	p := proc.p
	p.t.Helper()
	x.set(true)
	p.eventually("the run waits for the engine", func() bool {
		return nightEnded(proc) || p.nightStatus().WaitingFor == "the engine"
	})
	x.set(false)
}

func TestAPassIsRunAgainWhenTheEngineComesBack(t *testing.T) {
	t.Parallel()
	// The check of the agent's work waits until the test has put a file in its box.
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md": checklist("one"),
		".ralph/box.toml": `check = "[ ! -e one.txt ] || { echo holding; until [ -e /tmp/go ]; do sleep 0.1; done; }"` +
			"\nfinal_check = \"true\"\n",
	})
	proxy, gate := newLossProxy(p), p.nightGate()
	proc := p.start(p.nightArgs(honest, "--max-agent-failures", "1", "--max-iterations", "1"))
	gate.next()
	proxy.cutUntilNoticed(proc)
	gate.open()
	held := func(times int) {
		p.eventually("the check holds", func() bool {
			log, _ := os.ReadFile(p.nightRun().Path(record.PassLog(1)))
			return nightEnded(proc) || strings.Count(string(log), "holding\n") == times
		})
	}
	held(1)
	proxy.cutUntilNoticed(proc)
	held(2)
	if s := p.nightStatus(); s.Status != record.Verifying || len(p.landed(nightBranch)) > 0 {
		t.Errorf("during the second check the run is %s, and has landed %q", s.Status, p.landed(nightBranch))
	}
	p.nightTouch("check", "/tmp/go")
	r := proc.wait()
	p.nightFinished(r, "one")
	if bill := nightBill(gate.model); !nightSame(r.CostUSD, bill) {
		t.Errorf("the run spent $%g, and the provider billed $%g", r.CostUSD, bill)
	}
}

func TestAnEngineLostForGoodEndsARunThatCanBeResumed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	proxy, gate := newLossProxy(p), p.nightGate()
	proc := p.start(p.nightArgs(honest), nightEnv("RALPH_BOX_ENGINE_PATIENCE=1s"))
	gate.next()
	proxy.set(true)
	r := proc.wait().ends(1, "error").says("gave up on the engine", "ralph-box resume")
	equal(t, nightOutcomes(r), "interrupted")
	proxy.set(false)
	gate.open()
	p.nightFinished(p.do(nightResume()...), "one")
}
