package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// claudeEvent is one line of claude's output. cursor-agent's lines have the same form, with ToolCall added.
type claudeEvent struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	Parent        string `json:"parent_tool_use_id"`
	Subagent      string `json:"subagent_type"`
	Message       claudeMessage
	ToolCall      json.RawMessage `json:"tool_call"`

	Attempt     int
	ErrorStatus int `json:"error_status"`
	Error       string
	Content     string
	RateLimit   struct{ Status string } `json:"rate_limit_info"`
	CallID      string                  `json:"tool_use_id"`
	Tasks       [64]struct {
		Type string `json:"task_type"`
	}
	Servers [32]struct{ Name, Status string } `json:"mcp_servers"`

	Result     string
	Errors     [1]string
	IsError    bool     `json:"is_error"`
	Turns      *int     `json:"num_turns"`
	StopReason string   `json:"stop_reason"`
	EndReason  string   `json:"terminal_reason"`
	Cost       *float64 `json:"total_cost_usd"`
}

// claudeMessage is a message of the conversation or, in a denial, its reason.
type claudeMessage struct {
	Reason  string `json:"-"`
	Model   string
	Content [16]struct {
		Type, Text, Name, ID string
		Input                toolInput
		CallID               string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
		Content              string
	}
}

func (m *claudeMessage) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &m.Reason)
	}
	type fields claudeMessage
	decode(data, (*fields)(m))
	return nil
}

// claudeState is what is known of claude's work in the background.
type claudeState struct {
	answered  bool // a result has come, and no turn has begun since
	commands  int
	subagents int
	asked     bool // the model has been heard from
}

// Stage says whether the agent, if it has not exited, is done. Only claude
// stays after its answer: while a task of its own lives, it waits to go on.
func (d *Decoder) Stage() Stage {
	switch c := d.claude; {
	case !c.answered || c.subagents > 0:
		return Working
	case c.commands > 0:
		return Awaiting
	}
	return Over
}

func readClaude(d *Decoder, line []byte) bool {
	var e claudeEvent
	if !decode(line, &e) {
		return false
	}
	d.session(e.Session)
	switch e.Type {
	case "assistant":
		readClaudeMessage(d, &e)
	case "user":
		for _, block := range e.Message.Content {
			d.toolEnded(block.CallID, failedIf(block.IsError), strings.TrimPrefix(block.Content, "<tool_use_error>"))
		}
	case "system":
		readClaudeSystem(d, &e)
	case "result":
		readClaudeResult(d, &e)
	}
	if e.RateLimit.Status == "rejected" {
		d.warn("the subscription's usage limit is reached")
	}
	return true
}

func readClaudeMessage(d *Decoder, e *claudeEvent) {
	subagent := ""
	if e.Parent == "" {
		d.reopen()
		d.claude.answered = false
	} else {
		subagent = cmp.Or(e.Subagent, "subagent")
	}
	fromModel := e.Message.Model != "<synthetic>"
	d.claude.asked = d.claude.asked || fromModel
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "tool_use":
			d.tool(call{block.ID, block.Name, block.Input.target(), subagent})
		case block.Type != "text" || subagent != "":
		case fromModel:
			d.say(block.Text)
		default:
			d.warn(block.Text)
		}
	}
}

func readClaudeSystem(d *Decoder, e *claudeEvent) {
	switch e.Subtype {
	case "init": // sent at the start of each turn
		d.claude.answered = false
		for _, server := range e.Servers {
			if server.Status == "failed" && !d.claude.asked {
				d.inform("the MCP server " + server.Name + " did not start")
			}
		}
	case "api_retry":
		d.warn(fmt.Sprintf("retry %d after %d %s", e.Attempt, e.ErrorStatus, e.Error))
	case "permission_denied":
		d.toolEnded(e.CallID, ToolDenied, e.Message.Reason)
	case "compact_boundary":
		d.inform(compacted)
	case "model_fallback", "model_refusal_fallback":
		d.warn(e.Content)
	case "background_tasks_changed":
		d.claude.commands, d.claude.subagents = 0, 0
		for _, task := range e.Tasks {
			switch {
			case strings.Contains(task.Type, "bash") || strings.Contains(task.Type, "monitor"):
				d.claude.commands++
			case task.Type != "":
				d.claude.subagents++
			}
		}
	}
}

func readClaudeResult(d *Decoder, e *claudeEvent) {
	words := cmp.Or(e.Result, e.Errors[0])
	gaveUp := func(why string) { d.finish(false, strings.TrimSuffix(why+": "+words, ": ")) }
	switch {
	case e.IsError || strings.HasPrefix(e.Subtype, "error"):
		d.finish(false, cmp.Or(words, strings.TrimPrefix(e.Subtype, "success")))
	case e.Turns != nil && *e.Turns == 0 && !d.claude.asked:
		gaveUp("the model was never asked")
	case e.StopReason == "refusal" || e.StopReason == "max_tokens" || e.StopReason == "model_context_window_exceeded":
		gaveUp("the model stopped early (" + e.StopReason + ")")
	case e.EndReason != "" && e.EndReason != "completed":
		gaveUp("claude stopped early (" + e.EndReason + ")")
	default:
		d.result.Acted = d.result.Acted || e.Result != ""
		d.finishWithAnswer()
	}
	if e.Result != "" {
		d.setText(e.Result)
	}
	if e.Cost != nil {
		d.cost(*e.Cost)
		d.result.CostIsTotal = true
	}
	d.claude.answered = true
}
