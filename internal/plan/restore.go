package plan

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// restore returns the edits to p that put back the marks that the pass may not change.
func (r *review) restore(p *Plan) []edit {
	var edits []edit
	now, added := pairUnits(r.before, p)
	for i, was := range r.before.units {
		switch u := now[i]; {
		case u == nil || (u.entry == nil) != (was.entry == nil):
		case u.entry != nil:
			edits = append(edits, r.restoreEntry(p, was, u)...)
			if !r.planner && u.name != was.name {
				edits = append(edits, r.moveEntryNote(p, was, u)...)
			}
		default:
			edits = append(edits, r.restoreBoxes(p, was, u)...)
			edits = append(edits, r.keepAsNotes(p, was, u)...)
		}
	}
	return append(edits, r.strayTicks(p, now, added)...)
}

func (r *review) noteUndone(was *unit, from, to State) {
	switch {
	case to == Done && was.Follows && r.own != nil && r.own.isPartOf(was): // ticked again if it is due
	case to == Done && was.manual:
		r.undone.add(was, "unticked the manual step %q, which is for a person")
	case to == Done:
		r.undone.add(was, "unticked %q, which is not this pass's item")
	case from == Done:
		r.undone.add(was, "ticked %q again, which was already done")
	default:
		r.undone.add(was, "put back the mark of %q: a pass may only tick")
	}
}

func (r *review) restoreBoxes(p *Plan, was, u *unit) []edit {
	var edits []edit
	if was.NoBox && u.head.place == inHeading {
		edits = r.restoreHeading(p, was, u)
	} else if !r.planner && u.name != was.name {
		edits = r.moveNote(p, was.head, u.head)
	}
	now, added := pairBoxes(was, u)
	for i, b := range was.boxes {
		a := now[i]
		if a == nil || b.implied {
			continue
		}
		if !r.planner && a.name != b.name && a.place != inTable && a.text != u.head.text {
			edits = append(edits, r.moveNote(p, b.label, a.label)...)
		}
		mark := r.before.text[b.mark.start:b.mark.end]
		if a.state != b.state && (a.state != Done || was != r.own) && mark != p.text[a.mark.start:a.mark.end] {
			edits = append(edits, a.marked(mark))
			r.noteUndone(was, b.state, a.state)
		}
	}
	for _, a := range added {
		if a.state == Blocked || a.state == Deferred {
			edits = append(edits, edit{a.mark, " "})
			r.noteUndone(was, Open, a.state)
		}
	}
	return edits
}

// moveNote takes what was appended to a first line and puts it on a line of its own below,
// where it can change neither the item's key, nor its priority, nor what it asks for.
// A line that was retyped as well, in bold or without its full stop, is the note as a whole.
func (r *review) moveNote(p *Plan, was, now label) []edit {
	old := r.before.text[was.text.start:was.text.end]
	note := noteAfter(old, p.text[now.text.start:now.text.end])
	return []edit{{now.text, old}, p.noteUnder(now, "Note: "+note)}
}

func noteAfter(old, now string) string {
	isSeparator := func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("-—–:.,;", c) }
	return strings.TrimLeftFunc(strings.TrimPrefix(now, old), isSeparator)
}

// keepAsNotes labels a builder's "Verification: `make` passes" or "Blocked by: T3" as the note that it is.
func (r *review) keepAsNotes(p *Plan, was, u *unit) (edits []edit) {
	unchanged := u.Verify == was.Verify && slices.Equal(u.DependsOn, was.DependsOn)
	if r.planner || unchanged {
		return nil
	}
	had := map[string]bool{}
	for _, line := range was.looseFields {
		had[normal(r.before.text[line.start:line.end])] = true
	}
	for _, line := range u.looseFields {
		if !had[normal(p.text[line.start:line.end])] {
			edits = append(edits, insert(line.start, "Note: "))
		}
	}
	return edits
}

// moveEntryNote does the same for an entry that has no id, whose title is its key.
func (r *review) moveEntryNote(p *Plan, was, u *unit) []edit {
	old, now := was.entry.get(titleKeys...), u.entry.get(titleKeys...)
	if old == nil || now == nil || now.end < 0 {
		return nil
	}
	note := strings.TrimPrefix(now.value, old.value)
	field := "note"
	for n := 2; u.entry.get(field) != nil && n < 100; n++ {
		field = "note" + strconv.Itoa(n)
	}
	return []edit{{now.span, quote(old.value)}, p.setField(u.entry, field, quote(strings.TrimSpace(note)))}
}

func (r *review) restoreEntry(p *Plan, was, u *unit) []edit {
	from := was.boxes[0].state
	to := u.boxes[0].state
	statusIsDone := func(e *node) bool { return statuses[foldKey(e.text("status"))] == Done }
	if was == r.own && to == Done && p.format == formatLines {
		return p.markEntry(u.entry, true) // in the word that beads knows
	}
	if was == r.own && to == Done {
		return nil
	}
	if was == r.own && statusIsDone(u.entry) && !statusIsDone(was.entry) {
		return p.markEntry(u.entry, true) // it set the status and forgot the flag
	}
	if to == Skipped && from != Skipped && from != Done {
		return nil // for the rules to judge
	}
	var edits []edit
	for _, key := range markKeys {
		old, m := was.entry.get(key), u.entry.get(key)
		switch {
		case old == nil && m == nil, old != nil && m != nil && old.value == m.value:
		case old == nil:
			if from != to {
				edits = append(edits, p.dropField(u.entry, m))
			}
		case old.end > old.start:
			edits = append(edits, p.setField(u.entry, key, r.before.text[old.start:old.end]))
		default:
			edits = append(edits, p.setField(u.entry, key, "null"))
		}
	}
	if m := u.entry.get("closedat"); m != nil && to == Done && from != Done && was.entry.get("closedat") == nil {
		edits = append(edits, p.dropField(u.entry, m)) // beads refuses it on an open issue
	}
	if len(edits) > 0 {
		r.noteUndone(was, from, to)
	}
	return edits
}

// strayTicks returns the edits that untick new boxes outside the pass's own item. A tick that
// only moved, or that is on a finished item which a builder reworded, is not new.
func (r *review) strayTicks(p *Plan, now, added []*unit) []edit {
	type owned struct {
		*unit
		box *box
	}
	var fresh []owned
	boxName := func(u *unit, b *box) string {
		if u.entry != nil {
			return u.name
		}
		return b.name
	}
	moved := map[string]int{}
	reworded := 0
	for i, was := range r.before.units {
		kept := make([]*box, len(was.boxes))
		var extra []*box
		if now[i] != nil {
			kept, extra = pairBoxes(was, now[i])
		}
		for j, b := range was.boxes {
			if kept[j] == nil && b.state == Done {
				moved[boxName(was, b)]++
				reworded++
			}
		}
		for _, b := range extra {
			if was != r.own && (was.State != Done || r.planner) {
				fresh = append(fresh, owned{now[i], b})
			}
		}
	}
	for _, u := range added {
		for _, b := range u.boxes {
			fresh = append(fresh, owned{u, b})
		}
	}
	var edits []edit
	for _, f := range fresh {
		switch name := boxName(f.unit, f.box); {
		case f.box.state != Done:
		case r.planner && moved[name] > 0:
			moved[name]--
		case !r.planner && reworded > 0:
			reworded--
		default:
			r.undone.add(f.unit, "unticked what was added as already done in %q")
			if f.entry != nil {
				edits = append(edits, p.markEntry(f.entry, false)...)
			} else {
				edits = append(edits, f.box.marked(" "))
			}
		}
	}
	return edits
}
