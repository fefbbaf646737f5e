package git

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// mergeHooks are the hooks that a merge or a switch of branches may run.
var mergeHooks = []string{
	"pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-merge", "post-checkout", "post-rewrite",
	"post-index-change", "reference-transaction", "pre-auto-gc",
}

var (
	otherHooks = []string{
		"pre-commit", "post-commit", "pre-push", "pre-rebase", "applypatch-msg", "pre-applypatch", "post-applypatch",
	}

	includeKey = regexp.MustCompile(`^include(if\..*)?\.path$`)
	commandKey = regexp.MustCompile(`^(core\.fsmonitor|hook\..*\.command|merge\..*\.driver|` +
		`filter\..*\.(clean|smudge|process))$`)
	shellHook = regexp.MustCompile(`^#!.*\b(ba|da|z)?sh\b`)
)

// Hooks is what the user's git runs or obeys of its own accord.
type Hooks struct {
	// Paths are folders and files of the work tree, which need not exist: the hooks' folder,
	// hooks that are links into the tree, included settings, and each link on the way to them.
	Paths []string
	// Commands are the shell text that a merge may run from the root: hooks, filters and drivers.
	Commands []string
}

// Hooks reads the user's configuration at every scope, and runs none of it.
func (c *Checkout) Hooks(ctx context.Context) (Hooks, error) {
	out, err := c.git.output(ctx, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return Hooks{}, err
	}
	var h Hooks
	folders := []string{filepath.Join(c.commonDir, "hooks")}
	for pair := range slices.Chunk(fields(out, "\x00"), 2) {
		key, value, _ := strings.Cut(pair[len(pair)-1], "\n")
		file, fromFile := strings.CutPrefix(pair[0], "file:")
		switch {
		case value == "" || value == os.DevNull:
		case key == "core.hookspath":
			folders = append(folders, c.configPath(c.root, value))
		case includeKey.MatchString(key) && fromFile:
			dir := filepath.Dir(c.configPath(c.root, file))
			h.Paths = append(h.Paths, c.leadsThrough(c.configPath(dir, value))...)
		case commandKey.MatchString(key):
			h.Commands = append(h.Commands, value)
		}
	}
	for _, folder := range folders {
		c.readHooks(&h, folder)
		if filepath.Base(folder) == "_" { // Husky's hooks there run their namesakes above
			c.readHooks(&h, filepath.Dir(filepath.Clean(folder)))
		}
	}
	h.Paths = slices.Compact(slices.Sorted(slices.Values(h.Paths)))
	return h, nil
}

func (c *Checkout) readHooks(h *Hooks, folder string) {
	h.Paths = append(h.Paths, c.leadsThrough(folder)...)
	for _, name := range slices.Concat(mergeHooks, otherHooks) {
		file := folder + "/" + name
		h.Paths = append(h.Paths, c.leadsThrough(file)...)
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 || !slices.Contains(mergeHooks, name) {
			continue
		}
		text, err := os.ReadFile(file)
		if err == nil && (shellHook.Match(text) || !strings.HasPrefix(string(text), "#!")) {
			h.Commands = append(h.Commands, string(text))
		}
	}
}

// configPath makes a path of git's configuration absolute. It is not cleaned: ".." applies after a symlink.
func (c *Checkout) configPath(dir, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		for _, v := range slices.Backward(c.git.env) {
			if home, ok := strings.CutPrefix(v, "HOME="); ok {
				return home + "/" + rest
			}
		}
	}
	if filepath.IsAbs(value) {
		return value
	}
	return dir + "/" + value
}

// leadsThrough follows an absolute path, which need not exist. It returns the links of the work tree
// on its way, and where it ends if that is below the root. Paths in .git are left out.
func (c *Checkout) leadsThrough(name string) (inside []string) {
	note := func(abs string) {
		rel, ok := strings.CutPrefix(abs, c.root+"/")
		top, _, _ := strings.Cut(rel, "/")
		if ok && top != ".git" && fs.ValidPath(rel) {
			inside = append(inside, rel)
		}
	}
	done := "/"
	rest := strings.Split(name, "/")
	links := 0
	for len(rest) > 0 && links < maxLinks {
		next := path.Join(done, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			done = next
			continue
		}
		note(next)
		links++
		if path.IsAbs(target) {
			done = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	note(done)
	return inside
}
