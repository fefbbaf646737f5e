package runner

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Options are what a caller may add to a command.
type Options struct {
	// Files are globs, from the workspace, of the project's own JUnit XML or TAP files. Only what the command
	// writes counts.
	Files []string
	// Only says that no other families of tests matter. Go then runs just these; other runners run everything.
	Only []Test
}

const (
	maxFilter    = 16 << 10 // bytes of a -run pattern
	maxGlobDepth = 6        // folders that ** stands for
)

var (
	//go:embed box/start.sh
	start string
	//go:embed box/hooks
	hooks embed.FS

	goIdentifier = regexp.MustCompile(`^[\pL\pN_]+$`)
)

// Argv runs a line of shell so that runners give a result for each test. Its last element is the line, and its exit
// status, input and folder are those of sh -c line. Its output is for a Reader.
func Argv(line string, o Options) []string {
	var globs []string
	for _, glob := range o.Files {
		globs = append(globs, shellGlobs(glob)...)
	}
	settings := fmt.Sprintf("rb_filter=%s rb_verbose=%t rb_globs=%s\n",
		quote(goFilter(o.Only)), asksForVerboseGo(line), quote(strings.Join(globs, "\n")))
	return []string{"sh", "-c", settings + writeHooks() + start, "sh", line}
}

// writeHooks is a shell function that copies the hooks to the folder $1.
var writeHooks = sync.OnceValue(func() string {
	script := "rb_write_hooks() {\n"
	_ = fs.WalkDir(hooks, "box/hooks", func(name string, entry fs.DirEntry, _ error) error { // they are embedded
		target := `"$1"` + strings.TrimPrefix(name, "box/hooks")
		if entry.IsDir() {
			script += "mkdir -p " + target + " &&\n"
			return nil
		}
		text, err := hooks.ReadFile(name)
		script += "printf %s " + quote(string(text)) + " >" + target + " &&\n"
		return err
	})
	return script + ":\n}\n"
})

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// shellGlobs spells out the first **, which sh lacks.
func shellGlobs(glob string) []string {
	before, after, found := strings.Cut(glob, "**/")
	if !found {
		return []string{glob}
	}
	var globs []string
	for depth := range maxGlobDepth + 1 {
		globs = append(globs, before+strings.Repeat("*/", depth)+after)
	}
	return globs
}

// goFilter is the flag that runs only these tests' families, or "" to run all.
func goFilter(only []Test) string {
	var names []string
	for _, test := range only {
		if test.Runner != Go {
			continue
		}
		name := test.Family().Name
		if !goIdentifier.MatchString(name) {
			return ""
		}
		names = append(names, name)
	}
	slices.Sort(names)
	pattern := strings.Join(slices.Compact(names), "|")
	if pattern == "" || len(pattern) > maxFilter {
		return ""
	}
	return "-test.run=^(" + pattern + ")$" // go generate would take a plain -run for its own
}
