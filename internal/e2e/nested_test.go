package e2e

import (
	"strings"
	"testing"
)

func TestAScaffoldersFilesLandWithoutItsRepository(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	p.run(`set -e; test ! -e one/.git; git init -q "$RALPH_ITEM"; echo x > "$RALPH_ITEM/index.html"
		if [ "$RALPH_ITEM" = one ]; then
			git -C one add .; git -C one -c user.name=a -c user.email=a@b.example commit -qm Scaffold
		fi; `+tick, "--max-iterations", "2").ends(0, "complete")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")),
		".ralph/plan.md", "one/index.html", "two/index.html")
}
