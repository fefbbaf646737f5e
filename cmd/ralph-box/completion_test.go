package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

func printedBy(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := newHost(nil, &stdout, &stderr, nil).execute(t.Context(), args); code != 0 {
		t.Fatalf("%v: exit %d: %s", args, code, &stderr)
	}
	return stdout.String()
}

// completionCases are command lines, and the only completion of each.
var completionCases = map[string]string{
	"ralph-box sta":                 "status",
	"ralph-box image b":             "build",
	"ralph-box run --yes --max-ite": "--max-iterations",
	"ralph-box version --j":         "--json",
}

func TestBashCompletes(t *testing.T) {
	script := printedBy(t, "completion", "bash") +
		`COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _ralph_box; echo "${COMPREPLY[*]}"`
	for line, want := range completionCases {
		got, err := exec.Command("bash", "-c", script, "bash", line).CombinedOutput()
		if err != nil || string(got) != want+"\n" {
			t.Errorf("%s: got %q, %v; want %s", line, got, err, want)
		}
	}
}

func TestTheManPageHasEveryCommandAndFlag(t *testing.T) {
	page := printedBy(t, "man")
	for _, topic := range newHost(nil, nil, nil, nil).commandTree().all() {
		if topic.commands == nil && !strings.Contains(page, `.SS "`+roff(topic.path)) {
			t.Errorf("%s is missing", topic.path)
		}
	}
	for _, want := range []string{
		`\fB\-\-max\-iterations\fR, \fB\-\-max\-runs\fR \fIN\fR`, "(default: 50); also $MAX_ITER",
		`\fB\-\-json\fR` + "\n",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is missing", want)
		}
	}
}

func TestVersion(t *testing.T) {
	if got := printedBy(t, "version"); !strings.HasPrefix(got, "ralph-box (devel) ") {
		t.Errorf("got %q", got)
	}
	if got := printedBy(t, "version", "--json"); !strings.Contains(got, `"version": "(devel)"`) {
		t.Errorf("got %q", got)
	}
}
