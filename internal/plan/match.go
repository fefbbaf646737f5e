package plan

import (
	"hash/maphash"
	"slices"
	"unicode"
)

// match pairs old names with new ones, and returns for each old one the index of its new one, or
// -1. A new name fits an old one that it equals or, failing that, that it extends with a note.
// Names that are alike pair up in order.
func match(before, after []string) []int {
	type group struct {
		name                 string
		old, equal, extended []int
	}
	var h maphash.Hash
	groups := make(map[uint64]*group, len(before))
	pairs := make([]int, len(before))
	for i, name := range before {
		pairs[i] = -1
		sum := maphash.String(h.Seed(), name)
		if groups[sum] == nil {
			groups[sum] = &group{name: name}
		}
		if g := groups[sum]; g.name == name {
			g.old = append(g.old, i)
		}
	}
	var rest []int
	for j, name := range after {
		if g := groups[maphash.String(h.Seed(), name)]; g != nil && g.name == name {
			g.equal = append(g.equal, j)
		} else {
			rest = append(rest, j)
		}
	}
	for _, j := range rest {
		// One running hash finds the longest old name that this extends, in linear time.
		var longest *group
		name := after[j]
		from := 0
		h.Reset()
		for i, r := range name {
			if i > 0 && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				_, _ = h.WriteString(name[from:i])
				from = i
				if g := groups[h.Sum64()]; g != nil && len(g.equal) < len(g.old) {
					longest = g
				}
			}
		}
		if longest != nil {
			longest.extended = append(longest.extended, j)
		}
	}
	for _, g := range groups {
		found := slices.Concat(g.equal, g.extended)
		found = found[:min(len(found), len(g.old))]
		slices.Sort(found)
		for k, j := range found {
			pairs[g.old[k]] = j
		}
	}
	return pairs
}

// pair finds each old unit or box among the new ones. It returns the new one for each old one,
// or nil, and the new ones that are left.
func pair[T any](before, after []*T, name func(*T) string) (now, added []*T) {
	if len(before) == 1 && len(after) == 1 && name(before[0]) == name(after[0]) {
		return after, nil
	}
	names := func(list []*T) []string {
		out := make([]string, len(list))
		for i, v := range list {
			out[i] = name(v)
		}
		return out
	}
	now = make([]*T, len(before))
	added = slices.Clone(after)
	for i, j := range match(names(before), names(after)) {
		if j >= 0 {
			now[i] = after[j]
			added[j] = nil
		}
	}
	return now, slices.DeleteFunc(added, func(v *T) bool { return v == nil })
}

func pairUnits(before, after *Plan) (now, added []*unit) {
	return pair(before.units, after.units, func(u *unit) string { return u.name })
}

func pairBoxes(before, after *unit) (now, added []*box) {
	return pair(before.boxes, after.boxes, func(b *box) string { return b.name })
}
