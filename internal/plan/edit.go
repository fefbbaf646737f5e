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

// Tick returns the file with every box of an item ticked.
func (p *Plan) Tick(key string) ([]byte, error) {
	u := p.byKey[key]
	if u == nil {
		return nil, p.noItem(key)
	}
	var edits []edit
	for _, b := range u.boxes {
		switch {
		case b.state == Done:
		case u.entry != nil:
			edits = p.markEntry(u.entry, true)
		default:
			edits = append(edits, edit{b.mark, "x"})
		}
	}
	return p.editItem(u, edits, Done)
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
	if u.entry != nil {
		return p.editItem(u, []edit{p.setField(u.entry, asideField, quote(note))}, SetAside)
	}
	return p.editItem(u, []edit{p.noteUnder(u.head, asideLabel+": "+strings.ReplaceAll(note, "|", "/"))}, SetAside)
}

// editItem applies edits, and makes sure that they put this item in this state and added or lost nothing.
func (p *Plan) editItem(u *unit, edits []edit, want State) ([]byte, error) {
	data := p.apply(edits)
	q, err := Parse(p.name, data)
	if err != nil {
		return nil, fmt.Errorf("cannot mark %q as %s: %w", short(u.Title), want, err)
	}
	if it, _ := q.Item(u.Key); it.State != want || len(q.units) != len(p.units) {
		return nil, hint.Errorf("edit the item by hand",
			"%s: line %d: cannot mark %q, which is %s, as %s", p.name, u.Line, short(u.Title), u.State, want)
	}
	return data, nil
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
