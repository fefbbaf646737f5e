package checkdefs

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/policy/internal/gittree/treetest"
)

type files = treetest.Files

// found lists the protected files and pinned scripts, less the package managers' own settings.
func found(t testing.TB, command string, tree files) string {
	t.Helper()
	defs, err := Find(treetest.New(tree).View(), []string{command})
	if err != nil {
		t.Fatalf("%q: %v", command, err)
	}
	all := slices.DeleteFunc(slices.Collect(maps.Keys(defs.Files)), func(p string) bool {
		return strings.Contains(p, ".npmrc") || strings.Contains(p, ".yarnrc") || strings.Contains(p, ".pnpmfile")
	})
	for p, pkg := range defs.Packages {
		for i := 1; i < len(pkg.Scripts); i++ {
			if slices.Contains(pkg.Scripts, "pre"+pkg.Scripts[i]) {
				all = append(all, p+":"+pkg.Scripts[i])
			}
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestSourceUnderTestStaysFree(t *testing.T) {
	for _, command := range []string{
		"go test ./...", "pytest tests/test_x.py", "node --check app.js", "grep -q foo file.txt",
		"test -f out.txt", "sh -n app.sh", "shellcheck ./a.sh",
		"node --test test/a.js", "[ -x ./tool ] && echo ./x.sh # ./y.sh", "cat <<EOF\n./a.sh\nEOF",
		"go run ./cmd/app", "python3 -c 'import a' b.py",
		"python app.py --help | grep -q usage", `[ "$(./greet.sh bob)" = hi ]`, "command -v ./a",
		"/usr/bin/true >./log 2>&1", "cd /tmp && ./a.sh",
	} {
		if got := found(t, command, nil); got != "" {
			t.Errorf("%q protects %s", command, got)
		}
	}
}

var cases = []struct {
	command, want string
	tree          files
}{
	{"./check.sh", "check.sh", nil},
	{`FOO=1 timeout -k 1 5m env A=b bash -eo pipefail "my check.sh"`, "my check.sh", nil},
	{`sh -ec 'cd a && (cd b; ./x); ../y' || /workspace/z`, "a/b/x y z", nil},
	{"if ! ./a; then ./b; fi; sh < c; cat d | bash; eval ./e; go test $(./f)", "a b c d e f", nil},
	{"./check.sh | grep -q PASS", "check.sh", nil},
	{"bash <<'EOF'\n./a\nEOF\n./b", "a b", nil},
	{"uv run python3.12 -X dev t.py && node -r ./pre.js x.js && go run tools/v.go", "pre.js t.py tools/v.go x.js", nil},
	{"python -m pytest tests", "pytest.py pytest/__init__.py pytest/__main__.py", nil},
	{"mvn -B test; dotnet test", ".mvn/extensions.xml .mvn/jvm.config .mvn/maven.config Directory.Build.rsp", nil},
	{"./gradlew test", "gradle/wrapper/gradle-wrapper.jar gradle/wrapper/gradle-wrapper.properties gradlew", nil},
	{"just test; cargo test", ".cargo/config .cargo/config.toml .justfile justfile", nil},
	{`for f in ci/*.sh; do sh "$f"; done`, "ci/a.sh ci/b.sh", files{"ci/a.sh": "", "ci/b.sh": "", "ci/c.txt": ""}},
	{"s/a ./arg", "arg s/a s/b s/c s/d s/lib top", files{
		"s/a": "#!/usr/bin/env bash\r\nHERE=\"$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)\"\r\n" +
			". \"$HERE/lib\"\r\n\"$@\"\r\n$NEXT\r\n$WHO/d\r\ncd \"${0%/*}/..\"\r\n./top\r\n",
		"s/lib": "NEXT=${OTHER:-s/b}", "s/b": "s/c; s/a", "s/c": "#!/usr/bin/python\n./no", "s/d": "",
	}},
	{"make -j 4 test",
		"GNUmakefile Makefile a.sh b.sh c.sh gen.sh makefile mk/x.mk opt.mk sub/GNUmakefile sub/d.sh sub/makefile",
		files{
			"Makefile": "RUN ?= sh\nV := $(shell ./gen.sh)\ninclude mk/*.mk\n-include opt.mk\ndefine go\n\t./$(1)\n" +
				"endef\nrun:\n\tpython app.py\n" +
				"test: lint-x \\\n  unit\n\t@$(RUN) a.sh\n\t$(MAKE) -C sub\nlint-%:\n\t$(call go,c.sh)\n",
			"mk/x.mk": "unit: ; -./b.sh\n", "sub/makefile": ".PHONY: all\nall:\n\t./d.sh\nother:\n\t./no.sh\n",
		}},
	{"make -f ci.mk", "ci.mk", nil},
	{"cd web/src && npm t",
		"web/a.js web/package.json:lint web/package.json:test web/package.json:u:1 web/src/package.json", files{
			"web/package.json": `{"scripts":{"pretest":"yarn lint","test":"run-s 'u:*'","lint":"eslint .",` +
				`"u:1":"node a.js","start":"node app.js"}}`,
		}},
	{"pnpm --filter a test", "p/a/package.json:test p/a/t.sh", files{
		"package.json": "{}", "pnpm-workspace.yaml": "packages:\n- p/**\n",
		"p/a/package.json": `{"name":"a","scripts":{"test":"./t.sh"}}`,
		"p/b/package.json": `{"scripts":{"test":"x"}}`,
	}},
	{"npm --prefix w run new; npx tsx v.ts", "v.ts w/package.json:new", files{"w/package.json": "{}"}},
}

func TestScriptsThatTheCheckRunsAreFound(t *testing.T) {
	for _, c := range cases {
		if got := found(t, c.command, c.tree); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.command, got, c.want)
		}
	}
}

func TestAScriptIsFoundUnderAnyWrapping(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	quote := shellword.Quote
	for range 300 {
		command := "./it.sh"
		for range r.IntN(5) {
			command = []string{
				"sh -c " + quote(command), "true && " + command,
				"(" + command + ")", "{ " + command + "; } 2>&1 | tee log",
				"if true; then " + command + "; fi", "echo $( " + command + " )", "A=1 nice bash -lc " + quote(command),
			}[r.IntN(7)]
		}
		if got := found(t, command, nil); got != "it.sh" {
			t.Fatalf("%q: got %q", command, got)
		}
	}
}

func TestEndlessNestingIsAnError(t *testing.T) {
	if _, err := Find(treetest.New(nil).View(), []string{strings.Repeat("eval ", 100) + "./a"}); err == nil {
		t.Error("no error")
	}
}

func FuzzFind(f *testing.F) {
	for _, c := range cases {
		f.Add(c.command, "")
		for _, text := range c.tree {
			f.Add("make; npm test; ./s", text)
		}
	}
	f.Fuzz(func(t *testing.T, command, text string) {
		defs, _ := Find(treetest.New(files{"Makefile": text, "package.json": text, "s": text}).View(),
			[]string{command})
		for p := range defs.Files {
			if p == "" || p[0] == '/' || p == ".." || strings.HasPrefix(p, "../") {
				t.Errorf("%q is not in the repository", p)
			}
		}
	})
}
