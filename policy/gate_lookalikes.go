package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

var manualPage = regexp.MustCompile(`(^|/)(docs?|documentation|website)/(.*/)?([aA]gents|[cC]laude|[gG]emini)\.md$`)

// pageNamesake returns the agent's file, such as AGENTS.md, from which a page of a manual differs only by case.
// It returns "" for any other path, and for a page to which a symlink gives that other name.
func (g *Gate) pageNamesake(p string) string {
	key := gittree.Fold(p)
	if !manualPage.MatchString(p) || slices.Contains(g.aliases[key], key) {
		return ""
	}
	return strings.ToUpper(strings.TrimSuffix(path.Base(p), ".md")) + ".md"
}

var noteInFolder = regexp.MustCompile(`^\.ralph/([^/.]+)/.*\.(md|txt)$`)

// isOthersNote reports whether a folded path is plain text in a folder of .ralph that is not ours.
// A folder may not take the name of one of our files, so none with a dot counts.
func isOthersNote(key string) bool {
	m := noteInFolder.FindStringSubmatch(key)
	return m != nil && !slices.Contains([]string{"archive", "completed", "prompts", "stop", "done", "blocked"}, m[1])
}
