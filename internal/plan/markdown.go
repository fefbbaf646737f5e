package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
)

// markdown walks a document's blocks and makes units of them.
type markdown struct {
	*Plan
	sections      []section // the headings above this point; the first stands for the document
	criteriaSeen  map[criteria]int
	verify        map[*unit][]string
	checks        []string
	optionalUntil int    // the end of the optional box that this point is nested under
	fencesTangled bool   // a fence has been seen inside a fence
	tagged        []span // lines that begin with spec-kit's "[P]"
	usesTags      bool   // "[P]" follows some box, so it is not one itself
	byKiro        bool
	parallel      []*parallelHeading // those whose tag could be meant as a mark of progress
}

var (
	looseBullet = regexp.MustCompile(`^(?:[-*+•◦–—]|\d{1,9}[.)])[ \t]*`)
	looseBox    = regexp.MustCompile(`^(?:[-*+•◦–—]|\d{1,9}[.)])?[ \t]*\[.?\]`)
	taggedBox   = regexp.MustCompile(`\[[ xX]\] .{0,24}\[P\]`)
	explains    = regexp.MustCompile(`^(?:(?:tasks?|items?|marks?|marker|means|indicates|denotes)\b|.{0,12}=|[-—–:])`)
	kiroLine    = regexp.MustCompile(`- _Requirements: `)
)

func (p *Plan) readMarkdown() error {
	doc, err := p.parseBlocks()
	if err != nil {
		return err
	}
	p.examples = map[int]bool{}
	r := &markdown{
		Plan: p, sections: []section{{}}, criteriaSeen: map[criteria]int{}, verify: map[*unit][]string{},
		usesTags: strings.Contains(p.text, "[P]") && taggedBox.MatchString(p.text),
		byKiro:   strings.Contains(p.name, ".kiro/specs/") || kiroLine.MatchString(p.text),
	}
	for n := doc.FirstChild(); n != nil && !p.full(); n = n.NextSibling() {
		if h, ok := n.(*ast.Heading); ok && h.Lines().Len() > 0 {
			r.heading(h)
			continue
		}
		r.boldHeading(n)
		owner := cmp.Or(r.here().task, r.itemAbove(n))
		end := r.endOf(n, len(p.text))
		r.block(n, owner, end)
		if owner != nil {
			owner.end = max(owner.end, end)
		}
	}
	if !p.full() {
		r.finish()
	}
	return nil
}

// finish settles what can be told only from the whole document.
func (r *markdown) finish() {
	r.keepHeadings()
	ids := map[string]bool{"": true}
	for _, u := range r.units {
		u.Verify = allOf(r.verify[u])
		u.leaveByTitle()
		u.readTitleDependencies()
		ids[u.ID] = true
	}
	r.findParts()
	r.takeCriteria()
	for _, line := range r.tagged {
		if !ids[titleID(r.source(line))] {
			r.addUnread(line.start)
		}
	}
	for _, h := range r.parallel {
		if !h.holdsItems {
			r.addUnread(h.at)
		}
	}
	slices.Sort(r.Unread)
	r.Check = cmp.Or(r.Check, allOf(r.checks))
}

// itemAbove returns the item that n directly follows, if n is a field of it that is not indented.
func (r *markdown) itemAbove(n ast.Node) *unit {
	if len(r.units) == 0 || n.Kind() != ast.KindParagraph || !isText(n) {
		return nil
	}
	u := r.units[len(r.units)-1]
	start := r.startOf(n)
	if u.head.place != inList || u.end > start || trimmedEnd(r.text[:start]) > u.end {
		return nil
	}
	key, value := cutField(r.source(r.line(n, 0)))
	isVerify := isVerifyKey(key) && !slices.Contains(checkKeys, key)
	if isVerify || (slices.Contains(dependKeys, key) && onlyIDs.MatchString(value)) {
		return u
	}
	return nil
}

func trimmedEnd(text string) int { return len(strings.TrimRightFunc(text, unicode.IsSpace)) }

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

func (r *markdown) begin(head label, title string) *unit {
	s := r.here()
	u := &unit{
		head: head, name: normal(title), manual: s.manual, phase: s.phase, criteria: s.criteria, imported: s.imported,
	}
	if s.left != "" && !s.manual {
		u.leave(s.left)
	}
	for _, h := range s.parallel {
		h.holdsItems = true
		u.underParallel = true
	}
	u.span = span{r.lineStart(head.text.start), r.nextLine(head.text.start)}
	u.Title = plainTitle(title)
	u.ID = titleID(u.Title)
	u.subject = afterID(u.Title)
	u.Priority = cmp.Or(titlePriority(title), s.priority)
	r.units = append(r.units, u)
	return u
}

// block reads n, which ends at end and belongs to owner, if to any item.
func (r *markdown) block(n ast.Node, owner *unit, end int) {
	switch n.Kind() {
	case ast.KindParagraph, ast.KindTextBlock, ast.KindHeading:
		r.paragraph(n, owner)
	case ast.KindFencedCodeBlock, ast.KindCodeBlock:
		r.code(n, owner)
		r.noteSwallowed(n)
	case ast.KindHTMLBlock:
		r.noteSwallowed(n)
	default:
		c := n.FirstChild()
		isEntry := n.Kind() == ast.KindListItem && c != nil && isText(c)
		if isEntry && r.beginsOptional(c) {
			r.optionalUntil = max(r.optionalUntil, end)
		}
		if isEntry && owner == nil {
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

func (r *markdown) beginsOptional(n ast.Node) bool {
	line := r.line(n, 0)
	b := scanBox(r.text, line.start, line.end, false)
	return b != nil && b.optional
}

func isText(n ast.Node) bool {
	k := n.Kind()
	return (k == ast.KindParagraph || k == ast.KindTextBlock || k == ast.KindHeading) && n.Lines().Len() > 0
}

// listItem begins the unit that a list item's first block announces, if it does.
func (r *markdown) listItem(first ast.Node) *unit {
	line := r.line(first, 0)
	head := label{text: line, place: inList, noteAt: r.lineEnd(r.line(first, first.Lines().Len()-1).end)}
	if b := scanBox(r.text, line.start, line.end, false); b != nil && !r.isTag(b) {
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
		b, line := r.box(line, opensItem)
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
			r.addBox(current, b)
		case current != nil:
			valueBelow := r.readLine(current, n, i, line)
			if valueBelow {
				last = nil // a note must not come between a label and its value
			}
			if current.kind != "" && current.kind != "task" && len(current.boxes) == 0 {
				r.readSentence(r.source(line)) // such a heading is most often no item
			}
		default:
			r.readSentence(r.source(line))
			r.readSetting(r.source(line), false)
		}
		if last != nil {
			last.noteAt = r.lineEnd(line.end)
			if last.text == current.head.text {
				current.head.noteAt = last.noteAt
			}
		}
		if current != owner {
			current.end = max(current.end, r.nextLine(line.end))
		}
	}
}

// box finds the box that a line begins with, and the line without a bullet that Markdown does not know.
func (r *markdown) box(line span, opensItem bool) (*box, span) {
	b := scanBox(r.text, line.start, line.end, !opensItem)
	if bullet := looseBullet.FindString(r.text[line.start:line.end]); b == nil && bullet != "" {
		b = scanBox(r.text, line.start+len(bullet), line.end, true)
		if b != nil || strings.HasSuffix(bullet, " ") {
			line.start += len(bullet)
		}
	}
	if b != nil && r.isTag(b) {
		r.tagged = append(r.tagged, b.text)
		return nil, line
	}
	return b, line
}

// isTag tells spec-kit's "[P]", for work that may run side by side, from a mark of progress.
func (r *markdown) isTag(b *box) bool {
	return r.text[b.mark.start:b.mark.end] == "P" &&
		(r.usesTags || r.here().legend || explains.MatchString(r.source(b.text)))
}

// addBox gives an item a box. If its first line's box is optional, so is the item.
func (r *markdown) addBox(u *unit, b *box) {
	title := plainTitle(r.source(b.text))
	if b.state == Deferred && r.byKiro && r.text[b.mark.start:b.mark.end] == "-" {
		b.state = InProgress // Kiro's mark for the task that it is on
	}
	b.optional = b.optional || r.here().left != "" || b.mark.start < r.optionalUntil ||
		(!u.imported && starredNumber.MatchString(title))
	if b.text != u.head.text {
		u.innerIDs = append(u.innerIDs, titleID(title))
	} else if b.optional && !u.manual {
		u.leave(optional)
	}
	b.optional = b.optional && !u.manual
	u.boxes = append(u.boxes, b)
}

func (r *markdown) code(n ast.Node, owner *unit) {
	if owner == nil {
		if r.here().checks {
			r.checks = append(r.checks, r.commandLines(n)...)
		}
		return
	}
	owner.described = true
	for i := range n.Lines().Len() {
		owner.asks = append(owner.asks, normal(r.source(r.line(n, i))))
	}
}
