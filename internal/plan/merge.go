package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Merged is the result of [Merge].
type Merged struct {
	Data    []byte
	Plan    *Plan    // Data, parsed
	Changes []Change // what the operator changed since the base
}

// Merge merges two descendants of a plan by meaning. A nil base is an empty one.
//
// The operator's revision decides what the plan asks: its items, their order and wording, the prose,
// the encoding and the line ends. Replayed on it are the branch's ticks, notes and marks, and the
// items that the branch added or removed. An item that the operator left alone is as the branch has
// it. A tick on either side stays, unless the branch took it back.
//
// The result is read again and checked. Where that fails, or an item cannot be told from another
// and it matters, Merge returns an error.
func Merge(base, operator, branch *Plan) (Merged, error) {
	return (&merger{base: base, operator: operator, branch: branch}).merge()
}

func (m *merger) merge() (Merged, error) {
	base, operator, branch := m.base, m.operator, m.branch
	if base == nil || len(base.units) == 0 && base.format != operator.format {
		base = &Plan{format: operator.format, lines: []int{0}, eol: operator.eol}
	}
	m.base = base
	switch {
	case operator.text == base.text && operator.enc == base.enc:
		return Merged{Data: branch.apply(nil), Plan: branch}, nil
	case base.format != operator.format || branch.format != operator.format:
		return Merged{}, m.refuse("put the plan back in the format that it had", "its format has changed")
	}
	m.strands, m.removed = weave(base.pieces(), operator.pieces(), branch.pieces())
	if err := m.decide(); err != nil {
		return Merged{}, err
	}
	text, err := m.write()
	if err != nil {
		return Merged{}, err
	}
	if !operator.enc.Holds(text) {
		return Merged{}, m.refuse("save the plan as UTF-8", "Windows-1252 lacks characters that the run wrote")
	}
	data := operator.enc.Encode(text)
	merged, err := Parse(operator.name, data)
	if err != nil {
		return Merged{}, m.refuse(fixMerge, "together they would not be a plan: %v", err)
	}
	if err := m.check(merged); err != nil {
		return Merged{}, err
	}
	return Merged{Data: data, Plan: merged, Changes: m.changes()}, nil
}

const fixMerge = "undo your edit there, or make it in a copy of the plan as the run's branch has it"

type merger struct {
	base, operator, branch *Plan
	strands, removed       []*strand
	edits                  []edit // of the operator's text
	current                bool   // the operator's revision is no stale copy: a tick that it lacks was taken back
}

func (m *merger) refuse(fix, format string, args ...any) error {
	return hint.Errorf(fix, "cannot merge your edits of %s with the run's: "+format,
		append([]any{m.operator.name}, args...)...)
}

// decide settles which strands stay.
func (m *merger) decide() error {
	needed := map[*unit]bool{}
	for _, s := range m.strands {
		if s.operator == nil || s.operator.unit == nil {
			continue
		}
		s.asInBase = s.base != nil && m.leftAlone(s)
		if !s.asInBase {
			for _, d := range s.operator.unit.needs {
				needed[d] = true
			}
		}
	}
	proseAsInBase := !m.proseChanged()
	for _, s := range slices.Concat(m.strands, m.removed) {
		c := s.first()
		lost := s.base != nil && s.branch == nil
		switch {
		case c.list != nil:
		case c.unit == nil && m.operator.format == formatMarkdown:
			s.dropped = s.contested || (lost && proseAsInBase && !c.heading)
		case c.unit == nil:
			s.dropped = s.contested || lost
		case s.unsureOperator && m.branchChanged(s), s.unsureBranch && !s.asInBase:
			return m.refuse("give each item a title of its own, and reword one item at a time",
				"there is no telling which item %q has become", short(s.base.unit.Title))
		default:
			s.dropped = lost && s.asInBase && !needed[c.unit]
		}
	}
	return m.refuseSharedIDs()
}

// leftAlone reports whether the operator's item is the base's, but for ticks that it lacks.
func (m *merger) leftAlone(s *strand) bool {
	was, now := s.base.unit, s.operator.unit
	if m.current && now.ticks() < was.ticks() {
		return false
	}
	if was.entry != nil {
		return sameEntry(m.base.entryAt(was.entry, was.end), m.operator.entryAt(now.entry, now.end))
	}
	unmarked := func(text string) string { return strings.ReplaceAll(anyMark.ReplaceAllString(text, "[]"), " []", "") }
	sameBox := func(a, b *box) bool { return a.state == Done || m.base.at(a.mark) == m.operator.at(b.mark) }
	return unmarked(was.Text) == unmarked(now.Text) && slices.EqualFunc(was.boxes, now.boxes, sameBox)
}

func (m *merger) branchChanged(s *strand) bool {
	return s.branch == nil || s.branch.unit.Text != s.base.unit.Text
}

// refuseSharedIDs refuses two new entries that have one id, since an id is all that names an entry.
func (m *merger) refuseSharedIDs() error {
	added := map[string]bool{}
	for _, s := range m.strands {
		if s.operator != nil && s.operator.unit != nil && (s.base == nil || s.base.id() != s.operator.id()) {
			added[s.operator.id()] = true
		}
	}
	for _, s := range m.strands {
		if c := s.first(); s.operator == nil && c.id() != "" && c.unit.entry != nil && added[c.id()] {
			return m.refuse("give your item another id", "the run has added %q with the id %q, which you use too",
				short(c.unit.Title), short(c.unit.ID))
		}
	}
	return nil
}

// write returns the merged text.
func (m *merger) write() (string, error) {
	for _, s := range m.strands {
		if s.dropped || s.operator == nil || s.operator.unit == nil {
			continue
		}
		merge := m.mergeBoxes
		if s.operator.unit.entry != nil {
			merge = m.mergeEntry
		}
		if err := merge(s); err != nil {
			return "", err
		}
	}
	if m.operator.format == formatJSON {
		if err := m.mergeJSON(); err != nil {
			return "", err
		}
	}
	slices.SortStableFunc(m.edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	if m.operator.format == formatJSON {
		return m.ours(span{0, len(m.operator.text)}), nil
	}
	text := m.join(m.strands, m.writePiece)
	end := trimmedEnd(m.operator.text)
	if m.operator.lineEnd(end) == len(m.operator.text) {
		return strings.TrimRight(text, "\r\n"), nil
	}
	return text + m.operator.text[m.operator.nextLine(end):], nil
}

// ours is a span of the operator's text with the edits that begin in it.
func (m *merger) ours(s span) string {
	var b strings.Builder
	i, _ := slices.BinarySearchFunc(m.edits, s.start, func(e edit, at int) int { return e.start - at })
	at := s.start
	for _, e := range m.edits[i:] {
		if e.start >= s.end && s.end < len(m.operator.text) || e.end > s.end {
			break
		}
		if e.start >= at {
			b.WriteString(m.operator.text[at:e.start] + e.with)
			at = e.end
		}
	}
	return b.String() + m.operator.text[at:s.end]
}

// theirs is a span of the branch's text with the operator's line ends.
func (m *merger) theirs(s span) string {
	return strings.ReplaceAll(withLF(m.branch.at(s)), "\n", m.operator.eol)
}

// join writes strands that are whole lines, each after the blank lines that it had.
func (m *merger) join(strands []*strand, write func(*strand) string) string {
	var b strings.Builder
	spare := "" // the gap before a dropped strand
	afterNew := false
	for _, s := range strands {
		var gap string
		if s.operator == nil || (afterNew && s.branch != nil && s.operator.gapAt == s.operator.start) {
			gap = m.theirs(span{s.branch.gapAt, s.branch.start})
		} else {
			gap = m.operator.at(span{s.operator.gapAt, s.operator.start})
		}
		if s.dropped {
			if s.operator != nil && s.operator.unit != nil {
				spare = cmp.Or(spare, gap)
			}
			continue
		}
		text := write(s)
		if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
			text += m.operator.eol
		}
		b.WriteString(cmp.Or(gap, spare) + text)
		spare = ""
		afterNew = s.operator == nil
	}
	return b.String()
}

func (m *merger) writePiece(s *strand) string {
	switch {
	case s.operator == nil && s.branch.unit != nil && m.operator.format == formatYAML:
		return m.yamlEntry(s.branch)
	case s.operator == nil:
		return m.theirs(s.branch.span)
	case s.operator.unit == nil || s.operator.unit.entry != nil || s.branch == nil || !m.needsBranch(s):
		return m.ours(s.operator.span)
	case s.asInBase:
		return m.theirs(s.branch.span)
	case s.operator.unit.head.place == inTable:
		return m.mergeRow(s)
	}
	return m.mergeLines(s)
}

func (m *merger) needsBranch(s *strand) bool { return s.base == nil || m.branchChanged(s) }

// check holds the merged plan to what was decided, and finds each strand's item in it.
func (m *merger) check(merged *Plan) error {
	units := merged.units
	for _, s := range m.strands {
		if s.dropped || s.first().unit == nil {
			continue
		}
		if len(units) == 0 || !s.isKeptBy(units[0]) {
			return m.refuse(fixMerge, "%q would not be read as it was written", short(s.first().unit.Title))
		}
		s.merged = units[0]
		units = units[1:]
	}
	settingKept := func(base, operator, merged string) bool { return operator == base || merged == operator }
	switch {
	case len(units) > 0:
		return m.refuse(fixMerge, "%q would become an item", short(units[0].Title))
	case !settingKept(m.base.Check, m.operator.Check, merged.Check):
		return m.refuse(fixMerge, "both changed its test command")
	case !settingKept(m.base.BranchName, m.operator.BranchName, merged.BranchName):
		return m.refuse(fixMerge, "both changed its branchName")
	}
	return nil
}

// isKeptBy reports whether a merged item asks what it should, and has its ticks.
func (s *strand) isKeptBy(u *unit) bool {
	want := s.first().unit
	if u.manual != want.manual || u.ticks() < s.ticked {
		return false
	}
	if s.operator == nil || (s.asInBase && s.branch != nil) {
		want = s.branch.unit
		return u.name == want.name && u.Verify == want.Verify && u.ticks() == want.ticks()
	}
	isNew := func(id string) bool { return !slices.Contains(want.DependsOn, id) }
	return u.name == want.name && u.Verify == want.Verify && u.Priority == want.Priority &&
		u.GitHubIssue == want.GitHubIssue && !slices.ContainsFunc(u.DependsOn, isNew)
}

// ticks counts an item's ticked boxes, the optional ones among them.
func (u *unit) ticks() (n int) {
	for _, b := range u.boxes {
		if b.state == Done {
			n++
		}
	}
	return n
}

// staysTicked is the rule for ticks. A revision that lacks the box counts as the base.
func staysTicked(base, operator, branch bool) bool { return branch || (operator && !base) }

func (m *merger) staysTicked(base, operator, branch bool) bool {
	takenBack := m.current && base && !operator
	return !takenBack && staysTicked(base, operator, branch)
}
