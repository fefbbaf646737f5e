package plan

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// A fence inside a fence of the same length ends the outer one early. From there on, what was
// to close a fence opens one, and the text that follows is taken for code.

var (
	fenceMarker = regexp.MustCompile("```+|~~~+")
	fenceLine   = regexp.MustCompile("^(```+|~~~+) *([\\w+-]*)[^`]*$")
	taskLine    = regexp.MustCompile(`^#{2,6} Task \d`)
)

// fenceOn returns the marker and the language of a line that opens or closes a fence.
func fenceOn(line string) (marker, language string) {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	if m := fenceLine.FindStringSubmatch(line); m != nil {
		return m[1], strings.ToLower(m[2])
	}
	return "", ""
}

func isMarkdown(language string) bool { return language == "markdown" || language == "md" }

// untangleFences blanks, in src, the fences inside a Markdown file that a "Task" section quotes, as
// superpowers writes them. It stops at the first doubt: swallowedBy then names what may be lost.
func (p *Plan) untangleFences(src []byte) {
	var outer string // the marker of the fence that this line is in
	var inner []span
	inTask, quotesMarkdown, nested := false, false, false
	for _, at := range p.lines {
		line := trimmed(p.text, span{at, p.nextLine(at)})
		text := p.text[line.start:line.end]
		marker, language := fenceOn(text)
		switch {
		case strings.HasPrefix(text, "##") && taskLine.MatchString(text):
			if len(inner) > 0 {
				return // perhaps the outer fence was only never closed
			}
			inTask = inTask || outer == ""
			quotesMarkdown = false
		case marker == "" || !strings.HasPrefix(marker, outer):
		case outer == "":
			outer = marker
			quotesMarkdown = inTask && isMarkdown(language)
		case language != "" && (nested || !quotesMarkdown):
			return
		case language != "" || nested:
			nested = !nested
			inner = append(inner, span{line.start, line.start + len(marker)})
		default:
			for _, s := range inner {
				copy(src[s.start:], bytes.Repeat([]byte("."), s.end-s.start))
			}
			outer = ""
			inner = nil
		}
	}
}

// swallowedBy is how many of a fence's first lines may not be meant as code.
func (r *markdown) swallowedBy(fence *ast.FencedCodeBlock) int {
	lines := fence.Lines()
	if lines.Len() == 0 {
		return 0
	}
	if strings.TrimSpace(r.text[lines.At(lines.Len()-1).Stop:]) == "" {
		return lines.Len() // it is never closed
	}
	outer := fenceMarker.FindString(r.text[r.startOfLine(r.lineAt(lines.At(0).Start)-1):lines.At(0).Start])
	for i := range lines.Len() {
		marker, language := fenceOn(r.source(r.line(fence, i)))
		if language == "" || !strings.HasPrefix(marker, outer) {
			continue
		}
		r.fencesTangled = true
		if isMarkdown(r.language(fence)) {
			return 0 // its boxes are examples
		}
		return i
	}
	if r.fencesTangled && r.language(fence) == "" {
		return lines.Len()
	}
	return 0
}
