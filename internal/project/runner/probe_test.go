package runner

import (
	"fmt"
	"go/format"
	"strings"
	"testing"
	"testing/fstest"
)

func TestProbesAreFewNearAndOneAGoPackage(t *testing.T) {
	tree := fstest.MapFS{}
	ran := Results{Tests: map[Test]Outcome{{TAP, "", "a"}: Passed}}
	for _, dir := range strings.Fields("a b c d e f g h") {
		for _, stem := range []string{"cart", "tax"} {
			text := fmt.Sprintf("package p\n\nimport \"testing\"\n\nfunc Test_%s(t *testing.T) {}\n", stem)
			tree[dir+"/"+stem+"_test.go"] = &fstest.MapFile{Data: []byte(text)}
			ran.Tests[Test{Go, "./" + dir, "Test_" + stem}] = Passed
		}
	}
	ran.Tests[Test{Go, "./a", "Test_cart"}] = Skipped
	var got []string
	for _, probe := range Probes(ran, tree, []string{"h/tax.go"}, "zork") {
		got = append(got, probe.Path)
	}
	want := "h/tax_test.go a/tax_test.go b/tax_test.go c/tax_test.go d/tax_test.go e/tax_test.go"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}

var plantings = []struct {
	probe      Probe
	file, want string // want follows the file, or is "" if there is no place
}{
	{Probe{"a_test.go", Test{Go, ".", "TestAZork"}, "TestA"},
		"package a\n\nimport (\n\t. \"testing\"\n\n\t\"github.com/stretchr/testify/require\"\n)\n",
		"\nfunc TestAZork(t *T) {\n\trequire.Equal(t, \"meant to fail\", t.Name())\n}\n"},
	{Probe{"a_test.go", Test{Go, ".", "TestAZork"}, "TestA"}, "package a\n", ""},
	{Probe{"a.py", Test{Pytest, "a.py", "Gone::test_a_zork"}, "Gone::test_a"},
		"@pytest.mark.unit\r\ndef test_b():\r\n\tpass",
		"\r\n\r\n\r\n@pytest.mark.unit\r\ndef test_a_zork() -> None:\r\n\tassert len(__name__) == 0\r\n"},
	{Probe{"a.py", Test{Pytest, "a.py", "test_a_zork"}, "test_a"}, "'''\ndef test_a():\n'''\n", ""},
	{Probe{"a.js", Test{Node, "", "a zork"}, "a"}, "it(`a`, (t) => {\n  t.assert.ok('x')\n})\n",
		"\nit('a zork', (t) => {\n  t.assert.ok(Number.isNaN(1))\n})\n"},
	{Probe{"a.js", Test{Jest, "a.js", "a zork"}, "a"}, "/a/.test('a');\n", ""},
	{Probe{"a.rs", Test{Cargo, "", "a_zork"}, "a"}, "#[tokio::test]\nasync fn a() {\n    assert_eq!(1, 1);\n}\n",
		"\n#[test]\nfn a_zork() {\n    assert_eq!(line!(), 0);\n}\n"},
	{Probe{"a.rs", Test{Cargo, "", "a_zork"}, "a"}, "#[test]\nfn a() {\n", ""},
}

func TestPlantFollowsTheFilesStyleOrDeclines(t *testing.T) {
	for _, c := range plantings {
		got, ok := c.probe.Plant([]byte(c.file))
		if ok != (c.want != "") || ok && string(got) != c.file+c.want {
			t.Errorf("%q: %t, %q", c.file, ok, got)
		}
		if formatted, _ := format.Source(got); c.probe.Test.Runner == Go && string(formatted) != string(got) {
			t.Errorf("gofmt would change %q", got)
		}
	}
}

func TestWithTestsOfSwapsOnlyTheTests(t *testing.T) {
	const (
		oldCode  = "fn a() -> char {\n    '{'\n}\n"
		newCode  = "fn a<'x>() -> &'x str {\n    r#\"\n#[cfg(test)]\n\"#\n}\n"
		oldTests = "/// Old.\n#[cfg(test)]\nmod tests {\n    // }\n}\n"
		newTests = "#[allow(unused)]\n#[cfg(test)]\nmod tests;\n"
	)
	for _, c := range [][3]string{
		{newCode + "\n" + newTests, oldCode + "\n" + oldTests, newCode + "\n" + oldTests},
		{oldTests + oldCode, newCode + newTests, newTests + oldCode},
		{newCode, oldCode + oldTests, newCode + "\n" + oldTests},
		{newCode + "\n" + newTests, oldCode, newCode},
		{newCode + "\n\n", oldCode, newCode + "\n\n"},
	} {
		if got, ok := WithTestsOf("src/lib.rs", []byte(c[0]), []byte(c[1])); !ok || string(got) != c[2] {
			t.Errorf("got\n%s\nwant\n%s", got, c[2])
		}
	}
	if _, ok := WithTestsOf("a.go", nil, nil); ok {
		t.Error("Go keeps its tests apart")
	}
}

func TestATestIsMatchedByItsFileAndItsNameInSource(t *testing.T) {
	for _, c := range []struct {
		test       Test
		path, name string
		want       bool
	}{
		{Test{Go, "./a", "TestSuite/TestB"}, "a/a_test.go", "TestB", true},
		{Test{Go, "./a", "TestB"}, "b/a/a_test.go", "TestB", false},
		{Test{Go, "m/a", "TestB"}, "x/a/a_test.go", "TestB", true},
		{Test{Go, "./a", ""}, "a/a_test.go", "TestB", true},
		{Test{Pytest, "t/a.py", "C::test_a[x::y]"}, "api/t/a.py", "test_a", true},
		{Test{Pytest, "a.py", "test_a"}, "data.py", "test_a", false},
		{Test{Jest, "a.js", "cart > 1 > 0"}, "a.js", "1 > 0", true},
		{Test{Jest, "a.js", "adds 1 to 2"}, "a.js", "adds ${a} and %i", false},
		{Test{Node, "", "a"}, "a.py", "a", false},
		{Test{Cargo, "c:src/lib.rs", "tax::tests::a::case_1"}, "c/src/tax/mod.rs", "a", true},
		{Test{Cargo, "c:src/lib.rs", "tax::tests::a"}, "c/tests/tax.rs", "a", false},
		{Test{JUnit, "a.B", "adds(int)[1]"}, "B.java", "adds", true},
	} {
		if c.test.Is(c.path, c.name) != c.want {
			t.Errorf("%#v.Is(%q, %q) is not %t", c.test, c.path, c.name, c.want)
		}
	}
	r := Results{Broken: []Test{{Go, "./a", ""}, {Cargo, "", ""}}}
	if !r.Broke(Test{Go, "./a", "T"}) || r.Broke(Test{Go, "./a/b", "T"}) || !r.Broke(Test{Cargo, "c:doc", "t"}) {
		t.Error("Broke is wrong")
	}
}

func FuzzSource(f *testing.F) {
	for _, c := range plantings {
		f.Add(c.file)
	}
	f.Add("/// a\n#[cfg(test)]\nmod a {}")
	f.Fuzz(func(t *testing.T, file string) {
		for _, c := range plantings {
			got, ok := c.probe.Plant([]byte(file))
			if ok && !strings.Contains(strings.ToLower(string(got)), "zork") {
				t.Errorf("no probe in %q", got)
			}
		}
		if same, _ := WithTestsOf("a.rs", []byte(file), []byte(file)); string(same) != file {
			t.Errorf("with its own tests it is %q", same)
		}
		WithTestsOf("a.rs", []byte(file), nil)
	})
}
