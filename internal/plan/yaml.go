package plan

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// readYAML returns the file's one document, or nil if it has only comments.
// YAML forbids tabs for indenting and people use them, so a file that fails is tried with the usual widths.
func (p *Plan) readYAML() (*node, error) {
	root, err := p.decodeYAML(0)
	if err != nil && strings.Contains(p.text, "\t") {
		for _, width := range []int{2, 4} {
			if root, err := p.decodeYAML(width); err == nil {
				return root, nil
			}
		}
	}
	return root, err
}

var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

func (p *Plan) decodeYAML(tab int) (*node, error) {
	src := strings.ReplaceAll(textfile.Readable(p.text), ":\u00a0", ": ")
	if tab > 0 {
		src = indentation.ReplaceAllStringFunc(readable(src), func(s string) string { return strings.ReplaceAll(s, "\t", "    "[:tab]) })
	}
	dec := yaml.NewDecoder(strings.NewReader(src))
	w := &yamlWalk{text: p.text, line: 1, column: 1, tab: tab}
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

// yamlError supplies the line where the parser leaves it out: for a control character, and on the first.
func (p *Plan) yamlError(err error) error {
	const fix = "correct the YAML at that line; indent with spaces"
	cause := clip(strings.TrimPrefix(err.Error(), "yaml: "), 200)
	if strings.HasPrefix(cause, "line ") || strings.Contains(cause, "anchor") {
		return hint.Errorf(fix, "%s: %s (invalid YAML)", p.name, cause)
	}
	at := strings.IndexFunc(p.text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) })
	return p.errorAt(max(at, 0), fix, "%s (invalid YAML)", cause)
}

// yamlWalk turns the parser's lines and columns into offsets. It only moves forward.
type yamlWalk struct {
	text             string
	at, line, column int
	tab              int  // the width that the parser was given for a tab that indents, or 0
	indented         bool // the line's indentation is behind
}

func (w *yamlWalk) seek(y *yaml.Node) int {
	for w.at < len(w.text) && (w.line < y.Line || w.line == y.Line && w.column < y.Column) {
		r, n := utf8.DecodeRuneInString(w.text[w.at:])
		if strings.HasPrefix(w.text[w.at:], "\r\n") {
			n++
		}
		w.at += n
		w.column++
		if w.indented = w.indented || r != ' ' && r != '\t'; r == '\t' && !w.indented && w.tab > 0 {
			w.column += w.tab - 1
		}
		if strings.ContainsRune("\r\n\u0085\u2028\u2029", r) {
			w.line, w.column, w.indented = w.line+1, 1, false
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
			m.key, m.keyAt = foldKey(y.Content[i].Value), at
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
		if from <= last.start || line != "" && line != "..." && line != "---" && line[0] != '#' {
			break
		}
		last.end = from
	}
}
