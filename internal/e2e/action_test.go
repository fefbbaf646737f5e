package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"
)

type actionFile struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Steps []struct {
			ID, Run string
			Env     map[string]string
		}
	}
}

// actionJob plays a runner's part for the steps of action.yml.
type actionJob struct {
	*project
	action     actionFile
	root, temp string
	inputs     map[string]string
}

func newActionJob(p *project, inputs map[string]string) actionJob {
	root, err := filepath.Abs("../..")
	p.must(err)
	j := actionJob{project: p, root: root, temp: p.t.TempDir(), inputs: map[string]string{}}
	data, err := os.ReadFile(filepath.Join(root, "action.yml"))
	p.must(err)
	p.must(yaml.Unmarshal(data, &j.action))
	for name, input := range j.action.Inputs {
		j.inputs[name] = input.Default
	}
	j.inputs["token"], j.inputs["binary"], j.inputs["image"] = forgeToken, binary, p.image
	for name, value := range inputs {
		j.inputs[name] = value
	}
	return j
}

var actionInput = regexp.MustCompile(`^\$\{\{ inputs\.([\w-]+) }}$`)

func (j actionJob) step(id string) *process {
	for _, step := range j.action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			j.t.Fatalf("an expression is spliced into a shell line: %s", step.Run)
		}
		if step.ID != id {
			continue
		}
		env := append(slices.Clone(j.env), "GITHUB_ACTIONS=true", "GITHUB_ACTION_PATH="+j.root,
			"RUNNER_TEMP="+j.temp, "GITHUB_SERVER_URL=https://github.example",
			"GITHUB_OUTPUT="+filepath.Join(j.temp, "output"), "GITHUB_STEP_SUMMARY="+filepath.Join(j.temp, "summary"))
		for name, expression := range step.Env {
			value, declared := j.inputs[actionInput.ReplaceAllString(expression, "$1")]
			if !declared {
				j.t.Fatalf("%s is no input", expression)
			}
			env = append(env, name+"="+value)
		}
		shell := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		return j.start(nil, func(cmd *exec.Cmd) { cmd.Path, cmd.Args, cmd.Env = shell.Path, shell.Args, env })
	}
	j.t.Fatalf("there is no step %s", id)
	return nil
}

// finish waits for the run step, collects, and returns the run step's result and the outputs.
func (j actionJob) finish(run *process, code int) (result, string) {
	j.t.Helper()
	r := run.wait()
	if collected := j.step("collect").wait(); r.code != code || collected.code != 0 {
		j.t.Fatalf("want exit %d; got %s\nand then %s", code, r, collected)
	}
	return r, j.written("output")
}

func (j actionJob) written(name string) string {
	data, _ := os.ReadFile(filepath.Join(j.temp, name)) // no file is no text
	return string(data)
}

func TestANightlyJobLeavesOneBranchAndOnePullRequest(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	f := newForge(p)
	night := func(agent string) (actionJob, result, string) {
		j := newActionJob(f.checkout(t),
			map[string]string{"max-iterations": "1", "args": "--agent-cmd\n" + agent + "\n"})
		r, outputs := j.finish(j.step("run"), 0)
		return j, r, outputs
	}

	j, r, outputs := night(honest +
		`; env > env.txt; cat .git/config >> env.txt; echo "- [ ] my own idea" >> "$RALPH_PLAN"`)
	r.says("::group::")
	contains(t, outputs, "branch=ralph/plan\n", "reason=max_iterations\n", "cost=0\n", "/pull/1001\n")
	contains(t, j.written("summary"), "# ralph-box run ", "one")
	lacks(t, f.Git("show", "ralph/plan:env.txt")+r.stderr, forgeToken, "extraheader")
	records, err := filepath.Glob(filepath.Join(j.temp, "*", "records", "*"))
	p.must(err)
	contains(t, strings.Join(records, " "), "REPORT.md", "journal.jsonl", "log")
	lacks(t, strings.Join(records, " "), "private.git")
	first := f.api.Pulls()[0]

	// By day the default branch moves on, and its configuration is the one that counts.
	p.Commit("Ask for more", map[string]string{
		".ralph/box.toml": "check = \"sh check.sh && echo stricter\"\n",
		".ralph/plan.md":  checklist("one", "two", "later"),
	})
	p.Git("push", "--quiet", "origin", "main")

	_, r, outputs = night(honest)
	r.says("as pushed to origin", "the gate accepts origin/ralph/plan", "HEAD has moved on", "echo stricter")
	contains(t, outputs, "reason=complete\n") // so the agent's own idea was not taken for work
	equal(t, f.refs(), "refs/heads/main", "refs/heads/ralph/plan")
	equal(t, strings.Fields(f.Git("log", "--format=%s", "main..ralph/plan")), "two", "one")
	equal(t, []string{f.Git("rev-parse", "main")}, p.Git("rev-parse", "main"))
	pulls := f.api.Pulls()
	if len(pulls) != 1 || !pulls[0].Draft || pulls[0].Head != "ralph/plan" || pulls[0].Base != "main" ||
		pulls[0].Body == first.Body {
		t.Fatalf("got %+v, after %+v", pulls, first)
	}
	contains(t, pulls[0].Body, "complete")
}

func TestACancelledJobPushesOnlyWhatWasVerified(t *testing.T) {
	t.Parallel()
	f := newForge(newProject(t, "one", "two"))
	agent := honest + `; [ $RALPH_PASS = 1 ] || { echo asleep-$RALPH_PASS; sleep 3600; }`
	j := newActionJob(f.checkout(t), map[string]string{"args": "--agent-cmd=" + agent})
	run := j.step("run")
	run.await("asleep-2")
	j.must(run.cmd.Process.Signal(syscall.SIGINT)) // as a runner does: to the step's process alone
	_, outputs := j.finish(run, 0)
	contains(t, outputs, "reason=stopped\n")
	equal(t, strings.Fields(f.Git("log", "--format=%s", "main..ralph/plan")), "one")
	contains(t, f.api.Pulls()[0].Body, "stopped")
}

// actionStandIn is a ralph-box that is a shell script.
func actionStandIn(p *project, script string) string {
	path := filepath.Join(p.t.TempDir(), "ralph-box")
	p.must(os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700))
	return path
}

func TestTheActionFailsAsFailOnSays(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	// Its exit code is the plan's name.
	standIn := actionStandIn(p, `printf '%s\n' "$@" >&2; printf '{\n  "exit_reason": "some"\n}\n'; exit ${2#*=}`)
	for _, c := range []struct {
		failOn, code string
		want         int
	}{
		{"refused", "2", 0}, {"refused", "5", 5}, {"", "5", 0}, {"", "1", 1}, {"stuck, budget", "6", 6},
		{"stuck\npasses", "2", 2}, {"typo", "0", 1},
	} {
		j := newActionJob(p, map[string]string{"binary": standIn, "fail-on": c.failOn, "plan": c.code})
		if r := j.step("run").wait(); r.code != c.want {
			t.Errorf("%+v: got %s", c, r)
		}
	}
	const odd = `a "b" $(echo c); 'd' *`
	j := newActionJob(p, map[string]string{"binary": standIn, "plan": "0", "check": odd, "args": odd})
	j.step("run").wait().says("\n--check="+odd+"\n", "\n"+odd+"\n")
	j.inputs["timeout-minutes"] = "360"
	j.step("run").wait().says("timeout-minutes must be")
}

func TestTheActionPushesForARunThatWasKilled(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	f := newForge(p)
	head := p.Commit("Landed", map[string]string{"one.txt": "done"})
	j := newActionJob(p, map[string]string{"binary": actionStandIn(p, `[ $1 != report ] || exec echo "report of $2"
		[ $1 = status ] || exit 2
		printf '  "%s": %s,\n' run_id '"last"' run_dir '"`+t.TempDir()+
		`"' status '"crashed"' iteration 1 branch '"ralph/plan"' baseline '"0"' head '"`+head+`"'`)})
	_, outputs := j.finish(j.step("run"), 2)
	contains(t, outputs, "reason=crashed\n")
	contains(t, j.written("summary"), "report of last")
	equal(t, []string{f.Git("rev-parse", "ralph/plan")}, head)
}
