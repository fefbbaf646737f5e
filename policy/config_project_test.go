package policy

import (
	"encoding/json"
	"slices"
	"testing"
)

func spelt(choices []Choice) (list []string) {
	for _, c := range choices {
		list = append(list, c.Key+"="+c.Value)
	}
	return list
}

func TestTheOperatorsStricterValueStays(t *testing.T) {
	const loose = "require_verify = false\nreview = false\nmax_file_size = '1GiB'\nmax_changed_files = 9000\n"
	const strict = "require_verify = true\nreview = true\nmax_file_size = '1MiB'\nmax_changed_files = 10\n"
	c := inputs{user: strict, project: loose}.loads(t, "require_verify=true from config.toml:1",
		"review=true from config.toml:2", "max_file_size=1MiB", "max_changed_files=10")
	if got := c.ProjectChoices(); len(got) > 0 {
		t.Errorf("overruled values are listed: %v", got)
	}
	inputs{user: loose, project: strict}.loads(t, "review=true from box.toml:2", "max_changed_files=10")
	inputs{user: strict, project: loose, flags: "review=false"}.loads(t, "review=false from --review")
}

func TestProjectChoicesAndLifts(t *testing.T) {
	c := inputs{
		user:  "unprotect = ['mine']\nprotect = ['a']",
		flags: "unprotect=both setup=typed allow-secrets=typed.pem protect=b",
		project: "check = 'make'\nsetup = 'theirs'\nunprotect = ['mine', 'both', 'theirs']\n" +
			"protect = ['a', 'b', 'c']\n" +
			"tests = 'report'\nallow_secrets = ['dev.pem']\nmax_changed_files = 7\nmax_file_size = '1GiB'\n" +
			"[[services]]\nname = 'db'\nimage = 'postgres'",
	}.loads(t)
	data, err := json.Marshal(c)
	var saved Config
	if err != nil || json.Unmarshal(data, &saved) != nil {
		t.Fatal("the configuration was not stored", err)
	}
	lifts := []string{"unprotect=theirs", "tests=report", "max_file_size=1GiB", "allow_secrets=dev.pem"}
	all := []string{
		"check=make", "protect=c", lifts[0], lifts[1], lifts[2],
		"max_changed_files=7", lifts[3], "services.db=postgres",
	}
	for _, c := range []Config{c, inputs{saved: &saved}.loads(t)} {
		if got := spelt(c.ProjectChoices()); !slices.Equal(got, all) {
			t.Errorf("choices: %q", got)
		}
		if got := spelt(c.ProjectLifts()); !slices.Equal(got, lifts) {
			t.Errorf("lifts: %q", got)
		}
		rules := c.GateRules()
		if !slices.Equal(rules.OperatorProtect, []string{"a", "b"}) ||
			!slices.Equal(rules.OperatorUnprotect, []string{"mine", "both"}) {
			t.Errorf("rules: %+v", rules)
		}
		if got := c.Exceptions(); len(got) != 1 || got[0].Detail != "typed.pem" {
			t.Errorf("exceptions: %+v", got)
		}
	}
}

func TestTheMachineCanForbidAProjectsAllowSecrets(t *testing.T) {
	inputs{project: "allow_secrets = ['a']", machine: "[exceptions]\nallow_secrets = false"}.isRefused(t,
		"allow_secrets is forbidden")
}

func TestTestResultsStayInTheWorkspace(t *testing.T) {
	inputs{project: "test_results = ['*.{xml,tap}', '.out/a.xml']"}.loads(t, "test_results=*.{xml,tap}, .out/a.xml")
	for _, glob := range []string{"/tmp/a", "../a", "a/../../b", "~/a", "{a,/etc}/b", "{a,..}/b", ".{.,a}/b", `a\b`} {
		inputs{project: "test_results = ['" + glob + "']"}.isRefused(t, "is not a glob")
	}
}
