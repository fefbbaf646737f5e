package loop

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// No flag or variable moves the machine's policy or the system log, so this
// test drives real runs from inside the package.
func TestTheMachinesPolicyLogsARunAndHaltsIt(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	repo := gittest.New(t)
	repo.Commit("Start", map[string]string{".ralph/plan.md": "- [ ] one\n"})
	dir, err := os.MkdirTemp("", "machine-") // a socket's path must be short
	must(err)
	defer os.RemoveAll(dir)
	machine := policy.File{Name: filepath.Join(dir, "policy.toml"), Data: []byte("syslog = true\n")}
	must(os.WriteFile(machine.Name, machine.Data, 0o600))
	cfg, err := policy.Load(policy.Sources{Machine: machine, Flags: []policy.Flag{
		{Name: "yes", Value: "true"}, {Name: "check", Value: "true"}, {Name: "agent-cmd", Value: "sleep 3000"},
		{Name: "image", Value: testimage.Shell(t)}, {Name: "env", Value: "MY_TOKEN=not-for-the-log"},
	}})
	must(err)
	where, err := endpoint.Resolve(os.Getenv)
	must(err)
	env := where.Environ(append(repo.Env, "XDG_STATE_HOME="+dir, "RALPH_BOX_NO_PULL=1"))
	defer func() {
		owner, err := record.Store{Dir: filepath.Join(dir, "ralph-box")}.Owner()
		must(err)
		engine, err := sandbox.Open(t.Context(), sandbox.Config{Dial: where.Dial, Owner: owner, Run: "test"})
		must(err)
		defer engine.Close()
		bases, err := engine.Owned(t.Context())
		must(err)
		for _, base := range bases {
			must(engine.Remove(base))
		}
	}()
	socket := filepath.Join(dir, "log")
	expect := func(reason Reason, detail string) {
		t.Helper()
		r := newRun(Options{Config: cfg, Dir: repo.Dir, Environ: env, Started: func(string) {
			must(os.WriteFile(machine.Name, []byte("syslog = true\nhalt = true\n"), 0o600))
		}})
		r.syslogSocket = socket
		if o := r.finish(t.Context(), r.execute(t.Context())); o.Reason != reason || !strings.Contains(o.Detail, detail) {
			t.Fatalf("got %+v, want %s: %s", o, reason, detail)
		}
	}

	expect(Refused, "the system log cannot be reached")
	log, err := net.ListenPacket("unixgram", socket)
	must(err)
	defer log.Close()
	expect(Halted, "machine-wide kill switch")
	must(log.SetReadDeadline(time.Now().Add(time.Minute)))
	for _, want := range []string{`event=start repository="` + repo.Dir, "event=exception name=env", "event=end reason=halted"} {
		line := make([]byte, 2048)
		n, _, err := log.ReadFrom(line)
		if got := string(line[:n]); err != nil || !strings.Contains(got, want) || strings.Contains(got, "not-for-the-log") {
			t.Errorf("the system log got %q, want %q: %v", got, want, err)
		}
	}
	expect(Refused, "machine-wide kill switch")
	must(os.WriteFile(machine.Name, []byte("halt = "), 0o600))
	expect(Refused, "policy cannot be read")
}
