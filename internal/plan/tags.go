package plan

import "strings"

// masterTag is task-master's default list of tasks. Each other tag has ids of its own.
const masterTag = "master"

// readTag reads a member such as "master": {"tasks": [...]}, if m is one. Its source ends by limit.
func (p *Plan) readTag(m *node, limit int) error {
	list := m.get("tasks")
	if m.kind != object || list == nil || list.kind != array || !list.mayHoldEntries() {
		return nil
	}
	if err := p.checkKeys(m); err != nil {
		return err
	}
	scope := ""
	if m.key != masterTag {
		scope = oneLine(m.name) + "/"
	}
	first := len(p.units)
	if err := p.readList(list, m.limitOf(list, limit), scope); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, u := range p.units[first:] {
		known[u.ID] = true
		for _, id := range u.innerIDs {
			known[id] = true
		}
	}
	for _, u := range p.units[first:] {
		u.keepKnown(known)
		if scope != "" {
			u.stage = len(p.lists)
		}
		if u.entry.text("status") == "review" {
			u.held = "waits for a review"
		}
	}
	return nil
}

// readSubtasks lets a dependency on subtask "1.2" stand for task 1, and holds a pass to the subtasks' titles.
func (u *unit) readSubtasks() {
	subtasks := u.entry.get("subtasks")
	if subtasks == nil {
		return
	}
	for _, sub := range subtasks.values {
		id := sub.text("id") // "2", or in full
		u.innerIDs = append(u.innerIDs, u.ID+"."+id[strings.LastIndexByte(id, '.')+1:])
		u.asks = append(u.asks, normal(sub.text(titleKeys...)))
	}
}
