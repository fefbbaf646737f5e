package filter

import (
	"cmp"
	"slices"
	"strconv"
)

// slot is where a field's value is, or where the field can be added.
type slot struct {
	start, end    int
	before, after string
}

type edit struct {
	slot
	text string
}

// slotFor finds key in object. Only one field may be added to an empty object.
func slotFor(object value, key string) slot {
	if v := object.Get(key); v.Exists() {
		start, end := v.Span()
		return slot{start: start, end: end}
	}
	start, _ := object.Span()
	s := slot{start: start + 1, end: start + 1, before: `"` + key + `":`}
	for range object.Fields() {
		s.after = ","
		break
	}
	return s
}

// slotWithin finds outer.inner in object, where outer may be missing.
func slotWithin(object value, outer, inner string) slot {
	if v := object.Get(outer); v.IsObject() {
		return slotFor(v, inner)
	}
	s := slotFor(object, outer)
	s.before = s.before + `{"` + inner + `":`
	s.after = "}" + s.after
	return s
}

func (c *checker) set(object value, key, text string) {
	c.edits = append(c.edits, edit{slotFor(object, key), text})
}

// Body returns what to send, in pieces that share the checked body's memory.
// A positive outputCap replaces the request's own.
func (r *Request) Body(outputCap int64) [][]byte { return r.Shaped(outputCap, Shape{}) }

// Shaped is Body for a cloud.
func (r *Request) Shaped(outputCap int64, shape Shape) [][]byte {
	edits := slices.Clone(r.edits)
	if outputCap > 0 {
		for _, s := range r.caps {
			edits = append(edits, edit{s, strconv.FormatInt(outputCap, 10)})
		}
		if r.budget >= outputCap {
			edits = append(edits, edit{r.thinking, strconv.FormatInt(max(outputCap/2, usefulOutput), 10)})
		}
	}
	if shape.DescribeNamespaces {
		edits = append(edits, r.descriptions...)
	}
	return apply(r.body, 0, append(edits, r.outline.edits(r.body, shape)...))
}

// apply returns body from at onwards, with the edits. Those that start in one place keep their order.
func apply(body []byte, at int, edits []edit) [][]byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var pieces [][]byte
	for _, e := range edits {
		pieces = append(pieces, body[at:e.start], []byte(e.before+e.text+e.after))
		at = e.end
	}
	return append(pieces, body[at:])
}
