package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// settingKeys, with those of verify commands and dependencies, say how and when an item is worked.
var settingKeys = []string{"id", "priority", "githubissue", "issuetype", groupKey}

func isAsked(key string) bool {
	return slices.Contains(slices.Concat(askKeys, settingKeys, verifyKeys, dependKeys, looseDependKeys), key)
}

// mergeEntry gives the operator's entry the branch's marks and notes.
func (m *merger) mergeEntry(s *strand) error {
	ours := m.operator.entryAt(s.operator.unit.entry, s.operator.unit.end)
	var base, theirs entry
	if s.base != nil {
		base = m.base.entryAt(s.base.unit.entry, s.base.unit.end)
		theirs = base
	}
	if s.branch != nil {
		theirs = m.branch.entryAt(s.branch.unit.entry, s.branch.unit.end)
	}
	if m.staysTicked(base.done(), ours.done(), theirs.done()) {
		s.ticked = 1
	}
	if theirs.node == nil {
		return nil
	}
	return m.mergeFields(base, ours, theirs, s.asInBase)
}

// mergeFields merges the fields of an object. What it asks is the branch's only if asInBase.
func (m *merger) mergeFields(base, ours, theirs entry, asInBase bool) error {
	if theirs.isWide() {
		return m.refuse(fixSize, "line %d on the run's branch has more than the limit of %d values",
			theirs.plan.lineAt(theirs.start), maxValues)
	}
	done := m.staysTicked(base.done(), ours.done(), theirs.done())
	var appended []string
	for _, key := range keysOf(theirs, base, ours) {
		was, mine, other := base.field(key), ours.field(key), theirs.field(key)
		untouched := sameValue(was, mine)
		isMark := slices.Contains(markKeys, key)
		take := false
		var err error
		switch {
		case sameValue(mine, other):
		case isMark && done != ours.done():
			take = true
		case sameValue(was, other), isMark && done:
		case mine != nil && mine.holdsEntries():
			err = m.mergeTag(base, ours, theirs, key)
		case asInBase:
			take = true
		case key == "subtasks":
			err = m.mergeSubtasks(base.member(was), ours.member(mine), theirs.member(other))
		case isAsked(key) || slices.Contains(checkKeys, key) || key == "branchname":
			appended = append(appended, appendedTo(was, other))
		case untouched, mine == nil && !isMark:
			take = true
		case base.node == nil && isMark:
			take = ours.state() == Open
		case !isMark && !isHold(key) && other != nil:
			err = m.mergeNote(ours, theirs, was, key)
		}
		if take {
			err = m.takeField(ours, theirs, key)
		}
		if err != nil {
			return err
		}
	}
	m.keepAppended(ours, theirs, appended)
	return nil
}

// maxValues bounds an entry's fields and each of its lists, since a merge compares each with each.
const maxValues = 2000

func (n *node) isWide() bool {
	return !n.isRead && (len(n.values) > maxValues || slices.ContainsFunc(n.values, (*node).isWide))
}

// keysOf lists the fields of any of these, in order and each once.
func keysOf(entries ...entry) (keys []string) {
	seen := map[string]bool{}
	for _, e := range entries {
		for _, f := range e.fields() {
			if !seen[f.key] {
				keys = append(keys, f.key)
			}
			seen[f.key] = true
		}
	}
	return keys
}

// appendedTo is what was written after a text, if that is all that happened to it.
func appendedTo(was, now *node) string {
	if was == nil || now == nil || !strings.HasPrefix(now.value, was.value) {
		return ""
	}
	return strings.TrimSpace(now.value[len(was.value):])
}

// keepAppended keeps, in a field of its own, what the branch wrote after a text that is the operator's.
func (m *merger) keepAppended(ours, theirs entry, notes []string) {
	has := strings.Join(ours.scalars(nil), "\n")
	notes = slices.DeleteFunc(notes, func(note string) bool { return strings.Contains(has, note) })
	if len(notes) == 0 {
		return
	}
	name := "note"
	for n := 2; ours.field(name) != nil || theirs.field(name) != nil; n++ {
		name = "note" + strconv.Itoa(n)
	}
	m.edits = append(m.edits, m.operator.setField(ours.node, name, quote(strings.Join(notes, "\n"))))
}

// mergeNote merges a field that both sides wrote in. Of two times, counts or words the operator's stands.
func (m *merger) mergeNote(ours, theirs entry, was *node, key string) error {
	mine, other := ours.field(key), theirs.field(key)
	var value string
	switch {
	case mine.kind == object && other.kind == object && len(mine.values) > 0:
		return m.mergeFields(entry{node: was, plan: m.base}, ours.member(mine), theirs.member(other), false)
	case mine.kind == array && other.kind == array:
		var all []string
		for _, v := range mine.values {
			all = append(all, m.operator.asJSON(v))
		}
		for _, v := range other.values {
			same := func(w *node) bool { return sameValue(v, w) }
			if !slices.ContainsFunc(mine.values, same) && (was == nil || !slices.ContainsFunc(was.values, same)) {
				all = append(all, m.branch.asJSON(v))
			}
		}
		if len(all) == len(mine.values) {
			return nil
		}
		value = "[" + strings.Join(all, ", ") + "]"
	case mine.kind != scalar || other.kind != scalar:
		return m.refuse(fixMerge, "line %d: both changed %q", m.operator.lineAt(mine.keyAt), short(mine.name))
	case !slices.Contains(noteKeys, key) && !strings.Contains(other.value, " "):
		return nil
	default:
		var old string
		if was != nil {
			old = was.value
		}
		text := mergeText(old, mine.value, other.value)
		if text == mine.value {
			return nil
		}
		value = quote(text)
	}
	return m.setValue(ours, mine, value)
}

// mergeSubtasks merges the marks and notes of the subtasks that both sides have.
func (m *merger) mergeSubtasks(base, ours, theirs entry) error {
	find := func(list entry, like *node) entry {
		name := func(n *node) string { return cmp.Or(n.text("id"), n.text(titleKeys...)) }
		for _, sub := range list.fields() {
			if sub.kind == object && name(sub) == name(like) {
				return list.member(sub)
			}
		}
		return entry{}
	}
	for _, sub := range ours.fields() {
		other := find(theirs, sub)
		if other.node == nil || len(sub.values) == 0 {
			continue
		}
		if err := m.mergeFields(find(base, sub), ours.member(sub), other, false); err != nil {
			return err
		}
	}
	return nil
}

// mergeTag merges what a tag of task-master has beside its list, which is merged by item.
func (m *merger) mergeTag(base, ours, theirs entry, key string) error {
	mine, other := ours.field(key), theirs.field(key)
	if mine.isRead || other == nil || other.kind != object {
		return nil
	}
	return m.mergeFields(base.member(base.field(key)), ours.member(mine), theirs.member(other), false)
}

// holdsEntries reports a list of the plan's entries, or a tag that has one.
func (n *node) holdsEntries() bool {
	return n.isRead || slices.ContainsFunc(n.values, func(m *node) bool { return m.isRead })
}

// mergeJSON adds and removes the entries of a JSON plan, and merges the fields around its lists.
func (m *merger) mergeJSON() error {
	var roots [3]entry
	for i, p := range []*Plan{m.base, m.operator, m.branch} {
		if strings.TrimSpace(p.text) == "" {
			continue
		}
		root, err := p.readRoot()
		if err != nil {
			return err
		}
		lists := map[span]bool{}
		for _, list := range p.lists {
			lists[list.span] = true
		}
		root.markRead(lists)
		if root.kind == object {
			roots[i] = p.entryAt(root, root.end)
		}
	}
	if roots[1].node != nil && roots[2].node != nil {
		if err := m.mergeFields(roots[0], roots[1], roots[2], false); err != nil {
			return err
		}
	}
	for rest := m.strands; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].first().list == nil {
			n++
		}
		if list := rest[0].operator; list != nil && list.list != nil {
			m.rewriteList(list.list, rest[1:n])
		}
		rest = rest[n:]
	}
	return nil
}

// markRead marks the plan's lists in a tree that was read anew.
func (n *node) markRead(lists map[span]bool) {
	n.isRead = lists[n.span]
	if n.kind == object {
		for _, m := range n.values {
			m.markRead(lists)
		}
	}
}

func (m *merger) rewriteList(list *node, entries []*strand) {
	leaving := map[*node]bool{}
	var last *node     // the last of the operator's entries that stays
	var first []string // new entries that come before any of those
	for _, s := range entries {
		switch {
		case s.dropped:
			leaving[s.operator.unit.entry] = true
		case s.operator == nil && last != nil:
			gap := m.operator.gapBefore(list.values[len(list.values)-1].start)
			m.edits = append(m.edits, insert(last.end, ","+gap+m.theirs(s.branch.span)))
		case s.operator == nil:
			first = append(first, m.theirs(s.branch.span))
		default:
			last = s.operator.unit.entry
			for _, text := range first {
				m.edits = append(m.edits, insert(last.start, text+","+m.operator.gapBefore(list.values[0].start)))
			}
			first = nil
		}
	}
	if len(first) > 0 {
		gap := m.operator.eol + "    "
		m.edits = append(m.edits, edit{list.span, "[" + gap + strings.Join(first, ","+gap) + m.operator.eol + "  ]"})
		return
	}
	m.edits = append(m.edits, dropElements(list, leaving)...)
}

// yamlEntry is an entry that the branch added, with its dash under those of the operator's entries.
func (m *merger) yamlEntry(c *piece) string {
	text := m.theirs(c.span)
	if len(m.operator.units) == 0 {
		return text
	}
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	want := depth(m.operator.units[0].Text)
	if len(m.operator.lists) > 1 || depth(text) == want {
		return text
	}
	return strings.Repeat(" ", want) + m.shift(strings.TrimLeft(text, " "), want-depth(text))
}

// shift moves every line but the first to the right, or to the left.
func (m *merger) shift(text string, by int) string {
	lines := strings.Split(text, m.operator.eol)
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = strings.Repeat(" ", max(by, 0)) + strings.TrimPrefix(lines[i], strings.Repeat(" ", max(-by, 0)))
		}
	}
	return strings.Join(lines, m.operator.eol)
}
