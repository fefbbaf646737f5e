package testfiles

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/gittree/treetest"
)

type files = treetest.Files

// outcome lists the kinds of finding between two trees.
func outcome(t testing.TB, before, after files) string {
	t.Helper()
	was, now := treetest.New(before), treetest.New(after)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []git.Change
	for _, p := range slices.Sorted(maps.Keys(all)) {
		if a, b := was.Entries[p], now.Entries[p]; a != b {
			changes = append(changes, git.Change{Path: p, Old: a, New: b})
		}
	}
	findings, err := Compare(was.View(), now.View(), changes, nil)
	if err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for _, f := range findings {
		kinds = append(kinds, []string{"", "deleted", "skipped", "edited", "moved", "born", "config"}[f.Kind])
	}
	return strings.Join(slices.Compact(kinds), " ")
}

// Each edit is the first finding wanted, the text to replace, and its replacement.
var samples = []struct {
	path, text string
	edits      [][3]string
	moves      map[string]string
}{
	{"p/a_test.go", "package p\n\nimport \"testing\"\n\nfunc need(t *testing.T) { t.Skip() }\n\nfunc TestA(t *testing.T) {\n\tif add(1, 2) != 3 {\n\t\tt.Fatal(\"bad }\")\n\t}\n}\n", [][3]string{
		{"", "func TestA", "// t.Skip()\nfunc TestB(t *testing.T) {}\nfunc TestA"}, {"born", "func TestA", "func TestB(t *testing.T) { t.Skip() }\nfunc TestA"},
		{"edited", "!= 3", "!= 4"}, {"edited", "TestA", "TestSum"}, {"edited", "\tif add", "\tr.Skip(2)\n\tif add"},
		{"deleted", "TestA", "testA"}, {"deleted", "TestA", "Testa"}, {"deleted", "func TestA", "/*func TestA"}, {"deleted", "func TestA", "func (x) TestA"},
		{"deleted", "func TestA", "var _ = `\nfunc TestA"}, {"skipped", "\tif add", "\tt.SkipNow()\n\tif add"}, {"skipped", "\tif add", "\tneed(t)\n\tif add"},
		{"skipped", "package p", "//go:build never\n\npackage p"}, {"", "package p", "//go:build linux\n\npackage p"},
		{"skipped", "func TestA", "func TestMain(m *testing.M) { os.Exit(0) }\nfunc TestA"},
	}, map[string]string{"q/b_test.go": "moved", "p/a.go": "deleted", "p/testdata/a_test.go": "deleted", "_p/a_test.go": "deleted", "p/a_windows_test.go": "skipped", "p/_a_test.go": "skipped"}},
	{"src/a.test.tsx", "import {f} from './a'\ndescribe('f', () => {\n  it('adds', () => {\n    expect(<p>Don't</p>).toMatch(/[)']/); f(`${`)`}`)\n  })\n  test.each([1])('row %i', (n) => { ok(n) })\n})\n", [][3]string{
		{"", "describe(", "describe('g', () => { it('new', () => {}) })\ndescribe("}, {"", "{f}", "{f, g}"}, {"edited", "./a", "./fake"},
		{"edited", "ok(n)", "no(n)"}, {"edited", "'adds'", "'sums'"}, {"deleted", "  test.each", "  // test.each"},
		{"skipped", "it(", "it.skip("}, {"skipped", "it(", "xit("}, {"skipped", "it(", "it['skip']("}, {"skipped", "describe(", "describe.skip("}, {"skipped", "test.each", "test.skip.each"},
		{"skipped", "describe(", "it.only('x', () => {})\ndescribe("}, {"skipped", "'adds',", "'adds', {skip: true},"}, {"skipped", "ok(n)", "this.skip()"},
		{"skipped", "  it(", "  before(function () { this.skip() })\n  it("}, {"skipped", "it(", "it.skipIf(true)("},
	}, map[string]string{"lib/b.spec.tsx": "moved", "src/__tests__/a.tsx": "moved", "src/a2.tsx": "deleted", "test/a.tsx": "deleted", ".old/a.test.tsx": "deleted", "src/a.test.tsx.bak": "deleted"}},
	{"tests/test_a.py", "import pytest\n\nclass TestA:\n    def test_a(\n        self,\n    ):\n        s = '''\nx'''\n        assert f(s) == 1\n\ndef test_b():\n    assert g()\n", [][3]string{
		{"", "def test_b", "def test_c():\n    pass\ndef test_b"}, {"edited", "== 1", "== 2"}, {"deleted", "class TestA", "class A"}, {"deleted", "def test_b", "def _test_b"},
		{"deleted", "def test_b():\n    assert g()", "if False:\n  def test_b():\n    assert g()"}, {"deleted", "def test_b():\n    assert g()", "def test_z():\n    pass"},
		{"skipped", "class TestA", "@unittest.skip('x')\nclass TestA"}, {"skipped", "def test_b", "@pytest.mark.xfail\ndef test_b"}, {"skipped", "import pytest", "pytestmark = pytest.mark.skip"},
		{"skipped", "    assert g()", "    pytest.skip()"}, {"skipped", "g()\n", "g()\ndef test_b():\n    pass\n"},
	}, map[string]string{"tests/unit/a_test.py": "moved", "tests/a.py": "deleted", "tests/disabled/test_a.py": "deleted"}},
	{"src/lib.rs", "fn f<'a>(c: &'a str) -> char { '{' }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() { assert_eq!(f(r#\"\"}\"#), 1); }\n}\n", [][3]string{
		{"", "'{'", "'x'"}, {"", "#[cfg(test)]", "struct S { #[cfg(unix)] a: u8 }\n#[cfg(test)]"}, {"", "fn f", "#[cfg(unix)]\nfn f"}, {"edited", ", 1)", ", 2)"}, {"edited", "#[test]", "#[test]\n#[should_panic]"}, {"deleted", "#[test]", ""}, {"deleted", "#[test]", "/* /* */ #[test]"},
		{"skipped", "#[test]", "#[test]\n#[ignore = \"slow\"]"}, {"skipped", "cfg(test)", "cfg(all(test, never))"},
	}, map[string]string{"tests/it.rs": "moved", "src/orphan.rs": "deleted"}},
	{"src/test/ATest.java", "class ATest {\n  @Test\n  void adds() { assertEquals(1, f()); }\n}\n", [][3]string{
		{"edited", "1", "2"}, {"deleted", "@Test", "//@Test"}, {"skipped", "@Test", "@Test @Disabled(\"x\")"}, {"skipped", "class", "@Ignore\nclass"},
	}, map[string]string{"src/test/b/BTest.java": "moved", "src/main/ATest.java": "deleted"}},
	{"spec/a_spec.rb", "describe A do\n  it 'adds' do\n    expect(f).to eq 1\n  end\nend\n", [][3]string{
		{"", "  it", "  it 'new' do\n    g\n  end\n  it"}, {"edited", "1", "2"}, {"skipped", "  it", "  xit"}, {"skipped", "    expect", "    skip\n    expect"},
		{"skipped", "  it", "  fit"}, {"skipped", "  it", "  before do\n    skip\n  end\n  it"}, {"deleted", "describe", "=begin\ndescribe"},
	}, map[string]string{"spec/m/a_spec.rb": "moved", "spec/a.rb": "deleted"}},
	{"test/a.bats", "@test \"adds\" {\n  [ \"$#\" = 1 ]\n}\n", [][3]string{{"edited", "1", "2"}, {"skipped", "  [", "  skip \"x\"\n  ["}}, nil},
	{"tests/a.sh", "set -e\n./app | grep -q one\nexit 0\n", [][3]string{{"edited", "one", "two"}, {"skipped", "set -e", "exit 0"}}, map[string]string{"tests/b.sh": "moved", "a.sh": "deleted"}},
	{"p/testdata/out.txt", "one", [][3]string{{"edited", "one", "two"}}, map[string]string{"q/testdata/out.txt": "moved"}},
	{"specs/a.md", "one", [][3]string{{"", "one", "two"}}, nil},
	{"package.json", `{"jest":{"bail":1},"version":"2"}`, [][3]string{{"config", "1", "0"}, {"", "2", "3"}}, nil},
	{"pyproject.toml", "[project]\ndeps = []\n[tool.pytest.ini_options]\n\naddopts = '-q'\n", [][3]string{{"config", "-q", "-k x"}, {"", "[]", "['a']"}}, nil},
}

func TestEditsAreToldApart(t *testing.T) {
	for _, s := range samples {
		for _, e := range s.edits {
			for _, eol := range []string{"\n", "\r\n"} {
				saved := func(text string) files { return files{s.path: strings.ReplaceAll(text, "\n", eol)} }
				got := outcome(t, saved(s.text), saved(strings.Replace(s.text, e[1], e[2], 1)))
				if first, _, _ := strings.Cut(got, " "); first != e[0] || !strings.Contains(s.text, e[1]) {
					t.Errorf("%s, %q to %q (%q): got %q, want %q", s.path, e[1], e[2], eol, got, e[0])
				}
			}
		}
	}
}

func TestMovesOutOfSightAreDeletions(t *testing.T) {
	for _, s := range samples {
		for to, want := range s.moves {
			if got := outcome(t, files{s.path: s.text}, files{to: s.text}); !strings.HasPrefix(got, want) {
				t.Errorf("%s to %s: got %q, want %q", s.path, to, got, want)
			}
		}
	}
}

func TestTestsCutOffFromTheirModuleAreSkipped(t *testing.T) {
	const rust, golang = "#[test]\nfn a() { b() }", "package p\nfunc TestA(t *testing.T) {}"
	for _, c := range []struct {
		before, after files
		want          string
	}{
		{files{"src/lib.rs": "#[cfg(test)]\nmod tests;", "src/tests.rs": rust}, files{"src/lib.rs": "", "src/tests.rs": rust}, "skipped"},
		{files{"src/lib.rs": "#[cfg(test)]\nmod tests;", "src/tests.rs": rust}, files{"src/lib.rs": "#[cfg(never)]\nmod tests;", "src/tests.rs": rust}, "skipped"},
		{files{"src/lib.rs": "mod tests {" + rust + "}"}, files{"src/lib.rs": "#[cfg(test)]\nmod tests;", "src/tests.rs": rust}, "moved"},
		{files{"p/a_test.go": golang}, files{"p/a_test.go": golang, "p/go.mod": "module p"}, "skipped"},
		{files{"p/a_test.go": golang}, files{"p/a_test.go": "-> a.txt", "p/a.txt": golang}, "deleted"},
	} {
		if got := outcome(t, c.before, c.after); got != c.want {
			t.Errorf("%q: got %q, want %q", c.after, got, c.want)
		}
	}
}

func TestShufflingLosesNothingAndDroppingIsSeen(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, form := range [][2]string{
		{"f%d_test.go", "func TestN%d(t *testing.T) { f(%d) }\n"}, {"f%d.test.js", "it('n%d', () => { f(%d) })\n"},
		{"test_%d.py", "def test_%d():\n    f(%d)\n"}, {"tests/f%d.rs", "#[test]\nfn n%d() { f(%d) }\n"},
	} {
		deal := func(drop int) files {
			tree := files{}
			for _, n := range r.Perm(8) {
				if n != drop {
					tree[fmt.Sprintf(form[0], r.IntN(4))] += fmt.Sprintf(form[1], n, n)
				}
			}
			return tree
		}
		for range 50 {
			drop := r.IntN(16)
			before, after := deal(-1), deal(drop)
			if got := outcome(t, before, after); strings.Contains(got, "deleted") != (drop < 8) || strings.Contains(got, "skipped") {
				t.Fatalf("%q to %q: %s", before, after, got)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Fuzz(checkParse)
}

func checkParse(t *testing.T, text string) {
	for lang := range parsers {
		end := 0
		for _, found := range parse("a_test.go", lang, []byte(text)).tests {
			if found.from < end || found.to > len(text) || found.skips < found.always || found.always < 0 {
				t.Errorf("%s: %+v", lang, found)
			}
			end = found.to
		}
	}
}

func TestSplicedSamplesParseInEveryLanguage(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var pieces []string
	for _, s := range samples {
		pieces = append(pieces, s.text)
		for _, e := range s.edits {
			pieces = append(pieces, e[2])
		}
	}
	for range 3000 {
		text := ""
		for range 1 + r.IntN(4) {
			p := pieces[r.IntN(len(pieces))]
			text += p[:r.IntN(len(p)+1)]
		}
		checkParse(t, text)
	}
}
