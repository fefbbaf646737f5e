package plan

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// readYAML returns the file's one document, or nil if it has only comments.
func (p *Plan) readYAML() (*node, error) {
	dec := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(p.text, ":\u00a0", ": ")))
	w := &yamlWalk{text: p.text, line: 1, column: 1}
	var root *node
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, p.yamlError(err)
		}
		if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
			continue
		}
		n := w.node(doc.Content[0])
		if root != nil {
			return nil, p.errorAt(n.start, "keep the plan in one document", "a second YAML document begins")
		}
		root = n
	}
}

// yamlError names a tab that indents, and supplies the line where the parser leaves it out: for a
// control character, and on the first line.
func (p *Plan) yamlError(err error) error {
	const fix = "correct the YAML at that line; indent with spaces"
	cause := clip(strings.TrimPrefix(err.Error(), "yaml: "), 200)
	if at, ok := p.tabBehind(cause); ok {
		return p.errorAt(at, "indent with spaces", "a tab indents this line, and YAML allows only spaces")
	}
	if strings.HasPrefix(cause, "line ") || strings.Contains(cause, "anchor") {
		return hint.Errorf(fix, "%s: %s (invalid YAML)", p.name, cause)
	}
	at := strings.IndexFunc(p.text, func(r rune) bool {
		return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r)
	})
	return p.errorAt(max(at, 0), fix, "%s (invalid YAML)", cause)
}

// tabBehind finds the tab-indented line that caused a parser's error, if one did. The parser either
// gives that line and does not mention the tab, or mentions it and gives the line of the value above.
func (p *Plan) tabBehind(cause string) (at int, ok bool) {
	line := 1
	_, _ = fmt.Sscanf(cause, "line %d:", &line) // it gives no number for the first line
	for at = p.startOfLine(line); at < len(p.text); at = p.nextLine(at) {
		if strings.HasPrefix(strings.TrimLeft(p.text[at:], " "), "\t") {
			return at, true
		}
		if !strings.Contains(cause, "tab character") {
			break
		}
	}
	return 0, false
}

// yamlWalk turns the parser's lines and columns into offsets. It only moves forward.
type yamlWalk struct {
	text             string
	at, line, column int
}

// isBefore reports whether the walk has yet to reach y.
func (w *yamlWalk) isBefore(y *yaml.Node) bool {
	if w.line != y.Line {
		return w.line < y.Line
	}
	return w.column < y.Column
}

func (w *yamlWalk) seek(y *yaml.Node) int {
	for w.at < len(w.text) && w.isBefore(y) {
		r, n := utf8.DecodeRuneInString(w.text[w.at:])
		if strings.HasPrefix(w.text[w.at:], "\r\n") {
			n++
		}
		w.at += n
		w.column++
		if strings.ContainsRune("\r\n\u0085\u2028\u2029", r) {
			w.line++
			w.column = 1
		}
	}
	return w.at
}

func (w *yamlWalk) node(y *yaml.Node) *node {
	n := &node{span: span{w.seek(y), -1}, flow: y.Style&yaml.FlowStyle != 0}
	switch rest := w.text[n.start:]; y.Kind {
	case yaml.AliasNode:
		n.kind = alias
	case yaml.SequenceNode:
		n.kind = array
		for _, c := range y.Content {
			n.values = append(n.values, w.node(c))
		}
	case yaml.MappingNode:
		n.kind = object
		for i := 0; i+1 < len(y.Content); i += 2 {
			at := w.seek(y.Content[i])
			m := w.node(y.Content[i+1])
			m.name = y.Content[i].Value
			m.key = foldKey(m.name)
			m.keyAt = at
			n.values = append(n.values, m)
		}
	default:
		if y.Tag != "!!null" {
			n.value = y.Value
		}
		switch {
		case y.Style == 0 && y.Anchor == "" && strings.HasPrefix(rest, y.Value):
			n.end = n.start + len(y.Value)
		case strings.HasPrefix(rest, `"`):
			n.end = stringEnd(w.text, n.start)
		case strings.HasPrefix(rest, "'"+y.Value+"'"):
			n.end = n.start + len(y.Value) + 2
		}
	}
	return n
}

// yamlSpans finds the source of each entry of a list that ends by limit. In a block list that is
// whole lines, from the entry's dash.
func (p *Plan) yamlSpans(list *node, limit int) {
	for i := len(list.values) - 1; i >= 0; i-- {
		e := list.values[i]
		if !list.flow {
			dash := strings.LastIndexByte(p.text[:e.start], '-')
			e.start = p.lineStart(max(dash, 0))
		}
		e.end = max(limit, e.start)
		limit = e.start
	}
	if len(list.values) == 0 || list.flow {
		return
	}
	last := list.values[len(list.values)-1]
	for last.end > last.start { // what follows the list is not its last entry's
		from := p.lineStart(last.end - 1)
		line := strings.TrimRight(p.text[from:last.end], " \t\r\n")
		isContent := line != "" && line != "..." && line != "---" && line[0] != '#'
		if from <= last.start || isContent {
			break
		}
		last.end = from
	}
}
