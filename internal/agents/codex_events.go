package agents

import (
	"cmp"
	"fmt"
	"strings"
)

type codexItem struct {
	ID, Type, Status, Text, Message string
	Command, Query, Server, Tool    string
	Prompt                          string
	ExitCode                        int `json:"exit_code"`
	Error                           struct{ Message string }
	Changes                         [32]struct{ Path string }
}

func readCodex(d *Decoder, line []byte) bool {
	var e struct {
		Type, Message string
		Thread        string `json:"thread_id"`
		Error         struct{ Message string }
		Item          codexItem
	}
	if !decode(line, &e) {
		return false
	}
	d.session(e.Thread)
	switch e.Type {
	case "turn.started":
		d.reopen()
	case "item.started":
		if c, ok := e.Item.call(); ok {
			d.tool(c)
		}
	case "item.completed":
		readCodexItem(d, e.Item)
	case "error": // also sent for retries
		d.warn(e.Message)
	case "turn.completed":
		d.finishWithAnswer()
	case "turn.failed":
		d.finish(false, e.Error.Message)
	}
	return true
}

func readCodexItem(d *Decoder, item codexItem) {
	switch item.Type {
	case "agent_message":
		d.say(item.Text)
	case "error":
		d.warn(item.Message)
	}
	c, isCall := item.call()
	if !isCall {
		return
	}
	if _, started := d.calls[c.id]; !started {
		d.tool(c)
	}
	why := item.Error.Message
	if item.ExitCode != 0 {
		why = fmt.Sprint("exit code ", item.ExitCode)
	}
	if item.Status == "declined" {
		d.toolEnded(c.id, ToolDenied, why)
		return
	}
	d.toolEnded(c.id, failedIf(item.Status == "failed"), why)
}

func (item codexItem) call() (c call, ok bool) {
	c.id = cmp.Or(item.ID, item.Type)
	switch item.Type {
	case "command_execution":
		c.tool = "shell"
		c.target = item.Command
	case "mcp_tool_call":
		c.tool = strings.TrimPrefix(item.Server+"."+item.Tool, ".")
	case "collab_tool_call":
		c.tool, c.target = item.Tool, item.Prompt
	case "web_search":
		c.tool = "search"
		c.target = item.Query
	case "file_change":
		var paths []string
		for _, change := range item.Changes {
			if change.Path != "" {
				paths = append(paths, short(change.Path, maxWhy))
			}
		}
		c.tool = "edit"
		c.target = strings.Join(paths, ", ")
	default:
		return c, false
	}
	return c, true
}
