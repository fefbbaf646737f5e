package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The slow tier removes guards by their text. CI does not run it, so this sees that the text is still there.
func TestEveryGuardThatTheSlowTierRemovesIsStillThere(t *testing.T) {
	mutations := declaredMutations(t)
	if len(mutations) < 20 {
		t.Fatalf("only %d mutations were found", len(mutations))
	}
	for _, m := range mutations {
		files, err := filepath.Glob(filepath.Join("..", "..", m.pkg, "*.go"))
		if err != nil {
			t.Fatal(err)
		}
		holds := func(file string) bool {
			data, err := os.ReadFile(file)
			return err == nil && !strings.HasSuffix(file, "_test.go") && strings.Contains(string(data), m.text)
		}
		if !slices.ContainsFunc(files, holds) {
			t.Errorf("%s no longer has %q: find where that guard went", m.pkg, m.text)
		}
	}
}

type declaredMutation struct{ pkg, text string }

// declaredMutations reads the entries of each []proofMutation in this package's source.
func declaredMutations(t *testing.T) (found []declaredMutation) {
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
			if !ok || !isMutationList(list.Type) {
				continue
			}
			for _, entry := range list.Elts {
				fields := entry.(*ast.CompositeLit).Elts
				found = append(found, declaredMutation{stringOf(t, fields[0]), stringOf(t, fields[1])})
			}
		}
	}
	return found
}

func isMutationList(kind ast.Expr) bool {
	slice, ok := kind.(*ast.ArrayType)
	if !ok {
		return false
	}
	element, ok := slice.Elt.(*ast.Ident)
	return ok && element.Name == "proofMutation"
}

func stringOf(t *testing.T, e ast.Expr) string {
	literal, ok := e.(*ast.BasicLit)
	if !ok {
		t.Fatal("give a mutation's package and text as plain strings")
	}
	text, err := strconv.Unquote(literal.Value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
