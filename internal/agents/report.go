package agents

import (
	"cmp"
	"io"
	"strings"
)

// The methods here are what a format's reader can report to its Decoder.

const (
	maxOpenCalls = 256
	maxWhy       = 160
	compacted    = "the conversation was compacted"
)

func (d *Decoder) emit(e Event) {
	e.Text = short(e.Text, maxEventText)
	e.Tool = short(e.Tool, maxWhy)
	e.Subagent = short(e.Subagent, maxWhy)
	e.Why, _, _ = strings.Cut(short(e.Why, maxWhy), "\n")
	if d.onEvent != nil && (e.Text != "" || e.Tool != "") {
		d.onEvent(e)
	}
}

// short cuts s between words where it can, so as not to halve a secret that the
// cleaner would then miss.
func short(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit]
		if i := strings.LastIndexAny(s, " \t\n"); i > 0 {
			s = s[:i]
		}
		s = strings.ToValidUTF8(s, "") + "…"
	}
	return strings.TrimSpace(s)
}

// inform reports a notice that is never taken as the reason for a failure.
func (d *Decoder) inform(text string) { d.emit(Event{Kind: Notice, Text: text}) }

// warn reports trouble, which is the reason for a failure that gives none.
func (d *Decoder) warn(text string) {
	d.trouble = short(text, maxEventText)
	d.inform(text)
}

func (d *Decoder) say(text string) {
	if strings.TrimSpace(text) != "" {
		d.result.Acted = true
		d.emit(Event{Kind: Say, Text: text})
		d.setText(text)
	}
}

func (d *Decoder) setText(text string) { d.result.Text = finalText(text) }

// addToMessage takes the next piece of a message that comes in pieces.
func (d *Decoder) addToMessage(piece string) {
	_, _ = io.WriteString(d.message, piece) // never fails
}

// endMessage says the message that has come in pieces.
func (d *Decoder) endMessage() {
	d.say(finalText(d.message.String()))
	d.message = newTail()
}

// A call is one use of a tool.
type call struct{ id, tool, target, subagent string }

// tool reports a call. Unless a subagent made it, what was said before is no longer the final message.
func (d *Decoder) tool(c call) {
	if c.subagent == "" {
		d.endMessage()
		d.result.Text = ""
	}
	d.result.Acted = true
	e := Event{
		Kind: Tool, Tool: short(c.tool, maxWhy), Text: short(c.target, maxEventText),
		Subagent: short(c.subagent, maxWhy),
	}
	if len(d.calls) >= maxOpenCalls {
		clear(d.calls)
	}
	if c.id != "" && len(c.id) <= maxWhy {
		d.calls[c.id] = e
	}
	d.emit(e)
}

// toolEnded reports a call that failed or was denied, and forgets any other.
func (d *Decoder) toolEnded(id string, kind EventKind, why string) {
	e, open := d.calls[id]
	delete(d.calls, id)
	if !open || kind == Tool {
		return
	}
	e.Kind = kind
	e.Why = strings.TrimSpace(why)
	e.Text, _, _ = strings.Cut(short(e.Text, maxWhy/2), "\n")
	if kind == ToolDenied {
		d.result.Denied++
		d.result.Denial = cmp.Or(d.result.Denial, strings.TrimSpace(e.Tool+" "+e.Text)+" ("+short(e.Why, maxWhy)+")")
	}
	d.emit(e)
}

// failedIf gives toolEnded its kind: ToolFailed, or Tool for a call that went well.
func failedIf(failed bool) EventKind {
	if failed {
		return ToolFailed
	}
	return Tool
}

func (d *Decoder) session(id string) {
	if sessionID.MatchString(id) {
		d.result.SessionID = id
	}
}

func (d *Decoder) cost(usd float64) {
	const absurd = 1e9 // keeps sums finite, and so fit for JSON
	if usd >= 0 && usd < absurd {
		d.result.CostUSD = usd
		d.result.HasCost = true
	}
}

// reopen notes that work goes on, so another final event is due.
func (d *Decoder) reopen() {
	d.finished = false
	d.result.Failed = false
	d.result.Reason = ""
}

func (d *Decoder) finish(ok bool, reason string) {
	d.endMessage()
	d.finished = true
	d.result.Failed = !ok
	d.result.Reason = ""
	if !ok {
		d.result.Reason = cmp.Or(short(reason, maxEventText), d.trouble, "the agent reported a failure")
	}
}

// finishWithAnswer is a success only if the agent did or said anything at all.
func (d *Decoder) finishWithAnswer() {
	d.endMessage()
	d.finish(d.result.Acted, cmp.Or(d.trouble, "the agent ended without a word or a tool call"))
}
