package plan

import (
	"encoding/json"
	"slices"
	"strings"
)

// entry is a JSON or YAML value with its plan. The zero entry is one that a revision lacks.
type entry struct {
	*node
	plan  *Plan
	limit int // where its source ends at the latest
}

func (p *Plan) entryAt(n *node, limit int) entry { return entry{n, p, limit} }

func (e entry) fields() []*node {
	if e.node == nil {
		return nil
	}
	return e.values
}

func (e entry) field(key string) *node {
	if e.node == nil {
		return nil
	}
	return e.get(key)
}

// member is a field or an element of e.
func (e entry) member(m *node) entry {
	i := slices.Index(e.fields(), m)
	switch {
	case i < 0:
		return entry{}
	case i+1 == len(e.values):
		return entry{m, e.plan, e.limit}
	case e.kind == array:
		return entry{m, e.plan, e.plan.lineStart(e.values[i+1].start)}
	}
	return entry{m, e.plan, e.values[i+1].keyAt}
}

func (e entry) state() State {
	if e.node == nil {
		return Open
	}
	state, _ := e.plan.entryState(e.node) // a mark that cannot be read is no tick
	return state
}

func (e entry) done() bool { return e.state() == Done }

// valueEnd is where a field's value ends, or -1 if that cannot be told.
func (e entry) valueEnd(m *node) int {
	p := e.plan
	if m.end >= 0 || e.flow {
		return m.end
	}
	end := trimmedEnd(p.text[:e.member(m).limit])
	for end > m.start && strings.HasPrefix(strings.TrimSpace(p.text[p.lineStart(end):end]), "#") &&
		strings.IndexByte(p.text[p.lineStart(end):end], '#') <= p.column(m.keyAt) {
		end = trimmedEnd(p.text[:p.lineStart(end)])
	}
	return end
}

func (p *Plan) column(at int) int { return at - p.lineStart(at) }

func sameValue(a, b *node) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.kind != b.kind || a.value != b.value || len(a.values) != len(b.values) {
		return false
	}
	if a.kind != object {
		return slices.EqualFunc(a.values, b.values, sameValue)
	}
	byKey := make(map[string]*node, len(b.values))
	for _, m := range b.values {
		byKey[m.key] = m
	}
	return !slices.ContainsFunc(a.values, func(m *node) bool { return !sameValue(m, byKey[m.key]) })
}

// sameEntry reports whether now is was, but for a tick that it lacks.
func sameEntry(was, now entry) bool {
	stale := was.done() && !now.done()
	return !slices.ContainsFunc(keysOf(was, now), func(key string) bool {
		return !sameValue(was.field(key), now.field(key)) && (!stale || !slices.Contains(markKeys, key))
	})
}

// asJSON is a value on one line, as both JSON and YAML read it.
func (p *Plan) asJSON(n *node) string {
	var parts []string
	for _, m := range n.values {
		part := p.asJSON(m)
		if n.kind == object {
			part = quote(m.name) + ": " + part
		}
		parts = append(parts, part)
	}
	switch {
	case n.kind == object:
		return "{" + strings.Join(parts, ", ") + "}"
	case n.kind == array:
		return "[" + strings.Join(parts, ", ") + "]"
	case n.end > n.start && json.Valid([]byte(p.at(n.span))):
		return p.at(n.span)
	}
	return quote(n.value)
}

// takeField makes a field of the operator's what it is in theirs, where it may be absent.
func (m *merger) takeField(ours, theirs entry, key string) error {
	mine, other := ours.field(key), theirs.field(key)
	if other == nil {
		m.edits = append(m.edits, ours.without(mine))
		return nil
	}
	p := theirs.plan
	value := p.asJSON(other)
	if other.end > other.start && (p.format.isJSON() || theirs.flow || !ours.flow) {
		value = strings.ReplaceAll(withLF(p.at(other.span)), "\n", m.operator.eol)
	}
	if mine != nil {
		return m.setValue(ours, mine, value)
	}
	name := other.name
	if !p.format.isJSON() && strings.ContainsAny(name, ":#,[]{}\n") {
		name = quote(name)
	}
	m.edits = append(m.edits, m.operator.setField(ours.node, name, value))
	return nil
}

func (m *merger) setValue(ours entry, field *node, value string) error {
	p := m.operator
	end := ours.valueEnd(field)
	switch {
	case end < 0:
		return m.refuse("write that entry with one field a line", "line %d: the value of %q cannot be rewritten",
			p.lineAt(field.keyAt), short(field.name))
	case field.end < 0:
		m.edits = append(m.edits, edit{span{field.keyAt, end}, field.name + ": " + value})
	default:
		m.edits = append(m.edits, p.setField(ours.node, field.key, value))
	}
	return nil
}

// without is the edit that removes a field. Those of several fields do not overlap, the first aside.
func (e entry) without(m *node) edit {
	p := e.plan
	i := slices.Index(e.values, m)
	switch {
	case i > 0 && !e.flow:
		return edit{span{p.lineStart(m.keyAt), p.nextLine(e.valueEnd(m))}, ""}
	case i > 0 && p.format == formatYAML && i+1 == len(e.values) && m.end < 0:
		return insert(m.keyAt, "") // the check of the result tells whether it had to go
	}
	return p.dropField(e.node, m)
}
