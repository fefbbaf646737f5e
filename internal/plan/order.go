package plan

import (
	"cmp"
	"container/heap"
	"slices"
)

// Next returns the item to work: the first in [Plan.Order] that waits for nothing and that
// eligible accepts (nil accepts all).
func (p *Plan) Next(eligible func(Item) bool) (Item, bool) {
	var best *unit
	for _, u := range p.units {
		if !u.workable() || u.unmet() > 0 {
			continue
		}
		if best != nil && !u.outranks(best) {
			continue
		}
		if eligible == nil || eligible(u.Item) {
			best = u
		}
	}
	if best == nil {
		return Item{}, false
	}
	return best.Item, true
}

// Order returns the items that a run would finish if every pass went well, in that order. Of those
// that wait for nothing, it takes the earliest phase, then the most urgent, then one in progress,
// then the first. An item that follows from its parts comes right after the last of them.
func (p *Plan) Order() []Item {
	waiting := p.waiters()
	unmet := make([]int, len(p.units))
	var ready queue
	for _, u := range p.units {
		unmet[u.index] = u.unmet()
		if u.workable() && unmet[u.index] == 0 {
			heap.Push(&ready, u)
		}
	}
	var order []Item
	for ready.Len() > 0 {
		done := heap.Pop(&ready).(*unit)
		order = append(order, done.Item)
		for _, u := range waiting[done] {
			unmet[u.index]--
			if u.workable() && unmet[u.index] == 0 {
				heap.Push(&ready, u)
			}
		}
	}
	return order
}

func (u *unit) workable() bool { return !u.manual && u.State.Workable() }

// unmet counts what the item still waits for.
func (u *unit) unmet() (n int) {
	for _, d := range u.waits {
		if d.State != Done {
			n++
		}
	}
	return n
}

func (u *unit) outranks(v *unit) bool {
	return cmp.Or(
		trueFirst(u.Follows, v.Follows),
		cmp.Compare(u.stage, v.stage),
		cmp.Compare(u.rank, v.rank),
		trueFirst(u.State == InProgress, v.State == InProgress),
		trueFirst(!u.created.IsZero(), !v.created.IsZero()),
		u.created.Compare(v.created),
		cmp.Compare(u.index, v.index),
	) < 0
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// queue is a heap of the items that wait for nothing.
type queue []*unit

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].outranks(q[j]) }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(u any)        { *q = append(*q, u.(*unit)) }

func (q *queue) Pop() any {
	last := len(*q) - 1
	u := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return u
}

// Dependants returns the unfinished items that wait for this one, directly or not, in file order.
func (p *Plan) Dependants(key string) []Item {
	waiting := p.waiters()
	return p.reachedFrom(p.byKey[key], func(u *unit) []*unit { return waiting[u] })
}

// Prerequisites returns the items that this one waits for, directly or not, in file order.
func (p *Plan) Prerequisites(key string) []Item {
	return p.reachedFrom(p.byKey[key], func(u *unit) []*unit { return u.waits })
}

// reachedFrom returns the items that one or more steps lead to. start may be nil.
func (p *Plan) reachedFrom(start *unit, step func(*unit) []*unit) []Item {
	if start == nil {
		return nil
	}
	found := map[*unit]bool{}
	for queue := []*unit{start}; len(queue) > 0; queue = queue[1:] {
		for _, u := range step(queue[0]) {
			if !found[u] {
				found[u] = true
				queue = append(queue, u)
			}
		}
	}
	var items []Item
	for _, u := range p.units {
		if found[u] {
			items = append(items, u.Item)
		}
	}
	return items
}
