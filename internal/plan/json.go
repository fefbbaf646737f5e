package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// readJSON lets encoding/json judge the syntax, then notes where each value stands.
func (p *Plan) readJSON() (*node, error) {
	src := standardJSON(p.text)
	if !json.Valid(src) {
		err := json.Unmarshal(src, new(json.RawMessage))
		at := len(src)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at = int(syntax.Offset)
		}
		return nil, p.errorAt(max(at-1, 0), "correct the JSON at that line", "invalid JSON: %v", err)
	}
	w := &jsonWalk{src: string(src)}
	return w.value(), nil
}

// standardJSON blanks comments, trailing commas and no-break spaces, so that offsets stay.
func standardJSON(text string) []byte {
	src := []byte(text)
	comma := -1
	for i := 0; i < len(src); i++ {
		n := 0
		switch rest := text[i:]; {
		case rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r' || rest[0] == '\n':
		case rest[0] == '"':
			i, comma = stringEnd(text, i)-1, -1
		case strings.HasPrefix(rest, "\u00a0"):
			n = len("\u00a0")
		case strings.HasPrefix(rest, "//"):
			if n = strings.IndexAny(rest, "\r\n"); n < 0 {
				n = len(rest)
			}
		case strings.HasPrefix(rest, "/*"):
			if n = strings.Index(rest[2:], "*/") + 4; n < 4 {
				return src
			}
		case rest[0] == ',':
			comma = i
		default:
			if comma >= 0 && (rest[0] == ']' || rest[0] == '}') {
				src[comma] = ' '
			}
			comma = -1
		}
		if n > 0 {
			copy(src[i:], bytes.Repeat([]byte(" "), n))
			i += n - 1
		}
	}
	return src
}

// stringEnd is the offset after the double-quoted string that begins at i.
func stringEnd(text string, i int) int {
	for i++; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

// jsonWalk walks JSON that is known to be valid.
type jsonWalk struct {
	src string
	at  int
}

func (w *jsonWalk) skip() byte {
	for strings.IndexByte(" \t\r\n,:", w.src[w.at]) >= 0 {
		w.at++
	}
	return w.src[w.at]
}

func (w *jsonWalk) string() string {
	start := w.at
	w.at = stringEnd(w.src, start)
	raw := textfile.Readable(w.src[start:w.at])
	s := raw[1 : len(raw)-1]
	if strings.Contains(s, `\`) {
		var decoded string
		_ = json.Unmarshal([]byte(raw), &decoded) // known to be valid
		return decoded
	}
	return s
}

func (w *jsonWalk) value() *node {
	c := w.skip()
	n := &node{span: span{start: w.at}, flow: true}
	switch c {
	case '"':
		n.value = w.string()
	case '[':
		n.kind = array
		for w.at++; w.skip() != ']'; {
			n.values = append(n.values, w.value())
		}
		w.at++
	case '{':
		n.kind = object
		for w.at++; w.skip() != '}'; {
			at := w.at
			key := foldKey(w.string())
			m := w.value()
			m.key, m.keyAt = key, at
			n.values = append(n.values, m)
		}
		w.at++
	default:
		for w.at < len(w.src) && strings.IndexByte(" \t\r\n,]}", w.src[w.at]) < 0 {
			w.at++
		}
		if s := w.src[n.start:w.at]; s != "null" {
			n.value = strings.TrimSuffix(s, ".0") // some tools write every number with a point
		}
	}
	n.end = w.at
	return n
}
