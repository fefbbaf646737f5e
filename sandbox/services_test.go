package sandbox

import (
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
