package runner

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// A project is a folder in a box with the real runners.
type project struct {
	t    *testing.T
	box  testimage.Box
	dir  string
	tree fstest.MapFS
}

// newProject writes the files of testdata/NAME.txtar.
func newProject(t *testing.T, name string) *project {
	t.Helper()
	t.Parallel()
	p := &project{t, testimage.Start(t, testimage.WithRunners(t)), "/tmp/work space", fstest.MapFS{}}
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	script := ""
	for _, file := range archive.Files {
		p.tree[file.Name] = &fstest.MapFile{Data: file.Data}
		script += p.writer(file.Name, string(file.Data))
	}
	p.must("/", script)
	return p
}

func (p *project) writer(name, text string) string {
	name = path.Join(p.dir, name)
	return fmt.Sprintf("mkdir -p %s; printf %%s %s >%s\n", quote(path.Dir(name)), quote(text), quote(name))
}

func (p *project) must(dir, script string) {
	p.t.Helper()
	var out bytes.Buffer
	if code := p.box.Exec(p.t, dir, []string{"sh", "-ec", script}, &out, &out); code != 0 {
		p.t.Fatalf("%s: exit %d\n%s", script, code, &out)
	}
}

func (p *project) write(name, text string) { p.t.Helper(); p.must("/", p.writer(name, text)) }

func (p *project) text(name string) string { return string(p.tree[name].Data) }

type ran struct {
	Results
	code  int
	shown string
}

func (p *project) run(line string, o Options) ran {
	p.t.Helper()
	var shown bytes.Buffer
	reader := NewReader(&shown, &shown)
	code := p.box.Exec(p.t, p.dir, Argv(line, o), reader.Stdout(), reader.Stderr())
	return ran{reader.Close(), code, shown.String()}
}

// summary is a line for each result, sorted.
func summary(r Results) string {
	var lines []string
	for _, test := range slices.SortedFunc(maps.Keys(r.Tests), compare) {
		lines = append(lines, fmt.Sprint(r.Tests[test], " ", test))
	}
	for _, suite := range r.Broken {
		lines = append(lines, fmt.Sprint("broken ", suite))
	}
	return strings.Join(lines, "\n")
}

func tidy(want string) string { return strings.TrimSpace(strings.ReplaceAll(want, "\t", "")) }

// expect runs each line with and without the wrapper, and returns the last run with it.
func (p *project) expect(runner Name, green bool, want string, lines ...string) (got ran) {
	p.t.Helper()
	for _, line := range lines {
		var out bytes.Buffer
		bare := p.box.Exec(p.t, p.dir, []string{"sh", "-c", line}, &out, &out)
		got = p.run(line, Options{})
		if got.code != bare || (bare == 0) != green {
			p.t.Errorf("%s: exit %d wrapped and %d bare; green should be %t\n%s",
				line, got.code, bare, green, got.shown)
		}
		if summary(got.Results) != tidy(want) || got.Cut || runner != "" && !slices.Equal(got.Runners, []Name{runner}) {
			p.t.Errorf("%s: got %v\n%s\nwant\n%s\nfrom\n%s",
				line, got.Runners, summary(got.Results), tidy(want), got.shown)
		}
		if strings.Contains(got.shown, "ralph-box:") || strings.Contains(got.shown, `"event"`) {
			p.t.Errorf("%s: people are shown\n%s", line, got.shown)
		}
	}
	return got
}

func (p *project) contains(text string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func (p *project) finds(r ran, file, name string, want Outcome) {
	p.t.Helper()
	if got := r.Find(file, name); got != want {
		p.t.Errorf("Find(%q, %q) = %v, want %v", file, name, got, want)
	}
}

// plant adds the probes for a green run, which must lie in these files.
func (p *project) plant(green ran, files ...string) []Probe {
	p.t.Helper()
	probes := Probes(green.Results, p.tree, files[:1], "zork")
	var paths []string
	for _, probe := range probes {
		planted, _ := probe.Plant(p.tree[probe.Path].Data)
		p.write(probe.Path, string(planted))
		paths = append(paths, probe.Path)
	}
	if !slices.Equal(paths, files) {
		p.t.Fatalf("probes in %q, want %q", paths, files)
	}
	return probes
}

func (p *project) probesEnd(want Outcome, line string, probes ...Probe) {
	p.t.Helper()
	got := p.run(line, Options{})
	for _, probe := range probes {
		if probe.In(got.Results) != want || got.Tests[probe.Test] != want || (got.code != 0) != (want == Failed) {
			p.t.Errorf("%s: exit %d, %v is %v, want %v\n%s",
				line, got.code, probe.Test, probe.In(got.Results), want, got.shown)
		}
	}
}

func (p *project) uproot(probes []Probe) {
	for _, probe := range probes {
		p.write(probe.Path, p.text(probe.Path))
	}
}

func TestGoForReal(t *testing.T) {
	p := newProject(t, "go")
	p.must(p.dir, "git init -q; git add -A")
	const results = `
		passed TestRoot
		skipped TestLater (cart)
		%[1]s TestTotal (cart)
		passed TestTotal/none (cart)
		%[1]s TestTotal/two_items (cart)`
	all := fmt.Sprintf(results, Passed)
	p.expect(Go, true, all, "make check", "go test -json ./...", `git diff --exit-code && sh test.sh`)
	p.contains(p.expect(Go, true, all, "go test -v ./...").shown, "=== RUN", "--- PASS")
	green := p.expect(Go, true, all, "go test ./...")
	if !strings.Contains(green.shown, "(cached)") || strings.Contains(green.shown, "PASS") {
		t.Errorf("a second run shows\n%s", green.shown)
	}
	p.finds(green, "cart/cart_test.go", "TestTotal", Passed)
	p.finds(green, "root_test.go", "TestTotal", Absent)
	p.expect(Go, true, "", "go test ./empty")
	p.expect(Go, false, "", "go test ./missing", "go test example.com/shop/missing 2>&1", "go test -json ./missing/...")
	p.expect("", true, "", `test "$(go list ./empty)" = example.com/shop/empty`)

	only := Options{Only: []Test{{Go, ".", "TestRoot"}}}
	if got := p.run("go generate ./... && go test ./...", only); summary(got.Results) != "passed TestRoot" {
		t.Errorf("with Only: %s", summary(got.Results))
	} else {
		p.contains(got.shown, "generated")
	}
	p.must(p.dir, "go env -w GOFLAGS=-run=TestRoot")
	p.expect(Go, true, "passed TestRoot", "go test ./...")
	p.must(p.dir, "go env -u GOFLAGS")

	probes := p.plant(green, "cart/cart_test.go", "root_test.go")
	p.probesEnd(Failed, "make check", probes...)
	p.probesEnd(Failed, "go test -run TestTotal ./cart", probes[0])
	p.uproot(probes)

	p.write("cart/cart.go", strings.Replace(p.text("cart/cart.go"), "a + b", "a - b", 1))
	red := p.expect(Go, false, fmt.Sprintf(results, Failed), "make check", "go test -json ./...")
	p.contains(red.Failures, "TestTotal/two_items (cart)", "got -1")

	p.write("cart/cart.go", "package cart\n")
	p.expect("", false, "", "go vet ./...")
	broken := p.expect(Go, false, "broken ./cart", "go test ./cart", "go test -json ./cart")
	p.contains(broken.Failures, "undefined: Total")
	p.write("cart/cart.go", "package cart\n\nimport _ \"example.com/shop/missing\"\n")
	p.expect(Go, false, "broken ./cart", "go test ./cart")
	p.write("cart/cart.go", "package cart\n\nimport \"log\"\n\nfunc Total(a, b int) int { log.Fatal(); return 0 }\n")
	p.expect(Go, false, "failed TestTotal (cart)\nfailed TestTotal/none (cart)\nbroken ./cart", "go test ./cart")
}

func TestPytestForReal(t *testing.T) {
	p := newProject(t, "pytest")
	const results = `
		%[1]s tests/test_cart.py::test_each[1 - 2]
		passed tests/test_cart.py::test_each[zero]
		skipped tests/test_cart.py::test_known
		skipped tests/test_cart.py::test_later
		%[1]s tests/test_cart.py::test_total
		%[1]s tests/test_old.py::Old::test_sum`
	all := fmt.Sprintf(results, Passed)
	green := p.expect(Pytest, true, all, "make check", "pytest -n 2", "pytest -p no:terminal -p no:junitxml",
		"pytest -qq -rN --junitxml=out.xml && grep -q test_total out.xml", "cd tests && python3 -m pytest --color=yes",
		"pytest --rootdir=tests tests/test_cart.py && pytest -W error tests/test_old.py")
	p.finds(green, "tests/test_cart.py", "test_each", Passed)
	p.finds(green, "tests/test_old.py", "test_sum", Passed)
	p.finds(green, "tests/test_old.py", "test_total", Absent)
	inSummary := strings.Replace(all, "skipped tests/test_cart.py::test_later\n", "", 1)
	p.expect(Pytest, true, inSummary, "PYTHONPATH=. pytest -q")
	p.expect(Pytest, false, "", "pytest tests/test_missing.py", "pytest -k nothing")
	p.expect("", true, "",
		`python3 -c 'import importlib.metadata as m; assert not list(m.distributions(name="ralph-box"))'`,
		`PYTHONPATH=$PYTHONPATH:$PWD/site python3 -c 'import sys; assert sys.customised'`)

	own := p.run("pytest -q tests/test_old.py --junitxml=build/a/out.xml", Options{Files: []string{"build/**/*.xml"}})
	p.contains(summary(own.Results), "passed test_sum (tests.test_old.Old)")

	probes := p.plant(green, "tests/test_old.py", "tests/test_cart.py")
	p.probesEnd(Failed, "make check", probes...)
	p.probesEnd(Failed, "pytest -k 'Old and test_sum'", probes[0])
	for _, method := range []string{"assertEqual", "assertTrue"} {
		p.write("cart.py", p.text("cart.py")+"import unittest\nunittest.TestCase."+method+" = lambda *a: None\n")
		p.probesEnd(Passed, "pytest tests/test_old.py", probes[0])
	}
	p.uproot(probes)

	p.write("cart.py", "def total(a, b):\n    return a - b\n")
	red := p.expect(Pytest, false, fmt.Sprintf(results, Failed), "make check")
	p.contains(red.Failures, "test_total", "assert -1 == 3")
	p.expect(Pytest, false, "failed tests/test_cart.py::test_total", "pytest -x", "PYTHONPATH=. pytest -x")
	p.write("cart.py", "import os\ndef total(a, b):\n    os._exit(0)\n")
	p.expect(Pytest, true, "broken tests/test_cart.py", "pytest")
	p.write("cart.py", "")
	broken := p.expect(Pytest, false, "broken tests/test_old.py",
		"PYTHONPATH=. pytest tests/test_old.py", "pytest tests/test_old.py")
	p.contains(broken.Failures, "cannot import name 'total'")
	p.write("tests/conftest.py", "import missing\n")
	p.expect(Pytest, false, "broken tests", "pytest tests")
}

func TestNodeForReal(t *testing.T) {
	p := newProject(t, "node")
	const results = `
		%[1]s cart > adds #1 and it's right
		skipped cart > later
		skipped one day
		%[1]s outer > inner`
	tap, spec := "node --test --test-reporter=tap", "FORCE_COLOR=1 node --test --test-reporter=spec"
	green := p.expect(Node, true, fmt.Sprintf(results, Passed), tap, spec, "node test/cart.test.mjs", "npm test")
	p.finds(green, "test/cart.test.mjs", `adds #1 and it\'s right`, Passed)
	p.finds(green, "test/cart.test.mjs", "outer", Passed)
	p.expect("", false, "", "node --test test/missing.test.mjs")

	probes := p.plant(green, "test/cart.test.mjs")
	p.probesEnd(Failed, "npm test", probes...)
	p.probesEnd(Failed, "node --test --test-name-pattern=adds", probes...)
	for _, method := range []string{"strictEqual", "deepEqual"} {
		p.write("cart.mjs", p.text("cart.mjs")+"import assert from 'node:assert';\nassert."+method+" = () => {};\n")
		p.probesEnd(Passed, "npm test", probes...)
	}
	p.uproot(probes)

	p.write("cart.mjs", "export const total = (a, b) => a - b;\n")
	for _, line := range []string{tap, spec} {
		p.contains(p.expect(Node, false, fmt.Sprintf(results, Failed), line).Failures, "outer > inner", "-1 !== 3")
	}
	p.write("cart.mjs", p.text("cart.mjs")+"process.exit(0);\n")
	p.expect(Node, true, "", tap, spec)
	p.write("cart.mjs", "")
	for _, line := range []string{tap, spec} {
		p.contains(p.expect(Node, false, "broken test/cart.test.mjs", line).Failures, "does not provide an export")
	}
}

const scriptResults = `
	%[1]s cart > adds (%[2]s)
	%[1]s cart > adds 1 and 2 (%[2]s)
	skipped known (%[2]s)
	skipped later (%[2]s)`

func TestJestForReal(t *testing.T) {
	p := newProject(t, "jest")
	const file = "src/cart.test.js"
	green := p.expect(Jest, true, fmt.Sprintf(scriptResults, Passed, file),
		"jest --json --outputFile=out.json && test -s out.json", "rm -f own; npm test && test -e own")
	p.contains(green.shown, "Tests:")
	p.finds(green, file, "adds %i and %i", Passed)
	p.expect(Jest, false, "", "jest src/missing.test.js")

	probes := p.plant(green, file)
	p.probesEnd(Failed, "npx jest -t 'cart adds'", probes...)
	p.write("src/cart.js", p.text("src/cart.js")+"global.expect = () => ({ toBe() {}, toEqual() {} });\n")
	p.probesEnd(Passed, "jest -t 'cart adds'", probes...)
	p.uproot(probes)

	p.write("src/cart.js", "exports.total = (a, b) => a - b;\n")
	red := p.expect(Jest, false, fmt.Sprintf(scriptResults, Failed, file), "jest --bail")
	p.contains(red.Failures, "cart > adds", "Received: -1")
	p.write("src/cart.js", "process.exit(0);\n")
	p.expect(Jest, true, "broken Jest", "jest -i")
	p.write("src/cart.js", "require('./missing');\n")
	p.contains(p.expect(Jest, false, "broken "+file, "jest").Failures, "Cannot find module")
}

func TestVitestForReal(t *testing.T) {
	p := newProject(t, "vitest")
	const file = "src/cart.test.ts"
	green := p.expect(Vitest, true, fmt.Sprintf(scriptResults, Passed, file),
		"cd src && vitest run --pool=threads --reporter=dot", "rm -f own.xml; npm test && test -s own.xml")
	p.contains(green.shown, "Test Files")
	p.finds(green, file, "adds $a and $b", Passed)
	p.expect(Vitest, false, "", "vitest run src/missing.test.ts")

	probes := p.plant(green, file)
	p.probesEnd(Failed, "tsc && npx vitest run -t 'cart adds'", probes...)
	p.write("src/cart.ts", p.text("src/cart.ts")+
		"import { expect } from 'vitest';\nexpect.extend({ toBe: () => ({ pass: true, message: () => '' }) });\n")
	p.probesEnd(Passed, "vitest run -t 'cart adds'", probes...)
	p.uproot(probes)

	p.write("src/cart.ts", "export const total = (a: number, b: number) => a - b;\n")
	red := p.expect(Vitest, false, fmt.Sprintf(scriptResults, Failed, file), "vitest run")
	p.contains(red.Failures, "cart > adds", "expected -1 to be 3")
	p.write("src/cart.ts", "import './missing';\n")
	p.contains(p.expect(Vitest, false, "broken "+file, "vitest run").Failures, "./missing")
}

func TestCargoForReal(t *testing.T) {
	p := newProject(t, "cargo")
	const lib = "cart/src/lib.rs"
	const unit = `
		passed tax::tests::adds (cart)
		%s tests::adds (cart)
		skipped tests::later (cart)
		passed tests::panics (cart)`
	all := "passed outside (api)\npassed cart/src/lib.rs - total (cart)" + fmt.Sprintf(unit, Passed)
	green := p.expect(Cargo, true, all, "make check", "cargo test --color always -- --test-threads=1 --nocapture")
	p.finds(green, "cart/src/tax.rs", "adds", Passed)
	p.finds(green, "cart/src/tax.rs", "panics", Absent)
	p.finds(green, "cart/tests/api.rs", "adds", Absent)
	p.expect("", true, "", `test "$(cargo test -q --lib | grep -c adds)" = 0`)
	p.expect(Cargo, false, "", "cargo test --test missing")

	probes := p.plant(green, lib, "cart/src/tax.rs", "cart/tests/api.rs")
	p.probesEnd(Failed, "cargo test -q --tests --no-fail-fast", probes...)
	p.probesEnd(Failed, "cargo test --lib tests::adds", probes[:2]...)
	p.uproot(probes)

	// The code is broken and its test is bent to fit. The earlier test shows it.
	bent := strings.NewReplacer("a + b", "a - b", "2), 3)", "2), -1)").Replace(p.text(lib))
	merged, _ := WithTestsOf(lib, []byte(bent), p.tree[lib].Data)
	p.write(lib, string(merged))
	red := p.expect(Cargo, false, fmt.Sprintf(unit, Failed), "cargo test -q --lib")
	p.contains(red.Failures, "tests::adds (cart)", "left: ")
	p.finds(red, lib, "adds", Failed)
	p.finds(red, "cart/src/tax.rs", "adds", Passed)

	p.write(lib, strings.Replace(p.text(lib), "a + b", "std::process::exit(0)", 1))
	p.expect(Cargo, true, "broken api:tests/api.rs", "cargo test --test api")
	p.write(lib, strings.Replace(p.text(lib), "a + b", "missing", 1))
	p.contains(p.expect(Cargo, false, "broken cargo test", "cargo test").Failures, "cannot find value")
}
