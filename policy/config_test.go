package policy

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// inputs is Sources in short. Flags and variables are NAME=VALUE, separated by spaces.
type inputs struct {
	flags, vars, project, user, machine string
	saved                               *Config
}

func (in inputs) sources() Sources {
	vars := map[string]string{"HOME": "/home/u"}
	for word := range strings.FieldsSeq(in.vars) {
		name, value, _ := strings.Cut(word, "=")
		vars[name] = value
	}
	src := Sources{
		Getenv: func(name string) string { return vars[name] }, Saved: in.saved,
		Project: File{"box.toml", []byte(in.project)}, User: File{"config.toml", []byte(in.user)},
		Machine: File{"policy.toml", []byte(in.machine)},
	}
	for word := range strings.FieldsSeq(in.flags) {
		name, value, _ := strings.Cut(word, "=")
		src.Flags = append(src.Flags, Flag{name, value})
	}
	return src
}

// loads checks each "key=text" or "key=text from origin" against the values in force.
func (in inputs) loads(t *testing.T, want ...string) Config {
	t.Helper()
	c, err := Load(in.sources())
	if err != nil {
		t.Fatalf("%+v: %v", in, err)
	}
	got := map[string]Value{}
	for _, v := range c.Values() {
		got[v.Key] = v
	}
	for _, w := range want {
		key, text, _ := strings.Cut(w, "=")
		if v, ok := got[key]; !ok || (text != v.Text && text != v.Text+" from "+v.Origin.String()) {
			t.Errorf("%+v: %s=%s from %s; want %s", in, key, v.Text, v.Origin, w)
		}
	}
	return c
}

func (in inputs) isRefused(t *testing.T, want string) {
	t.Helper()
	_, err := Load(in.sources())
	if err == nil || !strings.Contains(err.Error(), want) || hint.Fix(err) == "" {
		t.Errorf("%+v: got %v (fix %q); want %q and a fix", in, err, hint.Fix(err), want)
	}
}

func TestConfigDefaults(t *testing.T) {
	c, err := Load(Sources{})
	want := Limits{
		MaxIterations: 50, MaxHours: 8, MaxCost: 20, MaxTokensPerHour: 200000,
		PassTimeout: 30 * time.Minute, CheckTimeout: 30 * time.Minute,
		IdleTimeout: 15 * time.Minute, MaxNoChange: 3, MaxNoProgress: 3, MaxAgentFailures: 3, OnStuck: "next",
		Parallel: 1,
	}
	if err != nil || c.Limits != want || c.IsSet("max_cost") || c.Exceptions() != nil ||
		!c.UsesPlan() || c.Work.Promise != "COMPLETE" {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestConfigPrecedence(t *testing.T) {
	in := inputs{user: "max_iterations = 40"}
	in.loads(t, "max_iterations=40 from config.toml:1")
	in.project = "\nmax_iterations = 30"
	in.vars = "MAX_ITER="
	in.loads(t, "max_iterations=30 from box.toml:2")
	in.vars = "MAX_ITER= MAX_ITERATIONS=020"
	in.loads(t, "max_iterations=20 from MAX_ITERATIONS")
	in.vars = "MAX_ITER=15 MAX_ITERATIONS=20"
	in.loads(t, "max_iterations=15 from MAX_ITER")
	in.vars = "MAX_ITER=junk"
	in.flags = "max-iterations=5 --max-runs=010"
	if c := in.loads(t, "max_iterations=10 from --max-runs"); !c.IsSet("max_iterations") {
		t.Error("not marked as set")
	}
	inputs{user: `protect = "a"`, project: `protect = ["b", "a"]`, flags: "protect=c,d protect=e"}.loads(t,
		"protect=a, b, c,d, e from --protect, box.toml:1, config.toml:1")
	inputs{user: `check = "x"`, project: `check = ""`}.loads(t, "check=x")
}

func TestConfigOtherSpellings(t *testing.T) {
	inputs{
		vars: "CHECK_CMD=c AGENT_CMD=a MAX_HOURS=.5 MAX_COST_USD=$3 STEWARD_DAILY_USD_CAP=4 MAX_TOKENS_PER_HOUR=0 " +
			"PASS_TIMEOUT=90 MAX_NO_PROGRESS=7 RALPH_REQUIRE_HOOKS=1",
	}.loads(t, "check=c", "agent_cmd=a", "max_hours=0.5", "max_cost=3", "daily_cap=4", "max_tokens_per_hour=none",
		"pass_timeout=1m30s", "max_no_change=7", "max_no_progress=3", "require_hooks=true")
	inputs{flags: "plan-file=p max-no-change-runs=4 max-no-progress-runs=5 allow-host=Example.COM.:0443 " +
		"allow-host=[::1]:80 copy-in=~/x name=登录"}.
		loads(t, "plan=p", "max_no_change=4", "max_no_progress=5",
			"allow_host=example.com:443, [::1]:80", "copy_in=/home/u/x", "name=登录")
}

func TestConfigRefusesBadValues(t *testing.T) {
	const badFlags = `
		max-iterations=201 max-iterations=0 max-iterations=2.5 max-cost=NaN max-cost=-1 max-cost=0 max-cost=none
		max-cost=1,50 daily-cap=0 max-hours=Inf max-hours=721 pass-timeout=0 pass-timeout=-1s memory=512 cpus=0
		pids=0 promise= promise=<promise>X check= on-stuck=go tests=off provider=acme yes=maybe name=../x name=a/b
		name=a.lock name=-x name=$(id) branch=-f branch=a..b branch=a//b branch=refs/heads/main branch=HEAD
		branch=a;b remote=--exec image=-v model=-x packages=a;b registries=cpan env=1A protect=[ protect=../x
		allow-host=https://a.example allow-host=*.example allow-host=a:0 upstream=a.example
		upstream=https://a.example/?k=1 preset=nope protect=!a unprotect=. unprotect=.ralph/ unprotect=**
		unprotect=.ralph/* unprotect=./.RALPH/Box.toml unprotect=prompt.md`
	for flag := range strings.FieldsSeq(badFlags + " check=a\x1b[2Kb check=a\u202eb check=\xff") {
		name, _, _ := strings.Cut(flag, "=")
		inputs{flags: flag}.isRefused(t, "--"+name)
	}
	inputs{flags: "prompt-file=docs/p.md unprotect=docs/**"}.isRefused(t, "covers docs/p.md")
	inputs{flags: "hosted-search"}.isRefused(t, "is not a flag")
	inputs{flags: "env=NOPE"}.isRefused(t, "NOPE, which is not set")
	inputs{vars: "MAX_ITER=999"}.isRefused(t, "MAX_ITER: 999 is not between 1 and 200")
}

func TestOneLayerMayNameTheAgentThatItsCommandHides(t *testing.T) {
	const both = "agent = 'claude'\nagent_cmd = './w'"
	inputs{flags: "agent=claude agent-cmd=./w"}.loads(t, "agent=claude", "agent_cmd=./w")
	inputs{project: both, flags: "agent-cmd=./x agent=codex"}.loads(t, "agent=codex", "agent_cmd=./x")
	inputs{project: both}.loads(t, "agent=claude", "agent_cmd=./w")
	inputs{project: both, flags: "agent=codex"}.loads(t, "agent=codex", "agent_cmd=")
	inputs{project: both, flags: "agent-cmd=./x"}.loads(t, "agent=", "agent_cmd=./x")
}

func TestConfigModes(t *testing.T) {
	for _, flags := range []string{
		"planner-only builder-only", "planner-then-builder preset=ad-hoc",
		"prompt=a prompt-file=b",
		"planner-only until-green", "provider=none upstream=http://127.0.0.1",
	} {
		inputs{flags: flags}.isRefused(t, "conflicts with")
	}
	inputs{flags: "target-items=3"}.isRefused(t, "for a planner")
	inputs{flags: "pr push=false"}.isRefused(t, "needs a push")
	inputs{flags: "pr"}.loads(t, "push=true from --pr")
	inputs{user: "pr = true", flags: "push=false"}.loads(t, "push=false", "pr=false")
	inputs{project: "planner_only = true\nprompt_file = 'p'", flags: "builder-only prompt=x"}.loads(t,
		"planner_only=false", "prompt_file=")
	inputs{project: "agent = 'claude'\nmodel = 'opus'", flags: "agent=codex"}.loads(t, "model= from default")
	inputs{project: "agent = 'claude'\nmodel = 'opus'", flags: "agent=claude"}.loads(t, "model=opus")
	for flags, want := range map[string]bool{
		"prompt=x": false, "prompt=x next": true, "prompt=x plan=q": true, "prompt=x planner-only": true,
	} {
		if got := (inputs{project: "plan = 'p'", flags: flags}).loads(t).UsesPlan(); got != want {
			t.Errorf("%s: UsesPlan = %v", flags, got)
		}
	}
	const mine = "[[presets.mine.steps]]\nkind = 'build'\nwrite = ['docs/**']\nbudget = 2\n[[presets.mine.steps]]\n" +
		"kind = 'review'\nmodel = 'm'"
	for flags, want := range map[string][]Step{
		"":                     {usualBuild},
		"planner-only":         {usualPlan},
		"planner-then-builder": {usualPlan, usualBuild},
		"preset=engineering-delivery review-agent=codex": {usualBuild,
			{Name: "review", Kind: "review", Budget: 1, Agent: "codex"}, usualFix},
		"preset=mine review-agent=codex": {{Name: "build", Kind: "build", Write: []string{"docs/**"},
			Budget: 2}, {Name: "review", Kind: "review", Budget: 1, Model: "m"}},
	} {
		if got := (inputs{project: mine, flags: flags}).loads(t).Steps(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: steps %+v", flags, got)
		}
	}
}

func TestProjectFileHoldsOnlyAllowedKeys(t *testing.T) {
	// Listed here too, so that a key cannot be opened to projects by accident.
	allowed := strings.Fields(`
		plan next prompt prompt_file promise check final_check setup branch name require_verify agent agent_cmd
		model effort mcp provider require_hooks same_session screenshots builder_only planner_only
		planner_then_builder target_items preset until_green review review_agent review_model max_iterations
		max_hours max_cost max_pass_cost daily_cap max_tokens_per_hour pass_timeout check_timeout idle_timeout
		max_no_change max_no_progress on_stuck max_agent_failures protect unprotect tests max_file_size
		max_changed_files image packages registries memory cpus pids max_disk allow_secrets test_results devcontainer`)
	for _, s := range Settings() {
		if !slices.Contains(allowed, s.Key) {
			inputs{project: s.Key + " = 'true'"}.isRefused(t, "is the operator's to set")
		}
	}
	for _, table := range []string{
		"[prices.m]\ninput = 0\noutput = 0", "[agents.a]", "[providers.openai]\nkey_command = 'x'",
		"[[registry_tokens]]", "[notify]",
	} {
		inputs{project: table}.isRefused(t, "is the operator's to set")
	}
	inputs{project: `"notify.command" = "x"`}.isRefused(t, "not a known key")
}

func TestProjectFileCannotLoosenALimit(t *testing.T) {
	for _, line := range []string{
		"max_cost = 21", "max_hours = 9", "max_iterations = 51", "max_tokens_per_hour = 0",
		"memory = '5g'", "cpus = 5", "pids = 5000", "max_disk = '1t'",
		"daily_cap = 6", "daily_cap = 'none'", "max_pass_cost = 2", "require_hooks = false", "tests = 'keep'",
	} {
		inputs{project: line,
			user: "daily_cap = 5\nmax_pass_cost = 1\nrequire_hooks = true\ntests = 'frozen'"}.isRefused(t,
			"a project cannot go beyond")
	}
	inputs{project: "max_cost = 30\ndaily_cap = 9\ntests = 'report'", user: "max_cost = 30"}.loads(t,
		"max_cost=30", "daily_cap=9", "tests=report")
	inputs{project: "max_cost = 30", flags: "max-cost=25"}.loads(t, "max_cost=25")
}

func TestProjectFileStaysInTheRepository(t *testing.T) {
	for _, file := range []string{
		"/etc/passwd", "../x", "a/../../x", "~/.netrc", ".git/config", "sub/.GIT/config", `..\x`,
	} {
		inputs{project: "plan = '" + file + "'"}.isRefused(t, "inside the repository")
		inputs{project: "prompt_file = '" + file + "'"}.isRefused(t, "inside the repository")
	}
	inputs{project: "prompt_file = 'app/.env'"}.isRefused(t, "hidden file")
	inputs{project: "prompt_file = './.ralph/p.md'"}.loads(t, "prompt_file=./.ralph/p.md")
	inputs{project: "branch = 'develop'"}.isRefused(t, "must begin ralph/")
	inputs{flags: "plan=../x branch=develop"}.loads(t, "plan=../x", "branch=develop")
}

func TestConfigFileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nchek = 'x'":              "config.toml:2: chek is not a known key; the nearest is check",
		"check = 'x'\nCHECK = 'y'":  "config.toml:2: CHECK is not a known key; the nearest is check",
		"max-cost = 1":              "the nearest is max_cost",
		"[notify]\nwebook = 'x'":    "the nearest is webhook",
		"new = 1\nversion = 2":      "reads version 1",
		"check = true":              "check must be text",
		"promise = ''":              "is empty",
		"max_cost = nan":            "not a number",
		"max_cost = [1]":            "single value",
		"\ncheck = “make test”":     "config.toml:2: curly quotes",
		"check\u00a0= 'x'":          "non-breaking",
		"```toml":                   "code fence",
		"check: make":               "colon",
		"<<<<<<< HEAD":              "merge conflict",
		"check = make test":         "config.toml:1:",
		"[prices.m]\ninput = 1":     "prices.m.output is missing",
		"[prices.m]\ninput = -1":    "0 or more",
		"[prices.m]\nInput = 1":     "the nearest is input",
		"[agents.a]\nbinry = 'x'":   "the nearest is binary",
		"[providers.acme]":          "bad name",
		"[providers.openai]":        "either key_file or key_command",
		"[presets.ad-hoc]":          "is built in",
		"[presets.p]":               "1 to 20 steps",
		"[[presets.p.steps]]":       "kind is missing",
		"[[services]]\nname = 'db'": "image is missing",
		"[[services]]\nimage = 'i'": "no name",

		"providers.openai.key_file = 'key'":                                          "absolute path",
		"presets.p.steps = [{kind = 'review', write = ['a']}]":                       "a reviewer changes nothing",
		"presets.p.steps = [{kind = 'fix', write = []}]":                             "may write nothing",
		"presets.p.steps = [{kind = 'fix', budget = 0}]":                             "budget",
		"presets.p.steps = [{kind = 'fix'}, {kind = 'fix'}]":                         "two steps named fix",
		"services = [{name = 'db', image = 'i', user = '00:5'}]":                     "is root",
		"services = [{name = 'db', image = 'i', privileged = true}]":                 "not a known key",
		"services = [{name = 'db', image = 'i'}, {alias = 'db', image = 'j'}]":       "db twice",
		"registry_tokens = [{origin = 'https://r.example/npm', variable = 'T'}]":     "no path",
		"registry_tokens = [{origin = 'https://r.example', variable='T', file='/'}]": "exactly one",
	} {
		inputs{user: text}.isRefused(t, want)
	}
}

func TestConfigFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "check = 'тест'\nsetup = '''\na\nb'''\n"
	wide := func(s string, big bool) string {
		var b []byte
		for _, u := range utf16.Encode([]rune(s)) {
			if big {
				u = u<<8 | u>>8
			}
			b = append(b, byte(u), byte(u>>8))
		}
		return string(b)
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for _, text := range []string{
		clean, crlf, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r"),
		wide("\ufeff"+crlf, false), wide("\ufeff"+clean, true),
	} {
		inputs{project: text}.loads(t, "check=тест", "setup=a\nb from box.toml:2")
	}
	inputs{project: "check = 'x'\n# caf\xe9"}.isRefused(t, "box.toml:2: the line has letters that are not UTF-8")
	inputs{project: "protect = 'caf\xe9/**'"}.isRefused(t, "not UTF-8")
}

func TestConfigTables(t *testing.T) {
	c := inputs{
		user: `prices."gpt-4.1" = {input = 2, output = 8.5}
providers.openai.key_file = "~/key"
registry_tokens = [{origin = "HTTPS://R.example:443/", variable = "T"}]
services = [{name = "db", image = "old"}]`,
		project: `services = [{alias = "db", image = "new", env = {A = "b"}}]`,
	}.loads(t, "services.db=new from box.toml:1")
	got := []any{c.Agent.Prices["gpt-4.1"], c.Credentials, c.Box.Services}
	want := []any{
		prices.Rates{Input: 2, Output: 8.5, CacheRead: 2, CacheWrite: 4},
		Credentials{map[string]ProviderKey{"openai": {KeyFile: "/home/u/key"}},
			[]RegistryToken{{Origin: "https://r.example", Variable: "T"}}, nil},
		[]Service{{Name: "db", Alias: "db", Image: "new", Env: map[string]string{"A": "b"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
