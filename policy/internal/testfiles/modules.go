package testfiles

import (
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
)

// modules finds tests that a new go.mod cuts off from the module above it.
func (c *comparison) modules(ch git.Change) {
	dir := path.Dir(ch.Path)
	if path.Base(ch.Path) != "go.mod" || ch.Old.Mode != 0 || dir == "." {
		return
	}
	c.new.Walk(dir, func(p string, _ git.Entry) {
		if language(p) == "go" && c.old.Stat(p).IsFile() {
			c.report(Skipped, ch.Path, "a new module takes the tests under "+dir+" out of the module that is checked",
				Test{Path: p})
		}
	})
}

// rustModules finds tests in files that no mod line brings into their crate.
func (c *comparison) rustModules(changes []git.Change, olds []*test) {
	declared := map[string]bool{}
	for _, f := range c.now {
		for _, name := range f.mods {
			declared[name] = true
		}
	}
	for _, t := range olds {
		heir := c.heirs[t]
		if heir == nil || t.file.lang != "rust" || c.changes[heir.file.path].Old.Mode != 0 {
			continue
		}
		to := heir.file.path
		name := strings.TrimSuffix(path.Base(to), ".rs")
		dir := path.Base(path.Dir(to))
		if name == "mod" {
			name = dir
		}
		crateRoot := name == "lib" || name == "main" || (path.Base(to) != "mod.rs" && (dir == "tests" || dir == "bin"))
		becameFolder := path.Dir(to)+".rs" == t.file.path && path.Base(to) == "mod.rs"
		sameModule := becameFolder || path.Dir(t.file.path)+".rs" == to
		if !crateRoot && !sameModule && !declared[name] {
			c.report(Deleted, t.file.path, "moved to "+to+", which no mod line declares", t.ref())
		}
	}
	for _, ch := range changes {
		for _, name := range c.was[ch.Path].mods {
			if slices.Contains(c.now[ch.Path].mods, name) || (ch.New.Mode == 0 && declared[name]) {
				continue
			}
			for _, dir := range []string{path.Dir(ch.Path), strings.TrimSuffix(ch.Path, ".rs")} {
				for _, p := range []string{path.Join(dir, name+".rs"), path.Join(dir, name, "mod.rs")} {
					if c.read <= MaxTotal && len(c.load(c.new, p, c.new.Stat(p)).tests) > 0 && !c.newlyDeclared(name) {
						c.report(Skipped, p, "its mod line in "+ch.Path+" is gone or switched off", Test{Path: p})
					}
				}
			}
		}
	}
}

func (c *comparison) newlyDeclared(name string) bool {
	for p, f := range c.now {
		if slices.Contains(f.mods, name) && !slices.Contains(c.was[p].mods, name) {
			return true
		}
	}
	return false
}
