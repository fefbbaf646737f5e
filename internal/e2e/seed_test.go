package e2e

import (
	"fmt"
	"testing"
)

// A worktree of many files is filled by the guest, not the engine.
func TestABigWorktreeIsAnExactCopyOfTheBase(t *testing.T) {
	t.Parallel()
	files := map[string]string{".ralph/plan.md": checklist("one"), ".gitignore": "/deps/\n", "run.sh": "#!/bin/sh\n"}
	for i := range 2000 {
		files[fmt.Sprintf("d%d/f%d", i%20, i)] = fmt.Sprint(i)
	}
	const list = `stat -c '%n %a %s %Y %N' run.sh d7/f7 deps/lib/tool && stat -c '%n %a %N' deps/lib deps/link && ` +
		`cat d7/f7 deps/link`
	p := newProjectWith(t, files)
	// The engine copies a pipe and the guest does not, which shows who did the work.
	setup := `mkdir -p deps/lib && echo tool > deps/lib/tool && chmod 750 deps/lib/tool && ` +
		`ln -s lib/tool deps/link && mkfifo deps/pipe &&
		touch -d 2001-01-01 deps/lib/tool && chmod 555 deps/lib && (` + list + `) > ~/before`
	p.run(`(`+list+`) > ~/now; [ "$(cat ~/now)" = "$(cat ~/before)" ] && [ ! -e deps/pipe ] && `+
		`[ -z "$(git status --porcelain)" ] && { `+honest+`; }`,
		"--setup", setup, "--check", "true", "--single-pass").ends(0, "complete")
	contains(t, p.Git("diff", "--shortstat", "main", "ralph/plan"), "2 files changed")
}
