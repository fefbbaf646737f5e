package testfiles

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// A line is one statement, which open brackets may carry over several lines of text.
type line struct {
	code     []byte
	from, to int // to is the end of the block that it heads
	indent   int
	parent   *line
}

// outline nests a file's statements by their indentation.
func outline(s *source, joinBrackets bool) []*line {
	var lines []*line
	var open *line
	last := 0
	for i := 0; i < len(s.code); i++ {
		start := i
		for i < len(s.code) && s.code[i] != '\n' {
			if end, ok := s.pairs[i]; ok && joinBrackets {
				i = end
			} else {
				i++
			}
		}
		code := bytes.TrimLeft(s.code[start:i], " \t\r\f")
		if len(code) == 0 {
			continue
		}
		l := &line{code: bytes.TrimSpace(code), from: i - len(code), indent: i - len(code) - start}
		for ; open != nil && open.indent >= l.indent; open = open.parent {
			open.to = last
		}
		l.parent = open
		open = l
		last = i
		lines = append(lines, l)
	}
	for ; open != nil; open = open.parent {
		open.to = last
	}
	return lines
}

var (
	pyDef    = regexp.MustCompile(`^(?:async\s+)?def\s+([\pL\pN_]+)`)
	pyClass  = regexp.MustCompile(`^class\s+(Test|\w*(Mixin|Base)|\w+\s*\([^)]*(Test|Case|Base))`)
	pySkip   = regexp.MustCompile(`\b(skip|skip[iI]f|skipUnless|xfail|expectedFailure)\b`)
	pyAlways = regexp.MustCompile(
		`\b(skip|xfail|expectedFailure)\b|skip[iI]f\(\s*(True|1)\b|skipUnless\(\s*(False|0)\b`)
	pyCall = regexp.MustCompile(
		`\b(pytest\.(skip|xfail|importorskip|exit)|skipTest|SkipTest)\b|^skip\(|^__test__\s*=\s*False`)
	pyFixture = regexp.MustCompile(`^@.*\bfixture\b`)
)

func parsePython(f *file, s *source, _ []byte) {
	type place struct {
		parent *line
		name   string
	}
	defined := map[place]mark{}
	var notes []*line
	for _, l := range outline(s, true) {
		if bytes.HasPrefix(l.code, []byte("@")) {
			notes = append(notes, l)
			continue
		}
		from := l.from
		fixture := false
		for _, n := range slices.Backward(notes) {
			from = n.from
			fixture = fixture || pyFixture.Match(n.code)
			if pySkip.Match(n.code) {
				f.marks = append(f.marks, mark{n.from, l.to, pyAlways.Match(n.code)})
			}
		}
		decorated := notes != nil
		notes = nil
		if bytes.HasPrefix(l.code, []byte("class ")) {
			f.frames = append(f.frames, [2]int{l.from, l.from + len(l.code)})
		}
		m := pyDef.FindSubmatchIndex(l.code)
		namedTest := m != nil && bytes.HasPrefix(l.code[m[2]:], []byte("test"))
		switch {
		case namedTest && !fixture && (l.parent == nil || pyClass.Match(l.parent.code)):
			name := string(l.code[m[2]:m[3]])
			body := l.from + m[1]
			if decorated {
				body = from // parameters are part of the test
			}
			f.add(name, "", from, body, l.to)
			// A second definition of a name replaces the first.
			if first, ok := defined[place{l.parent, name}]; ok {
				f.marks = append(f.marks, first)
			}
			defined[place{l.parent, name}] = mark{from, l.to, true}
		case bytes.HasPrefix(l.code, []byte("pytestmark")) && pySkip.Match(l.code):
			f.marks = append(f.marks, reach(f, l, len(s.code), pyAlways.Match(l.code)))
		case pyCall.Match(l.code):
			direct := l.parent == nil || pyDef.Match(l.parent.code)
			f.marks = append(f.marks, reach(f, l, len(s.code), direct && !bytes.HasPrefix(l.code, []byte("if "))))
		}
	}
}

var setsUp = regexp.MustCompile(`^(def\s+(set[uU]p|setup_)|before\b|setup\b)`)

// reach returns the mark for a skipping statement: over its test, or the group or file that it sets up.
func reach(f *file, l *line, size int, always bool) mark {
	if f.inTest(l.from) {
		return mark{l.from, l.from + 1, always}
	}
	depth := 0
	for p := l.parent; p != nil && depth < maxNesting; p = p.parent {
		depth++
		switch {
		case setsUp.Match(p.code):
		case bytes.HasPrefix(p.code, []byte("def ")):
			return mark{}
		case bytes.HasPrefix(p.code, []byte("class ")) || rubyGroup.Match(p.code):
			return mark{p.from, p.to, always}
		}
	}
	return mark{0, size, always}
}

var (
	rubyTest  = regexp.MustCompile(`^(?:def\s+(test_\w+)|[xf]?(?:it|specify|scenario|test)\b\s*\(?(" *"|\{|do\b))`)
	rubyGroup = regexp.MustCompile(`^(RSpec\.)?[xf]?(describe|context|feature)\b`)
	rubyOff   = regexp.MustCompile(`^(RSpec\.)?x|:(skip|pending)\b|\b(skip|pending):`)
	rubyFocus = regexp.MustCompile(`^(RSpec\.)?f(it|describe|context)\b|:focus\b|\bfocus:`)
	rubySkip  = regexp.MustCompile(`^(skip|pending|omit)\b($|\s*[("]|\s+(if|unless)\b)`)
	condition = regexp.MustCompile(`\b(if|unless)\b|&&|\|\|`)
)

func parseRuby(f *file, s *source, _ []byte) {
	for _, l := range outline(s, false) {
		m := rubyTest.FindSubmatchIndex(l.code)
		switch {
		case rubySkip.Match(l.code):
			f.marks = append(f.marks, reach(f, l, len(s.code), !condition.Match(l.code)))
			continue
		case m != nil:
			name := s.text[l.from+max(m[2], m[4]) : l.from+max(m[3], m[5])]
			f.add(strings.Trim(string(name), `'"`), "", l.from, l.from+m[1], l.to)
		case rubyGroup.Match(l.code) || string(l.code) == "end":
			f.frames = append(f.frames, [2]int{l.from, l.from + len(l.code)})
		default:
			continue
		}
		if rubyOff.Match(l.code) {
			f.marks = append(f.marks, mark{l.from, l.to, true})
		}
		if rubyFocus.Match(l.code) {
			f.only++
		}
	}
}

var (
	shellTest = regexp.MustCompile(`^(?:@test\s+(" *")|(?:function\s+)?(test\w+)\s*\(\)|function\s+(test\w+))`)
	shellSkip = regexp.MustCompile(`(^|[;&|{]\s*)(skip|startSkipping|exit 77)\b($|[^=(])`)
	shellExit = regexp.MustCompile(`^exit( 0)?$`)
)

func parseShell(f *file, s *source, _ []byte) {
	lines := outline(s, false)
	for i, l := range lines {
		if m := shellTest.FindSubmatchIndex(l.code); m != nil {
			name := s.text[l.from+max(m[2], m[4], m[6]) : l.from+max(m[3], m[5], m[7])]
			f.add(strings.Trim(string(name), `'"`), "", l.from, l.from+m[1], l.to)
		}
		if shellSkip.Match(l.code) {
			f.marks = append(f.marks, reach(f, l, len(s.code), !condition.Match(l.code)))
		} else if l.parent == nil && i < len(lines)-1 && shellExit.Match(l.code) {
			f.marks = append(f.marks, mark{0, len(s.code), true})
		}
	}
}
