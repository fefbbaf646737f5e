package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// scaffold defines a shell function that makes a repository with one committed file.
const scaffold = `scaffold() { git init -q "$@"; echo x > "$1/f"; git -C "$1" add f; ` +
	`git -C "$1" -c user.name=a -c user.email=a@b.example commit -qm x; }; `

func TestANestedGitIsLeftOutAndItsFilesAreKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	f.spec.Commit = f.commit("Add a folder", map[string]string{"old/kept": "x"})
	base := f.prepare()
	for _, c := range []struct{ script, folders, added string }{
		{"scaffold web; echo x > web/ignored; git add -A; git commit -qm Work", "web", "web/f"},
		{"git init -q bare; git init -q new/app; echo x > new/app/f", "bare new/app", "new/app/f"},
		{"scaffold file --separate-git-dir /tmp/elsewhere", "file", "file/f"},
		{"mkdir broken; echo 'gitdir: /none' > broken/.git; echo x > broken/f", "broken", "broken/f"},
		{"scaffold outer; scaffold outer/inner", "outer outer/inner", "outer/f outer/inner/f"},
		{"scaffold old", "old", "old/f"},
		{"rm a; scaffold a", "a", "a/f"},
		{"scaffold ignored", "", ""},
		{"test -d ignored/.git; test ! -e web/.git; test ! -e old/.git; echo x > web/later", "", "web/later"},
	} {
		work := f.agent(base, scaffold+c.script)
		added := f.Git("diff", "--name-only", "--no-renames", "--diff-filter=A",
			string(f.spec.Commit), string(work.Tree))
		if !slices.Equal(work.NestedGit, strings.Fields(c.folders)) || strings.ReplaceAll(added, "\n", " ") != c.added {
			t.Errorf("after `%s`: left out of %q, added %q", c.script, work.NestedGit, added)
		}
		if len(work.Strays)+len(work.Ignored) > 0 || work.Wrecked != "" {
			t.Errorf("after `%s`: %+v", c.script, work)
		}
		f.spec.Commit = f.commitTree(work.Tree, f.spec.Commit, "Work")
		base.Holds(f.spec.Commit)
	}
}

func TestSetupsRepositoriesAndLinkedWorktreesKeepTheirGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.Shell(t))
	f.spec.Commit = f.commit("Add a folder", map[string]string{"old/kept": "x"})
	f.spec.Setup = []Command{{Argv: shell(scaffold + "scaffold dep; git init -q old")}}
	base := f.prepare()
	for _, c := range []struct{ script, changes, stray string }{
		{"echo '!/dep' > .gitignore; git worktree add -q --detach copy", ".gitignore copy dep", ""},
		{"test -d dep/.git; test -d old/.git; echo edit > dep/f", "", "dep/f"},
	} {
		work := f.agent(base, c.script)
		changes := f.Git("diff", "--name-only", string(f.spec.Commit), string(work.Tree))
		var stray string
		for _, s := range work.Strays {
			stray += s.Path
		}
		if len(work.NestedGit) > 0 || strings.ReplaceAll(changes, "\n", " ") != c.changes || stray != c.stray {
			t.Errorf("after `%s`: changed %q, %+v", c.script, changes, work)
		}
	}
}
