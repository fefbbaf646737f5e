package runner

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// nesting joins the titles of a test and of the groups around it.
const nesting = " > "

func anyHolds(Test, string) bool { return true }

func endsInPath(long, short string) bool { return long == short || strings.HasSuffix(long, "/"+short) }

// fileHolds allows for a runner that was started in a folder below the workspace, and for a broken folder.
func fileHolds(t Test, file string) bool {
	if t.Suite == "" {
		return t.Runner == Pytest && path.Ext(file) == ".py" || t.Runner != Pytest && scriptFile.MatchString(file)
	}
	return endsInPath(file, t.Suite) || strings.HasPrefix(file, t.Suite+"/")
}

func goHolds(t Test, file string) bool {
	dir := path.Dir(file)
	switch {
	case path.Ext(file) != ".go":
		return false
	case strings.HasPrefix(t.Suite, "."):
		return path.Clean(t.Suite) == dir
	case t.Suite == "" || t.Suite == "command-line-arguments":
		return true
	}
	return dir == "." || path.Base(t.Suite) == path.Base(dir)
}

// goNamed also finds a method of a test suite, which runs as a subtest.
func goNamed(t Test, name string) bool {
	parts := strings.SplitN(t.Name, "/", 3)
	return slices.Contains(parts[:min(2, len(parts))], name)
}

func lastPart(name, separator string) string {
	parts := strings.Split(name, separator)
	return parts[len(parts)-1]
}

func functionNamed(t Test, name string) bool { return lastPart(t.Name, "::") == name }

func junitNamed(t Test, name string) bool {
	return strings.TrimSuffix(t.Name, "()") == name || titleNamed(t, name)
}

func rustHolds(t Test, file string) bool {
	_, root, _ := strings.Cut(t.Suite, ":")
	module := strings.TrimSuffix(path.Base(file), ".rs")
	if module == "mod" {
		module = path.Base(path.Dir(file))
	}
	switch {
	case path.Ext(file) != ".rs":
		return false
	case root == "" || endsInPath(file, root):
		return true
	case !strings.Contains("/"+file, "/"+path.Dir(root)+"/"):
		return false
	}
	return t.Name == "" || strings.Contains("::"+t.Name, "::"+module+"::")
}

var (
	scriptFile  = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
	placeholder = regexp.MustCompile(`%[psdifjoO#$]|\$\{[^}]*\}|\$[\w.#]+`)
	escaped     = regexp.MustCompile(`\\(.)`)
)

// titleNamed matches the last title of a name. In source text a title may have escapes, and gaps for parameters.
func titleNamed(t Test, title string) bool {
	if title == "" {
		return false
	}
	if t.Name == title || strings.HasSuffix(t.Name, nesting+title) {
		return true
	}
	if !strings.ContainsAny(title, `\%$`) {
		return false
	}
	pieces := placeholder.Split(escaped.ReplaceAllString(title, "$1"), -1)
	rest, ok := strings.CutPrefix(lastPart(t.Name, nesting), pieces[0])
	if len(pieces) == 1 {
		return ok && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		var found bool
		_, rest, found = strings.Cut(rest, piece)
		ok = ok && found
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// nodeNamed also finds a test by its subtests, since only they are recorded.
func nodeNamed(t Test, title string) bool {
	return titleNamed(t, title) || strings.Contains(nesting+t.Name, nesting+title+nesting)
}
