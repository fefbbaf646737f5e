package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/scanner"

	"github.com/tailscale/hujson"
)

const (
	maxJSONDepth = 10_000
	fixJSON      = "correct the JSON at that line"
)

// readJSON reads a span of the plan's plain bytes as JSON that may have comments and trailing commas.
func (p *Plan) readJSON(plain []byte, s span) (*node, error) {
	src := slices.Concat(plain[s.start:s.end], []byte("\n")) // the line break ends a last comment
	if err := p.checkJSONDepth(src, s.start); err != nil {
		return nil, err
	}
	root, err := hujson.Parse(src)
	if err != nil {
		return nil, p.jsonError(err, s)
	}
	return p.jsonNode(&root, s.start), nil
}

// checkJSONDepth keeps hujson, which recurses without a limit, from overflowing the stack.
func (p *Plan) checkJSONDepth(src []byte, base int) error {
	var s scanner.Scanner
	s.Init(bytes.NewReader(src))
	s.Mode = scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	s.Error = func(*scanner.Scanner, string) {} // hujson judges the syntax
	depth := 0
	for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
		switch token {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth > maxJSONDepth {
			return p.errorAt(base+s.Offset, fixJSON, "invalid JSON: exceeded max depth")
		}
	}
	return nil
}

// jsonError rewords an error of hujson's, which gives its line only as text.
func (p *Plan) jsonError(err error, s span) error {
	var line int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d", &line); scanErr == nil {
		err = errors.Unwrap(err)
	}
	// hujson quotes a bad string or number whole. encoding/json says what is wrong with it.
	if literal, ok := strings.CutPrefix(err.Error(), "invalid literal: "); ok {
		err = json.Unmarshal([]byte(literal), new(json.RawMessage))
	}
	return p.errorAt(min(p.startOfLine(p.lineAt(s.start)+line-1), s.end-1), fixJSON, "invalid JSON: %v", err)
}

// jsonNode converts a value whose offsets count from base.
func (p *Plan) jsonNode(v *hujson.Value, base int) *node {
	n := &node{span: span{base + v.StartOffset, base + v.EndOffset}, flow: true}
	switch value := v.Value.(type) {
	case *hujson.Array:
		n.kind = array
		for i := range value.Elements {
			n.values = append(n.values, p.jsonNode(&value.Elements[i], base))
		}
	case *hujson.Object:
		n.kind = object
		for i := range value.Members {
			member := &value.Members[i]
			m := p.jsonNode(&member.Value, base)
			m.name = p.jsonScalar(&member.Name, base)
			m.key = foldKey(m.name)
			m.keyAt = base + member.Name.StartOffset
			n.values = append(n.values, m)
		}
	default:
		n.value = p.jsonScalar(v, base)
	}
	return n
}

// jsonScalar takes a value from the file's own text, in which no-break spaces are as they were typed.
func (p *Plan) jsonScalar(v *hujson.Value, base int) string {
	source := p.text[base+v.StartOffset : base+v.EndOffset]
	switch {
	case source == "null":
		return ""
	case source[0] != '"':
		return strings.TrimSuffix(source, ".0") // some tools write every number with a point
	case strings.Contains(source, `\`):
		return hujson.Literal(source).String()
	}
	return source[1 : len(source)-1]
}
