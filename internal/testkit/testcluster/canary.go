package testcluster

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// Canary is a pod that listens, and notes each connection. Nothing in a box may reach it.
type Canary struct {
	Address string // host:port, on the cluster's own network
	name    string
}

// StartCanary returns once an ordinary pod has reached it, which Visits does not count.
func StartCanary(tb testing.TB) Canary {
	tb.Helper()
	image := Load(tb, testimage.With(tb, testimage.Spec{NoGit: true, Programs: []string{"socat"}}))
	c := Canary{name: "canary-" + strings.ToLower(rand.Text()[:8])}
	run := func(name string, command ...string) {
		Kubectl(tb, "", append([]string{"run", "-n", "default", name, "--image", image, "--image-pull-policy=Never",
			"--restart=Never", "--command", "--"}, command...)...)
		tb.Cleanup(func() {
			Kubectl(tb, "", "delete", "-n", "default", "pod", name, "--grace-period=1", "--wait=false")
		})
	}
	await := func(name, phase string) {
		Kubectl(tb, "", "wait", "-n", "default", "pod", name, "--for=jsonpath={.status.phase}="+phase, "--timeout=3m")
	}
	run(c.name, "socat", "TCP-LISTEN:8080,fork", "SYSTEM:echo visit >&2; echo HTTP/1.0 200 OK; echo; sleep 1")
	await(c.name, "Running")
	c.Address = Kubectl(tb, "", "get", "-n", "default", "pod", c.name, "-o", "jsonpath={.status.podIP}") + ":8080"
	run(c.name+"-visitor", "sh", "-c", fmt.Sprintf("until curl -s http://%s/; do sleep 0.2; done", c.Address))
	await(c.name+"-visitor", "Succeeded")
	if visits := c.Visits(tb); visits != 0 {
		tb.Fatalf("the canary counted %d visits of one pod", visits+1)
	}
	return c
}

// Visits counts the connections since StartCanary.
func (c Canary) Visits(tb testing.TB) int {
	tb.Helper()
	return strings.Count(Kubectl(tb, "", "logs", "-n", "default", c.name), "visit") - 1
}
