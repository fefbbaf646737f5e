package plan

import "slices"

// Needs is the answer of the `order` step, by item key: the earlier items that each one needs.
// "*" among them stands for all.
type Needs map[string][]string

const allEarlier = "*"

// Overlap knows which of a plan's items are independent. It never changes.
//
// It holds the items in the order of a serial run, and an item needs only earlier ones.
// So the first that is open can always start.
type Overlap struct {
	slots    []slot
	at       map[string]int // by key
	barriers []int          // the slots that every later one needs
}

// slot is an item's place in the order, and what it needs.
type slot struct {
	*unit
	worked  bool  // a run would give it a pass
	barrier bool  // every later slot needs it
	after   int   // it needs every slot before this one
	earlier []int // and these
}

// Overlap goes by needs or, if there are none, by the plan's marks. Phases and dependencies hold either way.
// needs may be those of an earlier revision: an item that they lack overlaps with no other.
func (p *Plan) Overlap(needs Needs) Overlap {
	o := Overlap{slots: p.slots(), at: make(map[string]int, len(p.Items))}
	for i, s := range o.slots {
		o.at[s.Key] = i
	}
	o.keepPhases()
	if len(needs) > 0 {
		o.followAnswer(needs)
	} else {
		o.followMarks(p.marking())
	}
	for i, s := range o.slots {
		for _, d := range s.waits {
			o.keepApart(i, d.Key)
		}
		if s.barrier {
			o.barriers = append(o.barriers, i)
		}
	}
	return o
}

// slots is [Plan.Order] with the other items among it, since one that is ticked may still be under review.
func (p *Plan) slots() []slot {
	order := p.Order()
	reached := make([]bool, len(p.units))
	for _, item := range order {
		reached[p.byKey[item.Key].index] = true
	}
	rest := slices.DeleteFunc(slices.Clone(p.units), func(u *unit) bool { return u.manual || reached[u.index] })
	slices.SortFunc(rest, func(u, v *unit) int { return trueFirst(u.outranks(v), v.outranks(u)) })
	slots := make([]slot, 0, len(p.Items))
	for _, item := range order {
		u := p.byKey[item.Key]
		for ; len(rest) > 0 && rest[0].outranks(u); rest = rest[1:] {
			slots = append(slots, slot{unit: rest[0]})
		}
		slots = append(slots, slot{unit: u, worked: !u.Follows})
	}
	for _, u := range rest {
		slots = append(slots, slot{unit: u})
	}
	return slots
}

func (o Overlap) keepPhases() {
	stage, start := 0, 0
	for i, s := range o.slots {
		if s.Follows {
			continue
		}
		if s.stage != stage {
			stage, start = s.stage, i
		}
		o.slots[i].after = start
	}
}

// keepApart has the later of two items need the earlier.
func (o Overlap) keepApart(i int, key string) {
	if j, known := o.at[key]; known && i != j {
		later := &o.slots[max(i, j)]
		later.earlier = append(later.earlier, min(i, j))
	}
}

func (o Overlap) workAlone(i int) {
	o.slots[i].after = i
	o.slots[i].barrier = true
}

func (o Overlap) followAnswer(needs Needs) {
	for i, s := range o.slots {
		keys, answered := needs[s.Key]
		switch {
		case s.Follows:
		case !answered:
			o.workAlone(i)
		case slices.Contains(keys, allEarlier):
			o.slots[i].after = i
		}
		for _, key := range keys {
			o.keepApart(i, key)
		}
	}
}

func (o Overlap) followMarks(by marking) {
	current, start := "", 0 // the last group, and where it began
	for i, s := range o.slots {
		switch group := s.group(); {
		case s.Follows, by == byTracker:
		case by == byDependencies:
			if !s.listsDependencies() {
				o.slots[i].after = i
			}
		case group == "":
			o.workAlone(i)
		default:
			if group != current {
				current, start = group, i
			}
			o.slots[i].after = max(s.after, start)
		}
	}
}

// MayStart reports whether an item may start while the busy ones are being worked: it needs none that is
// busy or open, and none that is busy needs it. open says whether an item is still to be worked in this run.
// It must be false for one that waits for an item which will not be.
func (o Overlap) MayStart(key string, busy []string, open func(key string) bool) bool {
	at, known := o.at[key]
	if !known {
		return len(busy) == 0
	}
	var taken []int
	for _, other := range busy {
		if i, known := o.at[other]; known {
			taken = append(taken, i)
		}
	}
	pending := func(i int) bool { return slices.Contains(taken, i) || (o.slots[i].worked && open(o.slots[i].Key)) }
	needsIt := func(i int) bool { return i == at || (i > at && o.needsAny(i, func(j int) bool { return j == at })) }
	return !o.needsAny(at, pending) && !slices.ContainsFunc(taken, needsIt)
}

// needsAny reports whether a slot needs one that is wanted, directly or through an unfinished item.
// It looks at the nearest first, which are the likeliest to be open.
func (o Overlap) needsAny(at int, wanted func(int) bool) bool {
	after := 0
	seen := map[int]bool{}
	for queue := []int{at}; len(queue) > 0; queue = queue[1:] {
		after = max(after, o.slots[queue[0]].after)
		for _, i := range o.slots[queue[0]].earlier {
			if wanted(i) {
				return true
			}
			if !seen[i] && !o.slots[i].State.Finished() {
				seen[i] = true
				queue = append(queue, i)
			}
		}
	}
	before, _ := slices.BinarySearch(o.barriers, at)
	for _, i := range slices.Backward(o.barriers[:before]) {
		if wanted(i) {
			return true
		}
	}
	for i := after - 1; i >= 0; i-- {
		if wanted(i) {
			return true
		}
	}
	return false
}

// Waves groups the open items as they would be worked on so many lanes, if each took one pass.
// A nil open takes all that a run would work.
func (o Overlap) Waves(lanes int, open func(key string) bool) [][]Item {
	var waves [][]Item
	ends := make([]int, len(o.slots))     // how many waves pass before a slot is out of the way
	allEnd := make([]int, len(o.slots)+1) // the same, of all the slots before this one
	beyond := make([]int, len(o.slots)+1) // for a full wave, a later one to try
	barrierEnd := 0
	for i, s := range o.slots {
		allEnd[i+1] = allEnd[i]
		if s.State.Finished() {
			continue
		}
		first := max(allEnd[s.after], barrierEnd)
		for _, j := range s.earlier {
			first = max(first, ends[j])
		}
		ends[i] = first
		if !s.worked || (open != nil && !open(s.Key)) {
			continue
		}
		wave := first
		for beyond[wave] > 0 {
			wave = beyond[wave]
		}
		for full := first; full < wave; {
			full, beyond[full] = beyond[full], wave
		}
		if wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], s.Item)
		if len(waves[wave]) >= lanes {
			beyond[wave] = wave + 1
		}
		ends[i] = wave + 1
		allEnd[i+1] = max(allEnd[i], ends[i])
		if s.barrier {
			barrierEnd = ends[i]
		}
	}
	return waves
}
