// Package strictjson indexes a JSON document without copying it, and accepts
// only documents that every parser reads the same way: valid UTF-8, one value,
// and no key twice in an object, however it is escaped.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
)

// Limits on a document. Keys count as values.
const (
	maxDepth  = 200
	maxValues = 400_000
	maxKey    = 16 << 10 // bytes; keys, unlike values, are copied to be compared
)

// usualValues is the most that the index has room for at first.
const usualValues = 32_000

// token is a value's place in the text, and the index of the token that
// follows its last descendant. A key also has its index in document.keys.
type token struct{ start, end, next, key int32 }

type document struct {
	text   []byte
	tokens []token
	keys   []string // decoded, each once however often and in whatever spelling it is written
}

type parser struct {
	document
	pos        int
	keyIndex   map[string]int32
	lastObject []int32 // for each key, the last object that was found to have it, or -1
}

// Parse indexes text, which must not change while the result is in use.
func Parse(text []byte) (Value, error) {
	if len(text) > math.MaxInt32 || !utf8.Valid(text) {
		return Value{}, errors.New("not UTF-8 text")
	}
	p := &parser{keyIndex: map[string]int32{}}
	p.text = text
	// Most values are strings, so this is room enough, and growing would take as long as parsing.
	p.tokens = make([]token, 0, min(bytes.Count(text, []byte(`"`))*3/4, usualValues))
	if err := p.value(0); err != nil {
		return Value{}, err
	}
	p.skipSpace()
	if p.pos != len(text) {
		return Value{}, p.syntax()
	}
	return Value{&p.document, 0}, nil
}

func (p *parser) syntax() error { return fmt.Errorf("invalid JSON at byte %d", p.pos) }

func (p *parser) skipSpace() {
	for ; p.pos < len(p.text); p.pos++ {
		if c := p.text[p.pos]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return
		}
	}
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	p.skipSpace()
	if p.pos == len(p.text) {
		return 0
	}
	return p.text[p.pos]
}

func (p *parser) take(s string) bool {
	if end := p.pos + len(s); end <= len(p.text) && string(p.text[p.pos:end]) == s {
		p.pos = end
		return true
	}
	return false
}

func (p *parser) value(depth int) (err error) {
	if depth > maxDepth {
		return fmt.Errorf("JSON nested more than %d deep", maxDepth)
	}
	at := len(p.tokens)
	if at == maxValues {
		return fmt.Errorf("more than %d JSON values", maxValues)
	}
	c := p.peek()
	p.tokens = append(p.tokens, token{start: int32(p.pos)})
	ok := true
	switch c {
	case '{':
		err = p.members(depth, "}")
	case '[':
		err = p.members(depth, "]")
	case '"':
		ok = p.string()
	case 't', 'f', 'n':
		ok = p.take("true") || p.take("false") || p.take("null")
	default:
		ok = p.number()
	}
	if !ok {
		return p.syntax()
	}
	p.tokens[at].end = int32(p.pos)
	p.tokens[at].next = int32(len(p.tokens))
	if err == nil && c == '{' {
		return p.uniqueKeys(int32(at))
	}
	return err
}

func (p *parser) members(depth int, closer string) error {
	p.pos++
	p.skipSpace()
	if p.take(closer) {
		return nil
	}
	for {
		if closer == "}" {
			if p.peek() != '"' {
				return p.syntax()
			}
			if err := p.value(depth); err != nil {
				return err
			}
			if err := p.key(); err != nil {
				return err
			}
			p.skipSpace()
			if !p.take(":") {
				return p.syntax()
			}
		}
		if err := p.value(depth + 1); err != nil {
			return err
		}
		p.skipSpace()
		if p.take(closer) {
			return nil
		}
		if !p.take(",") {
			return p.syntax()
		}
	}
}

// key makes a key of the string that has just been read.
func (p *parser) key() error {
	last := Value{&p.document, int32(len(p.tokens) - 1)}
	raw := last.Raw()
	if len(raw) > maxKey {
		return fmt.Errorf("a JSON key longer than %d bytes", maxKey)
	}
	decoded := raw[1 : len(raw)-1]
	if bytes.IndexByte(decoded, '\\') >= 0 {
		decoded = []byte(last.Text())
	}
	index, known := p.keyIndex[string(decoded)]
	if !known {
		index = int32(len(p.keys))
		p.keys = append(p.keys, string(decoded))
		p.keyIndex[p.keys[index]] = index
		p.lastObject = append(p.lastObject, -1)
	}
	p.tokens[last.at].key = index
	return nil
}

// uniqueKeys checks an object that has been read to its end.
func (p *parser) uniqueKeys(object int32) error {
	for i := object + 1; i < p.tokens[object].next; i = p.tokens[i+1].next {
		key := p.tokens[i].key
		if p.lastObject[key] == object {
			return fmt.Errorf("the key %+.40q appears twice", p.keys[key])
		}
		p.lastObject[key] = object
	}
	return nil
}

// special marks the bytes that interrupt a string.
var special = func() (t [256]bool) {
	for c := range t {
		t[c] = c < ' ' || c == '"' || c == '\\'
	}
	return t
}()

func (p *parser) string() bool {
	text := p.text
	for i := p.pos + 1; i < len(text); i++ {
		if !special[text[i]] {
			continue
		}
		if text[i] == '"' {
			p.pos = i + 1
			return true
		}
		if text[i] != '\\' || i+1 == len(text) {
			return false
		}
		i++
		switch text[i] {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		case 'u':
			for range 4 {
				i++
				if i == len(text) || !isHex(text[i]) {
					return false
				}
			}
		default:
			return false
		}
	}
	return false
}

func isHex(c byte) bool { return ('0' <= c && c <= '9') || ('a' <= c|0x20 && c|0x20 <= 'f') }

func (p *parser) digits() bool {
	start := p.pos
	for p.pos < len(p.text) && '0' <= p.text[p.pos] && p.text[p.pos] <= '9' {
		p.pos++
	}
	return p.pos > start
}

func (p *parser) number() bool {
	p.take("-")
	if !p.take("0") && !p.digits() {
		return false
	}
	if p.take(".") && !p.digits() {
		return false
	}
	if p.take("e") || p.take("E") {
		if !p.take("+") {
			p.take("-")
		}
		return p.digits()
	}
	return true
}
