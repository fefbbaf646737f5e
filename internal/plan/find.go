package plan

import (
	"io/fs"
	"path"
	"strings"
)

var usualNames = []string{"fix_plan.md", "@fix_plan.md", "IMPLEMENTATION_PLAN.md", "prd.json"}

// Find returns the plans in the default places of a repository, the likeliest first.
// .ralph/plan.md, if it is there, is the only one. Names match in any case.
// It opens no plan: the caller must not follow a symlink out of the repository.
func Find(root fs.FS) []string {
	if own := filesNamed(root, ".ralph", "plan.md"); len(own) > 0 {
		return own[:1]
	}
	dirs := []string{".", ".ralph", "plans"}
	for _, e := range entriesOf(root, "cortex/ralph") {
		if e.IsDir() {
			dirs = append(dirs, path.Join("cortex/ralph", e.Name()))
		}
	}
	var found []string
	for _, dir := range dirs {
		found = append(found, filesNamed(root, dir, usualNames...)...)
	}
	return found
}

// entriesOf lists a folder. One that cannot be read holds no plan.
func entriesOf(root fs.FS, dir string) []fs.DirEntry {
	if info, err := fs.Stat(root, dir); err == nil && !info.IsDir() {
		return nil // opening a pipe would block
	}
	entries, _ := fs.ReadDir(root, dir)
	return entries
}

func filesNamed(root fs.FS, dir string, names ...string) []string {
	entries := entriesOf(root, dir)
	var found []string
	for _, name := range names {
		for _, e := range entries {
			if !e.IsDir() && strings.EqualFold(e.Name(), name) {
				found = append(found, path.Join(dir, e.Name()))
			}
		}
	}
	return found
}

// NotePlaces returns where the "progress" or "guardrails" of a plan may be, the likeliest first.
// With no plan, its name is "".
func NotePlaces(planName, stem string) (names []string) {
	dirs := []string{path.Dir(planName), ".ralph", "."}
	if planName == "" {
		dirs = dirs[1:]
	}
	for _, dir := range dirs {
		names = append(names, path.Join(dir, stem+".md"), path.Join(dir, stem+".txt"))
	}
	return names
}
