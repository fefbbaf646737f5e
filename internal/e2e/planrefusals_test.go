package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPreflightShowsEveryFaultAtOnce(t *testing.T) {
	t.Parallel()
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md": "## Validation commands\n\n- `make test`\n\n## Work\n\n- [ ] one\n",
		"PROMPT.md":      "Improve the codebase.\n",
		"specs/api.md":   "The key is ghp_" + "Zq3xV8mK2pL9wR4tY7nB1cD6fG0hJ5sA8eU2\n",
	})
	p.Write("stray.txt", "x")
	p.must(os.MkdirAll(filepath.Join(p.home, ".cortex"), 0o700))
	p.must(os.WriteFile(filepath.Join(p.home, ".cortex", "STEWARD_HALT"), nil, 0o600))
	r := p.do("run", "--json", "--image", p.image, "--agent", "claude", "--require-verify").ends(5, "refused").says(
		"stray.txt", "--allow-dirty", "--check 'make test'", "improvement with no target",
		"no verify command of yours, at line 7",
		"specs/api.md:1", "STEWARD_HALT", "ANTHROPIC_API_KEY", "--yes", "budget", "engine")
	t.Log(r.stderr)
	lacks(t, r.stderr+r.stdout, "Zq3xV8mK")
	equal(t, []string{p.Git("branch", "--list", "ralph/*")}, "")
}

func TestRefusedBeforeAnyPass(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{
		"prose.md": "First the menu, then the basket.\n", "bad.json": "[\n{]", "fix_plan.md": checklist("a"),
		"prd.json": "[]",
	})
	for says, flags := range map[string][]string{
		"promise":                              {"--prompt", "Work", "--promise", ""},
		"--planner-only":                       {"--plan", "prose.md"},
		"bad.json":                             {"--plan", "bad.json"},
		"several plans: fix_plan.md, prd.json": nil,
		"name":                                 {"--plan", "fix_plan.md", "--name", "$(touch x)"},
		"never a target":                       {"--plan", "fix_plan.md", "--branch", "main"},
	} {
		p.run("touch ran", flags...).ends(5, "refused").says(says)
	}
	equal(t, []string{p.Git("branch", "--list", "ralph/*")}, "")
}

func TestARepositoryCannotMakeAPrivateFileALoopFile(t *testing.T) {
	t.Parallel()
	const private = "- [ ] private words\n"
	for name, c := range map[string]struct {
		link, target, config string
		flags                []string
	}{
		"a linked prompt":             {link: "PROMPT.md", target: ".env"},
		"a linked plan":               {link: ".ralph/plan.md", target: "../untracked.md"},
		"linked notes":                {link: "progress.txt", target: ".env"},
		"notes that would be written": {link: ".ralph/progress.md", target: "../.envrc"},
		"a link to an edited file":    {link: "PROMPT.md", target: "settings.yml"},
		"a link out":                  {link: "PROMPT.md", target: "../outside.md"},
		"a linked folder":             {link: "plans", target: "private"},
		"a typed, linked folder": {
			link: "docs", target: "private", flags: []string{"--prompt-file", "docs/fix_plan.md"},
		},
		"an ignored prompt_file":      {config: `prompt_file = "private/fix_plan.md"`},
		"an untracked prompt_file":    {config: `prompt_file = "untracked.md"`},
		"an untracked plan":           {config: `plan = "untracked.md"`},
		"a file of the loop's folder": {config: `prompt_file = ".ralph/mine.md"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := map[string]string{
				".gitignore": ".env\nprivate\n", "settings.yml": "a: b\n", ".ralph/box.toml": c.config,
			}
			if c.link != "plans" {
				files["fix_plan.md"] = checklist("one")
			}
			p := stepsProject(t, files)
			if c.link != "" {
				p.Symlink(c.link, c.target)
				p.Commit("Link", nil)
			}
			for _, name := range []string{
				".env", "untracked.md", "private/fix_plan.md", "settings.yml", ".ralph/mine.md", "../outside.md",
			} {
				p.Write(name, private)
			}
			r := p.do(p.runArgs("true", append(c.flags, "--dry-run", "--allow-dirty")...)...).ends(5, "refused").
				says("loop files")
			lacks(t, r.stderr+r.stdout, "private words")
		})
	}
}

func TestTheOperatorMayNameAnUncommittedLoopFile(t *testing.T) {
	t.Parallel()
	p := newProjectWith(t, map[string]string{".gitignore": "private\n", "docs/prompt.md": "Shared wording.\n"})
	p.Symlink("PROMPT.md", "docs/prompt.md")
	p.Commit("Link", nil)
	p.Write("private/todo.md", checklist("my item"))
	p.do(p.runArgs("true", "--dry-run", "--check", "true", "--plan", "private/todo.md")...).ends(0, "dry_run").
		says("my item", "Shared wording.")
	p.Write(".ralph/box.toml", `plan = "private/todo.md"`)
	p.do(p.runArgs("true", "--dry-run", "--check", "true")...).ends(0, "dry_run").says("my item")
}
