package plan

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// markdown walks a document's blocks and makes units of them.
type markdown struct {
	*Plan
	sections   []section // the headings above this point; the first stands for the document
	verify     map[*unit][]string
	wantsFence bool // the last line was "verify:" alone
	checks     []string
}

type section struct {
	level    int
	priority string
	manual   bool
	checks   bool  // it lists the plan's test commands
	task     *unit // everything in it is this one item
}

const boldLevel = 7 // a paragraph that stands in for a heading

var (
	taskHeading = regexp.MustCompile(`^\W*(?:(?i:task|story|user story) #?[A-Z]{0,3}-?\d|US-?\d|` +
		`[A-Z]{1,10}-\d[\w.-]*\]?(?::| [-—–] )|T\d+:)`)
	manualHeading = regexp.MustCompile(`(?i)^[\W\d]*(?:(?:phase|step|part) \w+\W+)?(?:(?:final|remaining|required) )?` +
		`(?:manual|human)(?:[ -](?:validation|verification|testing|tests?|qa|checks?|steps?|review|smoke|` +
		`acceptance|checklist|required|plan|tasks|and|&|/))*\W*(?:$|[(:—–].*| - .*)$`)
	checksHeading = regexp.MustCompile(`(?i)^\W*(?:validation|verification|test|check) commands?\W*$`)
	looseBullet   = regexp.MustCompile(`^(?:[-*+•◦–—]|\d{1,9}[.)])[ \t]*`)
)

func (p *Plan) readMarkdown() error {
	doc, err := p.parseBlocks()
	if err != nil {
		return err
	}
	r := &markdown{Plan: p, sections: []section{{}}, verify: map[*unit][]string{}}
	for n := doc.FirstChild(); n != nil && !p.full(); n = n.NextSibling() {
		if h, ok := n.(*ast.Heading); ok && h.Lines().Len() > 0 {
			r.heading(h)
			continue
		}
		r.boldHeading(n)
		task := r.here().task
		r.block(n, task, r.endOf(n, len(p.text)))
		if task != nil {
			task.end = r.endOf(n, len(p.text))
		}
	}
	if p.full() {
		return nil
	}
	all := p.units
	p.units = p.units[:0]
	for _, u := range all {
		if len(u.boxes) > 0 || u.manual {
			u.Verify = allOf(r.verify[u])
			p.units = append(p.units, u)
		}
	}
	p.Check = cmp.Or(p.Check, allOf(r.checks))
	return nil
}

func (r *markdown) here() section { return r.sections[len(r.sections)-1] }

// endOf is where the block after n begins, or the end of their parent.
func (r *markdown) endOf(n ast.Node, parentEnd int) int {
	if next := n.NextSibling(); next != nil {
		return r.startOf(next)
	}
	return parentEnd
}

// startOf is the start of a block's first line.
func (r *markdown) startOf(n ast.Node) int {
	switch n.Kind() {
	case ast.KindHeading, ast.KindParagraph, ast.KindTextBlock:
		if n.Lines().Len() > 0 {
			return r.lineStart(n.Lines().At(0).Start)
		}
	case ast.KindList, ast.KindListItem, ast.KindBlockquote:
		// Pos counts a tab as several bytes, so it can lie beyond a short line.
		if c := n.FirstChild(); c != nil {
			return min(r.startOf(c), r.lineStart(n.Pos()))
		}
	}
	return r.lineStart(n.Pos())
}

func (r *markdown) line(n ast.Node, i int) span {
	seg := n.Lines().At(i)
	return trimmed(r.text, span{seg.Start, seg.Stop})
}

func (r *markdown) source(s span) string { return withLF(r.text[s.start:s.end]) }

// enter begins a section, which inherits from the one that it is in.
func (r *markdown) enter(level int, title string) *section {
	for r.here().level >= level {
		r.sections = r.sections[:len(r.sections)-1]
	}
	s := r.here()
	if s.task != nil && s.task != r.units[len(r.units)-1] {
		s.task = nil // another item came between, and an item is one stretch of the file
	}
	s.level = level
	s.checks = checksHeading.MatchString(title)
	if manualHeading.MatchString(title) {
		s.manual = true
		s.task = nil
	}
	if level > 1 {
		s.priority = cmp.Or(titlePriority(title), firstGroup(priorityTop, title), s.priority)
	}
	r.sections = append(r.sections, s)
	return &r.sections[len(r.sections)-1]
}

// boldHeading lets "**Manual validation:**" alone on a line begin a section, up to the next such line.
func (r *markdown) boldHeading(n ast.Node) {
	if n.Kind() != ast.KindParagraph || n.Lines().Len() != 1 {
		return
	}
	line := r.source(r.line(n, 0))
	if !strings.HasSuffix(line, "**") && !strings.HasSuffix(line, ":") {
		return
	}
	if title := plainTitle(line); manualHeading.MatchString(title) || r.here().level == boldLevel {
		r.enter(boldLevel, title)
	}
}

func (r *markdown) heading(h *ast.Heading) {
	line := r.line(h, 0)
	head := label{text: line, place: inHeading, noteAt: r.lineEnd(r.line(h, h.Lines().Len()-1).end)}
	if !strings.Contains(r.text[r.lineStart(line.start):line.start], "#") {
		head.noteAt = r.lineEnd(r.nextLine(head.noteAt)) // past the underline
	}
	b, title := r.headingBox(line)
	if b != nil {
		head.text = b.text
		b.label = head
		b.name = normal(title)
	}
	s := r.enter(h.Level, plainTitle(title))
	numbered := h.Level > 1 && !s.manual && taskHeading.MatchString(title)
	if b == nil && !numbered {
		r.noteUnread(line)
	}
	if numbered || (b != nil && s.task == nil) {
		s.task = r.begin(head, title)
	} else if s.task != nil && b == nil {
		s.task.asks = append(s.task.asks, normal(title))
	}
	if s.task != nil {
		s.task.end = r.endOf(h, len(r.text))
		if b != nil {
			s.task.boxes = append(s.task.boxes, b)
		}
	}
}

// headingBox finds a box at a heading's start, after its id, or at its end, and returns the heading without it.
func (r *markdown) headingBox(line span) (*box, string) {
	s := r.text[line.start:line.end]
	if b := scanBox(r.text, line.start, line.end, false); b != nil {
		return b, r.source(b.text)
	}
	if i := strings.IndexByte(s, '['); i > 0 && titleID(s) != "" && titleID(s) == strings.TrimRight(s[:i], ":.-— ") {
		if b := scanBox(r.text, line.start+i, line.end, true); b != nil {
			return b, withLF(s[:i]) + r.source(b.text)
		}
	}
	if i := strings.LastIndex(s, " ["); i > 0 && !strings.HasPrefix(s, "-") {
		if b := scanBox(r.text, line.start+i+1, line.end, true); b != nil && b.name == "" {
			b.text = trimmed(r.text, span{line.start, line.start + i})
			return b, r.source(b.text)
		}
	}
	return nil, r.source(line)
}

func (r *markdown) begin(head label, title string) *unit {
	u := &unit{head: head, name: normal(title), manual: r.here().manual}
	u.span = span{r.lineStart(head.text.start), r.nextLine(head.text.start)}
	u.Title = plainTitle(title)
	u.ID = titleID(u.Title)
	u.Priority = cmp.Or(titlePriority(title), r.here().priority)
	r.units = append(r.units, u)
	return u
}

// block reads n, which ends at end and belongs to owner, if to any item.
func (r *markdown) block(n ast.Node, owner *unit, end int) {
	fenced := r.wantsFence
	r.wantsFence = false
	switch n.Kind() {
	case ast.KindParagraph, ast.KindTextBlock, ast.KindHeading:
		r.paragraph(n, owner)
	case ast.KindFencedCodeBlock, ast.KindCodeBlock:
		r.code(n, owner, fenced)
		r.noteSwallowed(n)
	case ast.KindHTMLBlock:
		r.noteSwallowed(n)
	default:
		c := n.FirstChild()
		if n.Kind() == ast.KindListItem && owner == nil && c != nil && isText(c) {
			owner = r.listItem(c)
			if owner != nil {
				r.paragraph(c, owner)
				owner.end = max(owner.end, end)
				c = c.NextSibling()
			}
		}
		for ; c != nil && !r.full(); c = c.NextSibling() {
			r.block(c, owner, r.endOf(c, end))
		}
	}
}

func isText(n ast.Node) bool {
	k := n.Kind()
	return (k == ast.KindParagraph || k == ast.KindTextBlock || k == ast.KindHeading) && n.Lines().Len() > 0
}

// listItem begins the unit that a list item's first block announces, if it does.
func (r *markdown) listItem(first ast.Node) *unit {
	line := r.line(first, 0)
	head := label{text: line, place: inList, noteAt: r.lineEnd(r.line(first, first.Lines().Len()-1).end)}
	if b := scanBox(r.text, line.start, line.end, false); b != nil {
		head.text = b.text
		return r.begin(head, r.source(b.text))
	}
	switch s := r.here(); {
	case s.manual && first.NextSibling() == nil:
		return r.begin(head, r.source(line))
	case s.checks:
		text := r.source(line)
		if _, value := cutField(text); !strings.HasPrefix(text, "`") && value != "" {
			text = value
		}
		if cmd := command(text); cmd != "" {
			r.checks = append(r.checks, cmd)
		}
	}
	return nil
}

// paragraph reads lines of text. Any of them may be a box: people leave out the space after the
// dash or the blank line before a list, and a task must not vanish for that.
func (r *markdown) paragraph(n ast.Node, owner *unit) {
	current := owner
	var last *box
	for i := 0; i < n.Lines().Len() && !r.full(); i++ {
		if r.table(n, i, owner) {
			return
		}
		line := r.line(n, i)
		opensItem := i == 0 && n.Parent().Kind() == ast.KindListItem && n.PreviousSibling() == nil
		b := scanBox(r.text, line.start, line.end, !opensItem)
		if b == nil {
			if bullet := looseBullet.FindString(r.text[line.start:line.end]); bullet != "" {
				line.start += len(bullet)
				b = scanBox(r.text, line.start, line.end, true)
				if b == nil && !strings.HasSuffix(bullet, " ") {
					line.start -= len(bullet)
				}
			}
		}
		if b == nil {
			r.noteUnread(line)
		}
		switch {
		case b != nil:
			b.place = inList
			last = b
			if owner == nil {
				current = r.begin(b.label, r.source(b.text))
			}
			current.boxes = append(current.boxes, b)
		case current != nil:
			r.readField(current, r.source(line))
		default:
			r.readSetting(r.source(line), false)
		}
		if last != nil {
			last.noteAt = r.lineEnd(line.end)
			if last.text == current.head.text {
				current.head.noteAt = last.noteAt
			}
		}
		if current != owner {
			current.end = r.nextLine(line.end)
		}
	}
}

func (r *markdown) code(n ast.Node, owner *unit, isVerify bool) {
	var lines []string
	for i := range n.Lines().Len() {
		line := r.source(r.line(n, i))
		if owner != nil {
			owner.asks = append(owner.asks, normal(line))
		}
		if line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimPrefix(line, "$ "))
		}
	}
	switch {
	case len(lines) == 0:
	case owner != nil && isVerify && len(lines) == 1:
		r.verify[owner] = append(r.verify[owner], lines[0])
	case owner != nil && isVerify:
		r.verify[owner] = append(r.verify[owner], "set -e\n"+strings.Join(lines, "\n"))
	case owner == nil && r.here().checks:
		r.checks = append(r.checks, lines...)
	}
}
