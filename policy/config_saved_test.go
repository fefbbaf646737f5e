package policy

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
)

func storedConfig(t testing.TB, c Config) *Config {
	t.Helper()
	var back Config
	data, err := json.Marshal(c)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &back
}

const secretsFile = `notify = {webhook = "https://hooks.example/SECRET", command = "send SECRET"}
providers.openai.key_command = "echo SECRET"
providers.anthropic.headers = { x-team = "SECRET" }
registry_tokens = [{origin = "https://r.example", command = "echo SECRET"}]
`

func TestNoSecretIsStoredOrShown(t *testing.T) {
	c := inputs{user: secretsFile, flags: "env=A env=B=SECRET", vars: "A=SECRET"}.loads(t, "env=A, B")
	if c.Box.Env[0].Value != "SECRET" || c.Box.Env[1].Value != "SECRET" ||
		!strings.HasSuffix(c.Notify.Webhook, "SECRET") {
		t.Fatalf("the secrets were not loaded: %+v", c)
	}
	data, err := json.Marshal([]any{c, c.Values(), c.Exceptions()})
	if err != nil || strings.Contains(string(data), "SECRET") {
		t.Errorf("got %s, %v", data, err)
	}
	for _, in := range []inputs{
		{flags: "upstream=https://u:SECRET@a.example"},
		{flags: "upstream=https://a.example?key=SECRET"}, {flags: "env=A-B=SECRET"},
		{user: "notify.webhook = 'hooks.example/SECRET'"}, {user: "notify.webhook = 'https://hooks.example/SECRET"},
		{user: "api_key = 'SECRET'"},
		{user: "registry_tokens = [{origin = 'https://r.example', variable = 'a-SECRET'}]"},
	} {
		if _, err := Load(in.sources()); err == nil || strings.Contains(fmt.Sprint(err, hint.Fix(err)), "SECRET") {
			t.Errorf("%+v: got %v", in, err)
		}
	}
}

func TestResumeKeepsTheRunsSettings(t *testing.T) {
	first := inputs{flags: "max-cost=5 yes single-pass planner-only protect=a env=A",
		vars: "A=1", project: "check = 'old'"}.loads(t)
	saved := storedConfig(t, first)
	c := inputs{
		saved: saved, flags: "max-iterations=99 builder-only protect=b", vars: "A=2 MAX_COST_USD=500",
		project: "check = 'new'", user: secretsFile + "allow_host = 'new.example'",
	}.loads(t, "max_cost=5 from --max-cost, saved with the run", "max_iterations=99",
		"check=old", "allow_host=", "protect=a, b",
		"yes=false from default", "single_pass=false", "planner_only=false", "notify.webhook=(set) from config.toml:1")
	if c.Box.Env[0].Value != "2" || len(c.Credentials.RegistryTokens) != 1 || len(saved.Guard.Protect) != 1 {
		t.Errorf("got %+v from %+v", c, saved)
	}
	inputs{saved: saved, vars: "A=1", machine: "max_cost = 4"}.isRefused(t, "above the ceiling")
	inputs{saved: saved, vars: "A=1", machine: "exceptions.env = false"}.isRefused(t, "forbidden")
}

func TestResumeNeverSwapsAHostVariableForALiteral(t *testing.T) {
	saved := storedConfig(t, inputs{flags: "env=A=typed"}.loads(t))
	inputs{saved: saved, vars: "A=host"}.isRefused(t, "not stored")
	inputs{saved: saved, flags: "env=A=typed"}.loads(t, "env=A")
	in := inputs{user: "env = ['A=written']", vars: "A=host"}
	in.saved = storedConfig(t, in.loads(t))
	if got := in.loads(t).Box.Env[0].Value; got != "written" {
		t.Errorf("got %q", got)
	}
}

func TestStoredConfigHasAVersion(t *testing.T) {
	if err := json.Unmarshal([]byte(`{"version": 2, "limits": []}`), &Config{}); err == nil ||
		!strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
	inputs{saved: &Config{}}.isRefused(t, "version 0")
}

func TestParallelIsTheOperatorsAndIsOneInAnOlderRecord(t *testing.T) {
	var old Config
	if err := json.Unmarshal([]byte(`{"version": 1, "limits": {}}`), &old); err != nil || old.Limits.Parallel != 1 {
		t.Errorf("got %d, %v", old.Limits.Parallel, err)
	}
	saved := storedConfig(t, inputs{flags: "parallel=4"}.loads(t))
	inputs{}.loads(t, "parallel=1")
	inputs{saved: saved}.loads(t, "parallel=4")
	inputs{saved: saved, flags: "parallel=64"}.loads(t, "parallel=64")
	inputs{saved: saved, machine: "parallel = 2"}.isRefused(t, "above the ceiling")
	inputs{flags: "parallel=0"}.isRefused(t, "between 1 and 64")
	inputs{flags: "parallel=65"}.isRefused(t, "between 1 and 64")
	inputs{project: "parallel = 2"}.isRefused(t, "the operator's to set")
}
