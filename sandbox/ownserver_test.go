package sandbox

import (
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/policy"
)

func TestAClientThatIgnoresNoProxyReachesAServerInItsBox(t *testing.T) {
	t.Parallel()
	service := policy.Service{Alias: "db", Image: testimage.Shell(t), Command: "sleep 100000"}
	f := newFixture(t, testimage.Node(t))
	setService(f.engine, service)
	command, out := script(`ask() { curl -sS --noproxy '' --proxy http://` + RouteAddr + ` "$@"; }
		node -e 'require("http").createServer((q, r) => r.end(q.url)).listen(3000, "0.0.0.0")' &
		until ask http://0.0.0.0:3000/; do sleep 0.05; done
		for host in 0.0.0.0 '[::]' 127.0.0.7 localhost app.localhost ralph-box db; do
			test "$(ask "http://$host:3000/a?b")" = '/a?b'
			test "$(ask --proxytunnel "http://$host:3000/c")" = /c
		done
		if ask http://db:3001/; then exit 1; fi
		test "$(ask http://elsewhere.test:3000/)" = hello`)
	var reachedHost atomic.Int32
	command.Route = answerer(func() { reachedHost.Add(1) })
	f.spec.Setup = []Command{command}
	if _, _, err := f.engine.Prepare(t.Context(), f.spec); err != nil || reachedHost.Load() != 1 {
		t.Errorf("got %v, and %d requests on the host:\n%s", err, reachedHost.Load(), out)
	}
}
