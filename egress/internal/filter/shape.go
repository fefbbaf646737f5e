package filter

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/ralph-box/ralph-box/egress/internal/strictjson"
)

// Shape is how a cloud's request differs from the maker's. The zero Shape changes nothing.
type Shape struct {
	Inner string   // a field whose object, if the body has it, takes the body's place; only for Reshape
	Model string   // replaces the model's name
	Drop  []string // fields to leave out
	Add   string   // members of a JSON object, to put last

	// DescribeNamespaces fills in the description of a namespace of tools, where that is empty. Not for Reshape.
	DescribeNamespaces bool
}

// someDescription is what an empty one becomes.
const someDescription = `"Tools"`

// noteUndescribed remembers a description that DescribeNamespaces would fill in.
func (c *checker) noteUndescribed(namespace value) {
	if string(namespace.Get("description").Raw()) == `""` {
		c.descriptions = append(c.descriptions, edit{slotFor(namespace, "description"), someDescription})
		c.MaxPrompt += int64(len(someDescription))
	}
}

// member is where one field's value lies.
type member struct {
	key        string
	start, end int
}

// outline is where an object and its fields lie in a body.
type outline struct {
	start, end int
	members    []member
}

func outlineOf(object value) (o outline) {
	o.start, o.end = object.Span()
	for key, v := range object.Fields() {
		m := member{key: key}
		m.start, m.end = v.Span()
		o.members = append(o.members, m)
	}
	return o
}

// edits give the object the shape. A Shape that drops every field must add one, if other edits do.
func (o outline) edits(body []byte, s Shape) (edits []edit) {
	at := o.start + 1
	kept := false
	for i, m := range o.members {
		end := m.end
		switch {
		case slices.Contains(s.Drop, m.key):
			if !kept && i+1 < len(o.members) { // it has no comma before it, so the one after it goes
				end += bytes.IndexByte(body[end:], ',') + 1
			}
			edits = append(edits, edit{slot: slot{start: at, end: end}})
		case m.key == "model" && s.Model != "":
			name, _ := json.Marshal(s.Model) // a string
			edits = append(edits, edit{slot{start: m.start, end: m.end}, string(name)})
			kept = true
		default:
			kept = true
		}
		at = end
	}
	last := slot{start: o.end - 1, end: o.end - 1}
	if kept {
		last.before = ","
	}
	if s.Add != "" {
		edits = append(edits, edit{last, s.Add})
	}
	return edits
}

// Reshape gives a shape to a body that Check has passed or made, at the price of reading it again.
func Reshape(pieces [][]byte, s Shape) ([][]byte, error) {
	if s.Inner+s.Model+s.Add == "" && s.Drop == nil {
		return pieces, nil
	}
	joined := bytes.Join(pieces, nil)
	root, err := strictjson.Parse(joined)
	if err != nil {
		return nil, err
	}
	if inner := root.Get(spelling(root, s.Inner)); s.Inner != "" && inner.IsObject() {
		root = inner
	}
	o := outlineOf(root)
	return apply(joined[:o.end], o.start, o.edits(joined, s)), nil
}
