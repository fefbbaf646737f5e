package agents

import "cmp"

func readGemini(d *Decoder, line []byte) bool {
	var e struct {
		Type, Role, Content, Message, Status string
		Session                              string `json:"session_id"`
		Tool                                 string `json:"tool_name"`
		CallID                               string `json:"tool_id"`
		Parameters                           toolInput
		Error                                struct{ Type, Message string }
	}
	if !decode(line, &e) {
		return false
	}
	d.session(e.Session)
	switch e.Type {
	case "message":
		if e.Role == "assistant" {
			d.reopen()
			d.trouble = ""
			d.addToMessage(e.Content)
		}
	case "tool_use":
		d.trouble = ""
		d.tool(call{id: e.CallID, tool: e.Tool, target: e.Parameters.target()})
	case "tool_result":
		kind := failedIf(e.Status == "error")
		if e.Error.Type == "policy_violation" {
			kind = ToolDenied
		}
		d.toolEnded(e.CallID, kind, e.Error.Message)
	case "error":
		d.endMessage()
		d.warn(e.Message)
	case "result":
		// It reports a success when it stops at a loop, a hook's word or a full context window.
		d.endMessage()
		answered := d.result.Text != "" && d.trouble == ""
		reason := cmp.Or(e.Error.Message, d.trouble,
			"gemini stopped with no closing message, as it does when its context window is full")
		d.finish(e.Status == "success" && answered, reason)
	}
	return true
}
