package plan

import (
	"slices"
	"strings"
)

// mergeBoxes gives the operator's boxes of an item the branch's marks.
func (m *merger) mergeBoxes(item *strand) error {
	boxes, removed := weave(boxPieces(item.base), boxPieces(item.operator), boxPieces(item.branch))
	for _, s := range slices.Concat(boxes, removed) {
		if s.unsureOperator && s.branch != nil && s.branch.box.state != s.base.box.state {
			return m.refuse("give each box a title of its own, and reword one box at a time",
				"there is no telling which box %q has become", short(s.base.box.name))
		}
	}
	doneOnBranch := item.branch != nil && item.branch.unit.State == Done
	for _, s := range boxes {
		if s.operator == nil {
			continue
		}
		b := s.operator.box
		mark, done := m.markOf(s, doneOnBranch)
		if done != (b.state == Done) || (!done && !b.implied && mark != m.operator.at(b.mark)) {
			m.edits = append(m.edits, b.marked(mark))
		}
		if done && !item.asInBase {
			item.ticked++
		}
	}
	return nil
}

// markOf is the mark that a box gets. A box that the branch cut from an item it finished is done.
func (m *merger) markOf(s *strand, doneOnBranch bool) (mark string, done bool) {
	ours := s.operator.box
	wasDone := s.base != nil && s.base.box.state == Done
	if s.branch == nil {
		if wasDone || (s.base != nil && doneOnBranch && !ours.optional) {
			return "x", true
		}
		return m.operator.at(ours.mark), ours.state == Done
	}
	theirs := s.branch.box
	done = m.staysTicked(wasDone, ours.state == Done, theirs.state == Done)
	untouched := ours.state == Open
	if s.base != nil {
		untouched = m.operator.at(ours.mark) == m.base.at(s.base.box.mark)
	}
	switch {
	case done && theirs.implied:
		return "x", true
	case done, !theirs.implied && (untouched || ours.state == Done):
		return m.theirs(theirs.mark), done
	case ours.state == Done:
		return " ", false
	}
	return m.operator.at(ours.mark), false
}

// mergeLines writes an item that both sides changed: the operator's lines, and the branch's notes.
func (m *merger) mergeLines(item *strand) string {
	var base []*piece
	if item.base != nil {
		base = m.base.linesOf(item.base.span)
	}
	lines, removed := weave(base, m.operator.linesOf(item.operator.span), m.branch.linesOf(item.branch.span))
	branchLacks := false // some of what the operator asks
	branchCut := item.base == nil
	for _, s := range slices.Concat(lines, removed) {
		switch {
		case s.branch != nil:
		case s.operator != nil && m.operator.isNote(s.operator):
			s.dropped = s.base != nil
		case s.operator != nil:
			branchLacks = true
			branchCut = branchCut || s.base != nil
		case !m.base.isNote(s.base):
			branchCut = true
		}
	}
	rewritten := branchLacks && branchCut
	has := normal(item.operator.unit.Text)
	for _, s := range lines {
		if s.operator == nil && m.wouldAsk(s.branch, rewritten) {
			s.dropped = strings.Contains(has, normal(m.wordsOfLine(s.branch)))
		}
	}
	return m.join(lines, func(s *strand) string {
		switch {
		case s.operator != nil:
			return m.ours(s.operator.span)
		case m.wouldAsk(s.branch, rewritten):
			return bulletLead.FindString(m.branch.at(s.branch.span)) + "Note: " + m.wordsOfLine(s.branch)
		}
		return m.theirs(s.branch.span)
	})
}

// wouldAsk reports a line of the branch's that must be labelled as a note, or it would change what
// the item asks. Once the branch has rewritten the item, any line may be part of that.
func (m *merger) wouldAsk(line *piece, rewritten bool) bool {
	if m.branch.isNote(line) {
		return false
	}
	key := m.branch.fieldOf(line)
	return rewritten || isVerifyKey(key) || isDependKey(key) || slices.Contains(settingKeys, key)
}

func (m *merger) wordsOfLine(line *piece) string {
	text := afterLead(m.branch.at(line.span))
	if at := anyMark.FindStringIndex(text); at != nil && at[0] == 0 {
		text = text[at[1]:]
	}
	return oneLine(text)
}

// mergeRow writes a row of a table that both sides changed. The branch's cells count only where
// the operator has none, or left one as it was and it is no part of what the item asks.
func (m *merger) mergeRow(item *strand) string {
	line := m.ours(item.operator.span)
	row := strings.TrimRight(line, " \t\r\n")
	cells := splitRow(row)
	theirs := splitRow(item.branch.unit.Text)
	var base []string
	if item.base != nil {
		base = splitRow(item.base.unit.Text)
	}
	asked := item.branch.unit.Title + "\n" + item.branch.body
	isNote := func(cell string) bool {
		return !anyMark.MatchString(cell) && !strings.Contains(asked, normal(cell)) &&
			normal(cell) != item.branch.unit.ID
	}
	holds := func(list []string, cell string) bool {
		return slices.ContainsFunc(list, func(c string) bool { return strings.Contains(c, strings.TrimSpace(cell)) })
	}
	lifted := func(cell string) bool { return isAsideCell(cell) && holds(base, cell) && !holds(theirs, cell) }
	cells = slices.DeleteFunc(cells, lifted)
	for i, cell := range theirs {
		switch {
		case holds(base, cell) || holds(cells, cell):
		case i < min(len(base), len(cells)) && cells[i] == base[i] && isNote(cell) && !isAsideCell(cell):
			cells[i] = cell
		case isNote(cell) || i >= max(len(base), len(cells)) || isAsideCell(cell):
			cells = append(cells, cell)
		}
	}
	closing := ""
	if strings.HasSuffix(row, "|") {
		closing = "|"
	}
	return strings.Join(cells, "|") + closing + line[len(row):]
}

func isAsideCell(cell string) bool { return strings.HasPrefix(cell, " "+asideLabel+":") }

// splitRow cuts a row at each bar but an escaped or a closing one.
func splitRow(row string) []string {
	cells := strings.Split(strings.TrimSuffix(strings.ReplaceAll(row, `\|`, "\x00"), "|"), "|")
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "\x00", `\|`)
	}
	return cells
}
