package agents

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

const (
	maxEventLine = 8 << 20 // a longer line is passed over
	maxEventText = 2 << 10
	maxFinalText = 64 << 10
	maxBurst     = 16 // Output events from one run of plain lines in one write
)

// A Decoder reads an agent's stdout, in bounded memory. It is not safe for
// concurrent use.
type Decoder struct {
	format  Format
	onEvent func(Event)
	line    []byte // the start of an unfinished line
	tooLong bool
	stdout  tail

	result   Result
	finished bool             // the final event has come
	trouble  string           // the latest, in case the final event gives no reason
	calls    map[string]Event // those under way, by id
	claude   claudeState
	message  tail // the pieces of the message under way
}

// NewDecoder returns a Decoder that calls onEvent, if not nil, from within
// Write and Result. A Plain decoder changes to a known format when it meets one
// of that format's events. Of a flood of plain lines, only some become events.
func NewDecoder(format Format, onEvent func(Event)) *Decoder {
	if readers[format] == nil {
		format = Plain
	}
	return &Decoder{format: format, onEvent: onEvent, calls: map[string]Event{}}
}

// Write never fails.
func (d *Decoder) Write(p []byte) (int, error) {
	n := len(p)
	if d.format == Plain {
		d.stdout.add(p)
	}
	for len(p) > 0 {
		if len(d.line) == 0 && p[0] != '{' {
			// Take every whole line up to the next possible event in one step.
			end := bytes.Index(p, []byte("\n{"))
			if end < 0 {
				end = bytes.LastIndexByte(p, '\n')
			}
			if end >= 0 {
				d.output(p[:end])
				p = p[end+1:]
				continue
			}
		}
		part, rest, whole := bytes.Cut(p, []byte("\n"))
		d.hold(part)
		if whole {
			d.endLine()
		}
		p = rest
	}
	return n, nil
}

func (d *Decoder) hold(part []byte) {
	first := d.line
	if len(first) == 0 {
		first = part
	}
	limit := maxEventText + 1
	if bytes.HasPrefix(first, []byte("{")) {
		limit = maxEventLine
	}
	if room := limit - len(d.line); len(part) > room {
		part, d.tooLong = part[:room], true
	}
	d.line = append(d.line, part...)
}

func (d *Decoder) endLine() {
	if d.tooLong || !d.event(d.line) {
		d.output(d.line)
	}
	d.line, d.tooLong = d.line[:0], false
}

// output reports the last few of some plain lines.
func (d *Decoder) output(lines []byte) {
	if d.onEvent == nil {
		return
	}
	start := len(lines)
	for n := 0; n < maxBurst && start >= 0; n++ {
		start = bytes.LastIndexByte(lines[:start], '\n')
	}
	for line := range bytes.Lines(lines[start+1:]) {
		d.emit(Event{Kind: Output, Text: string(line[:min(len(line), maxEventText+1)])})
	}
}

// Succeeded reports whether the events so far end in a success.
func (d *Decoder) Succeeded() bool { return d.finished && !d.result.Failed }

// Text is the agent's latest message.
func (d *Decoder) Text() string { return d.result.Text }

// Result ends the stream, and says how the agent ended given its exit code.
// Exit 0 proves nothing: a stream of events must also close with a success.
func (d *Decoder) Result(exitCode int) Result {
	if len(d.line) > 0 {
		d.endLine()
	}
	d.endMessage()
	r := d.result
	if d.format == Plain {
		r.Text = d.stdout.String()
	}
	r.Explained = r.Failed || d.trouble != ""
	switch {
	case r.Failed:
	case d.format == OpenCode && d.finished && d.trouble != "" && exitCode == 1: // its code for an error that it then got over
	case exitCode != 0:
		r.Failed, r.Reason = true, fmt.Sprintf("exit code %d", exitCode)
	case d.format != Plain && !d.finished:
		r.Failed, r.Reason = true, "the agent's output ended with no final event"
	}
	if r.Failed && !d.finished && d.trouble != "" {
		r.Reason += ", after: " + d.trouble
	}
	return r
}

// tail keeps the end of a text.
type tail struct{ buf []byte }

func (t *tail) add(p []byte) {
	const keep = maxFinalText + 1 // the extra byte shows that there was more
	if len(t.buf) > 4*keep {
		t.buf = slices.Delete(t.buf, 0, len(t.buf)-keep)
	}
	t.buf = append(t.buf, p[max(len(p)-keep, 0):]...)
}

// String begins at a line's start, or else with "…".
func (t *tail) String() string {
	if len(t.buf) <= maxFinalText {
		return string(bytes.TrimSpace(t.buf))
	}
	end := bytes.TrimRight(t.buf[len(t.buf)-maxFinalText:], " \t\r\n")
	if _, lines, ok := bytes.Cut(end, []byte("\n")); ok {
		return string(bytes.TrimSpace(lines))
	}
	return "…" + strings.ToValidUTF8(string(end[min(len("…"), len(end)):]), "")
}

// Promised reports whether the last line of a final message is exactly
// <promise>word</promise>, blanks aside. An empty word is never promised.
func Promised(message, word string) bool {
	message, word = strings.TrimSpace(message), strings.TrimSpace(word)
	last := strings.TrimSpace(message[strings.LastIndexByte(message, '\n')+1:])
	last, opened := strings.CutPrefix(last, "<promise>")
	last, closed := strings.CutSuffix(last, "</promise>")
	return word != "" && opened && closed && strings.TrimSpace(last) == word
}
