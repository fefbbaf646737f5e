package policy

import (
	"strings"
	"testing"
)

func TestCeilingLowersADefault(t *testing.T) {
	c := inputs{machine: "max_cost = 5\ndaily_cap = 9\nmemory = '1g'\nmax_hours = 24\nruntime = 'runsc'\n" +
		"halt = true\nsyslog = true\nmax_concurrent_runs = 2"}.
		loads(t, "max_cost=5 from the ceiling in policy.toml", "daily_cap=9", "memory=1GiB",
			"max_hours=8 from default", "runtime=runsc", "machine.max_hours=24")
	if m := c.Machine; !m.Halt || !m.Syslog || m.MaxRuns != 2 || c.IsSet("max_cost") {
		t.Errorf("got %+v", c)
	}
}

func TestCeilingRefusesAnExplicitValue(t *testing.T) {
	const machine = "max_cost = 5\nmax_tokens_per_hour = 10\ndaily_cap = 9\nruntime = 'runsc'"
	for _, in := range []inputs{
		{flags: "max-cost=6"}, {vars: "MAX_COST_USD=6"}, {project: "max_cost = 6"}, {user: "max_cost = 20"},
		{flags: "max-tokens-per-hour=0"}, {flags: "daily-cap=none"},
	} {
		in.machine = machine
		in.isRefused(t, "above the ceiling")
	}
	inputs{machine: machine, flags: "runtime=runc"}.isRefused(t, "runsc is required in policy.toml")
	inputs{machine: machine, user: "max_cost = 50", flags: "max-cost=5 runtime=runsc"}.loads(t, "max_cost=5")
}

func TestMachineForbidsEachException(t *testing.T) {
	for _, line := range []string{
		"env = 'A=b'", "copy_in = '/x'", "allow_registries = true",
		"allow_host = 'a.example'", "setup_host = 'a.example'",
		"private_hosts = 'a.example'", "hosted_search = true", "request_fields = 'a'",
		"allow_overage = true", "push = true",
	} {
		name, _, _ := strings.Cut(line, " ")
		inputs{user: line, machine: "[exceptions]\n" + name + " = false"}.isRefused(t, name+" is forbidden")
		c := inputs{user: line, machine: "[exceptions]\n" + name + " = true"}.loads(t)
		if list := c.Exceptions(); len(list) != 1 || list[0].Name != name {
			t.Errorf("%s: exceptions %+v", line, list)
		}
	}
	inputs{flags: "pr", machine: "exceptions.push = false"}.isRefused(t, "--pr: the exception push")
	m := inputs{machine: "exceptions.on_target_branch = false"}.loads(t).Machine
	if m.CheckException(OnTargetBranch) == nil || m.CheckException("unheard_of") == nil ||
		m.CheckException("push") != nil {
		t.Errorf("wrong decision from %+v", m)
	}
}

func TestMachineListsImages(t *testing.T) {
	const machine = `images = ["golang:1.*", "ralph-box*", "redis", "r.example/team/*"]`
	m := inputs{machine: machine}.loads(t).Machine
	for ref, want := range map[string]bool{
		"golang:1.26": true, "docker.io/library/golang:1.26": true, "redis:latest": true,
		"ralph-box-agent:abc": true, "r.example/team/a/b:1": true,
		"golang": false, "golang:1x26": false, "redis:7": false, "other/golang:1.26": false,
		"ralph-box.example/x": false, "ralph-box/x": false,
		"r.example/teams/a": false, "r.example.other/team/a": false, "": false,
	} {
		if err := m.CheckImage(ref); (err == nil) != want {
			t.Errorf("%q: %v", ref, err)
		}
	}
	inputs{machine: machine, project: "image = 'x'"}.isRefused(t, "not among those allowed")
	inputs{machine: machine, project: "services = [{name = 'db', image = 'x'}]"}.isRefused(t,
		"services.db (box.toml:1)")
	if storedConfig(t, inputs{machine: "images = []"}.loads(t)).Machine.CheckImage("x") == nil {
		t.Error("an empty list allowed an image")
	}
}

func TestMachineListsUpstreams(t *testing.T) {
	const machine = `upstreams = ["https://a.example/v1/", "https://b.example"]`
	c := inputs{machine: machine}.loads(t)
	for url, want := range map[string]bool{
		"https://A.example:443/v1": true, "https://a.example/v1/x": true, "https://b.example/": true,
		"https://a.example": false, "https://a.example/v10": false, "https://a.example/v1/../x": false,
		"https://a.example/v1/%2e%2e/x": false,
		"http://b.example":              false, "https://b.example.c.example": false,
		"https://b.example@c.example": false, "https://b.example:8443": false,
	} {
		if _, err := c.ResolveUpstream(url, "https://b.example"); (err == nil) != want {
			t.Errorf("%q: %v", url, err)
		}
	}
	inputs{machine: machine, flags: "upstream=https://c.example"}.isRefused(t, "not among those allowed")
}

func TestUpstreamPrecedence(t *testing.T) {
	for _, test := range []struct {
		in             inputs
		variable, want string
	}{
		{inputs{}, "", "http://provider"},
		{inputs{user: "upstream = 'http://user'"}, "", "http://user"},
		{inputs{user: "upstream = 'http://user'"}, "http://variable/", "http://variable"},
		{inputs{flags: "upstream=http://flag"}, "http://variable", "http://flag"},
	} {
		got, err := test.in.loads(t).ResolveUpstream(test.variable, "http://provider")
		if err != nil || got != test.want {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}

func TestABrokenMachinePolicyRefusesEveryRun(t *testing.T) {
	for text, want := range map[string]string{
		"max_cots = 1": "the nearest is max_cost", "check = 'x'": "not a known key",
		"halt = 'yes'": "true or false", "max_cost = 0": "not between",
		"exceptions.puhs = false": "the nearest is push", "exceptions = false": "must be a table",
		"version = 3": "reads version 1", "[": "policy.toml:1",
	} {
		inputs{machine: text}.isRefused(t, want)
	}
}
