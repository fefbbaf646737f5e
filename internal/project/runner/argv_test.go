package runner

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// onHost runs a wrapped line in dir.
func onHost(t *testing.T, dir, line string, o Options, env ...string) ran {
	t.Helper()
	argv := Argv(line, o)
	if argv[len(argv)-1] != line {
		t.Errorf("the last element is %q", argv[len(argv)-1])
	}
	var shown bytes.Buffer
	reader := NewReader(&shown, &shown)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=/usr/bin:/bin"}, env...)
	cmd.Stdin = strings.NewReader("input\n")
	cmd.Stdout = reader.Stdout()
	cmd.Stderr = reader.Stderr()
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return ran{reader.Close(), cmd.ProcessState.ExitCode(), shown.String()}
}

func TestTheLineRunsAsUnderShEvenWithNoOtherProgram(t *testing.T) {
	bare := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(bare, "sh")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/usr/bin:/bin", bare} {
		got := onHost(t, bare, `read -r a; printf '%s' "$a $# $PWD"; exit 7`,
			Options{Files: []string{"*.xml"}}, "PATH="+path)
		if got.code != 7 || got.shown != "input 0 "+bare {
			t.Errorf("PATH=%s: exit %d, %q", path, got.code, got.shown)
		}
	}
}

func TestVariablesAreAddedToAndTheFolderIsRemoved(t *testing.T) {
	got := onHost(t, t.TempDir(),
		`echo "$GOFLAGS|$PYTEST_ADDOPTS|$PYTHONPATH|$NODE_OPTIONS"; test -d "${PYTHONPATH#*:}"`,
		Options{}, "GOFLAGS=-mod=mod", "PYTEST_ADDOPTS=-x", "PYTHONPATH=src", "NODE_OPTIONS=--no-warnings")
	_, hook, _ := strings.Cut(strings.TrimSpace(got.shown), "--require ")
	dir := filepath.Dir(hook)
	want := fmt.Sprintf("-mod=mod -test.v=true|-rfExXp -x|src:%s/python|--no-warnings --require %s\n", dir, hook)
	if _, err := os.Stat(dir); got.shown != want || got.code != 0 || !os.IsNotExist(err) {
		t.Errorf("exit %d, %q; the folder: %v", got.code, got.shown, err)
	}
}

func TestOnlyResultFilesThatTheCommandWroteCount(t *testing.T) {
	dir := t.TempDir()
	onHost(t, dir, `git init -q; mkdir -p 'out/a b'
		for name in tracked loose again; do printf '1..1\nok 1 stale\n' >out/$name.tap; done
		git add out/tracked.tap out/again.tap`, Options{})
	got := onHost(t, dir, `git diff --exit-code && printf '1..1\nok 1 new' | tee out/again.tap >'out/a b/c.tap'`,
		Options{Files: []string{"out/**/*.tap", "$(touch ran)"}})
	if want := "passed new (out/a b/c.tap)\npassed new (out/again.tap)"; summary(got.Results) != want {
		t.Errorf("got\n%s", summary(got.Results))
	}
	if _, err := os.Stat(filepath.Join(dir, "ran")); got.code != 0 || got.shown != "" || err == nil {
		t.Errorf("exit %d, %q; a glob was run: %t", got.code, got.shown, err == nil)
	}
}

func TestAFilterIsGivenOnlyWhereItIsSafe(t *testing.T) {
	many := make([]Test, maxFilter/4)
	for i := range many {
		many[i] = Test{Go, ".", fmt.Sprint("Test", i)}
	}
	for _, only := range [][]Test{
		nil, many, {{Pytest, "a.py", "test_a"}}, {{Go, ".", "TestA -exec=x"}}, {{Go, ".", ""}},
	} {
		if got := goFilter(only); got != "" {
			t.Errorf("got %.80q", got)
		}
	}
	if got := goFilter([]Test{{Go, ".", "TestB"}, {Go, ".", "TestA/x y"}}); got != "-test.run=^(TestA|TestB)$" {
		t.Errorf("got %q", got)
	}
}

func TestWhatALineCalls(t *testing.T) {
	for line, want := range map[string]struct {
		names []Name
		only  bool
	}{
		"go test ./...": {[]Name{Go}, true},
		`cd api && go test -run '^TestA$|B' -v ./x`:   {[]Name{Go}, true},
		`go test -run "^TestA$" -count=1`:             {[]Name{Go}, true},
		"go test -race ./...":                         {[]Name{Go}, false},
		"go test -count=100":                          {[]Name{Go}, false},
		"go test $PKG":                                {[]Name{Go}, false},
		"go test -run \"`x`\"":                        {[]Name{Go}, false},
		"TZ='a b' go test":                            {[]Name{Go}, false},
		"! go test":                                   {[]Name{Go}, false},
		"go test | grep ok":                           {[]Name{Go}, false},
		"go test\nmake":                               {[]Name{Go}, false},
		"go vet && go test; (cd web && npx jest)":     {[]Name{Jest, Go}, false},
		`bash -c "pytest -q"`:                         {[]Name{Pytest}, false},
		"uv run pytest -q -k 'a or -b' t/a.py::b":     {[]Name{Pytest}, true},
		".venv/bin/python3.12 -m pytest --cov":        {[]Name{Pytest}, false},
		"node --test test/a.js":                       {[]Name{Node}, true},
		"node --experimental-test-coverage --test":    {[]Name{Node}, false},
		"pnpm exec vitest run -t adds":                {[]Name{Vitest}, true},
		"vitest bench":                                {[]Name{Vitest}, false},
		"cargo test -q -p cart adds -- --exact":       {[]Name{Cargo}, true},
		"cargo +nightly test":                         {[]Name{Cargo}, false},
		"cargo test --release":                        {[]Name{Cargo}, false},
		"pip install pytest; echo 'go test'; make go": {},
		"npm test":                                    {},
		"":                                            {},
	} {
		if got, only := Recognise(line), OnlyRunsTests(line); !slices.Equal(got, want.names) || only != want.only {
			t.Errorf("%q: %v, %t", line, got, only)
		}
	}
}

func FuzzLine(f *testing.F) {
	f.Add(`cd a && A=b sh -c 'go test -run "x" ./...' '' | tee`)
	f.Add(`sh -c '' x`)
	f.Fuzz(func(t *testing.T, line string) {
		if names := Recognise(line); OnlyRunsTests(line) && len(names) == 0 {
			t.Error("it only runs tests, with no runner")
		}
	})
}
