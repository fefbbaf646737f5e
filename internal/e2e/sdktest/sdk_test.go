package sdktest

import (
	"errors"
	"math"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

const dummy = "dummy-key"

var hello = scripted.Sequence(
	scripted.Reply{Text: "hello", Shell: "true", Usage: scripted.Usage{Input: 30, Output: 11, CacheRead: 500}})

// gateway returns a session's URL. When the test ends, its figure must equal the provider's bill.
func gateway(t *testing.T, provider egress.Provider) string {
	model := &scripted.Server{Key: "the-real-key", Script: hello}
	upstream := httptest.NewServer(model)
	t.Cleanup(upstream.Close)
	return serve(t, egress.Config{
		Routes: []egress.Route{
			{Provider: provider, Upstream: upstream.URL,
				Credential: egress.NewCredential(egress.APIKey, model.Key, "test")},
		},
		Prices:  map[string]prices.Rates{"m": {Input: 3, Output: 15, CacheRead: 0.3}},
		MaxCost: 1,
	}, func() float64 { return model.Bill().Cost(scripted.Rates{Input: 3, Output: 15, CacheRead: 0.3}) })
}

// serve returns the URL of a new gateway's session. When the test ends, its figure must equal the bill.
func serve(t *testing.T, cfg egress.Config, bill func() float64) string {
	cfg.StateDir, cfg.RunID = t.TempDir(), "run"
	g, err := egress.New(cfg)
	must(t, err)
	session := g.Open(egress.Access{Model: true})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			go session.ServeConn(c)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		g.Close()
		if bill() == 0 || math.Abs(bill()-g.Total()) > 1e-9 {
			t.Errorf("the bill is %v and the gateway's figure %v", bill(), g.Total())
		}
	})
	return "http://" + listener.Addr().String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func check(t *testing.T, text, call string) {
	t.Helper()
	if text != "hello" || !strings.Contains(call, "true") {
		t.Errorf("text %q, tool call %q", text, call)
	}
}

func TestAnthropic(t *testing.T) {
	client := anthropic.NewMessageService(anthropicoption.WithBaseURL(gateway(t, egress.Anthropic)),
		anthropicoption.WithAPIKey(dummy))
	params := anthropic.MessageNewParams{
		Model: "m", MaxTokens: 1000,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hi"))},
	}
	message, err := client.New(t.Context(), params)
	must(t, err)
	check(t, message.Content[0].Text, string(message.Content[1].Input))

	params.MaxTokens = 128000
	params.Messages = append(params.Messages, message.ToParam(),
		anthropic.NewUserMessage(anthropic.NewToolResultBlock(message.Content[1].ID, "ok", false)))
	var whole anthropic.Message
	stream := client.NewStreaming(t.Context(), params)
	for stream.Next() {
		must(t, whole.Accumulate(stream.Current()))
	}
	must(t, stream.Err())
	check(t, whole.Content[0].Text, string(whole.Content[1].Input))

	_, err = client.CountTokens(t.Context(), anthropic.MessageCountTokensParams{Model: "m", Messages: params.Messages})
	must(t, err)

	params.MaxTokens, params.Tools = 1000,
		[]anthropic.ToolUnionParam{{OfWebSearchTool20250305: &anthropic.WebSearchTool20250305Param{}}}
	_, err = client.New(t.Context(), params)
	if refusal, ok := errors.AsType[*anthropic.Error](err); !ok || refusal.StatusCode != 403 {
		t.Errorf("hosted search: %v", err)
	}
}

// checkResponses asks for a reply whole, and then as a stream.
func checkResponses(t *testing.T, client responses.ResponseService, params responses.ResponseNewParams) {
	response, err := client.New(t.Context(), params)
	must(t, err)
	check(t, response.OutputText(), response.Output[1].AsFunctionCall().Arguments)

	var last responses.Response
	stream := client.NewStreaming(t.Context(), params)
	for stream.Next() {
		last = stream.Current().Response
	}
	must(t, stream.Err())
	check(t, last.OutputText(), last.Output[1].AsFunctionCall().Arguments)
}

func TestOpenAIResponses(t *testing.T) {
	client := responses.NewResponseService(openaioption.WithBaseURL(gateway(t, egress.OpenAI)+"/v1"),
		openaioption.WithAPIKey(dummy))
	params := responses.ResponseNewParams{
		Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("hi")},
	}
	checkResponses(t, client, params)

	params.Store = openai.Bool(true)
	_, err := client.New(t.Context(), params)
	if refusal, ok := errors.AsType[*openai.Error](err); !ok || refusal.StatusCode != 403 ||
		!strings.Contains(refusal.Message, "store") {
		t.Errorf("storage: %v", err)
	}
}

func TestOpenAIChat(t *testing.T) {
	client := openai.NewChatCompletionService(openaioption.WithBaseURL(gateway(t, egress.OpenAI)+"/v1"),
		openaioption.WithAPIKey(dummy))
	params := openai.ChatCompletionNewParams{
		Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")},
	}
	completion, err := client.New(t.Context(), params)
	must(t, err)
	message := completion.Choices[0].Message
	check(t, message.Content, message.ToolCalls[0].Function.Arguments)

	params.Messages = append(params.Messages, message.ToParam(), openai.ToolMessage("ok", message.ToolCalls[0].ID))
	var whole openai.ChatCompletionAccumulator
	stream := client.NewStreaming(t.Context(), params)
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	must(t, stream.Err())
	check(t, whole.Choices[0].Message.Content, whole.Choices[0].Message.ToolCalls[0].Function.Arguments)
}

func TestGemini(t *testing.T) {
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{APIKey: dummy, Backend: genai.BackendGeminiAPI,
		HTTPOptions: genai.HTTPOptions{BaseURL: gateway(t, egress.Gemini)}})
	must(t, err)
	response, err := client.Models.GenerateContent(t.Context(), "m", genai.Text("hi"), nil)
	must(t, err)
	said := response.Candidates[0].Content
	check(t, said.Parts[0].Text, said.Parts[1].FunctionCall.Args["command"].(string))

	var parts []*genai.Part
	for chunk, err := range client.Models.GenerateContentStream(t.Context(), "m", append(genai.Text("hi"), said), nil) {
		must(t, err)
		parts = append(parts, chunk.Candidates[0].Content.Parts...)
	}
	check(t, parts[0].Text, parts[1].FunctionCall.Args["command"].(string))

	_, err = client.Models.GenerateContent(t.Context(), "m", genai.Text("hi"),
		&genai.GenerateContentConfig{Tools: []*genai.Tool{{URLContext: &genai.URLContext{}}}})
	if refusal, ok := errors.AsType[genai.APIError](err); !ok || refusal.Code != 403 {
		t.Errorf("URL context: %v", err)
	}
}
