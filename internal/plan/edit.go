package plan

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	asideLabel = "Set aside by ralph-box"
	asideField = "ralphBoxSetAside"
	asideLift  = " (delete this note to have the item worked again)"
)

func asideReason(note string) string {
	return strings.TrimSuffix(strings.TrimPrefix(note, asideLabel+": "), asideLift)
}

func (p *Plan) noItem(key string) error {
	return fmt.Errorf("%s has no item with the key %q", p.name, key)
}

// Tick returns the file with every box that an item needs ticked, and those of the items that follow from it.
func (p *Plan) Tick(key string) ([]byte, error) {
	u := p.byKey[key]
	if u == nil {
		return nil, p.noItem(key)
	}
	data, q, err := p.editItem(u, p.tick(u), Done)
	if err != nil {
		return nil, err
	}
	if edits := q.tickParents(q.byKey[key]); len(edits) > 0 {
		data, _, err = q.editItem(q.byKey[key], edits, Done)
	}
	return data, err
}

func (p *Plan) tick(u *unit) (edits []edit) {
	for _, b := range u.boxes {
		switch {
		case b.state == Done || b.optional:
		case u.entry != nil:
			edits = p.markEntry(u.entry, true)
		default:
			edits = append(edits, b.marked("x"))
		}
	}
	return edits
}

// HowToMark tells an agent, in a sentence, how to mark an item of this plan as done.
func (p *Plan) HowToMark(item Item) string {
	switch {
	case item.NoBox:
		return fmt.Sprintf("It has no box: when it is done, add ` [x]` to the end of its heading in %s.", p.name)
	case p.format == formatMarkdown:
		return fmt.Sprintf("In %s, tick each of its boxes, as `[x]`, once that part is done.", p.name)
	case p.format == formatLines:
		return fmt.Sprintf("When it is done, set its `status` to \"closed\" in %s, and keep it on one line.", p.name)
	}
	return fmt.Sprintf("When it is done, set its `passes`, `completed` or `done` to true in %s; "+
		"if it has none of them, set its `status` to \"done\".", p.name)
}

// SetAside returns the file with a note on an unfinished item that keeps later runs from working
// it, and says how to lift that. The reason may be untrusted. An item that has a note keeps it.
func (p *Plan) SetAside(key, reason string) ([]byte, error) {
	u := p.byKey[key]
	if u == nil {
		return nil, p.noItem(key)
	}
	if u.State == SetAside {
		return p.apply(nil), nil
	}
	note := clip(inert(reason), 300) + asideLift
	var e edit
	if u.entry != nil {
		e = p.setField(u.entry, asideField, quote(note))
	} else {
		e = p.noteUnder(u.head, asideLabel+": "+strings.ReplaceAll(note, "|", "/"))
	}
	data, _, err := p.editItem(u, []edit{e}, SetAside)
	return data, err
}

// editItem applies edits, and makes sure that they put this item in this state and added or lost nothing.
func (p *Plan) editItem(u *unit, edits []edit, want State) ([]byte, *Plan, error) {
	data := p.apply(edits)
	q, err := Parse(p.name, data)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot mark %q as %s: %w", short(u.Title), want, err)
	}
	if it, _ := q.Item(u.Key); it.State != want || len(q.units) != len(p.units) {
		return nil, nil, hint.Errorf("edit the item by hand",
			"%s: line %d: cannot mark %q, which is %s, as %s", p.name, u.Line, short(u.Title), u.State, want)
	}
	return data, q, nil
}

// noteUnder adds one line of Markdown that belongs to the same item as l.
func (p *Plan) noteUnder(l label, note string) edit {
	switch l.place {
	case inHeading:
		return insert(l.noteAt, p.eol+p.eol+note+p.eol)
	case inTable: // a cell beyond the last column
		if p.text[l.noteAt-1] == '|' {
			return insert(l.noteAt, " "+note+" |")
		}
		return insert(l.noteAt, " | "+note)
	}
	lead, _, _ := strings.Cut(p.text[p.lineStart(l.text.start):l.text.start], "[")
	return insert(l.noteAt, p.eol+indentLike(lead)+note)
}

// indentLike is what lines text up under the end of lead.
func indentLike(lead string) string {
	return strings.Map(func(r rune) rune {
		if r == '>' || r == '\t' {
			return r
		}
		return ' '
	}, lead)
}

// inert is untrusted text as one line, with no control or direction characters and no comment opener.
func inert(s string) string {
	s = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, withLF(s))
	return strings.ReplaceAll(oneLine(s), "<!--", "<! --")
}
