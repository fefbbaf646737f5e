package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
)

func TestDockerFromTheSnapIsNamedWhenABoxCannotStart(t *testing.T) {
	const snapRoot = "/var/snap/docker/common/var-lib-docker"
	const forbidden = "exec /ralph-box/guest: operation not permitted"
	for _, c := range []struct{ root, security, complaint, fix string }{
		{snapRoot, "name=apparmor", forbidden, "snap"},
		{snapRoot, "name=apparmor", "exec /ralph-box/guest: exec format error", "linux/amd64"},
		{snapRoot, "name=seccomp", forbidden, "linux/amd64"},
		{"/var/lib/docker", "name=apparmor", forbidden, "linux/amd64"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w,
				`{"OSType": "linux", "Architecture": "x86_64", "DockerRootDir": %q, "SecurityOptions": [%q]}`,
				c.root, c.security)
		}))
		defer server.Close()
		dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Listener.Addr().String()) }
		e, err := Open(t.Context(), Config{Dial: dial, Owner: "test", Run: "test"})
		must(t, err)
		err = e.didNotStart(&died{exitState{code: 255, complaint: c.complaint}})
		if !strings.Contains(hint.Fix(err), c.fix) {
			t.Errorf("%+v: got the fix %q", c, hint.Fix(err))
		}
	}
}
