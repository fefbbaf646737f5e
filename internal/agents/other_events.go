package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

// The formats here are read from documentation alone.

var cursorTool = regexp.MustCompile(`"(\w+)ToolCall"\s*:`)

// readCursor reads events that look like claude's. Text may come in pieces, and
// the result runs every message of the turn together.
func readCursor(d *Decoder, line []byte) bool {
	var e claudeEvent
	if !decode(line, &e) {
		return false
	}
	d.session(e.Session)
	switch {
	case e.Type == "assistant":
		d.reopen()
		for _, block := range e.Message.Content {
			d.addToMessage(block.Text)
		}
	case e.Type == "tool_call" && e.Subtype == "started":
		if m := cursorTool.FindSubmatchIndex(e.ToolCall); m != nil {
			var started struct{ Args toolInput }
			// on failure, only the tool is shown
			_ = json.NewDecoder(bytes.NewReader(e.ToolCall[m[1]:])).Decode(&started)
			d.tool(call{tool: string(e.ToolCall[m[2]:m[3]]), target: started.Args.target()})
		}
	case e.Type == "result":
		ok := !e.IsError && !strings.HasPrefix(e.Subtype, "error")
		d.finish(ok, cmp.Or(e.Result, e.Errors[0], strings.TrimPrefix(e.Subtype, "success")))
		if d.result.Text == "" {
			d.setText(e.Result)
		}
	}
	return true
}

func readAgy(d *Decoder, line []byte) bool {
	var e struct {
		Event        string
		Conversation string `json:"conversation_id"`
		Step         struct {
			State string
			Type  string                         `json:"step_type"`
			Text  string                         `json:"text_delta"`
			Tool  string                         `json:"tool_name"`
			Info  struct{ Parameters toolInput } `json:"tool_info"`
		} `json:"step_update"`
		Result struct {
			Status, Response, Error string
			Conversation            string `json:"conversation_id"`
		}
	}
	if !decode(line, &e) {
		return false
	}
	d.session(cmp.Or(e.Conversation, e.Result.Conversation))
	switch {
	case e.Step.Type == "agent_response":
		d.reopen()
		d.addToMessage(e.Step.Text)
		if e.Step.State == "DONE" {
			d.endMessage()
		}
	case e.Step.Type == "tool" && e.Step.State != "ACTIVE":
		d.tool(call{tool: e.Step.Tool, target: e.Step.Info.Parameters.target()})
	case e.Event == "result":
		d.finish(e.Result.Status == "SUCCESS", cmp.Or(e.Result.Error, e.Result.Response, e.Result.Status))
		if d.result.Text == "" {
			d.setText(e.Result.Response)
		}
	}
	return true
}
