package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var (
	taskHeading = regexp.MustCompile(`^\W*(?:(?i:task|story|user story) #?[A-Z]{0,3}-?\d|US-?\d|` +
		`[A-Z]{1,10}-\d[\w.-]*\]?(?::| [-—–] )|T\d+:)`)
	headingKind = regexp.MustCompile(`(?i)^\W*(task|[a-z]+)`)
	// aboutTask is a heading such as "Task 2 results", which has no colon or dash after its number.
	aboutTask   = regexp.MustCompile(`^\W*\pL+ #?[\w.-]*\w \pL`)
	doneHeading = regexp.MustCompile(`[✅✔✓☑]|^~~.*~~|(?:^|[(\[*]|[-—–:] )(?:DONE|COMPLETED?)\W*$|` +
		`(?i:[(\[](?:done|completed?)[)\]])`)
	doneStatus = regexp.MustCompile(`(?i)^(?:\W*(?:done|completed?|finished)\b(?:\W*$| *[(—–-]| on )|✅|\[x\])`)
)

func (r *markdown) heading(h *ast.Heading) {
	line := r.line(h, 0)
	head := label{text: line, place: inHeading, noteAt: r.lineEnd(r.line(h, h.Lines().Len()-1).end)}
	if !strings.Contains(r.text[r.lineStart(line.start):line.start], "#") {
		head.noteAt = r.lineEnd(r.nextLine(head.noteAt)) // past the underline
	}
	b, title := r.headingBox(line)
	tagged := hasParallelTag(plainTitle(title))
	if strings.HasPrefix(r.at(line), parallelTag+" ") {
		title = strings.TrimPrefix(title, parallelTag+" ")
	}
	if b != nil {
		head.text = b.text
		b.label = head
		b.name = normal(title)
	}
	s := r.enter(h.Level, plainTitle(title))
	if tagged {
		r.markSection(s, line)
	}
	numbered := h.Level > 1 && !s.manual && taskHeading.MatchString(title)
	if b == nil && !numbered {
		r.noteUnread(line)
	}
	if numbered {
		s.criteria = nil
		if s.task != nil {
			s.task.holdsItems = true
		}
	}
	if numbered || (b != nil && s.task == nil) {
		s.task = r.begin(head, title)
		s.task.heading = line
		s.task.kind = firstGroup(headingKind, s.task.Title)
	} else if s.task != nil && b == nil {
		s.task.asks = append(s.task.asks, normal(title))
	}
	if s.task != nil {
		s.task.end = r.endOf(h, len(r.text))
		if b != nil {
			r.addBox(s.task, b)
		}
	}
}

// markSection has a heading's [P] stand for every item below it.
func (r *markdown) markSection(s *section, line span) {
	h := &parallelHeading{at: line.start}
	s.parallel = append(slices.Clip(s.parallel), h)
	if !r.usesTags && !s.legend && s.task == nil {
		r.parallel = append(r.parallel, h)
	}
}

// headingBox finds a box at a heading's start, after its id, or at its end, and returns the heading without it.
func (r *markdown) headingBox(line span) (*box, string) {
	s := r.text[line.start:line.end]
	isBox := func(b *box) bool { return b != nil && r.at(b.mark) != "P" }
	if b := scanBox(r.text, line.start, line.end, false); isBox(b) {
		return b, r.source(b.text)
	}
	if i := strings.IndexByte(s, '['); i > 0 && titleID(s) != "" && titleID(s) == strings.TrimRight(s[:i], ":.-— ") {
		if b := scanBox(r.text, line.start+i, line.end, true); isBox(b) {
			return b, withLF(s[:i]) + r.source(b.text)
		}
	}
	if i := strings.LastIndex(s, " ["); i > 0 && !strings.HasPrefix(s, "-") {
		if b := scanBox(r.text, line.start+i+1, line.end, true); isBox(b) && b.name == "" {
			b.text = trimmed(r.text, span{line.start, line.start + i})
			return b, r.source(b.text)
		}
	}
	return nil, r.source(line)
}

// keepHeadings decides which numbered headings that have no box are items, and drops the others.
// "Task 3" is one. "US-3" or "RISK-3" is one only where such headings are the plan's items.
func (r *markdown) keepHeadings() {
	if !slices.ContainsFunc(r.units, func(u *unit) bool { return u.head.place == inHeading && !u.hasBox() }) {
		return
	}
	kinds := map[string]bool{"task": true, "t": true}
	listed := map[string]bool{} // the ids and titles of boxes, which a heading may only describe
	var first string
	hasWork := false
	for _, u := range r.units {
		switch {
		case u.manual || u.imported || u.criteria != nil:
		case u.head.place != inHeading:
			listed[u.ID] = true
			listed[normal(u.subject)] = true
			hasWork = true
		case u.hasBox() || u.kind == "task":
			kinds[u.kind] = true
			hasWork = true
		case !u.holdsItems:
			first = cmp.Or(first, u.kind)
		}
	}
	delete(listed, "")
	if !hasWork {
		kinds[first] = true
	}
	seen := map[string]bool{}
	r.units = slices.DeleteFunc(r.units, func(u *unit) bool {
		id := foldID(u.ID)
		describes := listed[u.ID] || listed[normal(u.subject)] || (seen[id] && aboutTask.MatchString(u.Title))
		seen[id] = id != ""
		if u.hasBox() || u.head.place != inHeading {
			return false
		}
		if describes || u.holdsItems || !kinds[u.kind] {
			return len(u.boxes) == 0
		}
		u.implyBox()
		return false
	})
}

// hasBox reports a box that has to be ticked.
func (u *unit) hasBox() bool {
	return slices.ContainsFunc(u.boxes, func(b *box) bool { return !b.optional })
}

// implyBox gives a heading the box that it lacks. Ticking it writes one at the heading's end.
func (u *unit) implyBox() {
	end := u.heading.end
	b := &box{label: u.head, mark: span{end, end}, name: u.name, state: Open, implied: true}
	if u.saysDone || doneHeading.MatchString(u.Title) {
		b.state = Done
	}
	u.boxes = slices.Insert(u.boxes, 0, b)
	u.NoBox = true
}

// restoreHeading settles the mark of an item that had no box. However a pass says that its own
// item is done, that becomes "[x]" on the heading. Any other change of state is taken back.
func (r *review) restoreHeading(p *Plan, was, u *unit) []edit {
	want := was.boxes[0].state
	hostMarks := r.finished && u.Text == was.Text
	if was == r.own && (u.State == Done || hostMarks) {
		want = Done
	}
	onHeading := u.boxOnHeading()
	unchanged := onHeading != nil && onHeading.state == want && (!onHeading.implied || want == was.boxes[0].state)
	if unchanged && (u.name == was.name || r.planner) {
		return nil
	}
	if r.planner && want == Open && onHeading == nil {
		return nil // it gave the item boxes
	}
	if onHeading != nil && onHeading.state != want && was != r.own {
		r.noteUndone(was, want, onHeading.state)
	}
	text := r.before.text[was.heading.start:was.heading.end]
	readsAsBefore := want == was.boxes[0].state && u.saysDone == was.saysDone && !u.hasBoxBelow()
	switch {
	case readsAsBefore:
	case want == Done:
		text += " [x]"
	default:
		text += " [ ]"
	}
	edits := []edit{{u.heading, text}}
	if u.name != was.name {
		edits = append(edits, p.noteUnder(u.head, "Note: "+noteAfter(was.name, u.name)))
	}
	return edits
}

// boxOnHeading is the box that an item's heading has or implies, or nil.
func (u *unit) boxOnHeading() *box {
	if len(u.boxes) == 0 || u.boxes[0].text != u.head.text {
		return nil
	}
	return u.boxes[0]
}

func (u *unit) hasBoxBelow() bool {
	return slices.ContainsFunc(u.boxes, func(b *box) bool { return !b.optional && b.text != u.head.text })
}
