package testimage

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// WithRunners is Shell with real test runners that work offline, for any user: go, python3 with pytest and xdist,
// node with npm, jest, vitest and tsc, and cargo. The npm packages are in /node_modules, so any project finds them.
// docs/contributing.md says what the host needs.
func WithRunners(tb testing.TB) string {
	tb.Helper()
	NeedEngine(tb)
	spec := Spec{Go: true, Node: true, Files: map[string]File{}}
	addPytest(tb, &spec)
	addJSRunners(tb, &spec)
	addRust(tb, &spec)
	addLinker(tb, &spec)
	return With(tb, spec)
}

// ask returns the words that one of the host's programs prints.
func ask(tb testing.TB, command *exec.Cmd) []string {
	tb.Helper()
	out, err := command.Output()
	if err != nil {
		tb.Fatalf("%s: %v; docs/contributing.md lists what these tests need", command, err)
	}
	return strings.Fields(string(out))
}

var partOfPytest = regexp.MustCompile(
	`^(_?pytest|pytest_xdist|xdist|execnet|pluggy|iniconfig|packaging|attrs?|py|pygments|tomli|exceptiongroup)($|[-.])`)

func addPytest(tb testing.TB, spec *Spec) {
	tb.Helper()
	const python = "/usr/bin/python3"
	const where = "import os, pytest, xdist; print(os.path.dirname(os.__file__), os.path.dirname(pytest.__path__[0]))"
	folders := ask(tb, exec.Command(python, "-c", where))
	spec.Programs = append(spec.Programs, python)
	standard, installed := folders[0], folders[1]
	skip := []string{"test", "config-*", "**/__pycache__", "sitecustomize.py"}
	spec.Folders = append(spec.Folders, Folder{From: standard, To: standard, Skip: skip})
	entries, err := os.ReadDir(installed)
	if err != nil {
		tb.Fatal(err)
	}
	others := []string{"**/__pycache__"}
	for _, entry := range entries {
		if !partOfPytest.MatchString(entry.Name()) {
			others = append(others, entry.Name())
		}
	}
	spec.Folders = append(spec.Folders, Folder{From: installed, To: installed, Skip: others})
	// The host's caches do not fit the dates of the image's files, and a user cannot write new ones beside them.
	spec.Env = append(spec.Env, "PYTHONPYCACHEPREFIX=/tmp/pycache")
	spec.Files["/usr/bin/python"] = File{Link: python}
	spec.Files["/usr/bin/pytest"] = File{
		Data: "#!" + python + "\nimport sys, pytest\nsys.exit(pytest.console_main())\n", Mode: 0o755,
	}
}

func addJSRunners(tb testing.TB, spec *Spec) {
	tb.Helper()
	global := ask(tb, exec.Command("npm", "root", "--global"))[0]
	programs := map[string]string{
		"jest": "jest/bin/jest.js", "vitest": "vitest/vitest.mjs", "tsc": "typescript/bin/tsc",
	}
	for name, program := range programs {
		if _, err := os.Stat(filepath.Join(global, program)); err != nil {
			tb.Fatalf("%v; docs/contributing.md lists what these tests need", err)
		}
		module, _, _ := strings.Cut(program, "/")
		spec.Folders = append(spec.Folders, Folder{From: filepath.Join(global, module), To: "/node_modules/" + module})
		spec.Files["/usr/bin/"+name] = File{Link: "/node_modules/" + program}
		spec.Files["/node_modules/.bin/"+name] = File{Link: "../" + program}
	}
}

func addRust(tb testing.TB, spec *Spec) {
	tb.Helper()
	rustc := exec.Command("rustc", "--print", "sysroot", "--print", "target-libdir")
	// rustup keeps its toolchains in the home that it was installed in, and tests may run with another.
	if home, found := strings.CutSuffix(rustc.Path, "/.cargo/bin/rustc"); found {
		rustc.Env = append([]string{"RUSTUP_HOME=" + home + "/.rustup"}, os.Environ()...)
	}
	folders := ask(tb, rustc)
	sysroot, libraries := folders[0], folders[1]
	for _, name := range []string{"cargo", "rustc", "rustdoc"} {
		spec.Programs = append(spec.Programs, filepath.Join(sysroot, "bin", name))
	}
	target := filepath.Dir(libraries)
	skip := []string{"lib/*san.a", "bin/llvm-*", "bin/llc", "bin/opt", "bin/wasm-*"}
	spec.Folders = append(spec.Folders, Folder{From: target, To: target, Skip: skip})
}

// addLinker adds as much of gcc as rustc needs to link a program.
func addLinker(tb testing.TB, spec *Spec) {
	tb.Helper()
	spec.Programs = append(spec.Programs, "cc", "ld")
	gcc := filepath.Dir(ask(tb, exec.Command("cc", "-print-libgcc-file-name"))[0])
	skip := []string{"cc1*", "lto1", "g++-*", "include", "plugin", "lib*san*", "libstdc++*"}
	spec.Folders = append(spec.Folders, Folder{From: gcc, To: gcc, Skip: skip})
	for _, name := range strings.Fields(`Scrt1.o crti.o crtn.o libc.so libc_nonshared.a libm.so libmvec.so.1
		libdl.a libpthread.a librt.a libutil.a`) {
		file := filepath.Clean(ask(tb, exec.Command("cc", "-print-file-name="+name))[0])
		data, err := os.ReadFile(file)
		if err != nil {
			continue // not every system has each of them
		}
		spec.Files[file] = File{Data: string(data)}
		spec.Files[strings.TrimPrefix(file, "/usr")] = File{Link: file}
	}
}
