package endpoint

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
)

type vars map[string]string

func (v vars) get(name string) string { return v[name] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

// shortDir is a folder whose path leaves room for a socket's name.
func shortDir(t *testing.T) string {
	dir := must(os.MkdirTemp("/tmp", "ep"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func listenAt(t *testing.T, path string) net.Listener {
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	listener := must(net.Listen("unix", path))
	t.Cleanup(func() { listener.Close() })
	return listener
}

// addContext returns the folder for the context's TLS files.
func addContext(t *testing.T, config, name, host string) string {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	write(t, filepath.Join(config, "contexts/meta", id, "meta.json"),
		fmt.Sprintf(`{"Name":%q,"Endpoints":{"docker":{"Host":%q}}}`, name, host))
	return filepath.Join(config, "contexts/tls", id, "docker")
}

func TestOrder(t *testing.T) {
	root := shortDir(t)
	env := vars{"HOME": root, "XDG_RUNTIME_DIR": root + "/xdg"}
	want := func(host string) {
		t.Helper()
		if e, err := resolve(env.get, root); err != nil || e.Host != host || e.Source == "" {
			t.Fatalf("got %+v, %v; want %s", e, err, host)
		}
	}
	want("unix://" + root + "/var/run/docker.sock")
	for _, socket := range []string{
		"/run/podman/podman.sock", "/xdg/podman/podman.sock", "/xdg/docker.sock", "/var/run/docker.sock",
	} {
		listenAt(t, root+socket)
		want("unix://" + root + socket)
	}
	addContext(t, root+"/.docker", "current", "ssh://me@current.test")
	addContext(t, root+"/.docker", "chosen", "tcp://chosen.test")
	write(t, root+"/.docker/config.json", "\ufeff"+`{"currentContext":"current"}`)
	want("ssh://me@current.test")
	env["DOCKER_CONTEXT"] = "default"
	want("unix://" + root + "/var/run/docker.sock")
	env["DOCKER_CONTEXT"] = "chosen"
	want("tcp://chosen.test:2375")
	env["DOCKER_HOST"] = "host.test:1"
	want("tcp://host.test:1")
}

func TestUnusableSettingNeverFallsThrough(t *testing.T) {
	broken := t.TempDir()
	write(t, broken+"/config.json", "{")
	for _, env := range []vars{
		{"DOCKER_CONFIG": broken},
		{"DOCKER_CONFIG": broken, "DOCKER_CONTEXT": "missing"},
		{"DOCKER_HOST": "npipe:////./pipe/docker_engine"},
		{"DOCKER_HOST": "tcp://a.test:99999"},
		{"DOCKER_HOST": "tcp://u:secret@a.test"},
		{"DOCKER_HOST": "ssh://u:secret@a.test"},
		{"DOCKER_HOST": "tcp://a.test", "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": broken},
	} {
		if e, err := resolve(env.get, broken); hint.Fix(err) == "" || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: got %+v, %v", env, e, err)
		}
	}
}

func TestEnvironLeadsToTheSameEndpoint(t *testing.T) {
	dir := t.TempDir()
	issueFiles(t, dir)
	addContext(t, dir, "c", "tcp://c.test")
	for _, env := range []vars{
		{},
		{"DOCKER_CONFIG": dir, "DOCKER_CONTEXT": "c"},
		{"DOCKER_HOST": "ssh://a.test"},
		{"DOCKER_HOST": "tcp://a.test", "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": dir},
		{"DOCKER_HOST": "tcp://a.test", "DOCKER_TLS": "1", "DOCKER_CONFIG": dir},
	} {
		e, child := must(resolve(env.get, dir)), vars{}
		pairs := e.Environ([]string{
			"KEEP=1", "DOCKER_HOST=tcp://stale.test", "DOCKER_TLS_VERIFY=1", "DOCKER_CONFIG=/stale",
		})
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			child[name] = value
		}
		again := must(resolve(child.get, dir))
		sameTLS := (again.tls == nil) == (e.tls == nil) &&
			(e.tls == nil || again.tls.InsecureSkipVerify == e.tls.InsecureSkipVerify)
		if again.Host != e.Host || !sameTLS || !slices.Contains(pairs, "KEEP=1") {
			t.Errorf("%v: %q leads to %+v", env, pairs, again)
		}
	}
}
