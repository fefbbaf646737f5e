package plan

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// index finds units by what a dependency may call them.
type index struct {
	units    []*unit
	byID     map[string]*unit
	byTitle  map[string]*unit // made when first needed
	byPhase  map[string][]*unit
	prefixes map[string]bool // the letters that ids begin with
	budget   int             // ranges and parents multiply dependencies
}

func (p *Plan) newIndex() *index {
	x := &index{
		units: p.units, byID: map[string]*unit{}, byPhase: map[string][]*unit{},
		prefixes: map[string]bool{"t": true}, budget: maxParts,
	}
	add := func(id string, u *unit) {
		if id = foldID(id); id != "" && (x.byID[id] == nil || x.byID[id].manual) {
			x.byID[id] = u
			x.prefixes[idPrefix(id)] = true
		}
	}
	for _, u := range p.units {
		add(u.ID, u)
		if u.phase != nil && u.phase.number != "" && !u.manual {
			x.byPhase[u.phase.number] = append(x.byPhase[u.phase.number], u)
		}
	}
	for _, u := range p.units {
		for _, id := range u.innerIDs {
			add(id, u)
		}
	}
	return x
}

// foldID makes "Task 3", "#3" and "3" the same id.
func foldID(id string) string {
	id = strings.ToLower(id)
	for _, prefix := range []string{"task ", "story ", "#"} {
		id = strings.TrimPrefix(id, prefix)
	}
	return id
}

func idPrefix(id string) string {
	id = foldID(id)
	if i := strings.IndexFunc(id, unicode.IsDigit); i >= 0 {
		return id[:i]
	}
	return id
}

func (x *index) isShapedLikeAnID(word string) bool {
	return titleID(word) != "" && x.prefixes[idPrefix(word)]
}

// named returns the unit with this id or this title.
func (x *index) named(text string) *unit {
	if text == "" {
		return nil
	}
	if u := x.byID[foldID(text)]; u != nil {
		return u
	}
	if x.byTitle == nil {
		x.byTitle = map[string]*unit{}
		for _, u := range slices.Backward(x.units) {
			x.byTitle[strings.ToLower(normal(u.subject))] = u
		}
		delete(x.byTitle, "")
	}
	return x.byTitle[strings.ToLower(normal(text))]
}

func (u *unit) reference() reference { return reference{cmp.Or(u.ID, short(u.Title)), u} }

func (x *index) spend() bool {
	x.budget--
	return x.budget >= 0
}

// between returns the items inside a range, whose ends are not among them.
func (x *index) between(first, last *unit) (inside []reference) {
	if first == nil {
		return nil
	}
	for i := first.index + 1; i < last.index && x.spend(); i++ {
		if u := x.units[i]; !u.manual && u.ID != "" && idPrefix(u.ID) == idPrefix(last.ID) {
			inside = append(inside, u.reference())
		}
	}
	return inside
}

// link resolves dependencies, and refuses unknown ids and cycles among unfinished items.
func (p *Plan) link() error {
	x := p.newIndex()
	for _, s := range p.sentences {
		for _, waiting := range x.resolve(nil, mention{s.waiting, true}) {
			waiting.mentions = append(waiting.mentions, mention{s.needed, true})
			x.budget -= len(s.needed)
		}
		if x.budget < 0 {
			break
		}
	}
	for _, u := range p.units {
		if x.budget < 0 {
			break
		}
		if err := p.linkUnit(u, x); err != nil {
			return err
		}
	}
	for _, u := range p.units {
		u.waitForFamily(x)
	}
	if x.budget < 0 {
		return hint.Errorf(fixSize, "%s has more than the limit of %d dependencies", p.name, maxParts)
	}
	return p.refuseCycles()
}

func (p *Plan) linkUnit(u *unit, x *index) error {
	var found []reference
	for _, id := range u.DependsOn {
		found = append(found, reference{id, x.byID[foldID(id)]})
	}
	for _, id := range u.wants {
		if d := x.byID[foldID(id)]; d != nil {
			found = append(found, reference{id, d})
		}
	}
	for _, m := range u.mentions {
		found = append(found, x.resolve(u, m)...)
	}
	u.DependsOn = nil
	seen := map[string]bool{}
	for _, d := range found {
		if d.unit == u || u.isPartOf(d.unit) || seen[foldID(d.id)] {
			continue
		}
		seen[foldID(d.id)] = true
		u.DependsOn = append(u.DependsOn, d.id)
		switch {
		case u.manual || u.State.Finished():
		case d.unit == nil:
			return p.errorAt(u.start, "correct the id, or remove the dependency",
				"%q depends on %q, and no item has that id", short(u.Title), short(d.id))
		default:
			u.needs = append(u.needs, d.unit)
		}
	}
	u.waits = slices.Clone(u.needs)
	return nil
}

// waiters lists, for each unit, the unfinished ones that wait for it.
func (p *Plan) waiters() map[*unit][]*unit {
	waiting := map[*unit][]*unit{}
	for _, u := range p.units {
		for _, d := range u.waits {
			waiting[d] = append(waiting[d], u)
		}
	}
	return waiting
}

func (p *Plan) refuseCycles() error {
	waiting := p.waiters()
	unmet := make([]int, len(p.units))
	var free []*unit
	for _, u := range p.units {
		unmet[u.index] = len(u.waits)
		if len(u.waits) == 0 {
			free = append(free, u)
		}
	}
	for ; len(free) > 0; free = free[1:] {
		for _, u := range waiting[free[0]] {
			unmet[u.index]--
			if unmet[u.index] == 0 {
				free = append(free, u)
			}
		}
	}
	for _, u := range p.units {
		if unmet[u.index] > 0 {
			return p.cycleError(u, unmet)
		}
	}
	return nil
}

// cycleError follows unmet dependencies from u, which must lead into a cycle, and names it.
func (p *Plan) cycleError(u *unit, unmet []int) error {
	next := map[*unit]*unit{}
	for ; next[u] == nil; u = next[u] {
		next[u] = u.waits[slices.IndexFunc(u.waits, func(d *unit) bool { return unmet[d.index] > 0 })]
	}
	ids := []string{u.reference().id}
	for v := next[u]; v != u; v = next[v] {
		ids = append(ids, v.reference().id)
	}
	cycle := clip(strings.Join(append(ids, ids[0]), " -> "), 200)
	return p.errorAt(u.start, "remove one of these dependencies", "dependencies form a cycle: %s", cycle)
}
