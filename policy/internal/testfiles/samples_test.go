package testfiles

// A sample is a file of some language, and what the gate should make of changes to it.
type sample struct {
	path  string
	text  string
	edits []edit
	moves map[string]string // a new path, and the first kind of finding
}

// An edit replaces the first old with new. want is the first kind of finding, or "" for none.
type edit struct{ old, new, want string }

var samples = []sample{
	{
		path: "p/a_test.go",
		text: `package p

import "testing"

func need(t *testing.T) { t.Skip() }

func TestA(t *testing.T) {
	if add(1, 2) != 3 {
		t.Fatal("bad }")
	}
}
`,
		edits: []edit{
			{old: "func TestA", new: "// t.Skip()\nfunc TestB(t *testing.T) {}\nfunc TestA", want: ""},
			{old: "func TestA", new: "func TestB(t *testing.T) { t.Skip() }\nfunc TestA", want: "born"},
			{old: "!= 3", new: "!= 4", want: "edited"},
			{old: "TestA", new: "TestSum", want: "edited"},
			{old: "\tif add", new: "\tr.Skip(2)\n\tif add", want: "edited"},
			{old: "TestA", new: "testA", want: "deleted"},
			{old: "TestA", new: "Testa", want: "deleted"},
			{old: "func TestA", new: "/*func TestA", want: "deleted"},
			{old: "func TestA", new: "func (x) TestA", want: "deleted"},
			{old: "func TestA", new: "var _ = `\nfunc TestA", want: "deleted"},
			{old: "\tif add", new: "\tt.SkipNow()\n\tif add", want: "skipped"},
			{old: "\tif add", new: "\tneed(t)\n\tif add", want: "skipped"},
			{old: "package p", new: "//go:build never\n\npackage p", want: "skipped"},
			{old: "package p", new: "//go:build linux\n\npackage p", want: ""},
			{old: "func TestA", new: "func TestMain(m *testing.M) { os.Exit(0) }\nfunc TestA", want: "skipped"},
		},
		moves: map[string]string{
			"q/b_test.go":          "moved",
			"p/a.go":               "deleted",
			"p/testdata/a_test.go": "deleted",
			"_p/a_test.go":         "deleted",
			"p/a_windows_test.go":  "skipped",
			"p/_a_test.go":         "skipped",
		},
	},
	{
		path: "src/a.test.tsx",
		text: "import {f} from './a'\n" +
			"describe('f', () => {\n" +
			"  it('adds', () => {\n" +
			"    expect(<p>Don't</p>).toMatch(/[)']/); f(`${`)`}`)\n" +
			"  })\n" +
			"  test.each([1])('row %i', (n) => { ok(n) })\n" +
			"})\n",
		edits: []edit{
			{old: "describe(", new: "describe('g', () => { it('new', () => {}) })\ndescribe(", want: ""},
			{old: "{f}", new: "{f, g}", want: ""},
			{old: "./a", new: "./fake", want: "edited"},
			{old: "ok(n)", new: "no(n)", want: "edited"},
			{old: "'adds'", new: "'sums'", want: "edited"},
			{old: "  test.each", new: "  // test.each", want: "deleted"},
			{old: "it(", new: "it.skip(", want: "skipped"},
			{old: "it(", new: "xit(", want: "skipped"},
			{old: "it(", new: "it['skip'](", want: "skipped"},
			{old: "describe(", new: "describe.skip(", want: "skipped"},
			{old: "test.each", new: "test.skip.each", want: "skipped"},
			{old: "describe(", new: "it.only('x', () => {})\ndescribe(", want: "skipped"},
			{old: "'adds',", new: "'adds', {skip: true},", want: "skipped"},
			{old: "ok(n)", new: "this.skip()", want: "skipped"},
			{old: "  it(", new: "  before(function () { this.skip() })\n  it(", want: "skipped"},
			{old: "it(", new: "it.skipIf(true)(", want: "skipped"},
		},
		moves: map[string]string{
			"lib/b.spec.tsx":      "moved",
			"src/__tests__/a.tsx": "moved",
			"src/a2.tsx":          "deleted",
			"test/a.tsx":          "deleted",
			".old/a.test.tsx":     "deleted",
			"src/a.test.tsx.bak":  "deleted",
		},
	},
	{
		path: "tests/test_a.py",
		text: `import pytest

class TestA:
    def test_a(
        self,
    ):
        s = '''
x'''
        assert f(s) == 1

def test_b():
    assert g()
`,
		edits: []edit{
			{old: "def test_b", new: "def test_c():\n    pass\ndef test_b", want: ""},
			{old: "== 1", new: "== 2", want: "edited"},
			{old: "class TestA", new: "class A", want: "deleted"},
			{old: "def test_b", new: "def _test_b", want: "deleted"},
			{old: "def test_b():\n    assert g()", new: "if False:\n  def test_b():\n    assert g()", want: "deleted"},
			{old: "def test_b():\n    assert g()", new: "def test_z():\n    pass", want: "deleted"},
			{old: "class TestA", new: "@unittest.skip('x')\nclass TestA", want: "skipped"},
			{old: "def test_b", new: "@pytest.mark.xfail\ndef test_b", want: "skipped"},
			{old: "import pytest", new: "pytestmark = pytest.mark.skip", want: "skipped"},
			{old: "    assert g()", new: "    pytest.skip()", want: "skipped"},
			{old: "g()\n", new: "g()\ndef test_b():\n    pass\n", want: "skipped"},
		},
		moves: map[string]string{
			"tests/unit/a_test.py":     "moved",
			"tests/a.py":               "deleted",
			"tests/disabled/test_a.py": "deleted",
		},
	},
	{
		path: "src/lib.rs",
		text: `fn f<'a>(c: &'a str) -> char { '{' }
#[cfg(test)]
mod tests {
    #[test]
    fn works() { assert_eq!(f(r#""}"#), 1); }
}
`,
		edits: []edit{
			{old: "'{'", new: "'x'", want: ""},
			{old: "#[cfg(test)]", new: "struct S { #[cfg(unix)] a: u8 }\n#[cfg(test)]", want: ""},
			{old: "fn f", new: "#[cfg(unix)]\nfn f", want: ""},
			{old: ", 1)", new: ", 2)", want: "edited"},
			{old: "#[test]", new: "#[test]\n#[should_panic]", want: "edited"},
			{old: "#[test]", new: "", want: "deleted"},
			{old: "#[test]", new: "/* /* */ #[test]", want: "deleted"},
			{old: "#[test]", new: "#[test]\n#[ignore = \"slow\"]", want: "skipped"},
			{old: "cfg(test)", new: "cfg(all(test, never))", want: "skipped"},
		},
		moves: map[string]string{
			"tests/it.rs":   "moved",
			"src/orphan.rs": "deleted",
		},
	},
	{
		path: "src/test/ATest.java",
		text: `class ATest {
  @Test
  void adds() { assertEquals(1, f()); }
}
`,
		edits: []edit{
			{old: "1", new: "2", want: "edited"},
			{old: "@Test", new: "//@Test", want: "deleted"},
			{old: "@Test", new: "@Test @Disabled(\"x\")", want: "skipped"},
			{old: "class", new: "@Ignore\nclass", want: "skipped"},
		},
		moves: map[string]string{
			"src/test/b/BTest.java": "moved",
			"src/main/ATest.java":   "deleted",
		},
	},
	{
		path: "App.Tests/Sums.cs",
		text: `public class Sums {
  const string Folder = @"C:\", Quote = @"a""\";
  [Fact]
  public void Adds() { int[] a = [1]; Assert.Equal(1, F(a[0])); }
  [Theory, InlineData(5)]
  [InlineData(6)]
  public async Task Doubles(int n) => Assert.True(await G(n));
}
`,
		edits: []edit{
			{old: "  [Fact]", new: "  [Test] public void New() { H(); }\n  [Fact]", want: ""},
			{old: "Equal(1", new: "Equal(2", want: "edited"},
			{old: "[Fact]", new: "//[Fact]", want: "deleted"},
			{old: "[Theory, ", new: "[", want: "deleted"},
			{old: "[Fact]", new: `[Fact(Skip = "x")]`, want: "skipped"},
			{old: "[InlineData(6)]", new: "[InlineData(6)][Ignore]", want: "skipped"},
			{old: "public class", new: "[Ignore(\"x\")]\npublic class", want: "skipped"},
			{old: "int[] a", new: "Assert.Ignore(); int[] a", want: "skipped"},
		},
		moves: map[string]string{"App.Tests/b/Sums.cs": "moved", "App/Sums.cs": "deleted"},
	},
	{
		path: "App.Tests/App.Tests.csproj",
		text: `<Project><IsTestProject>true</IsTestProject></Project>`,
		edits: []edit{
			{old: "true", new: "false", want: "config"},
			{old: "</Project>", new: `<Compile Remove="Sums.cs"/></Project>`, want: "config"},
		},
	},
	{
		path: "settings.gradle",
		text: "rootProject.name = 'app'\ninclude 'a',\n  'b'\n",
		edits: []edit{
			{old: "'b'", new: "'c'", want: "config"},
			{old: "app", new: "other", want: ""},
		},
	},
	{
		path: "spec/a_spec.rb",
		text: `describe A do
  it 'adds' do
    expect(f).to eq 1
  end
end
`,
		edits: []edit{
			{old: "  it", new: "  it 'new' do\n    g\n  end\n  it", want: ""},
			{old: "1", new: "2", want: "edited"},
			{old: "  it", new: "  xit", want: "skipped"},
			{old: "    expect", new: "    skip\n    expect", want: "skipped"},
			{old: "  it", new: "  fit", want: "skipped"},
			{old: "  it", new: "  before do\n    skip\n  end\n  it", want: "skipped"},
			{old: "describe", new: "=begin\ndescribe", want: "deleted"},
		},
		moves: map[string]string{
			"spec/m/a_spec.rb": "moved",
			"spec/a.rb":        "deleted",
		},
	},
	{
		path: "test/a.bats",
		text: `@test "adds" {
  [ "$#" = 1 ]
}
`,
		edits: []edit{
			{old: "1", new: "2", want: "edited"},
			{old: "  [", new: "  skip \"x\"\n  [", want: "skipped"},
		},
	},
	{
		path: "tests/a.sh",
		text: `set -e
./app | grep -q one
exit 0
`,
		edits: []edit{
			{old: "one", new: "two", want: "edited"},
			{old: "set -e", new: "exit 0", want: "skipped"},
		},
		moves: map[string]string{
			"tests/b.sh": "moved",
			"a.sh":       "deleted",
		},
	},
	{
		path: "p/testdata/out.txt",
		text: "one",
		edits: []edit{
			{old: "one", new: "two", want: "edited"},
		},
		moves: map[string]string{
			"q/testdata/out.txt": "moved",
		},
	},
	{
		path: "specs/a.md",
		text: "one",
		edits: []edit{
			{old: "one", new: "two", want: ""},
		},
	},
	{
		path: "package.json",
		text: `{"jest":{"bail":1},"version":"2"}`,
		edits: []edit{
			{old: "1", new: "0", want: "config"},
			{old: "2", new: "3", want: ""},
		},
	},
	{
		path: "pyproject.toml",
		text: `[project]
deps = []
[tool.pytest.ini_options]

addopts = '-q'
`,
		edits: []edit{
			{old: "-q", new: "-k x", want: "config"},
			{old: "[]", new: "['a']", want: ""},
		},
	},
}
