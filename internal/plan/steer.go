package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Lift returns the file without the marks that keep an item from being worked: set aside, skipped,
// deferred or blocked. An item that is done, or that something else holds back, is an error.
func (p *Plan) Lift(key string) ([]byte, error) {
	q, err := p.withoutHolds(key)
	if err != nil {
		return nil, err
	}
	switch u := q.byKey[key]; {
	case u.State == Done:
		return nil, hint.Errorf("to have it done again, take it out first with `ralph-box drop`",
			"%q is done", short(u.Title))
	case !u.State.Workable():
		return nil, hint.Errorf("edit the item by hand", "%s: line %d: %q cannot be worked: %s",
			p.name, u.Line, short(u.Title), cmp.Or(u.Reason, string(u.State)))
	}
	return q.apply(nil), nil
}

// Skip returns the file with an item unticked, and skipped for a reason, which may be untrusted.
// A row of a table has no place for that mark, so it is set aside instead.
func (p *Plan) Skip(key, reason string) ([]byte, error) {
	q, err := p.withoutHolds(key)
	if err != nil {
		return nil, err
	}
	u := q.byKey[key]
	reason = clip(inert(reason), 300)
	var edits []edit
	for _, b := range u.boxes {
		if b.state == Done && u.entry == nil {
			edits = append(edits, b.marked(" "))
		}
	}
	want := Skipped
	switch {
	case u.entry != nil:
		edits = append(q.markEntry(u.entry, false),
			q.setField(u.entry, "skip", "true"), q.setField(u.entry, "skipReason", quote(reason)))
		if closed := u.entry.get("closedat"); closed != nil { // beads refuses it on an open issue
			edits = append(edits, q.entryAt(u.entry, u.end).without(closed))
		}
	case u.head.place == inTable:
		want = SetAside
		edits = append(edits, q.noteUnder(u.head, asideLabel+": "+strings.ReplaceAll(reason, "|", "/")+asideLift))
	case u.head.place == inHeading:
		edits = append(edits, q.noteUnder(u.head, "skip: true"+q.eol+"skipReason: "+reason))
	default:
		edits = append(edits, q.noteUnder(u.head, "skip: true"), q.noteUnder(u.head, "skipReason: "+reason))
	}
	data, _, err := q.editItem(u, edits, want)
	return data, err
}

// withoutHolds is the plan with no mark that holds this item back.
func (p *Plan) withoutHolds(key string) (*Plan, error) {
	u := p.byKey[key]
	if u == nil {
		return nil, p.noItem(key)
	}
	lift := p.liftMarkdown
	if u.entry != nil {
		lift = p.liftEntry
	}
	q, err := Parse(p.name, p.apply(lift(u)))
	if err != nil {
		return nil, fmt.Errorf("cannot lift the marks of %q: %w", short(u.Title), err)
	}
	if q.byKey[key] == nil || len(q.units) != len(p.units) {
		return nil, hint.Errorf("edit the item by hand", "%s: line %d: cannot lift the marks of %q",
			p.name, u.Line, short(u.Title))
	}
	return q, nil
}

func (p *Plan) liftMarkdown(u *unit) (edits []edit) {
	for _, b := range u.boxes {
		if b.state == Blocked || b.state == Deferred {
			edits = append(edits, b.marked(" "))
		}
	}
	if u.head.place == inTable {
		if i := strings.Index(p.at(u.span), "| "+asideLabel+":"); i >= 0 {
			edits = append(edits, edit{span{u.start + i + 1, p.lineEnd(u.start)}, ""})
		}
		return edits
	}
	for _, line := range p.linesOf(u.span) {
		if line.name == headName || !isHold(p.fieldOf(line)) {
			continue
		}
		gone := span{line.gapAt, line.end}
		nextFollows := line.end < len(p.text) && p.lineEnd(line.end) > line.end
		if nextFollows && !isHold(p.fieldOf(&piece{span: span{line.end, p.lineEnd(line.end)}})) {
			gone.start = line.start // the blank line still parts what is above from what is below
		}
		edits = append(edits, edit{gone, ""})
	}
	return edits
}

func (p *Plan) liftEntry(u *unit) (edits []edit) {
	e := p.entryAt(u.entry, u.end)
	for _, m := range e.values {
		state := statuses[foldKey(m.value)]
		holds := state == Blocked || state == Deferred || state == Skipped || m.value == "review"
		blocked, _ := truth(m.value)
		switch {
		case isHold(m.key):
			edits = append(edits, e.without(m))
		case m.key == "blocked" && blocked:
			edits = append(edits, p.setField(u.entry, m.key, "false"))
		case m.key == "status" && holds:
			edits = append(edits, p.setField(u.entry, m.key, quote(p.statusWord(false))))
		}
	}
	return edits
}
