package strictjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
)

// Value is one value of a parsed document. The zero Value stands for a
// missing one, and every method accepts it.
type Value struct {
	doc *document
	at  int32
}

// Span is where v starts and ends in the document's text.
func (v Value) Span() (start, end int) {
	if v.doc == nil {
		return 0, 0
	}
	t := v.doc.tokens[v.at]
	return int(t.start), int(t.end)
}

// Raw is v as it was written.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	start, end := v.Span()
	return v.doc.text[start:end]
}

func (v Value) starts(c byte) bool { return v.doc != nil && v.doc.text[v.doc.tokens[v.at].start] == c }

// Exists reports whether v was written, even as null.
func (v Value) Exists() bool { return v.doc != nil }

// IsSet reports whether v exists and is not null.
func (v Value) IsSet() bool { return v.Exists() && !v.starts('n') }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.starts('{') }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.starts('[') }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.starts('"') }

// IsTrue reports whether v is the literal true.
func (v Value) IsTrue() bool { return v.starts('t') }

// IsFalse reports whether v is the literal false.
func (v Value) IsFalse() bool { return v.starts('f') }

// Text is the decoded string, or "" if v is not one.
func (v Value) Text() (s string) {
	if !v.IsString() {
		return ""
	}
	raw := v.Raw()
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	_ = json.Unmarshal(raw, &s) // Parse checked it
	return s
}

// Int reads a number written with no fraction or exponent.
func (v Value) Int() (int64, bool) {
	if len(v.Raw()) > 20 {
		return 0, false
	}
	n, err := strconv.ParseInt(string(v.Raw()), 10, 64)
	return n, err == nil
}

// Fields yields an object's decoded keys and their values, in order.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for i := v.at + 1; i < v.doc.tokens[v.at].next; i = v.doc.tokens[i+1].next {
			if !yield(v.doc.keys[v.doc.tokens[i].key], Value{v.doc, i + 1}) {
				return
			}
		}
	}
}

// Get returns the field with exactly this key.
func (v Value) Get(key string) Value {
	for k, field := range v.Fields() {
		if k == key {
			return field
		}
	}
	return Value{}
}

// Items yields an array's elements. Lenient servers read any other value as
// a list of one, so Items does too; null and a missing value yield nothing.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			if v.IsSet() {
				yield(v)
			}
			return
		}
		for i := v.at + 1; i < v.doc.tokens[v.at].next; i = v.doc.tokens[i].next {
			if !yield(Value{v.doc, i}) {
				return
			}
		}
	}
}
