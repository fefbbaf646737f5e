package plan

import (
	"cmp"
	"slices"
)

// strand is one piece in the three revisions of a merge. It is nil in those that lack it.
type strand struct {
	base, operator, branch *piece

	unsureOperator, unsureBranch bool // that side's piece was a guess
	contested                    bool // the branch put it in place of a piece that the operator changed too
	dropped                      bool

	// Of an item.
	asInBase bool // the operator left it alone
	ticked   int  // how many of its boxes must end up ticked
	merged   *unit
}

func (s *strand) first() *piece { return cmp.Or(s.operator, s.branch, s.base) }

// weave lines up three revisions. It returns the operator's pieces in their order, with those that
// the branch added among them, and apart from these the pieces that the operator removed.
func weave(base, operator, branch []*piece) (woven, removed []*strand) {
	ours := align(base, operator)
	theirs := align(base, branch)
	both := alignNames(ours.added(), theirs.added())
	ofBranch := map[*piece]*strand{}
	var frame []*strand
	for _, c := range operator {
		was := ours.from[c]
		s := &strand{
			base: was, operator: c, branch: cmp.Or(theirs.to[was], both.to[c]),
			unsureOperator: ours.unsure[was], unsureBranch: theirs.unsure[was],
		}
		ofBranch[s.branch] = s
		frame = append(frame, s)
	}
	contestedBelow := map[*piece]bool{} // of base; nil is its top
	var above *piece
	for _, was := range base {
		switch {
		case theirs.to[was] != nil:
			above = was
		case ours.to[was] == nil && was.unit == nil:
			contestedBelow[above] = true
		}
		if ours.to[was] == nil {
			removed = append(removed, &strand{base: was, branch: theirs.to[was], unsureOperator: ours.unsure[was]})
		}
	}

	place := make(map[*strand]int, len(frame))
	for i, s := range frame {
		place[s] = i
	}
	before := make([][]*strand, len(frame)+1)
	var run []*strand
	from := 0
	settle := func(next *strand) {
		if len(run) > 0 {
			at := placeOf(run, frame, from, next)
			before[at] = append(before[at], run...)
		}
		run = nil
	}
	contested := contestedBelow[nil]
	for _, c := range branch {
		s := ofBranch[c]
		switch {
		case s != nil:
			settle(s)
			from = place[s] + 1
			contested = s.base != nil && contestedBelow[s.base]
		case theirs.from[c] == nil:
			run = append(run, &strand{branch: c, contested: contested})
		default:
			contested = contestedBelow[theirs.from[c]]
		}
	}
	settle(nil)
	for i, s := range frame {
		woven = append(append(woven, before[i]...), s)
	}
	return append(woven, before[len(frame)]...), removed
}

// placeOf is where a run of the branch's new pieces goes. On the branch it follows frame[from-1] and
// comes before next. What the operator added there goes first, and what ended a section still does.
func placeOf(run, frame []*strand, from int, next *strand) int {
	endsSection := next == nil || next.operator.unit == nil || run[0].branch.heading
	for ; from < len(frame) && frame[from] != next && !frame[from].operator.heading; from++ {
		s := frame[from]
		if s.branch != nil && (!endsSection || s.operator.unit == nil) {
			break
		}
	}
	return from
}

// added lists the pieces that only the later revision has.
func (a *alignment) added() []*piece {
	return slices.DeleteFunc(slices.Clone(a.after), func(c *piece) bool { return a.from[c] != nil })
}
