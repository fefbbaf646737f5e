package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/checkdefs"
	"github.com/ralph-box/ralph-box/internal/gittree"
	"github.com/ralph-box/ralph-box/internal/manifest"
)

// hostGuards protect what the operator's git runs or obeys, and the scripts that
// its hooks and the root's .envrc run.
func hostGuards(rules GateRules, tree *gittree.View) (guards []pathGuard, err error) {
	for _, p := range rules.HookPaths {
		guards = append(guards, pathGuard{
			glob: pathGlob(checkdefs.Literal(gittree.Fold(p))), shown: p, rule: RuleProtected,
			why:   "the operator's git runs or obeys it",
			brief: !slices.Contains(rules.HookPaths, path.Dir(p)),
		})
	}
	defs, err := checkdefs.Find(tree, append([]string{". ./.envrc"}, rules.HookCommands...))
	if err != nil {
		return nil, fmt.Errorf("find what git's hooks and .envrc run: %w", err)
	}
	scripts := slices.AppendSeq(slices.Collect(maps.Keys(defs.Files)), maps.Keys(defs.Subjects))
	for _, p := range slices.Sorted(slices.Values(scripts)) {
		key := gittree.Fold(p)
		guards = append(guards, pathGuard{
			glob: pathGlob(checkdefs.Literal(key)), exact: key, shown: p, rule: RuleProtected,
			why:   "a git hook or .envrc runs it on the operator's machine",
			brief: p != ".envrc" && tree.Stat(p).Mode != 0,
		})
	}
	return guards, nil
}

// overwrites refuses what would cost the operator a file of which git has no copy.
func (j *judgement) overwrites(paths []string) {
	for _, p := range paths {
		j.refuse(RuleOverwrite, p, "", "the operator's checkout holds an ignored file there, which a merge would destroy; "+
			"keep this path ignored, or use another name")
	}
}

// installs flags what will run, or steer a package manager, at someone's next install.
func (j *judgement) installs(c Change) {
	reader := manifest.ForInstall(c.Path)
	if reader == nil {
		return
	}
	read := func(v *gittree.View, e Entry) []byte {
		if entry := gittree.Entry(e); entry.IsFile() {
			if data, ok := v.Read(entry, manifest.MaxSize); ok {
				return data
			}
		}
		return []byte(e.ID) // absent, a link, or too large
	}
	if parts := reader.Changed(read(j.old, c.Old), read(j.new, c.New)); len(parts) > 0 {
		j.notice(Notice{Kind: NoticeInstall, Path: c.Path, Detail: strings.Join(parts, ", ")})
	}
}
