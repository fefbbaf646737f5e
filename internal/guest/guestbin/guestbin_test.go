package guestbin

import (
	"bytes"
	"debug/elf"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
)

func TestTheGuestImportsOnlyTheStandardLibrary(t *testing.T) {
	const module = "github.com/ralph-box/ralph-box/"
	if !slices.ContainsFunc(sources(), func(s source) bool { return s.path == "cmd/ralph-box-guest/main.go" }) {
		t.Fatal("the guest's source is not embedded")
	}
	for _, s := range sources() {
		file, err := parser.ParseFile(token.NewFileSet(), s.path, s.data, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			path := strings.Trim(spec.Path.Value, `"`)
			first, _, _ := strings.Cut(path, "/")
			own := path == module+"internal/guest/link" || path == module+"internal/guest"
			if strings.Contains(first, ".") && !own {
				t.Errorf("%s imports %s", s.path, path)
			}
		}
	}
}

func TestTheCompiledGuestIsStaticAndRunsOnlyInABox(t *testing.T) {
	data, err := Compile(t.Context(), runtime.GOARCH)
	if err != nil {
		t.Fatal(err)
	}
	program, err := elf.NewFile(bytes.NewReader(data))
	if err != nil || program.Section(".interp") != nil {
		t.Fatalf("not a static Linux program: %v", err)
	}
	if runtime.GOOS != "linux" {
		return
	}
	path := filepath.Join(t.TempDir(), "guest")
	if err := os.WriteFile(path, data, 0o700); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(path).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "only as process 1") {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestWithoutGoOnlyThisVersionsCachedGuestWillDo(t *testing.T) {
	const arch = "riscv64" // never embedded
	t.Setenv("PATH", "")
	cache := t.TempDir()
	keep := func(name string) {
		if err := os.WriteFile(filepath.Join(cache, name), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	keep("linux-" + arch + "-0000000000000000")
	if _, err := Load(t.Context(), arch, cache); !strings.Contains(hint.Fix(err), "on PATH") {
		t.Errorf("got %v", err)
	}
	keep(Name(arch))
	if data, err := Load(t.Context(), arch, cache); err != nil || string(data) != Name(arch) {
		t.Errorf("got %q, %v", data, err)
	}
}
