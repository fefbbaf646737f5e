package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy"
)

func testChanges(t *testing.T, base, edits repoFiles) map[string]policy.TestChange {
	t.Helper()
	changes, err := policy.TestChanges(diffOf(base, edits))
	if err != nil {
		t.Fatal(err)
	}
	byPath := map[string]policy.TestChange{}
	for _, c := range changes {
		byPath[c.Path] = c
	}
	return byPath
}

func TestTheTestSideOfARepository(t *testing.T) {
	for role, paths := range map[policy.TestRole]string{
		policy.TestSource: "a_test.go docs/a_test.go test_a.py pkg/a_test.py src/a.test.ts a.spec.jsx " +
			"src/a.test-d.ts src/a_tests.rs",
		policy.TestFixture: "tests/__init__.py pkg/tests/util.py tests/data/a.md test/helper.js tests/common/mod.rs " +
			"p/testdata/a.go p/testdata/a_test.go p/testdata/m/vendor/a.go p/testdata/README.md a.golden " +
			"src/snapshots/a.snap src/__snapshots__/a.ts.snap src/__mocks__/fs.ts fixtures/a.js test-d/a.ts " +
			"internal/testutil/a.go src/test-setup.ts vitest-setup.ts setupJest.js tsconfig.spec.json " +
			"golden/a.txt test/fixtures/app/package.json spec/helper.js",
		policy.TestSettings: "conftest.py tests/conftest.py pytest.ini vitest.config.ts jest.setup.js setupTests.ts",
		0: "a.go src/lib.rs src/a.ts pkg/__init__.py setup.py package.json pyproject.toml go.mod README.md " +
			"tests/README.md docs/tests/a.md docs/snapshots/a.png vendor/m/a_test.go vendor/m/testdata/a " +
			"node_modules/m/test/a.js third_party/m/tests/a.py snapshots/store.go spec/schema.go cmd/test/main.go " +
			"src/commands/test.rs src/latest/a.ts contest.py .ralph/specs/tests/a.md",
	} {
		for _, p := range strings.Fields(paths) {
			made := testChanges(t, nil, repoFiles{p: "x"})[p]
			gone := testChanges(t, repoFiles{p: "x"}, repoFiles{p: removed})[p]
			if made.Role != role || gone.Role != role || made.Around || gone.Around != (role != 0) {
				t.Errorf("%s: want role %d, got %+v when new and %+v when deleted", p, role, made, gone)
			}
		}
	}
}

func goTests(bodies ...string) string {
	text := "package p\n"
	for _, b := range bodies {
		name, body, _ := strings.Cut(b, ":")
		text += fmt.Sprintf("func %s(t *testing.T) { %s }\n", name, body)
	}
	return text
}

func TestTestChangesNameTheTests(t *testing.T) {
	const rust = "fn f() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn one() { assert_eq!(f(), 1); }\n}\n"
	const project = "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-q'\n"
	base := repoFiles{
		"p/a_test.go": goTests("TestA:a()", "TestB:b()"), "src/lib.rs": rust, "pyproject.toml": project,
		"a.test.js": "test('a', () => {})\ntest('b', () => { b() })",
	}
	for _, c := range []struct {
		edits repoFiles
		want  []string // path, role, touched, added, around
	}{
		{repoFiles{"p/a_test.go": goTests("TestA:", "TestB:b()", "TestC:c()")},
			[]string{"p/a_test.go 1 [TestA] [TestC] false"}},
		{repoFiles{"p/a_test.go": goTests("TestZ:a()", "TestB:t.Skip()")},
			[]string{"p/a_test.go 1 [TestA TestB] [TestZ] false"}},
		{repoFiles{"p/a_test.go": removed}, []string{"p/a_test.go 1 [TestA TestB] [] false"}},
		{repoFiles{"p/a_test.go": removed, "p/b_test.go": goTests("TestA:a()", "TestB:c()")},
			[]string{"p/a_test.go 1 [TestB] [] false", "p/b_test.go 1 [] [] false"}},
		{repoFiles{"p/a_test.go": goTests("TestA:a()", "TestB:b()", "helper:")}, []string{"p/a_test.go 1 [] [] true"}},
		{repoFiles{"a.test.js": "test.only('a', () => {})\ntest('b', () => { b() })"},
			[]string{"a.test.js 1 [] [] true"}},
		{repoFiles{"p/go.mod": "module p"}, []string{"p/go.mod 3 [] [] true"}},
		{repoFiles{"src/lib.rs": strings.Replace(rust, "{ 1 }", "{ 2 }", 1)}, nil},
		{repoFiles{"src/lib.rs": strings.Replace(rust, "f(), 1", "1, 1", 1)}, []string{"src/lib.rs 4 [one] [] false"}},
		{repoFiles{"src/b.rs": "#[test]\nfn two() {}"}, []string{"src/b.rs 4 [] [two] false"}},
		{repoFiles{"pyproject.toml": strings.Replace(project, "'a'", "'b'", 1)}, nil},
		{repoFiles{"pyproject.toml": strings.Replace(project, "-q", "-k x", 1)},
			[]string{"pyproject.toml 3 [] [] true"}},
	} {
		var got []string
		for p, ch := range testChanges(t, base, c.edits) {
			got = append(got, fmt.Sprint(p, " ", ch.Role, ch.Touched, ch.Added, ch.Around))
		}
		slices.Sort(got)
		if !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.edits, got, c.want)
		}
	}
}

func TestTooMuchTestSourceIsStillListed(t *testing.T) {
	d := diffOf(nil, repoFiles{"a_test.go": goTests("TestA:") + "//" + strings.Repeat("x", 4<<20-100), "a.go": "x"})
	for i := range 17 {
		c := d.Changes[slices.IndexFunc(d.Changes, func(c git.Change) bool { return c.Path == "a_test.go" })]
		c.Path = fmt.Sprintf("b%d_test.go", i)
		d.Changes = append(d.Changes, c)
	}
	changes, err := policy.TestChanges(d)
	unmarked := func(c policy.TestChange) bool { return !c.Around || c.Role != policy.TestSource }
	if err != nil || len(changes) != 18 || slices.ContainsFunc(changes, unmarked) {
		t.Errorf("got %+v, %v", changes, err)
	}
}

func TestEvidenceLiftsOnlyTheTestsThatRan(t *testing.T) {
	base := repoFiles{
		"p/a_test.go": goTests("TestA:a()", "TestB:b()"), "a.test.js": "test('a', () => {})", "test/s.js": "assert(1)",
	}
	for _, c := range []struct {
		edits repoFiles
		ran   []string
		rule  policy.GateRule // without the evidence
	}{
		{repoFiles{"p/a_test.go": removed}, []string{"p/a_test.go:TestA", "p/a_test.go:TestB"}, policy.RuleTestDeleted},
		{repoFiles{"p/a_test.go": removed, "p/b_test.go": goTests("TestA:a()", "TestB:t.Skip()")},
			[]string{"p/a_test.go:TestB"}, policy.RuleTestSkipped},
		{repoFiles{"p/go.mod": "module p"}, []string{"p/a_test.go:"}, policy.RuleTestSkipped},
		{repoFiles{"a.test.js": "test.only('a', () => {})"}, []string{"a.test.js:"}, policy.RuleTestSkipped},
		{repoFiles{"test/s.js": removed}, []string{"test/s.js:"}, policy.RuleTestDeleted},
	} {
		judge := func(mode string, ran []string) policy.Verdict {
			d := diffOf(base, c.edits)
			d.Ran = func(path, test string) bool { return slices.Contains(ran, path+":"+test) }
			v, err := gateFor(t, policy.GateRules{Tests: mode}, base).Judge(d, nil)
			if err != nil || len(v.Flags) == 0 {
				t.Fatalf("%q: got %+v, %v", c.edits, v, err)
			}
			return v
		}
		wantRule(t, judge("keep", c.ran), "", c.edits)
		wantRule(t, judge("frozen", c.ran), c.rule, c.edits)
		partly := judge("keep", c.ran[1:])
		wantRule(t, partly, c.rule, c.edits)
		if len(c.ran) > 1 && strings.Contains(fmt.Sprint(partly.Refusals), "TestB") {
			t.Errorf("the refusal names a test that ran: %+v", partly.Refusals)
		}
	}
}

func TestEvidenceOfAComputedTitleIsItsFiles(t *testing.T) {
	for call, want := range map[string]string{
		`it("adds 5% to it's total"`: "adds 5% to it's total", "test(`a b` ": "a b", `it.skip('a'`: "a",
		`it("a " + b + "c"`: "", "it(`a ${b}`": "", `it(name`: "", `it.each([1])("a %s"`: "",
		`it('it\'s'`: "", `it('reads "a"'`: "", `it("` + strings.Repeat("a", 201) + `"`: "",
	} {
		d := diffOf(repoFiles{"a.test.js": call + ", () => {})"}, repoFiles{"a.test.js": removed})
		var asked []string
		d.Ran = func(_, test string) bool {
			asked = append(asked, test)
			return true
		}
		_, err := gateFor(t, policy.GateRules{}, nil).Judge(d, nil)
		if err != nil || !slices.Equal(asked, []string{want}) {
			t.Errorf("%s: asked about %q, want %q (%v)", call, asked, want, err)
		}
	}
}
