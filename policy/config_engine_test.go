package policy

import (
	"strings"
	"testing"
)

func TestOnlyTheOperatorChoosesACluster(t *testing.T) {
	const cluster = "engine = \"kubernetes\"\nhelper_image = \"busybox\"\n"
	for _, c := range []struct {
		user, project, machine string
		flags                  []Flag
		refusal                string
	}{
		{user: cluster},
		{user: "helper_image = \"busybox\"\n", flags: []Flag{{Name: "engine", Value: "kubernetes"}}},
		{project: "engine = \"kubernetes\"\n", refusal: "engine"},
		{user: cluster, project: "namespace = \"kube-system\"\n", refusal: "namespace"},
		{user: cluster, project: "helper_image = \"theirs\"\n", refusal: "helper_image"},
		{user: "engine = \"kubernetes\"\n", refusal: "needs a helper image"},
		{user: cluster + "namespace = \"a/../b\"\n", refusal: "a namespace's name"},
		{flags: []Flag{{Name: "namespace", Value: "boxes"}}, refusal: "the engine is Docker"},
		{user: cluster, machine: "images = [\"ours:*\"]\n", refusal: "the helper image"},
		{user: cluster, machine: "pids = 100\n", refusal: "ceiling on pids"},
	} {
		got, err := Load(Sources{
			Flags: c.flags, Getenv: func(string) string { return "" }, User: File{Name: "user", Data: []byte(c.user)},
			Project: File{Name: "project", Data: []byte(c.project)},
			Machine: File{Name: "machine", Data: []byte(c.machine)},
		})
		switch {
		case c.refusal == "" && (err != nil || !got.Box.OnCluster() || got.Box.Namespace != "ralph-box"):
			t.Errorf("%+v: got %+v, %v", c, got.Box, err)
		case c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)):
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
