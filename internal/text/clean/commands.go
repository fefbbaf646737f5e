package clean

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// Openings that a runner obeys anywhere in a line: "##[" (GitHub, Azure),
// "##vso[" (Azure), "##teamcity[" and GitLab's "section_start:".
var (
	beforeBracket = [][]byte{[]byte("##"), []byte("##vso"), []byte("##teamcity")}
	beforeColon   = [][]byte{[]byte("section_start"), []byte("section_end")}
)

const lookBehind = len("section_start")

// commands breaks CI log commands by putting a space before the last character
// of their opening. That needs only a look behind, so nothing is held back.
type commands struct {
	tail     []byte // the end of the output so far
	started  bool   // the line is past the place where "::" would open a command
	oneColon bool   // the line so far is blanks and one colon
}

func (c *commands) defuse(out, p []byte) []byte {
	base := len(out)
	out = append(out, c.tail...)
	// Line starts matter only to "::", so without one the whole lines go at once.
	if end := bytes.LastIndexByte(p, '\n') + 1; end > 0 && !c.oneColon && !bytes.Contains(p[:end], []byte("::")) {
		out = breakOpenings(out, p[:end])
		p = p[end:]
		c.started = false
	}
	for line := range bytes.Lines(p) {
		for !c.started && len(line) > 0 {
			r, n := utf8.DecodeRune(line)
			if c.oneColon && r == ':' {
				out = append(out, ' ')
			}
			if c.oneColon || (r != ':' && !unicode.IsSpace(r)) {
				c.started = true
				c.oneColon = false
				break
			}
			c.oneColon = r == ':'
			out = append(out, line[:n]...)
			line = line[n:]
		}
		out = breakOpenings(out, line)
		if out[len(out)-1] == '\n' {
			c.started = false
		}
	}
	skip := len(c.tail)
	c.tail = append(c.tail[:0], out[max(len(out)-lookBehind, base):]...)
	return append(out[:base], out[base+skip:]...)
}

func breakOpenings(out, line []byte) []byte {
	bracket, colon := findByte(line, '[', 0), findByte(line, ':', 0)
	done := 0
	for {
		at := min(bracket, colon)
		out = append(out, line[done:at]...)
		done = at
		if at == len(line) {
			return out
		}
		openings := beforeColon
		if at == bracket {
			openings = beforeBracket
			bracket = findByte(line, '[', at+1)
		} else {
			colon = findByte(line, ':', at+1)
		}
		for _, o := range openings {
			if i := len(out) - len(o); i >= 0 && out[i]|' ' == o[0] && bytes.EqualFold(out[i:], o) {
				out = append(out, ' ')
				break
			}
		}
	}
}

func findByte(p []byte, b byte, from int) int {
	if i := bytes.IndexByte(p[from:], b); i >= 0 {
		return from + i
	}
	return len(p)
}
