package plan

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// MergeLane replays on tip what a lane did to the plan since base, which is the revision that it began from.
//
// It is [MergeEdit] with tip in the operator's place, and three differences. A tick that tip took back stays
// back. An item whose last parts were finished on both sides is ticked. An entry that the lane added gets
// another id if tip has given that one away.
func MergeLane(base, tip, lane *Plan) (Merged, error) {
	lane, err := lane.withFreeIDs(base, tip)
	if err != nil {
		return Merged{}, err
	}
	merged, err := (&merger{base: base, operator: tip, branch: lane, current: true}).merge()
	if err != nil {
		return Merged{}, err
	}
	merged, err = merged.reopen(tip, lane)
	if err != nil {
		return Merged{}, err
	}
	var edits []edit
	for _, u := range merged.Plan.units {
		if was, _ := tip.Item(u.Key); u.Follows && u.State == Done && was.State != Done {
			edits = append(edits, merged.Plan.tick(u)...)
		}
	}
	if len(edits) > 0 {
		merged.Data = merged.Plan.apply(edits)
		merged.Plan, err = Parse(tip.name, merged.Data)
	}
	return merged, err
}

// withFreeIDs renames the entries that are new since base, and whose id is that of another new one in tip.
func (p *Plan) withFreeIDs(base, tip *Plan) (*Plan, error) {
	taken := map[string]bool{}
	for _, u := range slices.Concat(p.units, tip.units) {
		taken[foldID(u.ID)] = true
	}
	var edits []edit
	renamed := map[string]string{}
	added := slices.DeleteFunc(slices.Clone(p.units), func(u *unit) bool {
		return u.entry == nil || (base != nil && base.byKey[u.Key] != nil)
	})
	for _, u := range added {
		if other := tip.byKey[u.Key]; u.ID == "" || other == nil || normal(other.Title) == normal(u.Title) {
			continue
		}
		id := u.entry.get("id")
		scope := strings.TrimSuffix(u.ID, oneLine(id.value))
		free := oneLine(id.value)
		for taken[foldID(scope+free)] {
			free = nextID(free)
		}
		taken[foldID(scope+free)] = true
		renamed[id.value] = free
		edits = append(edits, p.rename(id, free))
	}
	if len(edits) == 0 {
		return p, nil
	}
	for _, u := range added {
		edits = append(edits, p.renameAll(u.entry.get(dependKeys...), renamed)...)
	}
	return Parse(p.name, p.apply(edits))
}

// nextID counts up the number that ends an id, which gets one if it has none.
func nextID(id string) string {
	stem := strings.TrimRight(id, "0123456789")
	n, err := strconv.ParseUint(id[len(stem):], 10, 32)
	if err != nil {
		return id + "-2"
	}
	number := strconv.FormatUint(n+1, 10)
	return stem + strings.Repeat("0", max(0, len(id)-len(stem)-len(number))) + number
}

// rename rewrites an id, and leaves a number a number.
func (p *Plan) rename(id *node, to string) edit {
	if id.end <= id.start {
		return insert(id.start, "") // it cannot be rewritten, so the merge refuses the pair
	}
	if _, err := strconv.Atoi(p.at(id.span) + to); err != nil {
		to = quote(to)
	}
	return edit{id.span, to}
}

func (p *Plan) renameAll(n *node, renamed map[string]string) (edits []edit) {
	if n == nil {
		return nil
	}
	if to, found := renamed[n.value]; found {
		return []edit{p.rename(n, to)}
	}
	for _, m := range n.values {
		edits = append(edits, p.renameAll(m, renamed)...)
	}
	return edits
}

// MergeLaneNotes returns tip's progress or guardrails file, and after it all that a lane wrote there since base.
// Unlike [MergeNotes] it keeps what another lane has said too, so it must be given each lane's notes only once.
func MergeLaneNotes(base, tip, lane []byte) []byte {
	if bytes.Equal(tip, base) && (tip == nil) == (base == nil) {
		return lane
	}
	old := noteText(base)
	// Lanes that each begin the file would each give it its title.
	title, _, _ := strings.Cut(noteText(tip), "\n")
	if old == "" && strings.HasPrefix(title, "# ") && strings.HasPrefix(noteText(lane)+"\n", title+"\n") {
		old = title
	}
	added := strings.TrimPrefix(mergeText(old, old, noteText(lane)), old)
	if old == "" && added != "" {
		added = "\n\n" + added
	}
	if noteText(tip) == "" {
		added = strings.TrimLeft(added, "\n")
	}
	return appendNotes(tip, added)
}
