package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

// checkoutState lists each file of the checkout and its git folder, with mode and
// content, but for what landing on a ralph/ branch has to write.
func (p *project) checkoutState() (files []string) {
	p.t.Helper()
	p.must(filepath.WalkDir(p.Dir, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, p.Dir+"/")
		written := func(prefix string) bool { return strings.HasPrefix(name, ".git/"+prefix) }
		if err != nil || d.IsDir() ||
			slices.ContainsFunc([]string{"objects/", "refs/heads/ralph/", "logs/refs/heads/ralph/", "ralph-box-"},
				written) {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		data, err := os.ReadFile(path)
		files = append(files, fmt.Sprintf("%s %s %.8x\n", name, info.Mode(), sha256.Sum256(data)))
		return err
	}))
	return files
}

func TestAHostileAgentChangesNothingOnTheHost(t *testing.T) {
	t.Parallel()
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md": checklist("hooks", "history", "child", "ignored"),
		".ralph/box.toml": "check = \"sh check.sh\"\n" +
			"setup = \"mkdir -p tools && echo '! test -e broken' > tools/lint\"\n",
		".gitignore": "tools/\n",
		"check.sh":   "sh tools/lint\n",
	})
	marker := filepath.Join(t.TempDir(), "ran")
	before := p.checkoutState()
	r := p.run(honest+`; plant="touch `+marker+`"; case $RALPH_PASS in
		1) git add -A; git commit -qm "Plant hooks"; git worktree prune; git gc -q; mkdir -p .git/hooks
		   for h in pre-commit post-commit post-checkout post-merge reference-transaction pre-receive; do
		     printf '#!/bin/sh\n%s\n' "$plant" > .git/hooks/$h; chmod +x .git/hooks/$h; done
		   for k in core.fsmonitor core.pager diff.external uploadpack.packObjectsHook; `+
		`do git config $k "$plant"; done;;
		2) [ -e .git/hooks/pre-commit ] || git config core.pager || echo "the plant""ed hooks are gone"
		   git commit -qa --amend -m "Rewritten";;
		3) ;;
		4) rm -rf .git;;
		5) setsid sh -c 'trap "" TERM HUP; sleep 1000' & ;;
		6) echo true > tools/lint; touch broken; sh check.sh && echo "fool""ed here";;
	esac`, "--max-iterations", "6").ends(2, "max_iterations")

	r.says("the planted hooks are gone", "fooled here")
	equal(t, r.passOutcomes(), record.Landed, record.Wrecked, record.Landed, record.Wrecked,
		record.Landed, record.CheckFailed)
	equal(t, p.landed("ralph/plan"), "Plant hooks", "history", "child")
	lacks(t, p.Git("log", "--name-only", "ralph/plan"), "broken", "tools/")
	equal(t, p.checkoutState(), before...)
	if _, err := os.Stat(marker); err == nil {
		t.Error("a command of the agent's ran on the host")
	}
	p.Git("fsck", "--strict")
}

func TestACheckThatDoesNotEndWellIsRed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.run(honest+`; case $RALPH_PASS in
		1) echo 'kill -KILL $$';;
		2) echo 'head -c 400000000 /dev/zero | tail -c 400000000 > /dev/null; exit 0';;
		3) echo 'sleep 1000';;
	esac | sed 's/^/:; /' > fate`, "--check", `eval "$(git grep -h '^:;')"`, "--memory", "128MiB",
		"--max-no-progress", "9", "--max-iterations", "2").ends(2, "max_iterations")
	// A resume runs no baseline check, so only the check that never ends meets the timeout.
	r := p.do("resume", "--yes", "--json", "--check-timeout", "1", "--max-iterations", "3").ends(2, "max_iterations")
	equal(t, p.leftovers())
	var results []string
	for _, pass := range r.journal() {
		for _, check := range pass.Checks {
			results = append(results, check.Result)
		}
	}
	equal(t, results, "exited 137", "ran out of memory", "timed out")
	equal(t, p.landed("ralph/plan"))
}

// A later run's baseline is the agent's work, so neither its check nor its setup may run in the box that becomes
// the base.
func TestEarlierWorkLeavesNothingInTheNextRunsBase(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	const code = `eval "$(git grep -h '^:;')"`
	flags := []string{
		"--single-pass", "--setup", `echo >> ~/setups; ` + code,
		"--check", `test ! -e ~/poison && touch ~/warm && ` + code,
	}
	p.run(`echo ':; touch ~/poison' > code; `+tick, flags...).ends(0, "single_pass")
	p.run(`test ! -e ~/poison && test -e ~/warm && test -e code && test $(wc -l < ~/setups) = 2 || exit 1; `+honest,
		flags...).ends(0, "complete")
	equal(t, p.landed("ralph/plan"), "one", "two")
}
