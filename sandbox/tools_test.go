package sandbox

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// runAgent fails the test unless the agent's work comes out, however it ended.
func (f *fixture) runAgent(base *Base, c Command) Result {
	f.t.Helper()
	r, work, err := base.Agent(f.t.Context(), Job{Commit: f.spec.Commit, Landed: f.spec.Commit, Command: c})
	if err != nil || work.Tree == "" {
		f.t.Fatalf("%v: %+v, %+v, %v", c.Argv, r, work, err)
	}
	return r
}

func TestAToolThatWorksKeepsASilentAgentAlive(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	// Each would run for ever. What is not silent is ended by the longer limit.
	for line, want := range map[string]Ending{
		`bash -c 'while sleep 0.3; do echo x; done' > /dev/null; exit`:  TimedOut,
		`awk 'BEGIN { while (1) ; }'; exit`:                             TimedOut,
		`bash -c 'echo x; while sleep 1; do :; done' > /dev/null; exit`: Silent,
		`sleep 99999; exit`:   Silent,
		`while :; do :; done`: Silent,
	} {
		timeout := map[Ending]time.Duration{TimedOut: 6 * time.Second, Silent: time.Minute}[want]
		r := f.runAgent(base, Command{Argv: shell(line), IdleTimeout: 4 * time.Second, Timeout: timeout})
		if r.Ending != want {
			t.Errorf("%s: it %s", line, r)
		}
	}
}

func TestTheKernelKillsAToolFirstAndTheResultSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t), func(c *Config) { c.Memory = 256 << 20 })
	base := f.prepare()
	// The agent is larger than any one of its workers.
	command, out := script(`set +x
		held=$(head -c 45000000 /dev/zero | tr '\0' x)
		worker='BEGIN { system("until [ $(cat /proc/$PPID/oom_score_adj) = 1000 ]; do sleep 0.1; done")
			for (i = 0; i < 24000; i++) held[i] = sprintf("%1000d", i)
			system("sleep 4") }'
		[ "$(cat /proc/$$/oom_score_adj)" -gt "$(cat /proc/1/oom_score_adj)" ]
		for i in $(seq 12); do awk "$worker" & done
		wait`)
	command.Timeout = time.Minute
	if r := f.runAgent(base, command); !r.succeeded() || !r.MemoryKilled || r.ProcessesFull {
		t.Errorf("%+v\n%s", r, out)
	}
	if r := f.runAgent(base, Command{Argv: shell("kill -9 $$")}); r.MemoryKilled || r.Status != 137 {
		t.Errorf("killed by another: %+v", r)
	}
}

func TestTheGuestOutlivesAFullProcessTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t), func(c *Config) {
		c.Pids = 64
		c.Disk = 1 << 40 // so that the host keeps asking the guest
	})
	base := f.prepare()
	// The table stays full while the guest copies output and serves connections.
	command, out := script(`set +x
		exec bash -c 'sh -c "while :; do sleep 1000 & done" 2> /dev/null
			mkfifo /tmp/never; exec 3<> /tmp/never
			sh -c "while :; do sleep 1000 & done" 2> /dev/null; sleep 1000 &
			for i in {1..40}; do exec {fd}<> /dev/tcp/127.0.0.1/47800; printf "%99999s" >&$fd; ` +
		`printf "%99999s"; printf "%99999s" >&2; done
			read -t 2 -u 3; echo work > a'`)
	command.Route = echoRoute{}
	if r := f.runAgent(base, command); !r.succeeded() || !r.ProcessesFull || r.MemoryKilled {
		t.Errorf("%+v\n%.300s", r, out)
	}
}

type echoRoute struct{}

func (echoRoute) ServeConn(c net.Conn) { _, _ = io.Copy(c, c) }
