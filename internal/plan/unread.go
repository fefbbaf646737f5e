package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

const maxUnread = 100

// FixUnread says what to do about a line of [Plan.Unread].
const FixUnread = `write it as "- [ ] item", outside code and HTML; a fence around a fence needs more backticks. ` +
	`In JSON or YAML, move it to the list of entries`

const (
	bulletMarker = `\\?[-*+]`
	numberMarker = `(?:\d{1,9}(?:\.\d{1,9})*[.)]|\d{1,9}(?:\.\d{1,9})+|(?:[A-Za-z]|[ivx]{2,4})[.)])`
	headingMark  = `(?:#{1,6} +)?` // never before a bullet: "# - [ ] a" is a line commented out
	listMarker   = `(?:` + bulletMarker + `|` + headingMark + numberMarker + `)`
	emphasis     = `[ \t]*[*_]{0,2}`
	emptyBox     = `\\?\[ \\?\]`
	boxGlyph     = `(?:[☐⬜□◻▢❏❑🔲🔳]\x{FE0F}?|［[ 　]?］|【[ 　]?】|<input [^>]*checkbox"?\s*/?>)`
	// shortLabel is what people put before a box: "Task 2:", "T3" or "**Docs** -".
	shortLabel = "(?:[^`\\[\\]#]{1,40}(?:[:—–]| -)[*_]{0,2}|[\\w#. *-]{0,12}\\d[*_.)]{0,3})"
)

var (
	looksOpen = regexp.MustCompile(`^[\s>]*(?:` + strings.Join([]string{
		listMarker + emphasis + `(?:` + emptyBox + `|\[\]|\( \))`,
		`(?:` + listMarker + `|` + headingMark + `|<li>)` + emphasis + boxGlyph,
		`(?:` + listMarker + `|#{2,6}) +` + shortLabel + ` +(?:` + emptyBox + `|` + boxGlyph + `)`,
		listMarker + " +[^`]*\\S +" + emptyBox + `\s*$`,
		`(?i:task|step) #?\d+[:.]? +` + emptyBox,
	}, "|") + `)`)
	// looksOpenOnly is a type of Go's, or a legend.
	looksOpenOnly = regexp.MustCompile(`^[^\[]*\[\](?:(?:byte|string|rune|bool|any|error|u?int\d*|float\d+|map|func|` +
		`struct|interface)\b|[*\[(]|\w+\.\w)|^[\s>*+-]*` + boxGlyph + ` *[=:]`)
	openCell = regexp.MustCompile(`\|\s*` + boxGlyph + `[^|]{0,14}\|`)
)

func (p *Plan) addUnread(at int) {
	if n := p.lineAt(at); len(p.Unread) < maxUnread && !slices.Contains(p.Unread, n) {
		p.Unread = append(p.Unread, n)
	}
}

// noteUnread records a line that is no box, if a person would take it for an open one.
func (r *markdown) noteUnread(line span) {
	start := r.lineStart(line.start)
	text := r.source(span{start, min(line.end, start+200)})
	if strings.ContainsFunc(text, mayDrawBox) && looksOpen.MatchString(text) && !looksOpenOnly.MatchString(text) {
		r.addUnread(start)
	}
}

// mayDrawBox spares most lines the patterns above.
func mayDrawBox(c rune) bool { return c == '[' || c == '(' || c == '<' || c >= '□' }

// noteSwallowed looks through a block that may hold tasks by accident: text that is indented too
// far, follows an HTML tag, or is in a fence that its author did not mean.
func (r *markdown) noteSwallowed(n ast.Node) {
	count := n.Lines().Len()
	switch block := n.(type) {
	case *ast.HTMLBlock:
		if block.HTMLBlockType == ast.HTMLBlockType2 && block.HasClosure() {
			count = 0 // a comment
		}
	case *ast.FencedCodeBlock:
		count = r.swallowedBy(block)
	}
	for i := range n.Lines().Len() {
		line := r.line(n, i)
		if i >= count {
			r.examples[r.lineAt(line.start)] = true
			continue
		}
		r.noteUnread(line)
		if title, ok := strings.CutPrefix(r.source(line), "##"); ok && taskHeading.MatchString(title) {
			r.addUnread(line.start)
		}
	}
}

// noteUnreadEntries names the open entries in a part of a JSON or YAML file that is not read.
func (p *Plan) noteUnreadEntries(n *node) {
	if n.isRead {
		return
	}
	if n.kind == object && n.text(titleKeys...) != "" {
		status := foldKey(n.text("status"))
		if n.text(flagKeys...) == "false" || status == "pending" || status == "todo" {
			p.addUnread(n.start)
		}
	}
	for _, m := range n.values {
		p.noteUnreadEntries(m)
	}
}
