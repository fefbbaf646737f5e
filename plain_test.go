package ralphbox

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNoIfOrSwitchHidesASideEffect(t *testing.T) {
	files := token.NewFileSet()
	paths := goFiles(t)
	if !slices.Contains(paths, "policy/gate.go") {
		t.Fatalf("the module's files were not found: %q", paths)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, init := range hiddenEffects(file) {
			t.Errorf("%s: the init clause changes something that the condition does not read; "+
				"give it a line of its own", files.Position(init.Pos()))
		}
	}
}

func TestWhatCountsAsAHiddenSideEffect(t *testing.T) {
	for statement, want := range map[string]int{
		`if ok {}`:                            0,
		`if n, err := f(); err != nil {}`:     0,
		`if err = f(); err != nil {}`:         0,
		`if _, err = f(); err != nil {}`:      0,
		`if p.n++; p.n > most {}`:             0,
		`if m[k] += 2; m[k] > most {}`:        0,
		`if p = next(); p.done {}`:            0,
		`switch n = f(); n {}`:                0,
		`switch n = f(); { case n > 0: }`:     0,
		`if p.reason = none; p.failed {}`:     1,
		`if n, err = f(); err != nil {}`:      1,
		`if n += 2; ok {}`:                    1,
		`if n++; ok { use(n) }`:               1,
		`if n++; p.n > 0 {}`:                  1,
		`if m[k] = 1; m[j] > 0 {}`:            1,
		`if write(b); ok {}`:                  1,
		`if c <- 1; ok {}`:                    1,
		`if ok {} else if n--; done {}`:       1,
		`go func() { if n = 1; ok {} }()`:     1,
		`switch n = f(); { case ok: use(n) }`: 1,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() { "+statement+" }", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(hiddenEffects(file)); got != want {
			t.Errorf("%s: found %d, want %d", statement, got, want)
		}
	}
}

// goFiles lists the repository's Go files, whatever their build tags.
func goFiles(t *testing.T) []string {
	t.Helper()
	var paths []string
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == ".go" {
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// hiddenEffects returns the init clauses that do more than set what their statement tests.
func hiddenEffects(file *ast.File) []ast.Stmt {
	var found []ast.Stmt
	for node := range ast.Preorder(file) {
		init, conditions := header(node)
		if init != nil && !onlyFeeds(init, conditions) {
			found = append(found, init)
		}
	}
	return found
}

// header returns the init clause of an if or a switch, and the expressions that it tests.
func header(node ast.Node) (init ast.Stmt, conditions []ast.Expr) {
	switch s := node.(type) {
	case *ast.IfStmt:
		return s.Init, []ast.Expr{s.Cond}
	case *ast.SwitchStmt:
		if s.Tag != nil {
			conditions = append(conditions, s.Tag)
		}
		for _, clause := range s.Body.List {
			conditions = append(conditions, clause.(*ast.CaseClause).List...)
		}
		return s.Init, conditions
	}
	return nil, nil
}

// onlyFeeds reports whether init declares new variables, or changes only what the conditions read.
func onlyFeeds(init ast.Stmt, conditions []ast.Expr) bool {
	isUnread := func(target ast.Expr) bool {
		name := types.ExprString(target)
		return name != "_" && !slices.ContainsFunc(conditions, func(c ast.Expr) bool { return reads(c, name) })
	}
	switch s := init.(type) {
	case *ast.AssignStmt:
		return s.Tok == token.DEFINE || !slices.ContainsFunc(s.Lhs, isUnread)
	case *ast.IncDecStmt:
		return !isUnread(s.X)
	}
	return false // a call or a send, which is there only for its effect
}

// reads reports whether a part of condition is spelt as name.
func reads(condition ast.Expr, name string) bool {
	found := false
	ast.Inspect(condition, func(node ast.Node) bool {
		if e, ok := node.(ast.Expr); ok && types.ExprString(e) == name {
			found = true
		}
		if selector, ok := node.(*ast.SelectorExpr); ok { // the n of p.n is no variable
			found = found || reads(selector.X, name)
			return false
		}
		return true
	})
	return found
}
