package agents

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/tail"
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
	stdout  *tail.Buffer // the end of plain output

	result   Result
	finished bool             // the final event has come
	trouble  string           // the latest warning, in case the final event gives no reason
	calls    map[string]Event // those under way, by id
	claude   claudeState
	message  *tail.Buffer // the pieces of the message under way
}

// NewDecoder returns a Decoder that calls onEvent, if not nil, from within
// Write and Result. A Plain decoder changes to a known format when it meets one
// of that format's events. Of a flood of plain lines, only some become events.
func NewDecoder(format Format, onEvent func(Event)) *Decoder {
	if readers[format] == nil {
		format = Plain
	}
	return &Decoder{format: format, onEvent: onEvent, calls: map[string]Event{}, stdout: newTail(), message: newTail()}
}

// Write never fails.
func (d *Decoder) Write(p []byte) (int, error) {
	n := len(p)
	if d.format == Plain {
		_, _ = d.stdout.Write(p) // never fails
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

// hold keeps a part of an unfinished line, up to the limit for an event or for plain text.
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
		part = part[:room]
		d.tooLong = true
	}
	d.line = append(d.line, part...)
}

func (d *Decoder) endLine() {
	if d.tooLong || !d.event(d.line) {
		d.output(d.line)
	}
	d.line = d.line[:0]
	d.tooLong = false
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
		r.Text = finalText(d.stdout.String())
	}
	r.Explained = r.Failed || d.trouble != ""
	switch {
	case r.Failed:
	case d.format == OpenCode && d.finished && d.trouble != "" && exitCode == 1:
		// opencode exits with 1 after any error, even one that it got over.
	case exitCode != 0:
		r.Failed = true
		r.Reason = fmt.Sprintf("exit code %d", exitCode)
	case d.format != Plain && !d.finished:
		r.Failed = true
		r.Reason = "the agent's output ended with no final event"
	}
	if r.Failed && !d.finished && d.trouble != "" {
		r.Reason += ", after: " + d.trouble
	}
	return r
}

// newTail keeps one byte more than finalText does, which shows finalText that there was more.
func newTail() *tail.Buffer { return tail.New(maxFinalText + 1) }

// finalText returns the end of a text. What is cut begins at a line's start, or else with "…".
func finalText(text string) string {
	if len(text) <= maxFinalText {
		return strings.TrimSpace(text)
	}
	end := strings.TrimRight(text[len(text)-maxFinalText:], " \t\r\n")
	if _, lines, ok := strings.Cut(end, "\n"); ok {
		return strings.TrimSpace(lines)
	}
	return "…" + strings.ToValidUTF8(end[min(len("…"), len(end)):], "")
}

// Promised reports whether the last line of a final message is exactly
// <promise>word</promise>, blanks aside. An empty word is never promised.
func Promised(message, word string) bool {
	message = strings.TrimSpace(message)
	word = strings.TrimSpace(word)
	last := strings.TrimSpace(message[strings.LastIndexByte(message, '\n')+1:])
	last, opened := strings.CutPrefix(last, "<promise>")
	last, closed := strings.CutSuffix(last, "</promise>")
	return word != "" && opened && closed && strings.TrimSpace(last) == word
}
