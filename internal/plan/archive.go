package plan

import (
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Archive returns the file without its done items, and those items; each one's Text is its source.
// A done item that an unfinished one depends on stays until that one is done too, so that the
// dependency keeps its meaning. Skipped items, and all that is left for a person, stay.
func (p *Plan) Archive() (data []byte, archived []Item, err error) {
	needed := p.needed()
	var edits []edit
	var kept []*unit
	leaving := map[*node]bool{}
	for _, u := range p.units {
		if u.State != Done || u.manual || needed[u] || slices.ContainsFunc(u.boxes, (*box).isLeft) {
			kept = append(kept, u)
			continue
		}
		archived = append(archived, u.Item)
		leaving[u.entry] = true
		if p.format != formatJSON {
			edits = append(edits, edit{p.removal(u), ""})
		}
	}
	if p.format == formatJSON {
		for _, list := range p.lists {
			edits = append(edits, dropElements(list, leaving)...)
		}
	}
	data = p.apply(edits)
	q, err := Parse(p.name, data)
	if err != nil || !slices.EqualFunc(kept, q.units, readsTheSame) {
		return nil, nil, hint.Errorf("move the finished items by hand",
			"removing the finished items would change the rest of %s", p.name)
	}
	return data, archived, nil
}

// needed returns the done items without which the rest of the plan would read differently.
func (p *Plan) needed() map[*unit]bool {
	needed := map[*unit]bool{}
	var stays []*unit
	for _, u := range p.units {
		if u.State != Done {
			stays = append(stays, u)
		}
	}
	if len(p.Criteria) > 0 { // with no work beside them, criteria are the work
		first := slices.IndexFunc(p.units, func(u *unit) bool { return !u.manual })
		stays = append(stays, p.units[first])
	}
	for ; len(stays) > 0; stays = stays[1:] {
		u := stays[0]
		if needed[u] {
			continue
		}
		needed[u] = true
		stays = append(stays, u.needs...)
		if u.Ticked < u.Boxes {
			stays = append(stays, u.parts...)
		}
		if u.parent != nil {
			stays = append(stays, u.parent)
		}
	}
	return needed
}

func readsTheSame(a, b *unit) bool {
	return a.name == b.name && a.State == b.State && a.Boxes == b.Boxes &&
		a.Verify == b.Verify && a.Priority == b.Priority && a.manual == b.manual
}

// removal is an item's lines. The blank line after a list stays, to part it from what follows.
func (p *Plan) removal(u *unit) span {
	if p.format == formatLines {
		return span{p.lineStart(u.start), p.nextLine(u.start)}
	}
	lineAbove := p.text[p.lineStart(max(u.start-1, 0)):u.start]
	inSpacedList := strings.TrimSpace(lineAbove) == "" && p.followedByItem(u)
	if u.head.place != inList || inSpacedList {
		return u.span
	}
	return span{u.start, p.nextLine(trimmed(p.text, u.span).end)}
}

func (p *Plan) followedByItem(u *unit) bool { return looseBullet.MatchString(p.text[u.end:]) }

// dropElements removes elements of a JSON array, each with one comma.
func dropElements(list *node, leaving map[*node]bool) []edit {
	first := slices.IndexFunc(list.values, func(e *node) bool { return !leaving[e] })
	if first < 0 {
		if len(list.values) == 0 {
			return nil
		}
		return []edit{{list.span, "[]"}}
	}
	edits := []edit{{span{list.values[0].start, list.values[first].start}, ""}}
	for i := first + 1; i < len(list.values); i++ {
		if leaving[list.values[i]] {
			edits = append(edits, edit{span{list.values[i-1].end, list.values[i].end}, ""})
		}
	}
	return edits
}
