// Package testcluster gives tests the cluster that .ci/own-cluster runs in the folder RALPH_BOX_TEST_CLUSTER.
// It uses no other, whatever KUBECONFIG says. A test that needs it fails if it is not there.
package testcluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// Namespace is the one that packaging/kubernetes.yaml makes.
const Namespace = "ralph-box"

func folder() string { return os.Getenv("RALPH_BOX_TEST_CLUSTER") }

// state names a file that goes when the cluster stops.
func state(name string) string { return filepath.Join(folder(), "cluster", name) }

var root = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(string(module)), err
})

func inProject(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := root()
	check(tb, err)
	return filepath.Join(dir, name)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Administrator is the kubeconfig that may do anything.
func Administrator(tb testing.TB) string {
	tb.Helper()
	if _, err := os.Stat(state("kubeconfig")); folder() == "" || err != nil {
		tb.Fatal("this test needs a cluster: start .ci/own-cluster DIR, and set RALPH_BOX_TEST_CLUSTER=DIR")
	}
	return state("kubeconfig")
}

// Try runs kubectl in Namespace, as the user of a kubeconfig. An error holds what it printed.
func Try(kubeconfig, stdin string, args ...string) (string, error) {
	own := []string{"--kubeconfig", kubeconfig, "--cache-dir", state("cache"), "--namespace", Namespace}
	cmd := exec.Command("kubectl", append(own, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Kubectl is Try as the administrator, and fails the test on an error.
func Kubectl(tb testing.TB, stdin string, args ...string) string {
	tb.Helper()
	out, err := Try(Administrator(tb), stdin, args...)
	check(tb, err)
	return out
}

// once does something one time for the cluster, however many test processes ask.
func once(tb testing.TB, name string, do func()) {
	tb.Helper()
	Administrator(tb)
	lock := flock.New(state(name + ".lock"))
	check(tb, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(state(name + ".done")); err != nil {
		do()
		check(tb, os.WriteFile(state(name+".done"), nil, 0o600))
	}
}

// User is a kubeconfig that has the shipped Role, and nothing else.
func User(tb testing.TB) string {
	tb.Helper()
	once(tb, "user", func() {
		Kubectl(tb, "", "apply", "-f", inProject(tb, "packaging/kubernetes.yaml"))
		Kubectl(tb, "", "create", "serviceaccount", "user")
		Kubectl(tb, "", "create", "rolebinding", "user", "--role=ralph-box", "--serviceaccount="+Namespace+":user")
		Kubectl(tb, "", "wait", "--for=create", "serviceaccount/default")
		WriteKubeconfig(tb, state("user"), Server(tb), Token(tb, "user"))
	})
	return state("user")
}

// Token is the login of one of Namespace's service accounts.
func Token(tb testing.TB, account string) string {
	tb.Helper()
	return Kubectl(tb, "", "create", "token", account, "--duration=240h")
}

// Server is the API server's host:port.
func Server(tb testing.TB) string {
	tb.Helper()
	address := Kubectl(tb, "", "config", "view", "-o", "jsonpath={.clusters[0].cluster.server}")
	return strings.TrimPrefix(address, "https://")
}

// WriteKubeconfig writes one for the cluster, as it is reached at a host:port.
func WriteKubeconfig(tb testing.TB, path, server, token string) {
	tb.Helper()
	check(tb, os.WriteFile(path, fmt.Appendf(nil, `current-context: own
contexts: [{name: own, context: {cluster: own, user: own}}]
clusters: [{name: own, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: own, user: {token: %q}}]
`, server, state("cert"), token), 0o600))
}

func ownCluster(tb testing.TB, args ...string) {
	tb.Helper()
	out, err := exec.Command(inProject(tb, ".ci/own-cluster"), append([]string{folder()}, args...)...).CombinedOutput()
	if err != nil {
		tb.Fatalf("own-cluster %s: %v: %s", args[0], err, out)
	}
}

// Load copies an image from the Docker engine to the node, and returns its reference.
func Load(tb testing.TB, ref string) string {
	tb.Helper()
	once(tb, "image-"+strings.NewReplacer("/", "-", ":", "-").Replace(ref), func() {
		saved, err := testimage.Client(tb).ImageSave(tb.Context(), []string{ref})
		check(tb, err)
		defer saved.Close()
		archive, err := os.Create(filepath.Join(tb.TempDir(), "image.tar"))
		check(tb, err)
		_, err = io.Copy(archive, saved)
		check(tb, errors.Join(err, archive.Close()))
		ownCluster(tb, "load", archive.Name())
	})
	return ref
}

// Helper is an image fit for --helper-image.
func Helper(tb testing.TB) string {
	tb.Helper()
	return Load(tb, testimage.With(tb, testimage.Spec{NoGit: true, NoBash: true, Programs: []string{"uname"}}))
}

// Crash kills the kubelet or the kube-apiserver, which then starts again.
func Crash(tb testing.TB, program string) {
	tb.Helper()
	ownCluster(tb, "crash", program)
}

// Evict does to a pod what draining its node would.
func Evict(kubeconfig, pod string) error {
	eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod)
	path := "/api/v1/namespaces/" + Namespace + "/pods/" + pod + "/eviction"
	_, err := Try(kubeconfig, eviction, "create", "--raw", path, "-f", "-")
	return err
}
