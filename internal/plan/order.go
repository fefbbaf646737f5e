package plan

import (
	"regexp"
	"strconv"
	"strings"
)

// Next returns the item to work: of the workable ones whose dependencies are done and that
// eligible accepts (nil accepts all), the most urgent, then one in progress, then the first.
func (p *Plan) Next(eligible func(Item) bool) (Item, bool) {
	var best *unit
	for _, u := range p.units {
		if u.manual || !u.State.Workable() || !u.ready() {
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

func (u *unit) outranks(v *unit) bool {
	if u.rank != v.rank {
		return u.rank < v.rank
	}
	return u.State == InProgress && v.State != InProgress
}

func (u *unit) ready() bool {
	for _, d := range u.needs {
		if d.State != Done {
			return false
		}
	}
	return true
}

// Dependants returns the unfinished items that wait for this one, directly or not, in file order.
func (p *Plan) Dependants(key string) []Item {
	waiting := map[*unit][]*unit{}
	for _, u := range p.units {
		if !u.State.Finished() {
			for _, d := range u.needs {
				waiting[d] = append(waiting[d], u)
			}
		}
	}
	found := map[*unit]bool{}
	for queue := []*unit{p.byKey[key]}; len(queue) > 0; queue = queue[1:] {
		for _, u := range waiting[queue[0]] {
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

// foldID makes "Task 3", "#3" and "3" the same id.
func foldID(id string) string {
	id = strings.ToLower(id)
	for _, prefix := range []string{"task ", "story ", "#"} {
		id = strings.TrimPrefix(id, prefix)
	}
	return id
}

// link resolves dependencies, and refuses unknown ids and cycles among unfinished items.
func (p *Plan) link() error {
	byID := map[string]*unit{}
	for _, u := range p.units {
		if id := foldID(u.ID); id != "" && !u.manual && byID[id] == nil {
			byID[id] = u
		}
	}
	unmet := map[*unit]int{}
	waiting := map[*unit][]*unit{}
	for _, u := range p.units {
		for _, id := range u.wants {
			if byID[foldID(id)] != nil {
				u.DependsOn = append(u.DependsOn, id)
			}
		}
		if u.manual || u.State.Finished() {
			continue
		}
		for _, id := range u.DependsOn {
			d := byID[foldID(id)]
			if d == nil {
				return p.errorAt(u.start, "correct the id, or remove the dependency",
					"%q depends on %q, and no item has that id", short(u.Title), short(id))
			}
			u.needs = append(u.needs, d)
			waiting[d] = append(waiting[d], u)
			unmet[u]++
		}
	}
	var free []*unit
	for d := range waiting {
		if unmet[d] == 0 {
			free = append(free, d)
		}
	}
	for ; len(free) > 0; free = free[1:] {
		for _, u := range waiting[free[0]] {
			unmet[u]--
			if unmet[u] == 0 {
				free = append(free, u)
			}
		}
	}
	for _, u := range p.units {
		if unmet[u] > 0 {
			return p.cycleError(u, unmet)
		}
	}
	return nil
}

// cycleError follows unmet dependencies from u, which must lead into a cycle, and names it.
func (p *Plan) cycleError(u *unit, unmet map[*unit]int) error {
	next := map[*unit]*unit{}
	for ; next[u] == nil; u = next[u] {
		for _, d := range u.needs {
			if unmet[d] > 0 {
				next[u] = d
				break
			}
		}
	}
	ids := []string{u.ID}
	for v := next[u]; v != u; v = next[v] {
		ids = append(ids, v.ID)
	}
	cycle := clip(strings.Join(append(ids, u.ID), " -> "), 200)
	return p.errorAt(u.start, "remove one of these dependencies", "dependencies form a cycle: %s", cycle)
}

var ranks = map[string]int{
	"critical": 0, "urgent": 0, "highest": 0, "p0": 0, "high": 1, "p1": 1,
	"medium": 2, "normal": 2, "p2": 2, "low": 3, "p3": 3, "lowest": 4, "p4": 4,
}

// rankItems puts an item with no priority among the medium ones, or last where priorities are numbers.
func (p *Plan) rankItems() {
	unranked := ranks["medium"]
	var rest []*unit
	for _, u := range p.units {
		if rank, ok := ranks[u.Priority]; ok {
			u.rank = rank
		} else if rank, ok := numericRank(u.Priority); ok {
			u.rank = rank
			unranked = lastRank
		} else {
			rest = append(rest, u)
		}
	}
	for _, u := range rest {
		u.rank = unranked
	}
}

const lastRank = 1e9

// numericRank reads a priority such as "3" or "p12".
func numericRank(priority string) (rank int, ok bool) {
	n, err := strconv.ParseFloat(strings.TrimPrefix(priority, "p"), 64)
	return int(n), err == nil && n > -lastRank && n < lastRank
}

const level = `(critical|urgent|highest|high|medium|normal|lowest|low|p\d{1,2})`

var (
	priorityTag = regexp.MustCompile(`(?i)(?:[\[(]|\*\*)` + level + `(?:[ -]priority)?:?(?:[\])]|\*\*)|` +
		`\bpriority\W{0,2}[:=]\W{0,3}(\d{1,9}|` + level + `)\b|^(p\d{1,2})\b|^` + level + `:`)
	priorityTop = regexp.MustCompile(`(?i)\b` + level + `[ -]priority\b|^\W*` + level + `\W*$|\bpriority (\d{1,9})\b`)
	priorityAny = regexp.MustCompile(`(?i)^\W*(-?\d{1,9}|` + level + `)\b`)
)

// firstGroup is the first group of re that matched in s, in lower case.
func firstGroup(re *regexp.Regexp, s string) string {
	for i, g := range re.FindStringSubmatch(s) {
		if i > 0 && g != "" {
			return strings.ToLower(g)
		}
	}
	return ""
}

// titlePriority finds a tag such as [P1], (high) or "priority: 2".
func titlePriority(title string) string {
	if !strings.ContainsAny(title, "[(*:=") && !strings.HasPrefix(title, "P") {
		return ""
	}
	return firstGroup(priorityTag, title)
}
