package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/checkdefs"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

const (
	loopConfiguration  = "the loop's own configuration"
	agentConfiguration = "agent configuration"

	itIsTheLoops = "it is " + loopConfiguration
	itIsAnAgents = "it is " + agentConfiguration
)

// protectedByDefault holds what runs, or steers an agent, outside the box. The patterns
// in brief are the ones that a prompt spells out.
var protectedByDefault = []struct{ what, brief, others string }{
	{loopConfiguration, ".ralph/**", ".ralphrc"},
	{"CI configuration", ".github/workflows/** .github/actions/**",
		".gitlab-ci.yml .gitlab/ci/** .circleci/** .buildkite/** .travis.yml **/Jenkinsfile " +
			"azure-pipelines.yml .azure-pipelines/** bitbucket-pipelines.yml .drone.yml .woodpecker.yml " +
			".woodpecker/** .gitea/workflows/** .forgejo/workflows/** appveyor.yml .appveyor.yml cloudbuild.yaml " +
			".cirrus.yml .github/dependabot.yml CODEOWNERS .github/CODEOWNERS docs/CODEOWNERS"},
	{"editor configuration", "**/.vscode/**",
		"**/.idea/** **/.zed/** **/.helix/** **/*.code-workspace **/*.sublime-project **/.dir-locals.el " +
			"**/.dir-locals-2.el **/.exrc **/.nvim.lua **/.nvimrc **/.lvimrc **/.lazy.lua **/.neoconf.json"},
	{"devcontainer configuration", "**/.devcontainer/**", "**/.devcontainer.json Dockerfile.agent .gitpod.yml"},
	{agentConfiguration, "**/.claude/** **/CLAUDE.md **/AGENTS.md",
		"**/CLAUDE.local.md **/AGENTS.override.md **/GEMINI.md **/.mcp.json **/.codex/** **/.gemini/** " +
			"**/.cursor/** **/.cursorrules **/.opencode/** **/opencode.json **/opencode.jsonc **/.agent/rules/** " +
			"**/.agent/workflows/** **/.agents/** **/.windsurf/** **/.windsurfrules **/.clinerules " +
			"**/.continue/** **/.aider.conf.yml .github/copilot-instructions.md .github/instructions/** " +
			".github/hooks/**"},
	{"git-hook configuration", "**/.husky/**",
		"**/.githooks/** **/.git-hooks/** **/.cargo-husky/** **/.huskyrc* **/husky.config.* " +
			"**/.pre-commit-config.{yaml,yml} **/prek.toml **/{,.}lefthook{,-local}.{yml,yaml,toml,json,jsonc} " +
			"**/.lefthook/** **/.lefthook-local/** **/{,.}simple-git-hooks.{js,cjs,mjs,json} **/.lintstagedrc* " +
			"**/lint-staged.config.* **/.overcommit.yml **/captainhook.json **/hk.pkl"},
	{"what a shell runs on entering the folder", "**/mise.toml",
		"**/.mise.toml **/{,.}mise.*.toml **/.mise/** **/.config/mise/** **/mise/config*.toml " +
			"**/mise/conf.d/** **/.rtx.toml **/.envrc.{local,private,override} **/.direnv/** **/.autoenv " +
			"**/.autoenv.zsh **/.rvmrc **/.shadowenv.d/** **/.flox/**"},
	{"a file that git or direnv acts on", "**/.envrc **/.gitattributes **/.gitmodules", ".lfsconfig"},
}

// A pathGuard protects the paths that one glob matches.
type pathGuard struct {
	glob  pathGlob // folded
	exact string   // the folded path, if the guard is for that one file and nothing under it
	shown string
	rule  GateRule
	why   string
	brief bool // listed in prompts
}

// operatorRules are the guards that a project's unprotect does not lift.
type operatorRules struct {
	guards    []pathGuard
	unprotect []pathGlob
}

const operatorsReason = "the operator's protect setting names it"

func newOperatorRules(rules GateRules) (o operatorRules, err error) {
	globs, err := compileGlobs("protect", rules.OperatorProtect, true)
	if err != nil {
		return o, err
	}
	for i, glob := range globs {
		guard := pathGuard{glob: glob, shown: rules.OperatorProtect[i], rule: RuleProtected, why: operatorsReason}
		o.guards = append(o.guards, guard)
	}
	o.unprotect, err = compileGlobs("unprotect", rules.OperatorUnprotect, true)
	return o, err
}

// guarding returns the guard on any of a path's folded names, of which the first is its own.
func (o operatorRules) guarding(names []string, link bool) *pathGuard {
	if matchAny(o.unprotect, names[0]) {
		return nil
	}
	for _, name := range names {
		for i, guard := range o.guards {
			covers := guard.glob.match(name) || (link && guard.glob.reachesUnder(name))
			if covers && !matchAny(o.unprotect, name) {
				return &o.guards[i]
			}
		}
	}
	return nil
}

// liftLine is the line of the project's file that lifts the guard from p, if one can.
func (guard *pathGuard) liftLine(p string) string {
	if guard.why == operatorsReason {
		return ""
	}
	return unprotectLine(p)
}

func (g *Gate) buildGuards() (err error) {
	g.operator, err = newOperatorRules(g.rules)
	if err != nil {
		return err
	}
	file := func(p string, rule GateRule, why string) {
		key := gittree.Fold(p)
		g.guards = append(g.guards, pathGuard{pathGlob(checkdefs.Literal(key)), key, p, rule, why, true})
	}
	globs := func(patterns []string, rule GateRule, why string, brief bool) error {
		compiled, err := compileGlobs("protect", patterns, true)
		for i, glob := range compiled {
			g.guards = append(g.guards, pathGuard{glob, "", patterns[i], rule, why, brief})
		}
		return err
	}
	for _, p := range g.rules.Fixed {
		if p != "" {
			file(path.Clean(p), RuleFixed, "it is the prompt or the policy")
		}
	}
	for _, p := range slices.Sorted(maps.Keys(g.defs.Files)) {
		file(p, RuleCheck, g.defs.Files[p])
	}
	for _, p := range slices.Sorted(maps.Keys(g.defs.Globs)) {
		g.guards = append(g.guards, pathGuard{pathGlob(gittree.FoldText(p)), "", p, RuleCheck, g.defs.Globs[p], true})
	}
	if err := globs(g.rules.Protect, RuleProtected, "the protect setting names it", true); err != nil {
		return err
	}
	for _, d := range protectedByDefault {
		for i, list := range []string{d.brief, d.others} {
			if err := globs(strings.Fields(list), RuleProtected, "it is "+d.what, i == 0); err != nil {
				return err
			}
		}
	}
	g.unprotect, err = compileGlobs("unprotect", g.rules.Unprotect, true)
	return err
}

// guardOf returns the first guard on a folded path. If the path is or was a symlink,
// it could redirect what lies under it, so guards there count too.
func (g *Gate) guardOf(key string, link, fixedOnly bool) *pathGuard {
	return g.guardBesides("", key, link, fixedOnly)
}

// guardBesides is guardOf, without the default pattern for an agent's file that is spelt as except.
func (g *Gate) guardBesides(except, key string, link, fixedOnly bool) *pathGuard {
	for i := range g.guards {
		guard := &g.guards[i]
		switch {
		case fixedOnly && guard.rule != RuleFixed:
			return nil
		case link && guard.glob.reachesUnder(key), guard.exact == key:
			return guard
		case guard.why == itIsTheLoops && (strings.HasPrefix(key, ".ralph/specs/") || (!link && isOthersNote(key))):
		case guard.shown == except && guard.why == itIsAnAgents:
		case guard.exact == "" && guard.glob.match(key):
			return guard
		}
	}
	return nil
}

// names returns p folded, and every other name that the baseline's symlinks give it.
func (g *Gate) names(p string, link bool) []string {
	const most = 256
	names := []string{gittree.Fold(p)}
	if link {
		for to, links := range g.aliases {
			if strings.HasPrefix(to, names[0]+"/") {
				names = append(names, links...)
			}
		}
		slices.Sort(names[1:])
	}
	for i := 0; i < min(len(names), most) && len(g.aliases) > 0; i++ {
		for dir := names[i]; ; dir = path.Dir(dir) {
			for _, alias := range g.aliases[dir] {
				// A link to a folder above itself would give names without end.
				if i > 0 && (dir == "." || strings.HasPrefix(alias, dir+"/")) {
					continue
				}
				rest := names[i]
				if dir != "." {
					rest = rest[len(dir):]
				}
				if name := path.Join(alias, rest); !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
			if dir == path.Dir(dir) {
				break
			}
		}
	}
	return names
}

// guarding returns the guard that keeps p from changing, if any.
func (g *Gate) guarding(p string, link bool) *pathGuard {
	names := g.names(p, link)
	for _, name := range names {
		if guard := g.guardOf(name, link, true); guard != nil {
			return guard
		}
	}
	if !link && slices.Contains(g.rules.LoopFiles, p) {
		return nil
	}
	if guard := g.operator.guarding(names, link); guard != nil || g.lifted(p) {
		return guard
	}
	for i, name := range names {
		except := ""
		if namesake := g.pageNamesake(p); i == 0 && !link && namesake != "" {
			except = "**/" + namesake
		}
		if guard := g.guardBesides(except, name, link, false); guard != nil && !matchAny(g.unprotect, name) {
			return guard
		}
	}
	return nil
}

func (g *Gate) lifted(p string) bool { return matchAny(g.unprotect, gittree.Fold(p)) }

func unprotectLine(p string) string {
	var b strings.Builder
	for _, r := range checkdefs.Literal(p) {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	if strings.HasPrefix(p, "!") {
		return `unprotect = ["/` + b.String() + `"]`
	}
	return `unprotect = ["` + b.String() + `"]`
}

func (j *judgement) refuseGuarded(p string, guard *pathGuard) {
	if guard.rule == RuleFixed {
		j.refuse(RuleFixed, guard.shown, "",
			"changing %s would change the prompt or the policy, which no pass may do", p)
		return
	}
	why := guard.why
	if key := gittree.Fold(p); guard.exact != key && !guard.glob.match(key) {
		why = "a symlink ties it to " + guard.shown + ", and " + why
	}
	j.refuse(guard.rule, p, guard.liftLine(p),
		"protected: %s; do not add, edit, move or delete it, and note a blocker if the item needs that", why)
}

func (j *judgement) protection(c git.Change) {
	link := c.Old.IsLink() || c.New.IsLink()
	if guard := j.guarding(c.Path, link); guard != nil {
		j.refuseGuarded(c.Path, guard)
		return
	}
	if namesake := j.pageNamesake(c.Path); namesake != "" && c.New.Mode != 0 && !j.lifted(c.Path) {
		detail := "on macOS or Windows, an agent that works in this folder reads it as " + namesake
		j.notice(Notice{Kind: NoticeAgentFile, Path: c.Path, Detail: detail})
	}
	if j.defs.Subjects[c.Path] && c.Old.Mode != 0 {
		const detail = "the check runs this program and judges its output"
		j.notice(Notice{Kind: NoticeRunnerConfig, Path: c.Path, Detail: detail})
	}
	if j.lifted(c.Path) {
		return
	}
	if what := j.changedPart(j.defs.Packages[c.Path], c); what != "" {
		j.refuse(RuleCheck, c.Path, unprotectLine(c.Path), "the check depends on %s; "+leaveThatPart, what)
	} else if what := j.changedPart(j.hostPackages[c.Path], c); what != "" {
		j.refuse(RuleProtected, c.Path, unprotectLine(c.Path),
			"a git hook or .envrc on the operator's machine depends on %s; "+leaveThatPart, what)
	}
	if !link {
		return
	}
	for _, p := range slices.Sorted(maps.Keys(j.defs.Packages)) {
		if strings.HasPrefix(gittree.Fold(p), gittree.Fold(c.Path)+"/") && !j.lifted(p) {
			j.refuse(RuleCheck, c.Path, unprotectLine(p),
				"this symlink would redirect %s, which the check depends on; use a real folder", p)
		}
	}
}

const leaveThatPart = "leave that as it was (dependencies and other scripts may change)"

// changedPart names the pinned part of a manifest that a change touches, if any. pkg may be nil.
func (j *judgement) changedPart(pkg *checkdefs.Package, c git.Change) string {
	if pkg == nil {
		return ""
	}
	const limit = 4 << 20
	read := func(v *gittree.View, e git.Entry) []byte {
		if e.Mode == 0 {
			return nil
		}
		if !e.IsFile() {
			return []byte("not a file")
		}
		if data, ok := v.Read(e, limit); ok {
			return data
		}
		return []byte("too large")
	}
	return pkg.Changed(read(j.old, c.Old), read(j.new, c.New))
}
