package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// writesTests is Kiro's title for the tests of what the item above builds. They cannot go before it.
var writesTests = regexp.MustCompile(`(?i)^(?:write|add|create) (?:[\w-]+ ){0,3}tests?\b`)

// findParts makes "2.1" a part of the "2." above it, as Kiro writes them, where it is not nested under it.
func (r *markdown) findParts() {
	var above []*unit // the last item, after its parents
	begun := map[*unit]bool{}
	for _, u := range r.units {
		id := foldID(u.ID)
		if u.head.place != inList || u.imported || id == "" || idPrefix(id) != "" {
			above = nil
			continue
		}
		for len(above) > 0 && !strings.HasPrefix(id, foldID(above[len(above)-1].ID)+".") {
			above = above[:len(above)-1]
		}
		if len(above) > 0 {
			parent := above[len(above)-1]
			begun[parent] = begun[parent] || !strings.HasSuffix(id, ".5") // "2.5" alone only comes between 2 and 3
			testsIt := parent.described && !parent.manual && writesTests.MatchString(u.subject)
			if begun[parent] && !testsIt {
				u.adoptBy(parent)
			}
		}
		u.onlyGroups = !u.described && len(u.boxes) == 1
		above = append(above, u)
	}
}

func (u *unit) adoptBy(parent *unit) {
	u.parent = parent
	u.Priority = cmp.Or(u.Priority, parent.Priority)
	if parent.left == optional && !u.manual {
		u.leave(optional)
	}
}

// isPartOf reports whether whole is above u, at any distance.
func (u *unit) isPartOf(whole *unit) bool {
	return whole != nil && slices.Contains(u.ancestors(), whole)
}

func (u *unit) ancestors() (all []*unit) {
	for a := u.parent; a != nil && len(all) < maxDepth; a = a.parent {
		all = append(all, a)
	}
	return all
}

// settleParents makes an item that asks for nothing but its parts done when they are.
func (p *Plan) settleParents() {
	open := map[*unit]int{}
	var done []*unit
	for _, u := range p.units {
		if u.parent == nil || u.manual || u.State == Skipped {
			continue
		}
		u.parent.parts = append(u.parent.parts, u)
		open[u.parent]++
		if u.State == Done {
			done = append(done, u)
		}
	}
	for _, u := range p.units {
		u.Follows = len(u.parts) > 0 && u.onlyGroups && u.Verify == "" && !u.manual
	}
	for ; len(done) > 0; done = done[1:] {
		parent := done[0].parent
		open[parent]--
		if open[parent] == 0 && parent.Follows && parent.State.Workable() {
			parent.State = Done
			if parent.parent != nil {
				done = append(done, parent)
			}
		}
	}
}

// waitForFamily has an item wait for its parts, and for what its parents depend on.
func (u *unit) waitForFamily(x *index) {
	if u.manual || u.State.Finished() {
		return
	}
	u.waits = append(u.waits, u.parts...)
	for _, a := range u.ancestors() {
		for _, d := range a.needs {
			if !x.spend() {
				return
			}
			if !d.isPartOf(a) {
				u.waits = append(u.waits, d)
			}
		}
	}
}

// tickParents returns the edits that tick the items which are done now that this part is.
func (p *Plan) tickParents(part *unit) (edits []edit) {
	for _, a := range part.ancestors() {
		if a.Follows && a.State == Done {
			edits = append(edits, p.tick(a)...)
		}
	}
	return edits
}

// judgeParts keeps a pass from finishing or stalling an item by changing what its parts are.
func (r *review) judgeParts(now, added []*unit) {
	became := r.became(now)
	stillOpen := func(part *unit) bool { return became[part] == nil || became[part].State != Done }
	existed := map[*unit]bool{}
	for i, was := range r.before.units {
		u := now[i]
		if u == nil || was.State.Finished() {
			continue
		}
		existed[u] = true
		followed := u.State == Done && u.Ticked < u.Boxes
		switch {
		case followed && (!was.Follows || slices.ContainsFunc(was.parts, stillOpen)):
			r.violations.add(was, "made %q look done by changing its parts")
		case r.planner:
		case u.Follows && !was.Follows:
			r.violations.add(was, "changed the parts of %q")
		case u.State != Done && u.parent != became[was.parent]:
			r.violations.add(was, "changed what %q is a part of")
		}
	}
	for _, u := range added {
		if existed[u.parent] && !u.manual && !r.planner {
			r.violations.add(u.parent, "added a part to %q, which would wait for it; add an item of its own instead")
		}
	}
}
