package agents

import (
	"cmp"
	"fmt"
	"strings"
)

type openCodePart struct {
	Text, Tool, Reason, CallID string
	Synthetic                  bool
	Cost                       *float64
	Metadata                   struct {
		Compacted bool `json:"compaction_continue"`
	}
	State struct {
		Status, Error string
		Input         toolInput
		Metadata      struct{ Exit int }
	}
}

// opencode has no closing summary: its last step gives the reason "stop".
func readOpenCode(d *Decoder, line []byte) bool {
	var e struct {
		Type, SessionID string
		Part            openCodePart
		Error           struct {
			Name string
			Data struct{ Message string }
		}
	}
	if !decode(line, &e) {
		return false
	}
	d.session(e.SessionID)
	switch e.Type {
	case "step_start":
		d.reopen()
	case "text":
		if e.Part.Metadata.Compacted {
			d.inform(compacted)
		} else if !e.Part.Synthetic {
			d.say(e.Part.Text)
		}
	case "tool_use":
		readOpenCodeCall(d, e.Part)
	case "step_finish":
		readOpenCodeStep(d, e.Part)
	case "error":
		reason := cmp.Or(e.Error.Data.Message, e.Error.Name)
		d.warn(reason)
		d.finish(false, reason)
	}
	return true
}

// readOpenCodeCall reads a call that has already ended.
func readOpenCodeCall(d *Decoder, part openCodePart) {
	id := cmp.Or(part.CallID, part.Tool)
	state := part.State
	d.tool(call{id: id, tool: part.Tool, target: state.Input.target()})
	switch {
	case state.Metadata.Exit != 0:
		d.toolEnded(id, ToolFailed, fmt.Sprint("exit code ", state.Metadata.Exit))
	case strings.HasPrefix(state.Error, "The user has specified a rule") ||
		strings.HasPrefix(state.Error, "The user rejected"):
		d.toolEnded(id, ToolDenied, state.Error)
	default:
		d.toolEnded(id, failedIf(state.Status == "error"), state.Error)
	}
}

func readOpenCodeStep(d *Decoder, part openCodePart) {
	if part.Cost != nil {
		d.cost(d.result.CostUSD + *part.Cost)
	}
	switch {
	case part.Reason == "tool-calls" || d.result.Failed:
	case part.Reason == "stop":
		d.finishWithAnswer()
	default:
		d.finish(false, "the model stopped early: "+part.Reason)
	}
}
