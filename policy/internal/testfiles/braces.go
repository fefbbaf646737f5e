package testfiles

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	jsCall = regexp.MustCompile(
		`\b([xf]?)(it|test|specify|describe|context|suite)((?:\s*\.\s*\w+|\[" *"\])*)\s*[("]`)
	jsOption   = regexp.MustCompile(`^\s*,\s*\{[^{}]*?\b(skip|todo|only)['"]?\s*:\s*(\w*)`)
	jsSkip     = regexp.MustCompile(`\b(this|t|ctx|context)\.(skip|todo)\(|(^|[^.\w])pending\(`)
	jsString   = regexp.MustCompile(`^" *"$`)
	jsComputed = regexp.MustCompile(`[\\\n]|\$\{`)
	jsOpening  = regexp.MustCompile(`^[^{]{0,200}\{`)
)

func parseJS(f *file, s *source, _ []byte) {
	var groups []mark
	for _, m := range jsCall.FindAllSubmatchIndex(s.code, -1) {
		if c := before(s.code, m[0]); c == '.' || c == '$' {
			continue
		}
		prefix := string(s.code[m[2]:m[3]])
		base := string(s.code[m[4]:m[5]])
		open := m[1] - 1
		var chain []string
		for _, w := range words(s.text[m[6]:m[7]]) {
			chain = append(chain, string(w))
		}
		has := func(list ...string) bool {
			return slices.ContainsFunc(chain, func(w string) bool { return slices.Contains(list, w) })
		}
		if s.code[open] == '"' { // each`table`(...)
			open = past(s.code, open+1, `"`)
			if !has("each") || !at(s.code, open, "(") {
				continue
			}
		} else if next := s.closer(open); at(s.code, next, "(") { // each(rows)(...), skipIf(x)(...)
			open = next
		}
		end := s.closer(open)
		title := end - len(bytes.TrimLeft(s.code[open+1:end], " \t\r\n"))
		body := title + max(0, bytes.IndexAny(s.code[title:min(end, title+1024)], ",)"))
		titled := at(s.code, title, `"`)
		always := prefix == "x" || has("skip", "todo", "fixme", "failing", "fails")
		sometimes := has("skipIf", "runIf")
		only := prefix == "f" || has("only")
		if o := jsOption.FindSubmatch(s.text[body:min(end, body+256)]); o != nil && string(o[2]) != "false" {
			only = only || string(o[1]) == "only"
			sometimes = true
			always = always || string(o[2]) == "true" || len(o[2]) == 0
		}
		if only && (titled || prefix == "") {
			f.only++
		}
		switch {
		case !titled && has("skip", "fixme") && !f.inTest(m[0]) &&
			!bytes.Contains(s.code[title:min(end, title+256)], []byte("=>")):
			f.marks = append(f.marks, enclosing(groups, m[0], len(s.code))) // test.skip(condition)
		case always || sometimes:
			f.marks = append(f.marks, mark{m[0], end, always})
		}
		switch {
		case (base != "it" && base != "test" && base != "specify") || has("describe"):
			groups = append(groups, mark{from: m[0], to: end})
			f.frames = append(f.frames, [2]int{m[0], body + len(jsOpening.Find(s.code[body:min(end, body+256)]))})
		case has("beforeEach", "afterEach", "beforeAll", "afterAll", "use",
			"extend", "step", "setTimeout", "before", "after"):
		case titled || (at(s.code, body, ",") && len(chain) == 0):
			f.add(strings.Trim(string(s.text[title:body]), "'\"` \t\r\n"), "", m[0], body, end)
			if t := f.tests[len(f.tests)-1]; t.from == m[0] && (has("each", "for") || !isPlainTitle(s, title, body)) {
				t.inexact = true
			}
			if !at(s.code, body, ",") { // a title with no function is pending
				f.marks = append(f.marks, mark{m[0], end, true})
			}
		}
	}
	for _, m := range jsSkip.FindAllIndex(s.code, -1) {
		if f.inTest(m[0]) {
			f.marks = append(f.marks, mark{m[0], m[1], false})
		} else {
			f.marks = append(f.marks, enclosing(groups, m[0], len(s.code)))
		}
	}
}

// isPlainTitle reports whether from:to is one string, whose value is its text and is not changed by trimming.
func isPlainTitle(s *source, from, to int) bool {
	text := bytes.TrimSpace(s.text[from:to])
	isOneString := jsString.Match(bytes.TrimSpace(s.code[from:to]))
	return isOneString && !jsComputed.Match(text) && len(bytes.Trim(text, "'\"` \t")) == len(text)-2
}

// enclosing returns a mark over the innermost group around offset i, or else the whole file.
func enclosing(groups []mark, i, size int) mark {
	n, _ := slices.BinarySearchFunc(groups, i, func(g mark, i int) int { return g.from - i })
	for _, g := range slices.Backward(groups[max(0, n-1000):n]) {
		if i < g.to {
			return g
		}
	}
	return mark{to: size}
}

// An annotated is a declaration with the attributes or annotations before it.
type annotated struct {
	notes    []string
	head     []byte // from the last note up to the block or semicolon
	from, at int    // offsets of the first note and of the head
	to       int
}

// annotations visits each declaration that follows notes. A note starts with
// what start matches, and takes in a bracket that ends or follows the match.
func annotations(s *source, start *regexp.Regexp, visit func(annotated)) {
	var a annotated
	next := 0
	for _, m := range start.FindAllIndex(s.code, -1) {
		if m[0] < next {
			continue
		}
		end := m[1]
		if c := s.code[end-1]; c == '[' || c == '(' {
			end = s.closer(end - 1)
		}
		if a.notes == nil {
			a.from = m[0]
		}
		a.notes = append(a.notes, string(bytes.Join(bytes.Fields(s.code[m[0]:end]), nil)))
		next = len(s.code) - len(bytes.TrimLeft(s.code[end:], " \t\r\n"))
		if at(s.code, next, "#[") || at(s.code, next, "@") || at(s.code, next, "[") {
			continue
		}
		stop := next
		for stop < len(s.code) && strings.IndexByte("{};#", s.code[stop]) < 0 {
			stop++
		}
		a.head = s.text[next:stop]
		a.at = next
		a.to = stop
		if at(s.code, stop, "{") {
			a.to = s.closer(stop)
		}
		visit(a)
		a = annotated{}
		next = stop
	}
}

var (
	rustNote  = regexp.MustCompile(`#\s*\[`)
	rustTest  = regexp.MustCompile(`^#\[(\w+::)*(test|rstest|test_case|wasm_bindgen_test|quickcheck)\b`)
	rustFn    = regexp.MustCompile(`\bfn\s+(\w+)`)
	rustMod   = regexp.MustCompile(`\bmod\s+(\w+)\s*;`)
	rustInner = regexp.MustCompile(`#!\[cfg\(.*`)
)

func parseRust(f *file, s *source, _ []byte) {
	hidden := map[string]bool{}
	annotations(s, rustNote, func(a annotated) {
		for _, note := range a.notes {
			switch {
			case strings.HasPrefix(note, "#[ignore"), note == "#[cfg(any())]", note == "#[cfg(not(test))]":
				f.marks = append(f.marks, mark{a.from, a.to, true})
			case strings.HasPrefix(note, "#[cfg(") && note != "#[cfg(test)]",
				strings.HasPrefix(note, "#[cfg_attr(") && strings.Contains(note, "ignore"):
				// Over the head and what it holds, but not a test that merely holds it.
				if !f.inTest(a.from) {
					f.marks = append(f.marks, mark{a.from, a.to, false})
				}
			default:
				continue
			}
			m := rustMod.FindSubmatch(s.code[a.at:min(a.at+len(a.head)+1, len(s.code))])
			if m != nil && strings.HasPrefix(string(m[1]), "test") {
				hidden[string(m[1])] = true
			}
		}
		if m := rustFn.FindSubmatchIndex(a.head); m != nil && slices.ContainsFunc(a.notes, rustTest.MatchString) {
			f.add(string(a.head[m[2]:m[3]]), "", a.from, a.at+m[1], a.to)
			if slices.ContainsFunc(a.notes, func(n string) bool { return strings.HasPrefix(n, "#[should_panic") }) {
				f.tests[len(f.tests)-1].body = f.tests[len(f.tests)-1].from
			}
		}
	})
	for _, m := range rustInner.FindAll(s.code, -1) {
		if !bytes.HasPrefix(m, []byte("#![cfg(test)]")) {
			f.marks = append(f.marks, mark{to: len(s.code)})
		}
	}
	for _, m := range rustMod.FindAllSubmatch(s.code, -1) {
		if name := string(m[1]); !hidden[name] {
			f.mods = append(f.mods, name)
		}
	}
}

var (
	javaNote   = regexp.MustCompile(`@[\w.]+(\s*\()?`)
	javaTest   = regexp.MustCompile(`^@([\w.]+\.)?(Test|ParameterizedTest|RepeatedTest|TestFactory)\b`)
	javaOff    = regexp.MustCompile(`^@([\w.]+\.)?(Disabled|Ignore)\b|enabled=false`)
	javaMaybe  = regexp.MustCompile(`^@([\w.]+\.)?(Disabled|Enabled)[A-Z]`)
	javaName   = regexp.MustCompile("(\\w+|`[^`]+`)\\s*\\(")
	javaAssume = regexp.MustCompile(`\bassume(True|False|That|NotNull)\(`)
)

func parseJava(f *file, s *source, _ []byte) {
	annotations(s, javaNote, func(a annotated) {
		off := slices.ContainsFunc(a.notes, javaOff.MatchString)
		if off || slices.ContainsFunc(a.notes, javaMaybe.MatchString) {
			f.marks = append(f.marks, mark{a.from, a.to, off})
		}
		if m := javaName.FindSubmatchIndex(a.head); m != nil && slices.ContainsFunc(a.notes, javaTest.MatchString) {
			f.add(string(a.head[m[2]:m[3]]), "", a.from, a.at+m[1], a.to)
		}
	})
	for _, m := range javaAssume.FindAllIndex(s.code, -1) {
		f.marks = append(f.marks, mark{m[0], m[1], false})
	}
}
