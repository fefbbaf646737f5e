package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Request is what a script is told about one inference call.
type Request struct {
	N           int // from 1, over the server's life
	API         API
	Model       string
	Stream      bool
	MaxTokens   int64    // the output cap; 0 when there is none
	Prompt      string   // the text of the user's messages, a line break between parts
	System      string   // the same for the system text: instructions, and system and developer messages
	Tools       []string // the names of the tools on offer
	ToolResults []string // oldest first
	URI         string
	Header      http.Header
	Body        []byte

	streamUsage bool
	namespaces  map[string]string // of the tools that are offered in one
}

// route returns the API that r is for, or "" if none, and whether r only asks for a count of tokens.
func route(r *http.Request) (api API, counting bool) {
	if r.Method != http.MethodPost {
		return "", false
	}
	for _, e := range []struct {
		suffix   string
		api      API
		counting bool
	}{
		{"/messages", Messages, false},
		{"/messages/count_tokens", Messages, true},
		{"/responses", Responses, false},
		{"/responses/input_tokens", Responses, true},
		{"/chat/completions", Chat, false},
		{":generateContent", Gemini, false},
		{":streamGenerateContent", Gemini, false},
		{":countTokens", Gemini, true},
	} {
		if strings.HasSuffix(r.URL.Path, e.suffix) {
			return e.api, e.counting
		}
	}
	return "", false
}

// node is a message, a part of one, or a tool, in any of the APIs.
type node struct {
	Type, Role, Text, Name      string
	Content, Output, Parts      nodes
	Tools, FunctionDeclarations nodes
	Function                    *node
	FunctionResponse            *struct{ Response json.RawMessage }
}

// nodes also reads a bare string, as one text part.
type nodes []node

func (n *nodes) UnmarshalJSON(b []byte) error {
	if b[0] == '"' {
		*n = nodes{{}}
		return json.Unmarshal(b, &(*n)[0].Text)
	}
	if b[0] != '[' {
		return nil
	}
	return json.Unmarshal(b, (*[]node)(n))
}

func (n nodes) text() string {
	var parts []string
	for _, p := range n {
		if p.Text != "" {
			parts = append(parts, p.Text)
		}
	}
	return strings.Join(parts, "\n")
}

func (n nodes) toolNames() (names []string) {
	for _, t := range n {
		if t.Function != nil {
			t = *t.Function
		}
		if t.Name != "" && t.Type != "namespace" {
			names = append(names, t.Name)
		}
		names = append(names, append(t.Tools, t.FunctionDeclarations...).toolNames()...)
	}
	return names
}

// noteNamespaces records the namespace of each tool that is not in the default one.
func (n nodes) noteNamespaces(into map[string]string) {
	for _, t := range n {
		if t.Type == "namespace" && t.Name != "functions" {
			for _, tool := range t.Tools {
				into[tool.Name] = t.Name
			}
		}
	}
}

func parse(api API, r *http.Request, body []byte) (Request, error) {
	var in struct {
		Model                            string
		Stream                           bool
		MaxTokens                        int64 `json:"max_tokens"`
		MaxOutputTokens                  int64 `json:"max_output_tokens"`
		MaxCompletionTokens              int64 `json:"max_completion_tokens"`
		GenerationConfig                 struct{ MaxOutputTokens int64 }
		Messages, Input, Contents, Tools nodes
		System, Instructions             nodes
		SystemInstruction                node
		StreamOptions                    struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	req := Request{
		API:         api,
		Model:       in.Model,
		Stream:      in.Stream,
		Tools:       in.Tools.toolNames(),
		URI:         r.URL.RequestURI(),
		Header:      r.Header.Clone(),
		Body:        body,
		streamUsage: in.StreamOptions.IncludeUsage,
	}
	req.MaxTokens = cmp.Or(
		in.MaxCompletionTokens, in.MaxTokens, in.MaxOutputTokens, in.GenerationConfig.MaxOutputTokens)
	if api == Gemini {
		model, verb, _ := strings.Cut(r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:], ":")
		req.Model = model
		req.Stream = verb == "streamGenerateContent"
	}
	req.namespaces = map[string]string{}
	in.Tools.noteNamespaces(req.namespaces)
	system := slices.Concat(in.System, in.Instructions, in.SystemInstruction.Parts)
	var said nodes
	for _, m := range slices.Concat(in.Messages, in.Input, in.Contents) {
		switch {
		case m.Type == "additional_tools":
			req.Tools = append(req.Tools, m.Tools.toolNames()...)
			m.Tools.noteNamespaces(req.namespaces)
		case m.Role == "system" || m.Role == "developer":
			system = append(system, m.Content...)
		case m.Role == "tool" || strings.HasSuffix(m.Type, "_call_output"):
			req.ToolResults = append(req.ToolResults, m.Content.text()+m.Output.text())
		case m.Role == "user" || (m.Role == "" && m.Type == ""):
			said = slices.Concat(said, nodes{m}, m.Content, m.Parts)
		}
	}
	for _, p := range said {
		if p.Type == "tool_result" {
			req.ToolResults = append(req.ToolResults, p.Content.text())
		} else if p.FunctionResponse != nil {
			req.ToolResults = append(req.ToolResults, string(p.FunctionResponse.Response))
		}
	}
	req.Prompt = said.text()
	req.System = system.text()
	return req, nil
}
