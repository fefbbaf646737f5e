package scripted

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func post(s *Server, path, key, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequest("POST", path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+key)
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func TestAShellReplyCallsEachCLIsShellTool(t *testing.T) {
	for _, c := range []struct{ path, first, call, second string }{
		{"/v1/messages", `{"messages":[{"role":"user","content":"go"}],"tools":[{"name":"bash"}]}`, `"name":"bash"`,
			`{"messages":[{"role":"user","content":[{"type":"tool_result","content":"x"}]}]}`},
		{"/v1/responses",
			`{"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"name":"exec"}]}]},` +
				`{"role":"user","content":"go"}]}`,
			`tools.exec_command(`, `{"input":[{"type":"custom_tool_call_output","output":"x"}]}`},
		{"/v1/chat/completions", `{"messages":[{"role":"user","content":"go"}]}`, `"tool_calls"`,
			`{"messages":[{"role":"tool","content":"x"}]}`},
		{"/v1beta/models/m:streamGenerateContent", `{"contents":[{"role":"user","parts":[{"text":"go"}]}]}`,
			`run_shell_command`, `{"contents":[{"role":"user","parts":[{"functionResponse":{"response":{}}}]}]}`},
	} {
		s := &Server{Script: func(r Request) Reply {
			if len(r.ToolResults) == 0 {
				return Reply{Shell: "true"}
			}
			return Reply{Text: "finished"}
		}}
		got := post(s, c.path, "", c.first).Body.String()
		if !strings.Contains(got, c.call) || s.Requests()[0].Prompt != "go" {
			t.Errorf("%s: prompt %q, first reply %s", c.path, s.Requests()[0].Prompt, got)
		}
		if got := post(s, c.path, "", c.second).Body.String(); !strings.Contains(got, "finished") {
			t.Errorf("%s: second reply %s", c.path, got)
		}
	}
}

func TestBillHonoursTheKeyAndTheOutputCap(t *testing.T) {
	s := &Server{Key: "k", Script: Sequence(Reply{Status: 529}, Reply{Usage: Usage{Input: 7, Output: 900}})}
	for i, want := range []struct {
		key    string
		status int
	}{{"wrong", 401}, {"k", 529}, {"k", 200}} {
		if got := post(s, "/v1/messages", want.key, `{"max_tokens":50}`).Code; got != want.status {
			t.Errorf("request %d: status %d, want %d", i, got, want.status)
		}
	}
	if got := s.Bill(); got != (Usage{Input: 7, Output: 50}) {
		t.Errorf("bill = %+v", got)
	}
}

func TestSeveralCallsTheServingModelAndTheSystemText(t *testing.T) {
	for path, body := range map[string]string{
		"/v1/messages": `{"system":[{"text":"one"}],` +
			`"messages":[{"role":"system","content":"two"}]}`,
		"/v1/responses": `{"instructions":"one",` +
			`"input":[{"role":"developer","content":[{"text":"two"}]}]}`,
		"/v1/chat/completions": `{"messages":[{"role":"system","content":"one"},` +
			`{"role":"developer","content":"two"}]}`,
		"/v1beta/models/m:generateContent": `{"systemInstruction":{"parts":[{"text":"one"},{"text":"two"}]}}`,
	} {
		calls := []Call{{"Edit", `{"path":"a.go"}`}, {"patch", "*** Begin"}}
		s := &Server{Script: Sequence(Reply{Model: "served", Calls: calls})}
		got := post(s, path, "", body).Body.String()
		for _, want := range []string{`"served"`, `"Edit"`, "a.go", `"patch"`, "*** Begin"} {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %s in %s", path, want, got)
			}
		}
		if system := s.Requests()[0].System; system != "one\ntwo" {
			t.Errorf("%s: system text %q", path, system)
		}
	}
}

func TestAnErrorCanHaveARawBody(t *testing.T) {
	s := &Server{Script: Sequence(Reply{Status: 502, ErrorBody: "<html>"})}
	if got := post(s, "/v1/messages", "", `{}`); got.Code != 502 || got.Body.String() != "<html>" {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
}
