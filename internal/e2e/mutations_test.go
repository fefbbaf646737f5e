package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// proofMutation turns a guard off in a copy of a package's source. With old
// ending in "(", it names a function, and code goes first in its body.
type proofMutation struct {
	pkg, old, code string
	breaks         []string // the attempts that must then succeed
}

// mutatedSources applies the mutations in order, and returns the new text of each changed file by its absolute path.
// The error names every mutation that found nothing to change.
func mutatedSources(mutations []proofMutation) (map[string]string, error) {
	sources := map[string]string{}
	var failures []error
	for _, m := range mutations {
		failures = append(failures, m.apply(sources))
	}
	return sources, errors.Join(failures...)
}

// apply mutates the package's product files. sources holds those that have been changed so far.
func (m proofMutation) apply(sources map[string]string) error {
	dir, err := filepath.Abs(filepath.Join("..", "..", m.pkg))
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	found := false
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		if !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			continue
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if text, ok := m.rewrite(cmp.Or(sources[file], string(data))); ok {
			sources[file] = text
			found = true
		}
	}
	if !found {
		return fmt.Errorf("%s no longer has %q: find where that guard went", m.pkg, m.old)
	}
	return nil
}

// rewrite mutates one file's text, and reports whether the guard was in it.
func (m proofMutation) rewrite(text string) (string, bool) {
	if !strings.HasSuffix(m.old, "(") {
		return strings.ReplaceAll(text, m.old, m.code), strings.Contains(text, m.old)
	}
	before, after, named := strings.Cut(text, m.old)
	signature, body, opened := strings.Cut(after, "{\n")
	// A brace in between belongs to a body of one line, so the code would land in some later function.
	oneLine := strings.Contains(signature, "{ ")
	return before + m.old + signature + "{\nif true {\n" + m.code + "\n}\n" + body, named && opened && !oneLine
}

// The slow tier removes guards by their text. CI does not run it, so this applies the same lists in the same way.
func TestEveryGuardThatTheSlowTierRemovesIsStillThere(t *testing.T) {
	count := 0
	for _, mutations := range declaredMutations(t) {
		count += len(mutations)
		if _, err := mutatedSources(mutations); err != nil {
			t.Error(err)
		}
	}
	if count < 20 {
		t.Errorf("only %d mutations were found", count)
	}
}

func TestAMutationOfAFunctionNeedsABodyOfSeveralLines(t *testing.T) {
	m := proofMutation{old: "func guard(", code: "return"}
	got, ok := m.rewrite("func guard(x struct{}) {\n\tcheck()\n}\n")
	if want := "func guard(x struct{}) {\nif true {\nreturn\n}\n\tcheck()\n}\n"; !ok || got != want {
		t.Errorf("got %q, %v; want %q", got, ok, want)
	}
	for _, text := range []string{"func other() {\n}\n", "func guard() { check() }\n\nfunc other() {\n}\n"} {
		if got, ok := m.rewrite(text); ok {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// declaredMutations reads each []proofMutation in this package's source, whatever the file's build tags.
func declaredMutations(t *testing.T) (lists [][]proofMutation) {
	files, err := filepath.Glob("*_test.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			list, ok := node.(*ast.CompositeLit)
			if !ok || list.Type == nil || types.ExprString(list.Type) != "[]proofMutation" {
				continue
			}
			var mutations []proofMutation
			for _, entry := range list.Elts {
				mutations = append(mutations, mutationOf(t, entry))
			}
			lists = append(lists, mutations)
		}
	}
	return lists
}

func mutationOf(t *testing.T, entry ast.Expr) proofMutation {
	literal, ok := entry.(*ast.CompositeLit)
	if !ok {
		t.Fatalf("write the mutation %s out in its list", types.ExprString(entry))
	}
	code := literal.Elts[2]
	if call, ok := code.(*ast.CallExpr); ok {
		code = call.Args[0] // the format of a fmt.Sprintf, whose values are known only when the test runs
	}
	return proofMutation{pkg: stringOf(t, literal.Elts[0]), old: stringOf(t, literal.Elts[1]), code: stringOf(t, code)}
}

// stringOf evaluates a string literal, or a sum of them.
func stringOf(t *testing.T, e ast.Expr) string {
	value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(e))
	if err != nil || value.Value == nil {
		t.Fatalf("give a mutation's fields as string literals, without their names: %s", types.ExprString(e))
	}
	return constant.StringVal(value.Value)
}
