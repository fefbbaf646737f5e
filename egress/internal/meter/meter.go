// Package meter reads a provider's own usage figures from a reply as it
// passes, in bounded memory, and what its status and headers say about limits.
package meter

import (
	"bytes"
	"slices"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/prices"
)

const (
	maxEvent   = 512 << 10 // after long strings are left out
	maxString  = 128       // no figure or event type is longer
	maxMessage = 2048      // of an error
)

// Reading is what a reply has reported.
type Reading struct {
	Usage      prices.Usage
	InputKnown bool   // the input classes of Usage are the provider's
	Final      bool   // all of Usage is the provider's last word
	Ended      bool   // the reply reached its proper end
	Failure    string // the type of an error reported inside the reply
	Model      string // the model that the reply says served it

	Began    bool  // the model has started on its output, seen or not
	Streamed int64 // bytes of that output which have arrived, and so the most tokens that they are

	Tier     prices.Tier
	FellBack bool         // more than one model worked on it
	Cost     prices.Money // what the provider says that it charged; 0 if it does not say

	failure string // the JSON of the error
}

// Meter is an io.Writer for the body of one successful reply. How the body
// is split into writes makes no difference.
type Meter struct {
	api             filter.API
	stream          bool
	longCache       bool
	reading         Reading
	anthropic       anthropicUsage
	openAIUsage     openAIUsage
	geminiUsage     geminiUsage
	spoiled         bool // a figure could not be read, so none can be final
	noOutputCounted bool // the latest figure for output is 0

	event    []byte // the JSON of the current event, less its long strings
	overflow bool
	stringAt int // where the open string's text starts in event, or 0
	long     bool
	escaped  bool
	limit    int   // of the open string
	isOutput bool  // the open string is the model's
	output   int64 // bytes of such strings in the event

	column  int  // bytes seen of the line, up to the length of "data:"
	ignored bool // the line is not data
	afterCR bool
}

// New starts a meter for a server-sent stream or a plain JSON body. longCache
// says how to count cache writes whose lifetime the reply leaves out.
func New(api filter.API, stream, longCache bool) *Meter {
	return &Meter{api: api, stream: stream, longCache: longCache}
}

func (m *Meter) Write(p []byte) (int, error) {
	const data = "data:"
	for _, c := range p {
		afterCR := m.afterCR
		m.afterCR = c == '\r'
		switch {
		case !m.stream:
			m.add(c)
		case c == '\n' && afterCR:
		case c == '\n' || c == '\r':
			if m.column == 0 {
				m.dispatch()
			}
			m.column = 0
			m.ignored = false
		case m.column < len(data):
			m.ignored = m.ignored || c != data[m.column]
			m.column++
		case !m.ignored:
			m.add(c)
		}
	}
	return len(p), nil
}

// add appends one byte of JSON to the event.
func (m *Meter) add(c byte) {
	switch {
	case m.overflow:
		return
	case m.stringAt == 0:
		if c == '"' {
			m.openString()
		}
	case c == '"' && !m.escaped:
		m.stringAt = 0
		m.long = false
	default:
		m.escaped = c == '\\' && !m.escaped
		if m.isOutput {
			m.output++
		}
		if len(m.event)-m.stringAt >= m.limit {
			m.event = m.event[:m.stringAt]
			m.long = true
		}
		if m.long {
			return
		}
	}
	m.event = append(m.event, c)
	m.overflow = len(m.event) > maxEvent
}

// outputKeys hold the model's text, thoughts and arguments.
var outputKeys = []string{
	"text", "delta", "thinking", "partial_json", "content", "reasoning", "reasoning_content", "arguments",
}

func (m *Meter) openString() {
	m.stringAt = len(m.event) + 1
	key := lastKey(m.event)
	m.isOutput = slices.ContainsFunc(outputKeys, func(k string) bool { return k == string(key) })
	m.limit = maxString
	if string(key) == "message" {
		m.limit = maxMessage
	}
}

// lastKey returns the key whose value would follow this JSON, if any.
func lastKey(text []byte) []byte {
	text, ok := bytes.CutSuffix(bytes.TrimSpace(text), []byte(`":`))
	if !ok {
		return nil
	}
	return text[bytes.LastIndexByte(text, '"')+1:]
}

func (m *Meter) dispatch() {
	if m.overflow {
		m.spoiled = true
	} else if text := bytes.TrimSpace(m.event); len(text) > 0 {
		m.read(text)
	}
	m.event = m.event[:0]
	m.overflow = false
	m.stringAt = 0
	m.long = false
	m.escaped = false
	m.output = 0
}

// Finish returns the reading, once no more of the body will come.
func (m *Meter) Finish() Reading {
	unread := m.output // of an event that was cut
	before := m.reading.Streamed
	m.dispatch()
	r := m.reading
	r.Streamed = max(r.Streamed, before+unread)
	r.Began = r.Began || r.Streamed > 0 || m.spoiled
	if r.Began && m.noOutputCounted { // by a server that sends zeros
		r.Final = false
	}
	if m.spoiled {
		r.Final, r.InputKnown = false, false
	}
	return r
}
