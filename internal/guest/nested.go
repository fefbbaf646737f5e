//go:build linux

package guest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// addAll stages the workspace, having removed each .git that a scaffolder left: git would stage a
// link to a commit in place of the files beside it. It returns the folders that had one.
func (g *guest) addAll() (flattened []string, err error) {
	inv, err := readInventory()
	if err != nil {
		return nil, err
	}
	own := g.storeRepo()
	for { // one repository can hide another
		repos, err := own.untrackedRepos()
		if err != nil {
			return nil, err
		}
		removed, err := g.flatten(repos, inv)
		if err != nil {
			return nil, err
		}
		if len(removed) == 0 {
			break
		}
		flattened = append(flattened, removed...)
	}
	if _, err := own.git("add", "--all"); err != nil {
		return nil, err
	}
	passedOver, err := own.trackedFoldersWithGit()
	if err != nil {
		return nil, err
	}
	removed, err := g.flatten(passedOver, inv)
	return slices.Sorted(slices.Values(append(flattened, removed...))), err
}

// untrackedRepos lists the repositories that git neither tracks nor ignores, also where a tracked file was.
func (r repo) untrackedRepos() (dirs []string, err error) {
	names, err := r.list("ls-files", "-z", "--others", "--killed", "--exclude-standard")
	for _, name := range names {
		if dir, isRepo := strings.CutSuffix(name, "/"); isRepo {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// trackedFoldersWithGit lists the folders that hold a .git beside tracked files. Git passes over it there.
func (r repo) trackedFoldersWithGit() (dirs []string, err error) {
	names, err := r.list("ls-files", "-z")
	seen := map[string]bool{".": true}
	for _, name := range names {
		for dir := filepath.Dir(name); !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			if hasGit(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs, err
}

// hasGit reports whether a folder holds a .git, with no link on the way to it.
func hasGit(dir string) bool {
	dir = inWorkspace(dir)
	if _, err := os.Lstat(dir + "/.git"); err != nil {
		return false
	}
	resolved, _ := filepath.EvalSymlinks(dir) // "" for one that cannot be followed
	return resolved == dir
}

// flatten removes the .git of each folder, but for the base's own, and returns the folders that lost one.
func (g *guest) flatten(dirs []string, inv *inventory) (removed []string, err error) {
	for _, dir := range dirs {
		isBases := slices.Contains(inv.Repos, dir) || slices.Contains(inv.WithGit, dir)
		if isBases || !hasGit(dir) || g.isLinked(dir) {
			continue
		}
		if err := removeAll(g.workRepo(dir).gitDir); err != nil {
			return nil, err
		}
		removed = append(removed, dir)
	}
	return removed, nil
}

// isLinked reports a folder made by `git worktree add` or `git submodule add`. Its files are a copy of the
// project or of another, and must not land as new work: it stays a link, which the gate refuses.
func (g *guest) isLinked(dir string) bool {
	gitDir, err := g.workRepo(dir).git("rev-parse", "--absolute-git-dir")
	return err == nil && strings.HasPrefix(gitDir, g.workRepo("").gitDir+"/")
}
