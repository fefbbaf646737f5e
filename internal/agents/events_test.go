package agents

import (
	"slices"
	"strings"
	"testing"
)

func TestEachWayToGiveUpWithExitZeroIsAFailure(t *testing.T) {
	const claudeSaid = `{"type":"assistant","message":{"model":"m","content":[{"type":"text","text":"No."}]}}` + "\n"
	const geminiCall = `{"type":"tool_use","tool_name":"shell","parameters":{"command":"ls"}}` + "\n"
	const geminiEnd = `{"type":"result","status":"success"}`
	for _, c := range []struct {
		name   string
		format Format
		stream string
		reason string
	}{
		{"a slash command that fails", Claude,
			`{"type":"assistant","message":{"model":"<synthetic>","content":[{"type":"text","text":"Shell command ` +
				`failed"}]}}` + "\n" +
				`{"type":"result","subtype":"success","num_turns":0,"result":"Shell command failed"}`,
			"the model was never asked: Shell command failed"},
		{"a refusal", Claude, claudeSaid +
			`{"type":"result","subtype":"success","stop_reason":"refusal","result":"No."}`, "(refusal): No."},
		{"a hook that stops it", Claude,
			claudeSaid + `{"type":"result","subtype":"success","terminal_reason":"hook_stopped"}`, "hook_stopped"},
		{"empty replies", Claude, `{"type":"result","subtype":"success","num_turns":2,"result":""}`, "without a word"},
		{"an empty reply", Codex, `{"type":"turn.started"}` + "\n" + `{"type":"turn.completed"}`, "without a word"},
		{"an empty reply", OpenCode, `{"type":"step_finish","part":{"reason":"stop"}}`, "without a word"},
		{"a filtered reply", OpenCode, `{"type":"step_finish","part":{"reason":"content-filter"}}`, "content-filter"},
		{"a full context window", Gemini, geminiCall + geminiEnd, "no closing message"},
		{"a loop", Gemini,
			`{"type":"message","role":"assistant","content":"again again"}` + "\n" +
				`{"type":"error","severity":"warning","message":"Loop detected, stopping execution"}` +
				"\n" + geminiEnd,
			"Loop detected"},
	} {
		if got, _ := decodeAll(c.format, c.stream, 64, 0); !got.Failed || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s, %s: want %q, got %+v", c.format, c.name, c.reason, got)
		}
	}
}

func TestCallsAreNamedAndMarked(t *testing.T) {
	for format, c := range map[Format]struct {
		stream string
		want   []string
	}{
		Claude: {`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Agent",` +
			`"input":{"subagent_type":"scout","description":"look"}}]}}
{"type":"assistant","parent_tool_use_id":"1","subagent_type":"scout","message":{"content":[{"type":"tool_use",` +
			`"id":"2","name":"Bash","input":{"command":"make"}}]}}
{"type":"user","parent_tool_use_id":"1","message":{"content":[{"type":"tool_result","tool_use_id":"2",` +
			`"is_error":true,"content":"Exit code 2\nmore"}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text",` +
			`"text":"found"}]}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"3","name":"Skill","input":{"skill":"tidy"}}]}}
{"type":"system","subtype":"permission_denied","tool_use_id":"3","message":"A rule forbids it"}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"3","is_error":true,` +
			`"content":"A rule forbids it"}]}}
{"type":"system","subtype":"compact_boundary"}`,
			[]string{"Agent scout: look", "[scout] Bash make", "[scout] failed: Bash make (Exit code 2)",
				"Skill tidy", "denied: Skill tidy (A rule forbids it)", compacted}},
		Codex: {`{"type":"item.started","item":{"id":"1","type":"file_change","changes":[{"path":"a"},{"path":"b"}]}}
{"type":"item.completed","item":{"id":"1","type":"file_change","changes":[{"path":"a"},` +
			`{"path":"b"}],"status":"completed"}}
{"type":"item.completed","item":{"id":"2","type":"command_execution","command":"make","exit_code":2,` +
			`"status":"failed"}}`,
			[]string{"edit a, b", "shell make", "failed: shell make (exit code 2)"}},
		Gemini: {`{"type":"tool_use","tool_id":"1","tool_name":"activate_skill","parameters":{"name":"tidy"}}
{"type":"tool_result","tool_id":"1","status":"error","error":{"message":"No such skill"}}`,
			[]string{"activate_skill tidy", "failed: activate_skill tidy (No such skill)"}},
		OpenCode: {`{"type":"tool_use","part":{"tool":"bash","state":{"status":"completed",` +
			`"input":{"command":"make"},"metadata":{"exit":2}}}}
{"type":"text","part":{"synthetic":true,"metadata":{"compaction_continue":true},"text":"Continue"}}`,
			[]string{"bash make", "failed: bash make (exit code 2)", compacted}},
	} {
		got, events := decodeAll(format, c.stream, 64, 0)
		if !slices.Equal(events, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", format, events, c.want)
		}
		if format == Claude && (got.Denied != 1 || got.Denial != "Skill tidy (A rule forbids it)") {
			t.Errorf("denials: %+v", got)
		}
	}
}

func TestAResultIsNotFinalWhileATaskLives(t *testing.T) {
	const result = `{"type":"result","subtype":"success","result":"Waiting."}`
	tasks := func(list string) string {
		return `{"type":"system","subtype":"background_tasks_changed","tasks":[` + list + `]}`
	}
	d := NewDecoder(Claude, nil)
	for _, step := range []struct {
		line string
		want Stage
	}{
		{tasks(`{"task_type":"local_bash"},{"task_type":"local_agent"}`), Working},
		{result, Working},
		{tasks(`{"task_type":"local_bash"}`), Awaiting},
		{tasks(""), Over},
		{`{"type":"system","subtype":"init"}`, Working},
		{result, Over},
	} {
		_, _ = d.Write([]byte(step.line + "\n"))
		if got := d.Stage(); got != step.want {
			t.Errorf("after %s: stage %d, want %d", step.line, got, step.want)
		}
	}
}
