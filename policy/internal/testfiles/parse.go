package testfiles

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"hash/fnv"
	"path"
	"regexp"
	"slices"
	"sort"
)

// A test is one function or case, reduced to what comparing needs.
type test struct {
	name     string
	kind     string // tests of different kinds cannot stand in for each other
	from, to int    // offsets of its whole text
	body     int    // offset just after its name
	sum      [sha256.Size]byte
	pairs    []uint32 // hashes of adjacent words, sorted
	skips    int      // marks that may keep it from running
	always   int      // those of them with no condition
	file     *file
	taken    bool
	inexact  bool // see Test
}

// A mark keeps the tests that overlap from:to from running.
type mark struct {
	from, to int
	always   bool
}

type file struct {
	path, lang string
	tests      []*test
	marks      []mark
	frames     [][2]int // text that only groups tests
	only       int      // marks that silence all other tests
	condition  string   // what a build needs in order to include the file, if not met by default
	mods       []string // Rust modules declared here and kept in other files
	rest       [sha256.Size]byte
	imports    map[string]bool
}

const (
	wholeFile = "file"
	maxPairs  = 512
	maxName   = 200
)

var (
	parsers = map[string]func(*file, *source, []byte){
		"go": parseGo, "js": parseJS, "python": parsePython, "rust": parseRust,
		"java": parseJava, "ruby": parseRuby, "shell": parseShell, "csharp": parseCSharp,
	}
	asserts    = regexp.MustCompile(`\b(assert|expect\(|throw |raise )`)
	importLine = regexp.MustCompile(`(?m)^[ \t]*(import\s*(\([^()]*\)|\{[^{}]*\}.*)|from \S+ import\s*\([^()]*\)|` +
		`(import|from|use|package|require|require_relative) .*|(const|let|var) [^=;\n]*= require\([^()]*\))`)
)

func parse(p, lang string, data []byte) *file {
	f := &file{path: p, lang: lang, imports: map[string]bool{}}
	s := scan(lang, data)
	parsers[lang](f, s, data)
	if len(f.tests) == 0 && isScript(f, s) {
		f.add(path.Base(p), wholeFile, 0, 0, len(data))
	}
	for _, t := range f.tests {
		t.summarise(s.text[t.body:t.to])
	}
	f.applyMarks()

	rest := s.text
	for _, t := range f.tests {
		blank(rest[t.from:t.to])
	}
	for _, frame := range f.frames {
		blank(rest[frame[0]:frame[1]])
	}
	for _, m := range importLine.FindAllIndex(rest, -1) {
		for _, w := range words(rest[m[0]:m[1]]) {
			f.imports[string(w)] = true
		}
		blank(rest[m[0]:m[1]])
	}
	f.rest = sha256.Sum256(bytes.Map(func(r rune) rune {
		if r <= ' ' || bytes.ContainsRune([]byte("(){};,"), r) {
			return -1
		}
		return r
	}, rest))
	f.marks = nil
	f.frames = nil
	return f
}

// isScript reports whether a file with no test functions is itself a test.
func isScript(f *file, s *source) bool {
	switch {
	case f.lang == "go" || f.lang == "rust" || f.lang == "java" || f.lang == "csharp" || helperName.MatchString(f.path):
		return false
	case f.lang == "shell":
		return len(bytes.TrimSpace(s.code)) > 0
	}
	return asserts.Match(s.code)
}

var helperName = regexp.MustCompile(`(?i)(helper|util|common|setup|support|fixture|mock)[^/]*(/[^/]*)?$`)

// add records a test, unless it lies inside the last one.
func (f *file) add(name, kind string, from, body, to int) {
	if n := len(f.tests); n > 0 && from < f.tests[n-1].to {
		return
	}
	f.tests = append(f.tests, &test{
		name: name[:min(len(name), maxName)], inexact: kind == wholeFile || len(name) > maxName,
		kind: kind, from: from, body: min(body, to), to: to, file: f,
	})
}

func words(text []byte) [][]byte {
	return bytes.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isWord(byte(r)) })
}

func (t *test) summarise(body []byte) {
	t.sum = sha256.Sum256(bytes.Join(bytes.Fields(body), nil))
	all := words(body)
	for i := 1; i < min(len(all), maxPairs); i++ {
		h := fnv.New32a()
		h.Write(all[i-1])
		h.Write(all[i])
		t.pairs = append(t.pairs, h.Sum32())
	}
	slices.Sort(t.pairs)
	t.pairs = slices.Compact(t.pairs)
}

// likeness is the share of their word pairs that two tests have in common.
func likeness(a, b *test) float64 {
	both := 0
	for i, j := 0, 0; i < len(a.pairs) && j < len(b.pairs); {
		switch cmp.Compare(a.pairs[i], b.pairs[j]) {
		case -1:
			i++
		case 1:
			j++
		default:
			both++
			i++
			j++
		}
	}
	return float64(both) / float64(max(1, len(a.pairs), len(b.pairs)))
}

// applyMarks counts the marks on each test, by running sums so that the cost stays linear.
func (f *file) applyMarks() {
	n := len(f.tests)
	skips := make([]int, n+1)
	always := make([]int, n+1)
	for _, m := range f.marks {
		first := sort.Search(n, func(i int) bool { return f.tests[i].to > m.from })
		end := max(first, sort.Search(n, func(i int) bool { return f.tests[i].from >= m.to }))
		skips[first]++
		skips[end]--
		if m.always {
			always[first]++
			always[end]--
		}
	}
	for i, t := range f.tests {
		t.skips = skips[i]
		t.always = always[i]
		skips[i+1] += skips[i]
		always[i+1] += always[i]
	}
}

// inTest reports whether an offset lies in a test.
func (f *file) inTest(i int) bool {
	n := sort.Search(len(f.tests), func(n int) bool { return f.tests[n].to > i })
	return n < len(f.tests) && f.tests[n].from <= i
}
