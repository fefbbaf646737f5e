package plan

import (
	"encoding/json"
	"slices"
	"strings"
)

// node is a JSON or YAML value, and where it stands in the text.
type node struct {
	span   // end is -1 for YAML that cannot be rewritten in place
	kind   kind
	value  string // of a scalar; empty for null
	flow   bool   // written with brackets
	key    string // folded, if it is a member of an object
	name   string // that key as it is written
	keyAt  int
	isRead bool    // it is a list of the plan's entries
	values []*node // elements or members
}

type kind int

const (
	scalar kind = iota
	object
	array
	alias
)

// get returns the member with the first of these names that the object has, or nil.
func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		if i := slices.IndexFunc(n.values, func(m *node) bool { return m.key == key }); i >= 0 {
			return n.values[i]
		}
	}
	return nil
}

// limitOf is where the source of a member ends at the latest, given that of the object.
func (n *node) limitOf(m *node, limit int) int {
	if i, _ := slices.BinarySearchFunc(n.values, m.keyAt+1, keyOffset); i < len(n.values) {
		return n.values[i].keyAt
	}
	return limit
}

func keyOffset(m *node, offset int) int { return m.keyAt - offset }

// text returns the first of these members that is a scalar and not empty.
func (n *node) text(keys ...string) string {
	for _, key := range keys {
		if m := n.get(key); m != nil && strings.TrimSpace(m.value) != "" {
			return strings.TrimSpace(m.value)
		}
	}
	return ""
}

// scalars appends every scalar in n that is not empty.
func (n *node) scalars(to []string) []string {
	if n == nil {
		return to
	}
	if s := strings.TrimSpace(n.value); s != "" {
		to = append(to, s)
	}
	members := n.values
	if n.kind == object {
		members = slices.SortedStableFunc(slices.Values(members), func(a, b *node) int {
			return strings.Compare(a.key, b.key)
		})
	}
	for _, m := range members {
		to = m.scalars(to)
	}
	return to
}

// quote is s as a JSON string, which YAML reads too.
func quote(s string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

// gapBefore is the white space before an offset.
func (p *Plan) gapBefore(at int) string {
	gap := p.text[len(strings.TrimRight(p.text[:at], " \t\r\n")):at]
	if i := strings.LastIndexAny(gap, "\r\n"); i >= 0 {
		return p.eol + gap[i+1:]
	}
	return gap
}

// setField gives an entry's field a value, which is source text.
func (p *Plan) setField(entry *node, key, value string) edit {
	if m := entry.get(foldKey(key)); m != nil {
		if m.start == m.end {
			value = " " + value
		}
		return edit{m.span, value}
	}
	if p.format.isJSON() {
		last := entry.values[len(entry.values)-1]
		return insert(last.end, ","+p.gapBefore(last.keyAt)+quote(key)+": "+value)
	}
	// Where a YAML value ends is hard to say, so the field goes before another: the second, if any.
	at := entry.values[min(1, len(entry.values)-1)].keyAt
	if entry.flow {
		return insert(at, key+": "+value+", ")
	}
	return insert(at, key+": "+value+p.eol+indentLike(p.text[p.lineStart(at):at]))
}

// dropField removes a scalar member from an entry that has others.
func (p *Plan) dropField(entry, m *node) edit {
	i := slices.Index(entry.values, m)
	switch {
	case i > 0 && p.format.isJSON():
		return edit{span{entry.values[i-1].end, m.end}, ""}
	case i+1 < len(entry.values):
		return edit{span{m.keyAt, entry.values[i+1].keyAt}, ""}
	case entry.flow:
		return edit{span{m.keyAt, m.end}, ""}
	}
	return edit{span{p.lineStart(m.keyAt), p.nextLine(m.keyAt)}, ""}
}
