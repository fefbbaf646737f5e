package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/policy/internal/checkdefs"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

const runsOnHost = "a git hook or .envrc runs it on the operator's machine"

// guardHost protects what the operator's git runs or obeys, and what its hooks and each .envrc run.
func (g *Gate) guardHost(tree *gittree.View, envrcs []string) error {
	rules := g.rules
	for _, p := range rules.HookPaths {
		g.guards = append(g.guards, pathGuard{
			glob: pathGlob(checkdefs.Literal(gittree.Fold(p))), shown: p, rule: RuleProtected,
			why:   "the operator's git runs or obeys it",
			brief: !slices.Contains(rules.HookPaths, path.Dir(p)),
		})
	}
	commands := slices.Clone(rules.HookCommands)
	for _, p := range envrcs {
		commands = append(commands, "source_env "+shellword.Quote(p))
	}
	defs, err := checkdefs.Find(tree, commands)
	if err != nil {
		return fmt.Errorf("find what git's hooks and .envrc run: %w", err)
	}
	scripts := slices.AppendSeq(slices.Collect(maps.Keys(defs.Files)), maps.Keys(defs.Subjects))
	for _, p := range slices.Sorted(slices.Values(scripts)) {
		key := gittree.Fold(p)
		g.guards = append(g.guards, pathGuard{
			glob: pathGlob(checkdefs.Literal(key)), exact: key, shown: p, rule: RuleProtected,
			why:   runsOnHost,
			brief: path.Base(p) != ".envrc" && tree.Stat(p).Mode != 0,
		})
	}
	for _, p := range slices.Sorted(maps.Keys(defs.Globs)) {
		glob := pathGlob(gittree.FoldText(p))
		g.guards = append(g.guards, pathGuard{glob: glob, shown: p, rule: RuleProtected, why: runsOnHost})
	}
	g.hostPackages = defs.Packages
	return nil
}

// overwrites refuses what would cost the operator a file of which git has no copy.
func (j *judgement) overwrites(paths []string) {
	for _, p := range paths {
		j.refuse(RuleOverwrite, p, "", "the operator's checkout holds an ignored file there, "+
			"which a merge would destroy; keep this path ignored, or use another name")
	}
}

// installs flags what will run, or steer a package manager, at someone's next install.
func (j *judgement) installs(c git.Change) {
	reader := manifest.ForInstall(c.Path)
	if reader == nil {
		return
	}
	read := func(v *gittree.View, e git.Entry) []byte {
		if e.IsFile() {
			if data, ok := v.Read(e, manifest.MaxSize); ok {
				return data
			}
		}
		return []byte(e.ID) // absent, a link, or too large
	}
	if parts := reader.Changed(read(j.old, c.Old), read(j.new, c.New)); len(parts) > 0 {
		j.notice(Notice{Kind: NoticeInstall, Path: c.Path, Detail: strings.Join(parts, ", ")})
	}
}
