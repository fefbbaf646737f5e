package sandbox

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/policy"
)

func setService(e *Engine, s policy.Service) {
	e.SetServices(service.Group{Services: []service.Spec{service.FromConfig(s)}})
}

func boxWithService(t *testing.T, s policy.Service) (*box, error) {
	t.Helper()
	s.Name, s.Alias, s.Image = "db", "db", testimage.Shell(t)
	e := openEngine(t)
	setService(e, s)
	return e.startBox(t.Context(), boxSpec{role: roleCheck, image: s.Image, user: defaultUser, bare: true})
}

// Not parallel: it shortens the wait.
func TestAServiceThatIsNeverReadyIsGivenUpOn(t *testing.T) {
	defer func(usual time.Duration) { readyWithin = usual }(readyWithin)
	readyWithin = 200 * time.Millisecond
	for _, ready := range []string{"false", "sleep 100000"} {
		_, err := boxWithService(t, policy.Service{Command: "sleep 100000", Ready: ready})
		if err == nil || !strings.Contains(err.Error(), "service db: it was not ready after 200ms") {
			t.Errorf("%s: got %v", ready, err)
		}
	}
}

func TestAServiceThatEndedWhileItsBoxWaitedStartsAfresh(t *testing.T) {
	t.Parallel()
	b, err := boxWithService(t, policy.Service{
		Command: "touch /tmp/up; until test -e /tmp/die; do sleep 0.05; done",
		Ready:   "test -e /tmp/up",
		Init:    "grep -w db /etc/hosts",
	})
	if err != nil {
		t.Fatal(err)
	}
	first := b.services[0]
	die := &link.Run{Argv: shell("touch /tmp/die; sleep 100000"), Shared: true}
	_, _ = first.ask(t.Context(), link.Request{Run: die}) // ends with the box
	var output strings.Builder
	r, err := b.runCheck(t.Context(), Command{Argv: shell("true"), Stderr: &output})
	if err != nil || !r.succeeded() || !strings.Contains(output.String(), "127.0.0.1") {
		t.Fatalf("got %v, %v: %s", r, err, &output)
	}
	if _, err := b.services[0].ask(t.Context(), link.Request{Disk: true}); err != nil || len(b.services) != 1 {
		t.Errorf("the check had no live service: %v", err)
	}
}

func boxWithServices(t *testing.T, services ...service.Spec) (*box, error) {
	t.Helper()
	e := openEngine(t)
	for i := range services {
		services[i].Image = cmp.Or(services[i].Image, testimage.Shell(t))
	}
	e.SetServices(service.Group{Services: services})
	return e.startBox(t.Context(), boxSpec{role: roleCheck, image: testimage.Shell(t), user: defaultUser, bare: true})
}

func TestAServiceOwnsItsFilesAndVolumesAndCannotReplaceTheGuest(t *testing.T) {
	t.Parallel()
	image := testimage.With(t, testimage.Spec{
		Volumes: []string{"/data"}, Files: map[string]testimage.File{"/linked": {Link: "/etc"}},
	})
	_, err := boxWithServices(t, service.Spec{
		Name: "db", Image: image, Entrypoint: []string{"/new/bin/serve"}, Ready: shell("test -e /data/up"),
		Files: []service.File{{Path: "/linked", Folder: true}, {Path: "/new/bin/serve", Executable: true,
			Data: []byte("#!/bin/sh\ntest ! -w /etc && touch /linked/x /data/up && exec sleep 100000")}},
	})
	if err != nil {
		t.Error(err)
	}
	_, err = boxWithServices(t, service.Spec{Name: "db", Files: []service.File{{Path: "/x/.." + link.GuestPath}}})
	if err == nil || !strings.Contains(err.Error(), "no file of a service can be put at") {
		t.Errorf("got %v", err)
	}
}

// The second service is known by its variable. It listens late, after another has, and needs that other first.
func TestAKnownServerRunsAsItsAccountAndIsReadyWhenItListensItself(t *testing.T) {
	t.Parallel()
	image := testimage.With(t, testimage.Spec{
		Node: true, Env: []string{"MYSQL_MAJOR=9"},
		Files: map[string]testimage.File{"/etc/passwd": {Data: "mysql:x:999:999::/:/bin/sh\n"}},
	})
	const serve = `sleep 1
		exec node -e 'require("http").createServer((q, r) => r.end("" + process.getuid())).listen(%d)'`
	b, err := boxWithServices(t,
		service.Spec{Name: "second", Image: image, After: []string{"first"}, Ready: []string{"true"},
			Entrypoint: shell("curl -sS localhost:7001 || exit; " + fmt.Sprintf(serve, 7002))},
		service.Spec{Name: "first", Image: image, User: "7", Entrypoint: shell(fmt.Sprintf(serve, 7001))})
	if err != nil {
		t.Fatal(err)
	}
	command, out := script("curl -sS localhost:7001 localhost:7002")
	r, err := b.runCheck(t.Context(), command)
	if err != nil || !r.succeeded() || !strings.HasSuffix(out.String(), "\n7999") {
		t.Errorf("got %v, %v: %s", r, err, out)
	}
}

func TestAServiceThatNothingNeedsMayEnd(t *testing.T) {
	t.Parallel()
	b, err := boxWithServices(t,
		service.Spec{Name: "extra", Entrypoint: shell("echo needs root; exit 1"), MayEnd: true})
	if err != nil {
		t.Fatal(err)
	}
	first := b.services[0]
	<-first.ended.Done()
	first.link.Close()
	var output strings.Builder
	r, err := b.runCheck(t.Context(), Command{Argv: shell("true"), Stderr: &output})
	if err != nil || !r.succeeded() || b.services[0] != first || !strings.Contains(output.String(), "needs root") {
		t.Errorf("got %v, %v: %s", r, err, &output)
	}
}
