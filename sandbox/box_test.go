package sandbox

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestTheGuestIsOutOfReachFromInside(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	check, out := script(`
		fails() { if "$@"; then exit 1; fi; }
		for fd in 0 1; do fails readlink /proc/1/fd/$fd; fails sh -c ": < /proc/1/fd/$fd"; ` +
		`fails sh -c ": > /proc/1/fd/$fd"; done
		fails sh -c ': < /proc/1/mem'
		fails cat /proc/1/environ
		grep -E "^Max core file size +[01] +[01] " /proc/self/limits
		fails chmod u+w /ralph-box/guest
		fails mv /ralph-box/guest /ralph-box/other
		for signal in $(seq 64); do kill -$signal 1; done
		sleep 0.2`)
	f.spec.Check = &check
	if _, r, err := f.engine.Prepare(t.Context(), f.spec); err != nil || !r.Green {
		t.Errorf("the check %s, %v:\n%s", r, err, out)
	}
}

// onOutput calls a function whenever a command prints.
type onOutput func()

func (f onOutput) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestACheckWhoseBoxIsEndedFromOutsideIsRed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base, api := f.prepare(), f.engine.backend.(*docker).api
	for name, end := range map[string]func(context.Context, string) error{
		"killed": func(ctx context.Context, id string) error { return api.ContainerKill(ctx, id, "KILL") },
		"removed": func(_ context.Context, id string) error {
			return f.engine.Remove(Resource{Kind: Container, ID: id})
		},
	} {
		endBox := onOutput(func() {
			checks := labelled(labelOwner+"="+f.engine.cfg.Owner, labelRole+"=check")
			boxes, err := api.ContainerList(t.Context(), container.ListOptions{Filters: checks})
			must(t, err)
			must(t, end(t.Context(), boxes[0].ID))
		})
		command := Command{Argv: shell("echo; sleep 1000"), Stdout: endBox}
		r, err := base.Check(t.Context(), Job{Commit: f.spec.Commit, Command: command})
		if err != nil || r.Green || r.Ending != Killed {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
}

// greeter answers one request on each connection.
type greeter struct{}

func (greeter) ServeConn(c net.Conn) {
	if _, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
		_, _ = io.WriteString(c, "HTTP/1.0 200 OK\r\n\r\nhello")
	}
}

func TestOnlyACommandThatWasGivenARouteHasOne(t *testing.T) {
	t.Parallel()
	const reach = "curl -sS http://" + RouteAddr
	f := newFixture(t, testimage.Shell(t))
	with, out := script(`test "$(` + reach + `)" = hello; ` +
		`setsid sh -c 'echo $$ > /tmp/child; exec sleep 1000' & until test -s /tmp/child; do :; done`)
	without, _ := script(`test ! -e /proc/$(cat /tmp/child); ! ` + reach)
	check := without
	with.Route, check.Route = greeter{}, greeter{}
	f.spec.Setup, f.spec.Check = []Command{with, without}, &check
	base, r, err := f.engine.Prepare(t.Context(), f.spec)
	if err != nil || !r.Green {
		t.Fatalf("the baseline check %s, %v:\n%s", r, err, out)
	}
	check.Argv = shell("! " + reach)
	if r, err := base.Check(t.Context(), Job{Commit: f.spec.Commit, Command: check}); err != nil || !r.Green {
		t.Errorf("a check reached its route: it %s, %v", r, err)
	}
}

func TestACommandThatPassesALimitIsEnded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	run := func(c Command) (Result, Work) {
		r, work, err := base.Agent(t.Context(), Job{Commit: f.spec.Commit, Landed: f.spec.Commit, Command: c})
		must(t, err)
		return r, work
	}
	r, work := run(Command{Argv: shell("sleep 1000"), IdleTimeout: watchEvery})
	if r.Ending != Silent || work.Tree == "" {
		t.Errorf("silent: %+v, %+v", r, work)
	}
	f.engine.cfg.Disk = 8 << 20
	r, work = run(Command{Argv: shell(fillDisk)})
	if r.Ending != DiskFull || work.Tree != "" || !strings.Contains(work.Failure, "disk") {
		t.Errorf("filling the disk: %+v, %+v", r, work)
	}
	f.engine.cfg.Disk = 0
	f.agent(base, "test ! -e ignored")
}

func TestABoxLearnsNothingOfTheHostsResolver(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	check, out := script(`! grep -E '^(nameserver|search|domain)' /etc/resolv.conf | grep -vx 'nameserver 127.0.0.1'`)
	f.spec.Check = &check
	if _, r, err := f.engine.Prepare(t.Context(), f.spec); err != nil || !r.Green {
		t.Errorf("the check %s, %v:\n%s", r, err, out)
	}
}
