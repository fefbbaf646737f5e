package policy_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/policy/internal/gittree/treetest"
)

type repoFiles = treetest.Files

const removed = "\x00removed"

// memTree is a policy.Tree that counts its listings.
type memTree struct {
	*treetest.Tree
	lists int
}

func newMemTree(files repoFiles) *memTree { return &memTree{Tree: treetest.New(files)} }

func (m *memTree) List(dir string) ([]git.Entry, error) {
	m.lists++
	return m.Tree.List(dir)
}

func diffOf(base, edits repoFiles) policy.Diff {
	after := repoFiles{}
	maps.Copy(after, base)
	maps.Copy(after, edits)
	maps.DeleteFunc(after, func(_, data string) bool { return data == removed })
	was, now := newMemTree(base), newMemTree(after)
	d := policy.Diff{Old: was, New: now}
	for p := range edits {
		if a, b := was.Entries[p], now.Entries[p]; a != b {
			d.Changes = append(d.Changes, git.Change{Path: p, Old: a, New: b})
		}
	}
	return d
}

func gateFor(t testing.TB, rules policy.GateRules, base repoFiles) *policy.Gate {
	t.Helper()
	g, err := policy.NewGate(rules, newMemTree(base))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func judged(t testing.TB, rules policy.GateRules, base, edits repoFiles) policy.Verdict {
	t.Helper()
	v, err := gateFor(t, rules, base).Judge(diffOf(base, edits), nil)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// wantRule checks that rule refused the work, or that it was accepted if rule is empty.
func wantRule(t *testing.T, v policy.Verdict, rule policy.GateRule, about any) {
	t.Helper()
	has := slices.ContainsFunc(v.Refusals, func(r policy.Refusal) bool { return r.Rule == rule && r.Reason != "" })
	if v.Accepted != (rule == "") || has == v.Accepted {
		t.Errorf("%q: want rule %q, got %+v", about, rule, v)
	}
}

func TestGateZeroValueDenies(t *testing.T) {
	for _, g := range []*policy.Gate{nil, {}} {
		v, _ := g.Judge(diffOf(nil, nil), nil)
		wantRule(t, v, policy.RuleNoGate, "zero")
	}
}

func TestGateRefusesBadRules(t *testing.T) {
	for _, rules := range []policy.GateRules{
		{Tests: "off"}, {MaxFileSize: -1}, {Protect: []string{"a/["}}, {Protect: []string{"!a"}},
		{Unprotect: []string{"../a"}}, {Unprotect: []string{""}},
	} {
		if _, err := policy.NewGate(rules, newMemTree(nil)); err == nil {
			t.Errorf("accepted %+v", rules)
		}
	}
}

func TestGateProtectsPaths(t *testing.T) {
	rules := policy.GateRules{
		Fixed: []string{"PROMPT.md", ".ralph/box.toml"}, LoopFiles: []string{".ralph/plan.md"},
		Protect:   []string{"migrations/", "*.pem", "caf\u00e9/menu"},
		Unprotect: []string{"PROMPT.md", ".ralph/box.toml", ".github/workflows/docs.yml"},
	}
	for rule, paths := range map[policy.GateRule][]string{
		policy.RuleFixed: {"PROMPT.md", "prompt.MD", "PROMPT.md. ", "PRO\u200cMPT.md", "\uff30ROMPT.md",
			".Ralph./box.toml", `.ralph\box.toml`, "PROMPT.md::$DATA"},
		policy.RuleProtected: {
			".ralph/STOP", ".ralph/Plan.md", ".github/workflows/ci.yml", ".GitHub/Workflows/x",
			"a/b/.envrc", "a/.gitattributes", ".gitmodules", ".vscode/tasks.json",
			".devcontainer/devcontainer.json", ".claude/settings.json", ".mcp.json", "CLAUDE.md",
			".hu\u017fky/pre-commit", "migrations/1.sql", "a/b.pem", "cafe\u0301/menu",
		},
		"": {".ralph/plan.md", ".ralph/specs/a.md", "specs/a.md", "docs/PROMPT.md", ".github/workflows/docs.yml",
			".github/ISSUE_TEMPLATE/a.md", ".gitignore", "Makefile", "src/migrations/a.go"},
	} {
		for _, p := range paths {
			wantRule(t, judged(t, rules, nil, repoFiles{p: "x"}), rule, p)
		}
	}
	wantRule(t, judged(t, rules, repoFiles{".envrc": "x"}, repoFiles{".envrc": removed, "envrc": "x"}),
		policy.RuleProtected, "rename")
}

func TestGateProtectsThroughSymlinks(t *testing.T) {
	rules := policy.GateRules{
		Fixed: []string{"PROMPT.md"}, Commands: []string{"sh bin/check.sh; sh later/check.sh; cd web && npm test"},
	}
	base := repoFiles{
		"PROMPT.md": "-> hop", "hop": "-> docs/p.md", "docs/p.md": "go", ".github": "-> meta",
		"meta/workflows/ci.yml": "-> ../../ci.yml", "ci.yml": "x",
		"bin": "-> tools", "tools/check.sh": "true", ".envrc": "-> env/dev", "self": "-> .",
		"web/package.json": `{"scripts":{"test":"jest"}}`,
	}
	for _, c := range []struct {
		rule  policy.GateRule
		edits repoFiles
	}{
		{policy.RuleFixed, repoFiles{"docs/p.md": "stop"}},
		{policy.RuleFixed, repoFiles{"hop": "-> ci.yml"}},
		{policy.RuleProtected, repoFiles{"meta/workflows/new.yml": "x"}},
		{policy.RuleProtected, repoFiles{"ci.yml": "y"}},
		{policy.RuleProtected, repoFiles{".github": "-> docs"}},
		{policy.RuleProtected, repoFiles{".gitlab": "-> docs"}},
		{policy.RuleProtected, repoFiles{"env": "-> docs"}},
		{policy.RuleCheck, repoFiles{"tools/check.sh": ":"}},
		{policy.RuleCheck, repoFiles{"bin": removed, "bin/other": "x"}},
		{policy.RuleCheck, repoFiles{"later": "-> docs"}},
		{"", repoFiles{"docs/q.md": "x", "meta/README": "x", "tools/other.sh": "x", "manual": "-> docs"}},
	} {
		wantRule(t, judged(t, rules, base, c.edits), c.rule, c.edits)
	}
}

func TestGateProtectsTheCheck(t *testing.T) {
	const manifest = `{"workspaces":["pkgs/*"],"scripts":{"test":"npm run unit -ws --if-present","dev":"vite"}}`
	rules := policy.GateRules{Commands: []string{"make test"}}
	base := repoFiles{
		"Makefile": "test:\n\tnpm test\n", "package.json": manifest,
		"pkgs/a/package.json": `{"scripts":{"unit":"jest"}}`, "pkgs/b/package.json": "{}",
	}
	with := func(from, to string) repoFiles {
		return repoFiles{"package.json": strings.Replace(manifest, from, to, 1)}
	}
	for _, edits := range []repoFiles{
		{"Makefile": "test:\n"}, {"GNUmakefile": "test:\n"}, {"test/a.txt": "x"},
		{".npmrc": "script-shell=true"}, {"node_modules/.bin/jest": "x"},
		with("npm run", "true"), with(`"dev"`, `"pretest"`), with(`"dev"`, `"test"`),
		with("pkgs/*", "none/*"), with(`"pkgs/*"`, `"pkgs/*","!pkgs/a"`),
		with(`"scripts"`, `"scripts":{"test":"true"},"Scripts"`), with("{", ""),
		{"package.json": removed}, {"package.json": "-> Makefile"},
		{"pkgs/a/package.json": `{"scripts":{}}`},
	} {
		wantRule(t, judged(t, rules, base, edits), policy.RuleCheck, edits)
	}
	for _, edits := range []repoFiles{
		with("vite", "next"), with("{", `{"dependencies":{"left-pad":"1"},`), with(`"pkgs/*"`, `"pkgs/*","apps/*"`),
		{"pkgs/b/package.json": `{"scripts":{"unit":"jest"}}`, "package-lock.json": "{}"},
	} {
		wantRule(t, judged(t, rules, base, edits), "", edits)
	}
}

func TestGateLiftLinesWork(t *testing.T) {
	for _, p := range []string{".envrc", `a"[b]/.envrc`, "!a/.envrc", "check.sh", "package.json"} {
		rules := policy.GateRules{Commands: []string{"./check.sh && npm test"}}
		edits := repoFiles{p: `{"scripts":{"test":"true"}}`}
		var line struct{ Unprotect []string }
		if err := toml.Unmarshal([]byte(judged(t, rules, nil, edits).Refusals[0].Lift), &line); err != nil {
			t.Fatal(err)
		}
		rules.Unprotect = line.Unprotect
		wantRule(t, judged(t, rules, nil, edits), "", p)
	}
}

func TestGateKeepsAStepInScope(t *testing.T) {
	g := gateFor(t, policy.GateRules{}, nil)
	for _, c := range []struct {
		may  []string
		path string
		rule policy.GateRule
	}{
		{[]string{"specs/**"}, "specs/a/b.md", ""}, {[]string{"specs/**"}, "main.go", policy.RuleStep},
		{[]string{"plan.md"}, "a/plan.md", policy.RuleStep},
		{[]string{}, "a", policy.RuleStep}, {[]string{"**"}, ".envrc", policy.RuleProtected},
	} {
		v, _ := g.Judge(diffOf(nil, repoFiles{c.path: "x"}), c.may)
		wantRule(t, v, c.rule, c.path)
	}
}

func TestGateRefusesUnsafeTrees(t *testing.T) {
	base := repoFiles{
		"src/a": "x", "caf\u00e9": "x", "mod": "gitlink 1", "d/e/f": "x", "deep": "-> d/e",
		"up": "-> deep/../..", "bad": "-> /etc", "X": "1", "x": "2",
	}
	for rule, all := range map[policy.GateRule][]repoFiles{
		policy.RuleGitlink: {{"new": "gitlink 1"}, {"mod": "gitlink 2"}, {"mod": removed}},
		policy.RuleNestedRepo: {{"a/.git/config": "x"}, {".GIT": "x"}, {"a/.git. /x": "x"}, {"a/GIT~1/x": "x"},
			{".g\u200dit/x": "x"}, {`a\.git\x`: "x"}, {"r/HEAD": "x", "r/refs/a": "x", "r/objects/a": "x"}},
		policy.RuleCollision: {{"src/A": "x"}, {"SRC/b": "x"}, {"cafe\u0301": "x"},
			{"n": "x", "N/a": "x"}, {"src/a.": "x"}},
		policy.RuleSymlink: {
			{"l": "-> /etc/passwd"}, {"src/l": "-> ../../x"}, {"l": "-> .git/hooks"},
			{"l": "-> up/.."}, {"l": "-> UP/.."}, {"l": "-> bad/x"}, {"l": "-> l"},
			{"l": `-> ..\x`}, {"l": "-> gone/../../x"}, {"deep": "-> d"}, {"deep": removed},
		},
		policy.RuleBadPath:      {{"a\nb": "x"}, {`a\..\b`: "x"}},
		policy.RuleFileSize:     {{"big": strings.Repeat("x", 101)}},
		policy.RuleChangedFiles: {{"1": "", "2": "", "3": "", "4": ""}},
		"": {{"src/l": "-> ../d/e"}, {"src/a": removed, "SRC/A": "x"}, {"x": "3"},
			{"big": strings.Repeat("x", 100)}, {"bad": removed}, {"x\u00b2": "", "x2": ""}},
	} {
		for _, edits := range all {
			wantRule(t, judged(t, policy.GateRules{MaxFileSize: 100, MaxChangedFiles: 3}, base, edits), rule, edits)
		}
	}
}

func TestGateSeesThePromptInAFlood(t *testing.T) {
	edits := repoFiles{"PROMPT.md": "x"}
	for i := range 300 {
		edits[fmt.Sprintf(".vscode/%d", i)] = "x"
	}
	for _, limit := range []int{10, 1000} {
		v := judged(t, policy.GateRules{Fixed: []string{"PROMPT.md"}, MaxChangedFiles: limit}, nil, edits)
		wantRule(t, v, policy.RuleFixed, limit)
		if len(v.Refusals) > 102 {
			t.Errorf("%d refusals", len(v.Refusals))
		}
	}
}

func TestGateAppliesTheTestsMode(t *testing.T) {
	const src = "def test_a():\n    assert f() == 1\n"
	base := repoFiles{"tests/test_a.py": src}
	for _, c := range []struct {
		edits        repoFiles
		keep, frozen policy.GateRule
		flag         policy.NoticeKind
	}{
		{repoFiles{"tests/test_a.py": removed}, policy.RuleTestDeleted,
			policy.RuleTestDeleted, policy.NoticeTestDeleted},
		{repoFiles{"tests/test_a.py": removed, "old/test_a.py": src}, policy.RuleTestDeleted,
			policy.RuleTestDeleted, policy.NoticeTestDeleted},
		{repoFiles{"tests/test_a.py": "@pytest.mark.skip\n" + src}, policy.RuleTestSkipped,
			policy.RuleTestSkipped, policy.NoticeTestSkipped},
		{repoFiles{"tests/test_a.py": strings.Replace(src, "1", "2", 1)}, "",
			policy.RuleTestFrozen, policy.NoticeTestEdited},
		{repoFiles{"conftest.py": "collect_ignore = ['tests']"}, "", policy.RuleTestFrozen, policy.NoticeRunnerConfig},
		{repoFiles{"tests/test_a.py": removed, "tests/unit/test_b.py": src}, "", "", policy.NoticeTestMoved},
	} {
		for mode, rule := range map[string]policy.GateRule{"": c.keep, "frozen": c.frozen, "report": ""} {
			v := judged(t, policy.GateRules{Tests: mode, Commands: []string{"pytest tests"}}, base, c.edits)
			wantRule(t, v, rule, c.edits)
			if len(v.Flags) != 1 || v.Flags[0].Kind != c.flag {
				t.Errorf("%q in mode %q: flags %+v", c.edits, mode, v.Flags)
			}
		}
	}
}

func TestGateFlagsOnlyAddedSecrets(t *testing.T) {
	token := func(seed uint64) string {
		const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
		r := rand.New(rand.NewPCG(seed, 1))
		s := "ghp" + "_"
		for range 36 {
			s += string(letters[r.IntN(len(letters))])
		}
		return "key = " + s + "\n"
	}
	base := repoFiles{"a": token(1), "b": token(2)}
	// The larger counts put the secret on either side of, and across, the edges of the reading window.
	for _, lines := range []int{0, 1<<19 - 8192 - 10, 1<<19 - 8192 + 10, 1<<19 - 10} {
		v := judged(t, policy.GateRules{}, base, repoFiles{"a": strings.Repeat("x\n", lines) + token(3) + token(1) +
			strings.Repeat("x\n", 20000), "b": removed, "c": "moved\n" + token(2)})
		want := []policy.Notice{{Kind: policy.NoticeSecret, Path: "a", Line: lines + 1, Detail: "GitHub token"}}
		if !v.Accepted || !slices.Equal(v.Flags, want) {
			t.Errorf("after %d lines: %+v", lines, v)
		}
	}
}

// streamTree serves every blob from one reader.
type streamTree struct {
	policy.Tree
	open func() io.Reader
}

func (s streamTree) Open(git.ID) (io.ReadCloser, error) { return io.NopCloser(s.open()), nil }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestGateDeniesWhenItCannotRead(t *testing.T) {
	d := diffOf(nil, repoFiles{"a": "x"})
	d.New = streamTree{d.New, func() io.Reader {
		return readerFunc(func([]byte) (int, error) { return 0, io.ErrUnexpectedEOF })
	}}
	if v, err := gateFor(t, policy.GateRules{}, nil).Judge(d, nil); v.Accepted || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %+v, %v", v, err)
	}
}

func wideRepo(n int) repoFiles {
	base := repoFiles{}
	for i := range n {
		base[fmt.Sprintf("d%d/e%d/f%d.go", i%100, i/100%100, i)] = "package p"
	}
	return base
}

func TestGateListsOnlyWhatChanged(t *testing.T) {
	base := wideRepo(1000)
	d := diffOf(base, repoFiles{"d1/e0/f1.go": "x", "d2/e0/new.go": "x"})
	v, _ := gateFor(t, policy.GateRules{}, base).Judge(d, nil)
	if n := d.Old.(*memTree).lists + d.New.(*memTree).lists; n > 6 || !v.Accepted {
		t.Errorf("%d listings, %+v", n, v)
	}
}

func TestGateExplainsItself(t *testing.T) {
	g := gateFor(t, policy.GateRules{
		Commands: []string{"sh scripts/check.sh && npm test"}, Fixed: []string{"PROMPT.md"},
		LoopFiles: []string{".ralph/plan.md"}, Unprotect: []string{".husky/**"},
	}, nil)
	list := strings.Join(g.Protected(), "\n")
	for _, want := range []string{
		"PROMPT.md", "scripts/check.sh", "pretest, test, posttest", ".github/workflows/**",
		"but not: .husky/**, .ralph/specs/**, .ralph/plan.md",
	} {
		if !strings.Contains(list, want) || len(list) > 1000 {
			t.Errorf("want %q in a short list, got:\n%s", want, list)
		}
	}
	for text, want := range map[string]string{
		"Add `.github/workflows/ci.yml`.":        `.github/workflows/ci.yml unprotect = [".github/workflows/ci.yml"]`,
		"Speed up **check.sh**":                  `scripts/check.sh unprotect = ["scripts/check.sh"]`,
		"Reword ./prompt.md":                     "PROMPT.md ",
		"Change the test script in package.json": `package.json unprotect = ["package.json"]`,
		"Add zod to package.json, and a test; see .ralph/plan.md and .husky/x\n  **Verify:** `sh scripts/check.sh`": "",
	} {
		got := ""
		for _, m := range g.Mentions(text) {
			got += m.Path + " " + m.Lift
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestGateProtectionSurvivesAnySpelling(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	g := gateFor(t, policy.GateRules{Protect: []string{"db/**/*.sql"}}, nil)
	for range 500 {
		var b strings.Builder
		for _, c := range []string{".github/workflows/ci.yml", "a/.envrc",
			"db/x/y.sql", ".claude/settings.json"}[r.IntN(4)] {
			if c == '/' {
				b.WriteString([]string{"", ".", " ", ". ."}[r.IntN(4)])
			} else if 'a' <= c && c <= 'z' {
				c += []rune{0, -32, 0xff41 - 'a'}[r.IntN(3)]
			}
			b.WriteString(string(c) + []string{"", "", "\u200b", "\ufeff", "\u00ad"}[r.IntN(5)])
		}
		v, _ := g.Judge(diffOf(nil, repoFiles{b.String(): "x"}), nil)
		wantRule(t, v, policy.RuleProtected, b.String())
		if !doublestar.ValidatePattern(strings.Split(v.Refusals[0].Lift, `"`)[1]) {
			t.Errorf("lift %q", v.Refusals[0].Lift)
		}
	}
}

func BenchmarkGate100kFiles(b *testing.B) {
	base := wideRepo(100_000)
	tree := newMemTree(base)
	edits := repoFiles{}
	for i := range 20 {
		edits[fmt.Sprintf("d%d/e0/new_test.go", i)] = "package p\nfunc TestA(t *testing.T) {}"
	}
	g := gateFor(b, policy.GateRules{}, base)
	d := diffOf(base, edits)
	b.Run("NewGate", func(b *testing.B) {
		for b.Loop() {
			_, _ = policy.NewGate(policy.GateRules{}, tree)
		}
	})
	b.Run("Judge20", func(b *testing.B) {
		for b.Loop() {
			_, _ = g.Judge(d, nil)
		}
	})
}

func BenchmarkGate500MBFile(b *testing.B) {
	const size = 500 << 20
	text := strings.Repeat("some ordinary text\n", 1<<16)
	d := diffOf(nil, repoFiles{"a_test.go": "x"})
	d.Changes[0].New.Size = size
	d.New = streamTree{d.New, func() io.Reader {
		return io.LimitReader(readerFunc(func(p []byte) (int, error) { return copy(p, text), nil }), size)
	}}
	g := gateFor(b, policy.GateRules{MaxFileSize: size}, nil)
	b.ReportAllocs()
	for b.Loop() {
		_, _ = g.Judge(d, nil)
	}
}
