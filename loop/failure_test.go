package loop

import (
	"testing"

	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/sandbox"
)

func TestAFailedSetupOrBaselineNamesItsCommandCauseAndFix(t *testing.T) {
	prints := func(text string) func(*fakebox.Box) { return func(b *fakebox.Box) { b.Fail(text) } }
	ends := func(r sandbox.Result) func(*fakebox.Box) { return func(b *fakebox.Box) { b.Result = r } }
	const noNpm = "sh: 1: npm: not found"
	for name, c := range map[string]struct {
		setup, check func(*fakebox.Box)
		devcontainer bool
		flags, want  []string
	}{
		"a step": {
			setup: prints("sh: 1: jq: not found\nralph-box: step 2 of 3\nno luck"),
			flags: []string{"setup=a && b && c"},
			want:  []string{"setup exited 1, in step 2 of 3, `b`\n", "correct `setup`"},
		},
		"a toolchain": {
			setup: prints(noNpm), flags: []string{"setup=npm ci", "-image"},
			want: []string{"in `npm ci`; likely cause: the box has no npm", "fix: put", `toolchains = { node = "24" }`},
		},
		"a named image": {
			setup: prints(noNpm), flags: []string{"setup=npm ci", "image=mine"}, want: []string{"fix: name an image"},
		},
		"a devcontainer": {
			check: prints(noNpm), devcontainer: true, flags: []string{"-image"},
			want: []string{"devcontainer = false\n", "--until-green"},
		},
		"memory": {
			setup: ends(sandbox.Result{Ending: sandbox.Exited, Status: 137, MemoryKilled: true}),
			flags: []string{"setup=a", "memory=1g"}, want: []string{"run again with --memory 2GiB"},
		},
		"time": {
			check: ends(sandbox.Result{Ending: sandbox.TimedOut}), flags: []string{"check=slow", "check-timeout=1m"},
			want: []string{"the check timed out, in `slow`", "run again with --check-timeout 2m0s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := withPlan(t, twoItems)
			f.engine.Setup, f.engine.Check = c.setup, c.check
			if c.devcontainer {
				f.engine.Image.Named = "theirs"
			}
			f.run(c.flags...).ends("refused", c.want...)
		})
	}
}

func TestPreflightWarnsOfDockerFromTheSnap(t *testing.T) {
	f := withPlan(t, twoItems)
	f.engine.Snap = true
	f.run("dry-run").ends("dry_run", "Ubuntu's snap", "apt-get install docker.io")
}
