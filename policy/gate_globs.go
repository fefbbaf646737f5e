package policy

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

// A pathGlob matches a path, and all that lies under a folder that it matches.
type pathGlob string

// compileGlobs checks and normalises patterns. Folded ones are for matching folded paths.
func compileGlobs(setting string, patterns []string, fold bool) ([]pathGlob, error) {
	var globs []pathGlob
	for _, given := range patterns {
		p := path.Clean(strings.TrimLeft(given, "/"))
		climbsOut := p == ".." || strings.HasPrefix(p, "../")
		if given == "" || given[0] == '!' || climbsOut || !doublestar.ValidatePattern(p) {
			return nil, hint.Errorf(`write a glob from the repository's root, such as "migrations/**"`,
				"%s: %q is not a valid pattern", setting, given)
		}
		switch {
		case p == ".":
			p = "**"
		case !strings.Contains(given, "/") && strings.Contains(p, "*"):
			p = "**/" + p
		}
		if fold {
			p = gittree.FoldText(p)
		}
		globs = append(globs, pathGlob(p))
	}
	return globs, nil
}

func (g pathGlob) match(p string) bool {
	return doublestar.MatchUnvalidated(string(g), p) || doublestar.MatchUnvalidated(string(g)+"/**", p)
}

// reachesUnder reports whether the glob names something inside the folder dir in particular.
func (g pathGlob) reachesUnder(dir string) bool {
	parts := strings.Split(string(g), "/")
	for n := 1; n < len(parts); n++ {
		prefix := strings.Join(parts[:n], "/")
		if ok, _ := doublestar.Match(prefix, dir); ok && prefix != "**" {
			return true
		}
	}
	return false
}

func matchAny(globs []pathGlob, p string) bool {
	for _, g := range globs {
		if g.match(p) {
			return true
		}
	}
	return false
}
