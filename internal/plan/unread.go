package plan

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

const maxUnread = 100

// FixUnread says what to do about a line of [Plan.Unread].
const FixUnread = `write it as "- [ ] item", outside code and HTML`

const (
	bulletMarker = `\\?[-*+]`
	numberMarker = `(?:\d{1,9}(?:\.\d{1,9})*[.)]|\d{1,9}(?:\.\d{1,9})+|(?:[A-Za-z]|[ivx]{2,4})[.)])`
	headingMark  = `(?:#{1,6} +)?` // never before a bullet: "# - [ ] a" is a line commented out
	emphasis     = `[ \t]*[*_]{0,2}`
)

var looksOpen = regexp.MustCompile(`^[\s>]*(?:(?:` + bulletMarker + `|` + headingMark + numberMarker + `)` +
	emphasis + `(?:\\?\[ \\?\]|\[\] |☐)|` + headingMark + emphasis + `☐)`)

// noteUnread records a line that is no box, if a person would take it for an open one.
func (r *markdown) noteUnread(line span) {
	start := r.lineStart(line.start)
	if len(r.Unread) < maxUnread && looksOpen.MatchString(r.source(span{start, min(line.end, start+200)})) {
		r.Unread = append(r.Unread, r.lineAt(start))
	}
}

// noteSwallowed looks through a block that may hold tasks by accident: text that is indented too
// far or follows an HTML tag, or all after a fence that is never closed.
func (r *markdown) noteSwallowed(n ast.Node) {
	lines := n.Lines()
	if lines.Len() == 0 {
		return
	}
	if html, ok := n.(*ast.HTMLBlock); ok && html.HTMLBlockType == ast.HTMLBlockType2 && html.HasClosure() {
		return // a comment
	}
	if n.Kind() == ast.KindFencedCodeBlock && strings.TrimSpace(r.text[lines.At(lines.Len()-1).Stop:]) != "" {
		return
	}
	for i := range lines.Len() {
		r.noteUnread(r.line(n, i))
	}
}
