package loop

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

// productFiles returns the syntax of loop and the packages under it, by folder.
func productFiles(t *testing.T) map[string][]*ast.File {
	files := map[string][]*ast.File{}
	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		files[filepath.Dir(name)] = append(files[filepath.Dir(name)], file)
		return err
	})
	if err != nil || len(files["internal/schedule"]) == 0 {
		t.Fatalf("reading the source: %v", err)
	}
	return files
}

func TestNoTypeHasMoreThanFortyMethods(t *testing.T) {
	methods := map[string]int{}
	for dir, files := range productFiles(t) {
		for _, file := range files {
			for _, decl := range file.Decls {
				if f, ok := decl.(*ast.FuncDecl); ok && f.Recv != nil {
					methods[dir+": "+strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")]++
				}
			}
		}
	}
	for name, n := range methods {
		if n > 40 {
			t.Errorf("%s has %d methods: give one of its jobs to another type", name, n)
		}
	}
}

func TestTheScheduleReadsNoFileOrClockAndStartsNothing(t *testing.T) {
	impure := []string{"os", "io", "context", "sync", "exec", "rand", "git", "repo", "boxes", "progress", "sandbox"}
	for _, file := range productFiles(t)["internal/schedule"] {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Error("the schedule starts a goroutine")
			case *ast.SelectorExpr:
				name := types.ExprString(node)
				clock := slices.Contains([]string{"time.Now", "time.Since", "time.Until", "time.Sleep"}, name)
				if clock || (slices.Contains(impure, types.ExprString(node.X)) && name != "git.ID") {
					t.Errorf("the schedule uses %s", name)
				}
			}
		}
	}
}

func TestOnlyTheQueueMovesTheBranchAndNothingWritesToTheBrief(t *testing.T) {
	for dir, files := range productFiles(t) {
		for _, file := range files {
			for node := range ast.Preorder(file) {
				if field, ok := node.(*ast.SelectorExpr); ok && dir != "internal/queue" {
					if name := types.ExprString(field); strings.Contains(name, ".Writer.") {
						t.Errorf("%s uses %s", dir, name)
					}
				}
				if assignment, ok := node.(*ast.AssignStmt); ok {
					for _, target := range assignment.Lhs {
						if name := types.ExprString(target); strings.Contains(strings.ToLower(name), ".brief.") {
							t.Errorf("%s changes %s", dir, name)
						}
					}
				}
			}
		}
	}
}
