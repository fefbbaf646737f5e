package stack

import (
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// maxRead is how much of a file is read. What matters in a lock file stands at its top.
const maxRead = 1 << 20

// A repository is the project's files. Each is read once.
type repository struct {
	fsys       fs.FS
	texts      map[string]string
	listings   map[string][]fs.DirEntry
	packages   map[string]packageJSON // by folder
	unreadable []string               // manifests that did not parse
	ci         func() pipelines
}

func newRepository(fsys fs.FS) *repository {
	r := &repository{fsys: fsys, texts: map[string]string{}, listings: map[string][]fs.DirEntry{},
		packages: map[string]packageJSON{}}
	r.ci = sync.OnceValue(func() pipelines { return readPipelines(r.root()) })
	return r
}

func (r *repository) root() folder { return folder{r, "."} }

// A folder is a place in the repository. The names that its methods take start from there.
type folder struct {
	repo *repository
	dir  string
}

func (f folder) path(name string) string { return path.Join(f.dir, name) }
func (f folder) sub(name string) folder  { return folder{f.repo, f.path(name)} }

// upwards lists the folder, then each above it as far as the root.
func (f folder) upwards() []folder {
	if f.dir == "." {
		return []folder{f}
	}
	return append([]folder{f}, f.sub("..").upwards()...)
}

// contains reports whether a path from the root is the folder, or lies in it.
func (f folder) contains(name string) bool {
	return f.dir == "." || name == f.dir || strings.HasPrefix(name, f.dir+"/")
}

func (f folder) entries() []fs.DirEntry {
	entries, listed := f.repo.listings[f.dir]
	if listed {
		return entries
	}
	if info, err := fs.Stat(f.repo.fsys, f.dir); err == nil && info.IsDir() { // opening a named pipe would wait
		entries, _ = fs.ReadDir(f.repo.fsys, f.dir) // unreadable is as good as empty
	}
	f.repo.listings[f.dir] = entries
	return entries
}

// glob returns the names that a pattern matches. Only its last element may have a wildcard.
func (f folder) glob(pattern string) (names []string) {
	dir, base := path.Split(pattern)
	for _, entry := range f.sub(dir).entries() {
		if matched, _ := path.Match(base, entry.Name()); matched { // the patterns are our own
			names = append(names, dir+entry.Name())
		}
	}
	return names
}

// first returns the first name that one of the patterns matches, or "".
func (f folder) first(patterns ...string) string {
	for _, pattern := range patterns {
		if names := f.glob(pattern); len(names) > 0 {
			return names[0]
		}
	}
	return ""
}

func (f folder) has(patterns ...string) bool { return f.first(patterns...) != "" }

// read returns the start of a regular file as text, or "" for anything else.
func (f folder) read(name string) string {
	name = f.path(name)
	text, known := f.repo.texts[name]
	if !known {
		text = readStart(f.repo.fsys, name)
		f.repo.texts[name] = text
	}
	return text
}

// readAll joins the texts of the files that the patterns match.
func (f folder) readAll(patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		for _, name := range f.glob(pattern) {
			all.WriteString(f.read(name) + "\n")
		}
	}
	return all.String()
}

func readStart(fsys fs.FS, name string) string {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := fsys.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxRead)) // unreadable is as good as absent
	return strings.ReplaceAll(string(textfile.ByMark(data)), "\r\n", "\n")
}

// readJSON and readTOML fill v with what they can. A value of another type than v expects is no fault of the file's.
func (f folder) readJSON(name string, v any) {
	text := []byte(f.read(name))
	f.noteUnless(len(text) == 0 || json.Valid(text), name)
	_ = json.Unmarshal(text, v)
}

func (f folder) readTOML(name string, v any) {
	f.noteUnless(toml.Unmarshal([]byte(f.read(name)), v) == nil, name)
}

func (f folder) noteUnless(readable bool, name string) {
	if !readable && !slices.Contains(f.repo.unreadable, f.path(name)) {
		f.repo.unreadable = append(f.repo.unreadable, f.path(name))
	}
}

// pattern compiles an expression whose ^ and $ match at lines.
func pattern(expression string) *regexp.Regexp { return regexp.MustCompile("(?m)" + expression) }

// find returns the first group of a pattern's first match, or "".
func find(re *regexp.Regexp, text string) string {
	if m := re.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// findAll returns the first group of each match.
func findAll(re *regexp.Regexp, text string) (groups []string) {
	for _, m := range re.FindAllStringSubmatch(text, -1) {
		groups = append(groups, m[1])
	}
	return groups
}
