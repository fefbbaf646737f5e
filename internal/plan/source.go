package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// indexLines finds the lines, which may end in LF, CRLF or CR, and the ending that new ones get.
func (p *Plan) indexLines() error {
	p.lines = []int{0}
	p.eol = "\n"
	parts := 0
	for i := 0; i < len(p.text); i++ {
		switch p.text[i] {
		case '\r', '\n':
			from := i
			if strings.HasPrefix(p.text[i:], "\r\n") {
				i++
			}
			if len(p.lines) == 1 {
				p.eol = p.text[from : i+1]
			}
			p.lines = append(p.lines, i+1)
			parts++
		case ',', '[', '{':
			if p.format != formatMarkdown {
				parts++
			}
		case '-', '?':
			if p.format == formatYAML && strings.HasPrefix(p.text[i+1:], " ") {
				parts++
			}
		}
		if parts > maxParts {
			return hint.Errorf(fixSize, "%s has more than the limit of %d lines and values", p.name, maxParts)
		}
	}
	return nil
}

// lineAt is the number, from 1, of the line that holds an offset.
func (p *Plan) lineAt(offset int) int {
	n, _ := slices.BinarySearch(p.lines, offset+1)
	return max(n, 1)
}

// startOfLine is the offset of the line with this number, or of the nearest that there is.
func (p *Plan) startOfLine(number int) int { return p.lines[min(max(number, 1), len(p.lines))-1] }

func (p *Plan) lineStart(offset int) int { return p.lines[p.lineAt(offset)-1] }

// nextLine is the start of the line after the one that holds an offset, or the end of the text.
func (p *Plan) nextLine(offset int) int {
	if n := p.lineAt(offset); n < len(p.lines) {
		return p.lines[n]
	}
	return len(p.text)
}

// lineEnd is the end of the line that holds an offset, before its line ending.
func (p *Plan) lineEnd(offset int) int {
	start := p.lineStart(offset)
	return start + len(strings.TrimRight(p.text[start:p.nextLine(offset)], "\r\n"))
}

// plainBytes is the text as a parser should see it, with every offset kept: each line ends in LF,
// and no-break spaces are plain ones.
func (p *Plan) plainBytes() []byte {
	src := bytes.ReplaceAll([]byte(p.text), []byte("\u00a0"), []byte("  "))
	for i, c := range src {
		if c == '\r' {
			src[i] = '\n'
			if i+1 < len(src) && src[i+1] == '\n' {
				src[i] = ' '
			}
		}
	}
	return src
}

func (p *Plan) errorAt(offset int, fix, format string, args ...any) error {
	return hint.Errorf(fix, "%s: line %d: %s", p.name, p.lineAt(offset), fmt.Sprintf(format, args...))
}

// edit replaces a span of the text.
type edit struct {
	span
	with string
}

func insert(at int, text string) edit { return edit{span{at, at}, text} }

// apply returns the edited file. Of two edits that overlap it drops the later,
// so callers parse the result and check it.
func (p *Plan) apply(edits []edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var b strings.Builder
	at := 0
	for _, e := range edits {
		if e.start >= at && e.end >= e.start {
			b.WriteString(p.text[at:e.start])
			b.WriteString(e.with)
			at = e.end
		}
	}
	b.WriteString(p.text[at:])
	return p.enc.Encode(b.String())
}

var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// withLF is source text with LF line endings.
func withLF(s string) string {
	if strings.Contains(s, "\r") {
		return toLF.Replace(s)
	}
	return s
}

// oneLine joins the words of s with single spaces.
func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// normal is s without what an editor or a formatter may change while the meaning stays.
func normal(s string) string {
	for _, noise := range []string{"✅", "**", `\`} {
		s = strings.ReplaceAll(s, noise, "")
	}
	return strings.TrimRight(norm.NFC.String(oneLine(s)), ".: ")
}

// short is s, cut to fit in a message.
func short(s string) string { return clip(s, 80) }

func clip(s string, runes int) string {
	for i := range s {
		runes--
		if runes < 0 {
			return s[:i] + "..."
		}
	}
	return s
}

// stringEnd is the offset after the double-quoted string that begins at i.
func stringEnd(text string, i int) int {
	for i++; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}
