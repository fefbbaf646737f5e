package scaffold

import (
	"strings"

	"golang.org/x/mod/modfile"
)

func (d *detector) golang() {
	if !d.has("go.mod", "go.work") {
		return
	}
	d.Stacks = append(d.Stacks, "go")
	manifest := "go.work"
	if d.read(manifest) == "" {
		manifest = "go.mod"
	}
	directives := d.goDirectives(manifest)
	d.toolchain("go", strings.TrimPrefix(directives["toolchain"], "go"), directives["go"])
	if d.has("go.work") {
		d.check("go list -m -f '{{.Path}}/...' | xargs go test")
	} else {
		d.check("go test ./...")
	}
	if !d.has("vendor/modules.txt") {
		d.setup("go mod download")
		d.Registries = append(d.Registries, "go")
	}
}

// goDirectives returns the argument of each one-word directive in a go.mod or go.work.
// The lax parser lets through the directives of a later Go, but keeps "toolchain" only as syntax.
func (d *detector) goDirectives(name string) map[string]string {
	file, err := modfile.ParseLax(name, []byte(d.read(name)), nil)
	if err != nil {
		d.noteUnreadable(name)
		return nil
	}
	directives := map[string]string{}
	for _, statement := range file.Syntax.Stmt {
		if line, ok := statement.(*modfile.Line); ok && len(line.Token) == 2 {
			directives[line.Token[0]] = line.Token[1]
		}
	}
	return directives
}
