package policy

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

// Protected lists the protected patterns, short enough for a prompt. It is for reading:
// rare patterns are summed up in words, and exceptions come last.
func (g *Gate) Protected() []string {
	const most = 40
	if g == nil || !g.ready {
		return []string{"**"}
	}
	var own, defaults []string
	for _, guard := range g.guards {
		switch {
		case !guard.brief || (guard.rule != RuleFixed && g.lifted(guard.shown)):
		case guard.rule == RuleProtected && !slices.Contains(g.rules.Protect, guard.shown):
			defaults = append(defaults, guard.shown)
		case !slices.Contains(own, guard.shown):
			own = append(own, guard.shown)
		}
	}
	for _, p := range slices.Sorted(maps.Keys(g.defs.Packages)) {
		if scripts := g.defs.Packages[p].Scripts; len(scripts) > 0 && !g.lifted(p) {
			names := strings.Join(scripts[:min(len(scripts), most)], ", ")
			own = append(own, fmt.Sprintf("%s (only the scripts %s)", p, names))
		}
	}
	if len(own) > most {
		rest := fmt.Sprintf("%d more that define the check or that the protect setting names", len(own)-most)
		own = append(own[:most], rest)
	}
	list := slices.Concat(own, defaults, []string{"other CI, editor, agent and git-hook configuration"})
	free := slices.Concat(g.rules.Unprotect, []string{".ralph/specs/**"})
	for _, p := range g.rules.LoopFiles {
		if p != "" && !slices.Contains(free, p) && g.guardOf(gittree.Fold(p), false, false) != nil {
			free = append(free, p)
		}
	}
	free = append(free[:min(len(free), most)], "notes in folders such as .ralph/tasks/")
	list = append(list, "but not: "+strings.Join(free, ", "))
	if firm := g.rules.OperatorProtect; len(firm) > 0 && len(g.rules.Unprotect) > len(g.rules.OperatorUnprotect) {
		list = append(list, "and even among those: "+strings.Join(firm[:min(len(firm), most)], ", "))
	}
	return list
}

var (
	pathInText = regexp.MustCompile(`[\pL\pN\pM_.*+~/\\-]+`)
	verifyLine = regexp.MustCompile(`(?im)^[\s*_+-]*verify[*_]*:.*$`)
)

// Mentions returns the protected paths that a text names, such as a plan item or a prompt.
// It passes over verify lines. A package.json counts only beside the word "script" and a pinned script's name.
func (g *Gate) Mentions(text string) []Mention {
	if g == nil || !g.ready {
		return nil
	}
	var found []Mention
	text = verifyLine.ReplaceAllString(text, "")
	words := pathInText.FindAllString(text, -1)
	seen := map[string]bool{}
	for _, word := range words {
		word = strings.Trim(strings.TrimRight(word, "."), "*")
		if n := len(word); n > 2 && word[0] == '_' && word[n-1] == '_' {
			word = strings.Trim(word, "_")
		}
		p := strings.TrimPrefix(path.Clean(strings.TrimPrefix(strings.ReplaceAll(word, `\`, "/"), "/workspace/")), "/")
		if seen[p] || pathFault(p) != "" {
			continue
		}
		seen[p] = true
		guard := g.guarding(p, false)
		if guard == nil && strings.Contains(p, ".") && !strings.Contains(p, "/") {
			// A script is often named without its folder.
			for _, other := range g.guards {
				if other.rule == RuleCheck && path.Base(other.exact) == gittree.Fold(p) && !seen[other.shown] {
					p = other.shown
					guard = g.guarding(other.shown, false)
					seen[other.shown] = true
					break
				}
			}
		}
		switch pkg := g.defs.Packages[p]; {
		case guard != nil && guard.rule == RuleFixed:
			found = append(found, Mention{Path: guard.shown, Reason: guard.why})
		case guard != nil && (guard.exact != "" || guard.rule != RuleCheck || strings.Contains(word, "/")):
			found = append(found, Mention{Path: p, Reason: guard.why, Lift: guard.liftLine(p)})
		case pkg != nil && !g.lifted(p) && strings.Contains(strings.ToLower(text), "script"):
			if i := slices.IndexFunc(pkg.Scripts, func(s string) bool { return slices.Contains(words, s) }); i >= 0 {
				reason := fmt.Sprintf("the check depends on its script %q", pkg.Scripts[i])
				found = append(found, Mention{Path: p, Reason: reason, Lift: unprotectLine(p)})
			}
		}
	}
	return found
}

// Guards reports whether no pass may change a path.
func (g *Gate) Guards(path string) bool { return g.guarding(path, false) != nil }

// IsAgentFile reports whether a path is guarded only because it holds an agent's instructions or settings.
func (g *Gate) IsAgentFile(path string) bool {
	if g == nil || !g.Guards(path) {
		return false
	}
	rest := *g
	rest.guards = slices.DeleteFunc(slices.Clone(g.guards), func(guard pathGuard) bool {
		return guard.why == itIsAnAgents
	})
	return !rest.Guards(path)
}
