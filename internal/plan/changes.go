package plan

import (
	"cmp"
	"slices"
	"strings"
)

// ChangeKind is a kind of edit by the operator.
type ChangeKind string

// The kinds of [Change].
const (
	Added     ChangeKind = "added"
	Removed   ChangeKind = "removed"
	Reworded  ChangeKind = "reworded"  // its title or its key is another
	Reordered ChangeKind = "reordered" // once, with no key
	Ticked    ChangeKind = "ticked"
	Edited    ChangeKind = "edited" // an item's body, fields or marks; with no key, anything outside items
)

// Change is one edit by the operator. An item may have several.
type Change struct {
	Kind   ChangeKind
	Key    string // in the merged plan; of a removed item, the key that it had
	OldKey string // of a reworded item, the key that it had
	Title  string
}

func (m *merger) changes() (all []Change) {
	outside := m.proseChanged()
	for _, s := range slices.Concat(m.strands, m.removed) {
		if s.first().unit == nil || s.dropped && s.operator != nil || s.base == nil && s.operator == nil {
			continue
		}
		for _, c := range m.changesOf(s) {
			if c.Key == "" {
				outside = true // a step for a person
			} else {
				all = append(all, c)
			}
		}
	}
	if m.reordered() {
		all = append(all, Change{Kind: Reordered})
	}
	if outside {
		all = append(all, Change{Kind: Edited})
	}
	return all
}

func (m *merger) changesOf(s *strand) (all []Change) {
	if s.operator == nil || (s.base != nil && s.merged.manual && !s.base.unit.manual) {
		old := cmp.Or(s.branch, s.base).unit
		return []Change{{Kind: Removed, Key: old.Key, Title: old.Title}}
	}
	add := func(kind ChangeKind) { all = append(all, Change{Kind: kind, Key: s.merged.Key, Title: s.merged.Title}) }
	if s.base == nil || s.base.unit.manual != s.merged.manual {
		add(Added)
		return all
	}
	was, now := s.base.unit, s.operator.unit
	if s.base.name != s.operator.name || was.Key != now.Key {
		add(Reworded)
		all[0].OldKey = was.Key
		if s.branch != nil && s.branch.name == s.base.name {
			all[0].OldKey = s.branch.unit.Key // twins are numbered, and the branch may have fewer
		}
	}
	compare := m.compareMarkdown
	if was.entry != nil {
		compare = m.compareEntries
	}
	ticked, edited := compare(s)
	if ticked {
		add(Ticked)
	}
	if edited || was.Priority != now.Priority || was.Verify != now.Verify {
		add(Edited)
	}
	return all
}

func (m *merger) compareMarkdown(s *strand) (ticked, edited bool) {
	boxes := align(boxPieces(s.base), boxPieces(s.operator))
	for was, now := range boxes.to {
		if was.box.state != Done && now.box.state != was.box.state {
			ticked = ticked || now.box.state == Done
			edited = edited || now.box.state != Done
		}
	}
	sameName := func(a, b *piece) bool { return a.name == b.name }
	sameLines := slices.EqualFunc(m.base.linesOf(s.base.span), m.operator.linesOf(s.operator.span), sameName)
	return ticked, edited || !sameLines || s.base.body != s.operator.body || s.base.unit.aside != s.operator.unit.aside
}

func (m *merger) compareEntries(s *strand) (ticked, edited bool) {
	was := m.base.entryAt(s.base.unit.entry, 0)
	now := m.operator.entryAt(s.operator.unit.entry, 0)
	for _, key := range keysOf(was, now) {
		a, b := was.field(key), now.field(key)
		isTick := slices.Contains(markKeys, key) && was.done() != now.done()
		isTitle := a != nil && b != nil &&
			oneLine(a.value) == s.base.unit.Title && oneLine(b.value) == s.operator.unit.Title
		edited = edited || (!sameValue(a, b) && !isTick && !isTitle && key != "id")
	}
	return now.done() && !was.done(), edited
}

func (m *merger) reordered() bool {
	at := -1
	for _, s := range m.strands {
		if s.base != nil && (s.base.unit != nil || s.base.heading) {
			if s.base.start < at {
				return true
			}
			at = s.base.start
		}
	}
	return false
}

func (m *merger) proseChanged() bool { return m.base.prose() != m.operator.prose() }

// prose is all that is outside the items, less its spacing.
func (p *Plan) prose() string {
	var b strings.Builder
	at := 0
	for _, u := range p.units {
		b.WriteString(p.text[min(at, u.start):u.start])
		at = max(at, u.end)
	}
	text := b.String() + p.text[at:]
	if p.format == formatJSON {
		text = strings.ReplaceAll(text, ",", "")
	}
	return strings.Join(strings.Fields(text), "")
}
