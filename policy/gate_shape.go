package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

// pathFault says why a path cannot be checked out safely, or returns "".
func pathFault(p string) string {
	if len(p) > 4096 {
		return "is longer than 4096 bytes"
	}
	for part := range strings.SplitSeq(strings.ReplaceAll(p, `\`, "/"), "/") {
		if part == "" || part == "." || part == ".." || strings.Contains(part, "\x00") {
			return `has a part that is empty, "." or ".."`
		}
		if len(part) > 255 {
			return "has a name longer than 255 bytes"
		}
	}
	return ""
}

// checkoutSafety refuses what would be unsafe or broken in someone's checkout.
func (j *judgement) checkoutSafety(c git.Change) {
	e := c.New
	switch {
	case e.Mode == 0:
		if c.Old.Mode == git.ModeSubmodule && !j.lifted(c.Path) {
			j.refuse(RuleGitlink, c.Path, unprotectLine(c.Path), "a submodule was removed; leave it in place")
		}
		return
	case gittree.InGitDir(c.Path):
		j.refuse(RuleNestedRepo, c.Path, "", "git reads part of this path as .git; remove or rename it")
	case e.Mode == git.ModeSubmodule || c.Old.Mode == git.ModeSubmodule:
		j.refuse(RuleGitlink, c.Path, "",
			"submodules cannot be added or changed; for a folder that you made, delete the .git inside it")
	case !e.IsFile() && !e.IsLink():
		j.refuse(RuleBadPath, c.Path, "", "mode %o is neither a file nor a symlink; remove it", e.Mode)
	case e.Size > j.rules.MaxFileSize && c.Old.ID != e.ID:
		j.refuse(RuleFileSize, c.Path, fmt.Sprintf(`max_file_size = "%dMiB"`, e.Size>>20+1),
			"the file has %d bytes, over the limit of %d; remove it, or add it to .gitignore",
			e.Size, j.rules.MaxFileSize)
	}
	if c.Old.Mode != 0 {
		return
	}
	if strings.ContainsFunc(c.Path, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		j.refuse(RuleBadPath, c.Path, "", "the path holds a control character; rename it")
	}
	if e.IsLink() || mayBeOfBareRepo(c.Path) {
		for dir := c.Path; dir != "."; {
			dir = path.Dir(dir)
			if isBareRepo(j.new, dir) && !isBareRepo(j.old, dir) && !j.lifted(dir) && j.once("bare", dir) {
				j.refuse(RuleNestedRepo, dir, unprotectLine(dir),
					"this folder is laid out as a bare git repository; "+
						"remove it, and have tests make one when they run")
			}
		}
	}
	for p := c.Path; p != "." && j.old.Stat(p).Mode == 0 && j.once("name", p); p = path.Dir(p) {
		for _, other := range j.new.Namesakes(p) {
			if other.Name != path.Base(p) {
				j.refuse(RuleCollision, p, "",
					"it and %q are one name on macOS or Windows; keep one of them", other.Name)
				break
			}
		}
	}
}

// mayBeOfBareRepo reports whether a new file at p could complete a bare repository.
func mayBeOfBareRepo(p string) bool {
	folded := "/" + gittree.Fold(p)
	return slices.Contains([]string{"head", "config", "commondir"}, gittree.SameName(path.Base(p))) ||
		strings.Contains(folded, "/objects/") || strings.Contains(folded, "/refs/")
}

// isBareRepo reports whether git would take a folder for a bare repository, and so obey its config.
func isBareRepo(v *gittree.View, dir string) bool {
	has := func(name string) bool { return len(v.Namesakes(path.Join(dir, name))) > 0 }
	return has("HEAD") && ((has("objects") && has("refs")) || has("commondir"))
}

type question struct{ topic, path string }

// once reports whether this is the first time that topic is asked about for p.
func (j *judgement) once(topic, p string) bool {
	first := !j.asked[question{topic, p}]
	j.asked[question{topic, p}] = true
	return first
}

// symlinks refuses links that lead out of the tree. Changing one link can redirect any other,
// so a change to a link, and nothing else, has the whole tree listed.
func (j *judgement) symlinks() {
	changed := map[string]bool{}
	for _, c := range j.changes {
		if c.Old.IsLink() || c.New.IsLink() {
			changed[c.Path] = true
		}
	}
	if len(changed) == 0 {
		return
	}
	j.new.Walk("", func(p string, e git.Entry) {
		if !e.IsLink() {
			return
		}
		switch fault := j.new.Resolve(p).Fault; {
		case fault == "":
		case changed[p]:
			j.refuse(RuleSymlink, p, "",
				"the symlink %s; point it at a relative path inside the repository, or remove it", fault)
		case j.old.Resolve(p).Fault == "":
			j.refuse(RuleSymlink, p, "", "after your change to another symlink, this one %s; undo that change", fault)
		}
	})
}
