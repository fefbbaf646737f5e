package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// standIn is an API server that stores nothing, and answers a new pod as its webhook has changed it.
type standIn struct {
	webhook func(pod string) string
	status  int // if set, the answer to everything

	mu    sync.Mutex
	asked []string
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.asked = append(s.asked, r.Method+" "+r.URL.Path)
	s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	answer := `{"status": {"allowed": true}}`
	if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pods") {
		answer = s.webhook(string(body))
	}
	w.WriteHeader(cmp.Or(s.status, http.StatusOK))
	_, _ = io.WriteString(w, answer)
}

func (s *standIn) open(t *testing.T) error {
	server := httptest.NewServer(s)
	defer server.Close()
	return openWithKubeconfig(t, `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "`+server.URL+`"}}]}`)
}

func openWithKubeconfig(t *testing.T, text string) error {
	home := t.TempDir()
	if text != "" {
		must(t, os.Mkdir(filepath.Join(home, ".kube"), 0o700))
		must(t, os.WriteFile(filepath.Join(home, ".kube", "config"), []byte(text), 0o600))
	}
	box := policy.Box{Engine: "kubernetes", Namespace: "boxes", HelperImage: "helper"}
	cluster := ClusterOf(box, environ.List{"HOME=" + home}.Get)
	cluster.Prove = true
	_, err := Open(t.Context(), Config{
		Cluster: cluster, Owner: "test", Run: "test", CacheDir: home, Memory: 1 << 30, CPUs: 2, Disk: 1 << 30,
	})
	return err
}

func refusedWithFix(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || hint.Fix(err) == "" {
		t.Errorf("want a refusal for %q, with a fix; got %v", cause, err)
	}
}

func TestAKubeconfigThatCannotBeUsedIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"":                     "no kubeconfig",
		"kind: Config\n":       "no kubeconfig",
		"{not yaml":            "cannot read the kubeconfig",
		"current-context: x\n": `context "x" cannot be used`,
		// With no server, the library's other loaders would try an address of their own.
		"current-context: x\ncontexts: [{name: x, context: {cluster: x}}]\n" +
			"clusters: [{name: x, cluster: {}}]\n": `"x" cannot`,
	} {
		refusedWithFix(t, openWithKubeconfig(t, text), cause)
	}
	refusedWithFix(t, (&standIn{status: http.StatusUnauthorized}).open(t), "may have expired")
}

func TestAPodThatAWebhookChangedIsDeletedAndNeverEntered(t *testing.T) {
	for _, c := range []struct{ field, old, new string }{
		{"containers", `"containers":[`, `"containers":[{"name":"mesh"},`},
		{"initContainers", `"initContainers":[`, `"initContainers":[{"name":"mesh"},`},
		{"volumes", `"volumes":[`, `"volumes":[{"name":"token","projected":{}},`},
		{"volumes.emptyDir, volumes.hostPath", `"emptyDir":{}`, `"hostPath":{"path":"/"}`},
		{"automountServiceAccountToken", `"automountServiceAccountToken":false`, `"automountServiceAccountToken":true`},
		{"hostNetwork", `"hostname"`, `"hostNetwork":true,"hostname"`},
		{"containers.env", `"name":"box",`, `"name":"box","env":[{"name":"TOKEN"}],`},
		{"initContainers.image", `"image":"helper"`, `"image":"other"`},
		{"initContainers.command", `"pod","seal"`, `"pod","hold"`},
		{"containers.resources.limits.memory", `"memory":"1073741824"`, `"memory":"2Gi"`},
		{"securityContext.seccompProfile.type", "RuntimeDefault", "Unconfined"},
	} {
		// What every server does is no change.
		usual := strings.NewReplacer(`"2000m"`, `"2"`, `"dnsPolicy"`, `"schedulerName":"default","dnsPolicy"`)
		api := &standIn{webhook: func(pod string) string {
			return usual.Replace(strings.Replace(pod, c.old, c.new, 1))
		}}
		err := api.open(t)
		refusedWithFix(t, err, "the cluster changed the box's pod")
		asked := strings.Join(api.asked, "\n")
		deleted := strings.Contains(asked, "DELETE /api/v1/namespaces/boxes/pods/")
		if !strings.HasSuffix(fmt.Sprint(err), "in: "+c.field) || !deleted || strings.Contains(asked, "/exec") {
			t.Errorf("%s: got %v, after:\n%s", c.field, err, asked)
		}
	}
}
