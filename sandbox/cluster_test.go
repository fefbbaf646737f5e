//go:build kubernetes

package sandbox

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/testkit/testcluster"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func clusterOf(e *Engine) *cluster { return e.backend.(*cluster) }

// atWork finds the pod in which a command has made /tmp/working.
func atWork(t *testing.T, e *Engine) string {
	e.mu.Lock()
	boxes := slices.Collect(maps.Keys(e.boxes))
	e.mu.Unlock()
	for _, b := range boxes {
		if found, err := b.collect(t.Context(), []string{"/tmp/working"}); err == nil && len(found.files) == 1 {
			return b.instance.(*pod).made.Metadata.Name
		}
	}
	t.Error("no box is at work")
	return ""
}

func TestClusterCountsADisturbedPodAsLostAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	base := f.prepare()
	admin := testcluster.Administrator(t)
	deleted := func(flags ...string) func(string) error {
		return func(pod string) error {
			_, err := testcluster.Try(admin, "", append([]string{"delete", "pod", pod, "--wait=false"}, flags...)...)
			return err
		}
	}
	evicted := func(pod string) error { return testcluster.Evict(admin, pod) }
	after := func(script string, disturb func(string) error) Command {
		return Command{Argv: shell("touch /tmp/working; " + script), Stdout: onOutput(sync.OnceFunc(func() {
			if err := disturb(atWork(t, f.engine)); err != nil {
				t.Error(err)
			}
		}))}
	}
	// Each check exits 0, and its guest does too if it lives that long.
	for name, disturb := range map[string]func(string) error{
		"deleted": deleted("--grace-period=60"), "evicted": evicted, "forced": deleted("--force"),
	} {
		r, err := base.Check(t.Context(), Job{Commit: f.spec.Commit, Command: after("echo", disturb)})
		if r.Green || !errors.Is(err, ErrLost) {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}

	var left Worktree
	job := Job{
		Commit: f.spec.Commit, Landed: f.spec.Commit, Command: after("echo half > a; echo; sleep 1000", evicted),
		Began: func(w Worktree) error { left = w; return nil },
	}
	if _, _, err := base.Agent(t.Context(), job); !errors.Is(err, ErrLost) {
		t.Fatalf("an evicted agent: %v", err)
	}
	work, err := f.engine.Rescue(t.Context(), left, f.spec.Source)
	if err != nil || work.Tree == "" || f.Git("show", string(work.Tree)+":a") != "half" {
		t.Errorf("its work: %+v, %v", work, err)
	}
}

func TestClusterNeverLetsABoxReachAnotherPod(t *testing.T) {
	t.Parallel()
	canary := testcluster.StartCanary(t)
	image := testimage.Shell(t)
	underTest.offer(t, image)
	command, out := script("curl -sS --connect-timeout 5 http://" + canary.Address)
	r, err := openEngine(t).Try(t.Context(), image, command)
	const cannotConnect = 7
	if err != nil || r.Status != cannotConnect || canary.Visits(t) != 0 {
		t.Errorf("curl %s, %v, and the canary had %d visits:\n%s", r, err, canary.Visits(t), out)
	}
}

func TestClusterCleansUpOnceTheRunIsNoLongerHeardFrom(t *testing.T) {
	t.Parallel()
	const term = 20 * time.Second
	e := openEngine(t)
	c := clusterOf(e)
	c.leases.mu.Lock()
	c.leases.runTerm, c.leases.worktreeTerm = term, term
	c.leases.mu.Unlock()
	owner, err := c.leases.ofWorktree(t.Context(), c.objectName("worktree"))
	must(t, err)
	must(t, c.submitClaim(t.Context(), owner.Name, "", 0, owner))
	stock, err := c.createClaim(t.Context(), "stock", "", 0)
	must(t, err)
	b, err := e.boot(t.Context(), c.helperSpec(stock))
	must(t, err)
	left := func() []string {
		own := labelOwner + "=" + e.cfg.Owner
		return strings.Fields(testcluster.Kubectl(t, "", "get", "pods,pvc,jobs", "-o=name", "-l", own))
	}
	time.Sleep(term + 2*time.Second)
	if all := left(); len(all) != 5 {
		t.Fatalf("while the run lives, it has only %v", all)
	}
	e.end() // nothing is renewed from here on, and nothing removed
	b.link.Close()
	for start := time.Now(); len(left()) > 0; time.Sleep(2 * time.Second) {
		if time.Since(start) > 3*time.Minute {
			t.Fatalf("the cluster still has %v", left())
		}
	}
}

func TestClusterFaultsOfSetUpAreNamedWithTheirFixes(t *testing.T) {
	t.Parallel()
	open := func(change func(*Cluster)) error {
		cfg := Config{Owner: "test-" + rand.Text(), Run: "test", CacheDir: guestCache, Memory: 256 << 20}
		underTest.connect(t, &cfg)
		cfg.Cluster.Prove = true
		change(cfg.Cluster)
		e, err := Open(t.Context(), cfg)
		if err == nil {
			e.Close()
		}
		return err
	}
	withToken := func(token string) func(*Cluster) {
		return func(c *Cluster) {
			c.Kubeconfig = []string{filepath.Join(t.TempDir(), "config")}
			testcluster.WriteKubeconfig(t, c.Kubeconfig[0], testcluster.Server(t), token)
		}
	}
	refusedWithFix(t, open(withToken("expired")), "may have expired")
	refusedWithFix(t, open(withToken(testcluster.Token(t, "default"))), "you may not: create pods, get pods")
	refusedWithFix(t, open(func(c *Cluster) { c.HelperImage = "127.0.0.1:1/absent" }), "cannot pull 127.0.0.1:1/absent")

	strict := "strict-" + strings.ToLower(rand.Text()[:8])
	testcluster.Kubectl(t, "", "create", "namespace", strict)
	defer testcluster.Kubectl(t, "", "delete", "namespace", strict, "--wait=false")
	testcluster.Kubectl(t, "", "label", "namespace", strict, "pod-security.kubernetes.io/enforce=baseline")
	testcluster.Kubectl(t, "", "wait", "-n", strict, "--for=create", "serviceaccount/default")
	refusedWithFix(t, open(func(c *Cluster) {
		c.Kubeconfig, c.Namespace = []string{testcluster.Administrator(t)}, strict
	}), "forbids the seal")

	c := clusterOf(openEngine(t))
	c.scheduleWithin = 5 * time.Second
	unbound := c.objectName("unbound") // the test cluster gives such a claim no volume
	testcluster.Kubectl(t, `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "`+unbound+`"},
		"spec": {"accessModes": ["ReadWriteOnce"], "volumeMode": "Block",
		"resources": {"requests": {"storage": "1Gi"}}}}`,
		"create", "-f", "-")
	defer testcluster.Kubectl(t, "", "delete", "pvc", unbound, "--wait=false")
	_, err := c.boot(t.Context(), c.helperSpec(unbound))
	refusedWithFix(t, err, "was not bound")
	c.cfg.Memory = 1 << 44
	_, err = c.boot(t.Context(), c.helperSpec(""))
	refusedWithFix(t, err, "Insufficient memory")
}

func TestClusterAdmitsOurPodsAndNoOthers(t *testing.T) {
	t.Parallel()
	c := clusterOf(openEngine(t))
	ours := &pod{cluster: c, spec: boxSpec{role: roleCheck, user: defaultUser}, image: c.cfg.Cluster.HelperImage}
	spec, err := json.Marshal(ours.draw().spec)
	must(t, err)
	user := testcluster.User(t)
	create := func(manifest string) error {
		_, err := testcluster.Try(user, manifest, "create", "--dry-run=server", "--validate=false", "-f", "-")
		return err
	}
	refused := func(name, policy string, err error) {
		if err == nil || !strings.Contains(err.Error(), "ValidatingAdmissionPolicy 'ralph-box-"+policy) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	good := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":` + string(spec) + "}"
	must(t, create(good))
	const unprivileged = `"allowPrivilegeEscalation":false`
	for name, change := range map[string][2]string{
		"privileged":          {unprivileged, `"privileged":true`},
		"escalation":          {unprivileged, `"allowPrivilegeEscalation":true`},
		"a host path":         {`"emptyDir":{}`, `"hostPath":{"path":"/nowhere"}`},
		"a secret":            {`"emptyDir":{}`, `"secret":{"secretName":"s"}`},
		"a token's volume":    {`"emptyDir":{}`, `"projected":{"sources":[{"serviceAccountToken":{"path":"t"}}]}`},
		"a token":             {`"automountServiceAccountToken":false`, `"automountServiceAccountToken":true`},
		"the host's network":  {`"hostname"`, `"hostNetwork":true,"hostname"`},
		"another network":     {`"metadata":{`, `"metadata":{"annotations":{"k8s.v1.cni.cncf.io/networks":"lan"},`},
		"the host's process":  {`"hostname"`, `"hostPID":true,"hostname"`},
		"a chosen node":       {`"hostname"`, `"nodeName":"localhost","hostname"`},
		"every taint":         {`"hostname"`, `"tolerations":[{"operator":"Exists"}],"hostname"`},
		"no seccomp":          {"RuntimeDefault", "Unconfined"},
		"root":                {`"runAsNonRoot":true`, `"runAsNonRoot":false`},
		"a second NET_ADMIN":  {`{"drop"`, `{"add":["NET_ADMIN"],"drop"`},
		"more than NET_ADMIN": {`["NET_ADMIN"]`, `["NET_ADMIN","SYS_ADMIN"]`},
		"another seal":        {`["/ralph-box/guest","pod","seal"]`, `["sh"]`},
		"a hook in the seal":  {`"name":"seal",`, `"name":"seal","args":["x"],`},
		"another program":     {`["/ralph-box/guest","pod","hold"]`, `["sh"]`},
		"a port":              {`"name":"box",`, `"name":"box","ports":[{"containerPort":80,"hostPort":80}],`},
	} {
		refused(name, "pods", create(strings.Replace(good, change[0], change[1], 1)))
	}
	refused("a plain pod", "pods", create(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},
		"spec":{"containers":[{"name":"c","image":"none"}]}}`))

	job := `{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"j"},"spec":{"parallelism":0,
		"activeDeadlineSeconds":9,"ttlSecondsAfterFinished":0,"template":{"spec":` + string(spec) + "}}}"
	must(t, create(job))
	refused("a job with pods", "jobs", create(strings.Replace(job, `"parallelism":0`, `"parallelism":1`, 1)))
	refused("a job with no end", "jobs", create(strings.Replace(job, `"activeDeadlineSeconds":9,`, "", 1)))
	refused("another's volume", "claims", create(`{"apiVersion":"v1","kind":"PersistentVolumeClaim",
		"metadata":{"name":"c"},"spec":{"volumeName":"theirs","accessModes":["ReadWriteOnce"],
		"resources":{"requests":{"storage":"1Gi"}}}}`))

	must(t, ours.submit(t.Context()))
	_, err = testcluster.Try(user, "", "patch", "job", c.leases.run, "--type=merge", "--dry-run=server",
		"-p", `{"spec":{"parallelism":1}}`)
	if err == nil {
		t.Error("a lease was given pods")
	}
	_, err = testcluster.Try(testcluster.Administrator(t), "", "debug", ours.made.Metadata.Name,
		"--image", ours.image, "--profile=restricted")
	refused("an ephemeral container", "pods", err)
}
