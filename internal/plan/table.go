package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var (
	tableRule    = regexp.MustCompile(`^\|?\s*:?-+:?\s*(?:\|\s*:?-+:?\s*)*\|?$`)
	titleColumns = []string{"task", "title", "item", "description", "name"}
)

// table reads the rest of a paragraph as a table, if its line i is the header of one.
func (r *markdown) table(n ast.Node, i int, owner *unit) bool {
	if i+1 >= n.Lines().Len() {
		return false
	}
	if rule := r.source(r.line(n, i+1)); !strings.Contains(rule, "|") || !tableRule.MatchString(rule) {
		return false
	}
	if line := r.line(n, i); scanBox(r.text, line.start, line.end, false) != nil {
		return false
	}
	var columns []string
	for _, c := range r.cells(r.line(n, i)) {
		columns = append(columns, foldKey(r.source(c)))
	}
	for i += 2; i < n.Lines().Len() && !r.full(); i++ {
		r.row(r.line(n, i), columns, owner)
	}
	return true
}

func (r *markdown) cells(row span) []span {
	var cells []span
	from := row.start
	for i := row.start; i < row.end && len(cells) < 256; i++ {
		switch r.text[i] {
		case '\\':
			i++
		case '|':
			if i > row.start {
				cells = append(cells, trimmed(r.text, span{from, i}))
			}
			from = i + 1
		}
	}
	if from < row.end {
		cells = append(cells, trimmed(r.text, span{from, row.end}))
	}
	return cells
}

// row makes an item of a row that has a box, or adds its boxes to owner.
func (r *markdown) row(line span, columns []string, owner *unit) {
	head := label{place: inTable, noteAt: line.end}
	var aside, id string
	if i := strings.Index(r.text[line.start:line.end], "| "+asideLabel+":"); i >= 0 {
		aside = oneLine(strings.Trim(r.text[line.start+i:line.end], "| "))
		line.end = line.start + i + 1
	}
	var boxes []*box
	var fields []string
	named := false
	for i, c := range r.cells(line) {
		column := ""
		if i < len(columns) {
			column = columns[i]
		}
		at := c.start + len(looseBullet.FindString(r.text[c.start:c.end]))
		if b := scanBox(r.text, at, c.end, false); b != nil && !r.isTag(b) {
			boxes = append(boxes, b)
			c = b.text
		}
		switch text := r.source(c); {
		case text == "":
		case column == "id" || column == "#":
			id = plainTitle(text)
		case !named && slices.Contains(titleColumns, column):
			head.text = c
			named = true
		default:
			if head.text == (span{}) && !slices.Contains(noteKeys, column) {
				head.text = c
			}
			fields = append(fields, clip(column, 16)+": "+strings.ReplaceAll(text, `\|`, "|"))
		}
	}
	if head.text == (span{}) {
		head.text = span{line.start, line.start}
	}
	title := r.source(head.text)
	name := normal(id + " " + title)
	u := owner
	if len(boxes) == 0 && openCell.MatchString(r.source(line)) && !r.here().legend {
		r.addUnread(line.start)
	}
	if u == nil && len(boxes) == 0 {
		return
	} else if u == nil {
		u = r.begin(head, title)
		if id != "" {
			u.ID = id
			u.name = name
		}
	}
	for _, b := range boxes {
		b.label = head
		b.name = short(name)
		r.addBox(u, b)
	}
	u.aside = cmp.Or(u.aside, aside)
	if owner != nil { // a table inside an item describes it, and sets none of its fields
		u.asks = append(u.asks, name)
	}
	for _, f := range fields {
		if key, _ := cutField(f); owner == nil {
			r.readField(u, f)
		} else if !slices.Contains(noteKeys, key) {
			u.asks = append(u.asks, normal(f))
		}
	}
}
