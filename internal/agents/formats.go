package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// Each reader takes one line, and reports whether it was an event. Lists are
// read into arrays, which drop the excess, so a line cannot balloon in memory.
var readers = map[Format]func(*Decoder, []byte) bool{
	Claude: readClaude, Cursor: readCursor, Codex: readCodex,
	Gemini: readGemini, OpenCode: readOpenCode, Agy: readAgy,
}

func (d *Decoder) event(line []byte) bool {
	namesAKind := func() bool {
		return bytes.Contains(line, []byte(`"type"`)) || bytes.Contains(line, []byte(`"event"`))
	}
	if !bytes.HasPrefix(line, []byte("{")) || !namesAKind() {
		return false
	}
	if d.format == Plain {
		d.format = recognise(line)
		if d.format == Plain {
			return false
		}
	}
	return readers[d.format](d, line)
}

// decode tolerates a field of an unexpected type, as formats drift.
func decode(line []byte, v any) bool {
	err := json.Unmarshal(line, v)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

// recognise returns the format whose event the line plainly is, or Plain.
func recognise(line []byte) Format {
	var e struct {
		Type, Event, Subtype, Status string
		Result                       json.RawMessage
		Message                      struct{ Role string }
		IsError                      *bool  `json:"is_error"`
		Session                      string `json:"session_id"`
		OpenCodeSession              string `json:"sessionID"`
		Conversation                 string `json:"conversation_id"`
		Stats                        *struct{}
	}
	switch {
	case !decode(line, &e):
	case e.Type == "system" && e.Subtype == "init",
		e.Type == "assistant" && e.Message.Role == "assistant",
		e.Type == "result" && (e.IsError != nil || e.Subtype != "" || bytes.HasPrefix(e.Result, []byte(`"`))):
		return Claude
	case e.Type == "thread.started", e.Type == "item.completed", e.Type == "turn.completed", e.Type == "turn.failed":
		return Codex
	case e.Type == "init" && e.Session != "", e.Type == "result" && e.Status != "" && e.Stats != nil:
		return Gemini
	case e.OpenCodeSession != "" && (e.Type == "step_start" || e.Type == "text" || e.Type == "error"):
		return OpenCode
	case e.Event == "init" && e.Conversation != "", e.Event == "step_update":
		return Agy
	}
	return Plain
}

// toolInput holds the names that tools give to the thing that they work on.
type toolInput struct {
	Command, CommandLine, FilePath, TargetFile, AbsolutePath string
	Pattern, Query, Path, URL, Description, Skill, Name      string

	File           string `json:"file_path"`
	Dir            string `json:"dir_path"`
	Notebook       string `json:"notebook_path"`
	Subagent       string `json:"subagent_type"`
	GeminiSubagent string `json:"agent_name"`
}

func (t toolInput) target() string {
	if name := cmp.Or(t.Subagent, t.GeminiSubagent); name != "" {
		return strings.TrimSuffix(name+": "+t.Description, ": ")
	}
	return cmp.Or(t.Command, t.CommandLine, t.File, t.FilePath, t.TargetFile, t.AbsolutePath,
		t.Pattern, t.Query, t.Path, t.Dir, t.URL, t.Notebook, t.Skill, t.Description, t.Name)
}
