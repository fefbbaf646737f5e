package sdktest

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/azure"
	openaibedrock "github.com/openai/openai-go/v3/bedrock"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/testkit/cloudtest"
)

// Each test makes the same calls twice: with the vendor's client for the cloud, and with the maker's plain
// client through the gateway. The mock must receive the same from both.

func askClaude(t *testing.T, client anthropic.BetaMessageService, model string) (counting error) {
	params := question(model)
	message, err := client.New(t.Context(), params)
	must(t, err)
	check(t, message.Content[0].Text, string(message.Content[1].Input))

	params.Messages = append(params.Messages, message.ToParam(),
		anthropic.NewBetaUserMessage(anthropic.NewBetaToolResultBlock("toolu_1", "ok", false)))
	params.Messages[1].Content[1].OfToolUse.ID = "toolu_1" // the mock numbers its own
	var whole anthropic.BetaMessage
	stream := client.NewStreaming(t.Context(), params)
	for stream.Next() {
		must(t, whole.Accumulate(stream.Current()))
	}
	must(t, stream.Err())
	check(t, whole.Content[0].Text, string(whole.Content[1].Input))

	count, err := client.CountTokens(t.Context(), anthropic.BetaMessageCountTokensParams{
		Model: params.Model, Messages: params.Messages, Betas: params.Betas,
	})
	if err == nil && count.InputTokens == 0 {
		t.Error("no tokens were counted")
	}
	return err
}

func TestClaudeLeavesForEachCloudAsAnthropicsSDKSendsIt(t *testing.T) {
	const (
		bedrock = "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=us-east-1"
		vertex  = "CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_VERTEX_PROJECT_ID=" + cloudtest.Project + " CLOUD_ML_REGION="
		foundry = "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=" + cloudtest.Resource

		onBedrock = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
		onVertex  = "claude-haiku-4-5@20251001"
	)
	for name, c := range map[string]struct {
		shell  string
		client claudeClient
		model  string // the cloud's name for claude-haiku-4-5
	}{
		"bedrock signed": {bedrock, signedBedrock, onBedrock},
		"bedrock key":    {bedrock + " AWS_BEARER_TOKEN_BEDROCK=" + cloudtest.APIKey, keyedBedrock, onBedrock},
		"mantle":         {"CLAUDE_CODE_USE_MANTLE=1 AWS_REGION=us-east-1", signedMantle, "anthropic.claude-haiku-4-5"},
		"vertex region":  {vertex + "us-east5", vertexIn("us-east5"), onVertex},
		"vertex global":  {vertex + "global", vertexIn("global"), onVertex},
		"vertex eu":      {vertex + "eu", vertexIn("eu"), onVertex},
		"foundry key":    {foundry + " ANTHROPIC_FOUNDRY_API_KEY=" + cloudtest.APIKey, keyedFoundry, ""},
		"foundry token":  {foundry, entraFoundry, ""},
	} {
		t.Run(name, func(t *testing.T) {
			const plainName = "claude-haiku-4-5"
			cloud := cloudtest.New(t, hello)
			vendorsCount := askClaude(t, c.client(t, cloud), cmp.Or(c.model, plainName))
			vendors := cloud.Requests()
			plain := anthropic.NewBetaMessageService(anthropicoption.WithAPIKey(dummy),
				anthropicoption.WithBaseURL(cloudGateway(t, cloud, egress.Anthropic, c.shell)))
			ourCount := askClaude(t, plain, plainName)
			ours := cloud.Requests()[len(vendors):]

			if strings.HasPrefix(c.shell, bedrock) {
				// The SDK sends a count to a path that Bedrock lacks. The gateway gives the same 404 by itself.
				wantNotFound(t, vendorsCount, ourCount)
				vendors = vendors[:2]
			} else {
				must(t, errors.Join(vendorsCount, ourCount))
			}
			same(t, cloud, vendors, ours)
		})
	}
}

func wantNotFound(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if refusal, ok := errors.AsType[*anthropic.Error](err); !ok || refusal.StatusCode != http.StatusNotFound {
			t.Errorf("counting: %v", err)
		}
	}
}

// askOpenAI sets store, include_usage and an output cap, which the gateway would otherwise add.
func askOpenAI(t *testing.T, model string, options ...openaioption.RequestOption) {
	client := responses.NewResponseService(options...)
	params := responses.ResponseNewParams{
		Model: model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("hi")},
		Store: openai.Bool(false), MaxOutputTokens: openai.Int(1000),
	}
	checkResponses(t, client, params)

	_, err := client.InputTokens.Count(t.Context(), responses.InputTokenCountParams{
		Model: openai.String(params.Model),
		Input: responses.InputTokenCountParamsInputUnion{OfString: openai.String("hi")},
	})
	if refusal, ok := errors.AsType[*openai.Error](err); !ok || refusal.StatusCode != http.StatusNotFound {
		t.Errorf("the cloud has no counter, but: %v", err)
	}

	chat := openai.NewChatCompletionService(options...)
	var whole openai.ChatCompletionAccumulator
	chunks := chat.NewStreaming(t.Context(), openai.ChatCompletionNewParams{
		Model: params.Model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")},
		MaxCompletionTokens: openai.Int(1000),
		StreamOptions:       openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	})
	for chunks.Next() {
		whole.AddChunk(chunks.Current())
	}
	must(t, chunks.Err())
	check(t, whole.Choices[0].Message.Content, whole.Choices[0].Message.ToolCalls[0].Function.Arguments)
}

const (
	gpt           = "gpt-6.3-astra"
	azureEndpoint = "https://" + cloudtest.Resource + ".openai.azure.com"
)

var azureLibrary = regexp.MustCompile(`^azsdk-go-\S+ \(.*\) `)

func TestOpenAILeavesForAzureAsOpenAIsSDKSendsIt(t *testing.T) {
	for _, kind := range []string{"key", "token"} {
		t.Run(kind, func(t *testing.T) {
			cloud := cloudtest.New(t, hello)
			shell := "AZURE_OPENAI_ENDPOINT=" + azureEndpoint
			credential := azure.WithTokenCredential(entraToken(cloud.Login().EntraToken))
			if kind == "key" {
				shell += " AZURE_OPENAI_API_KEY=" + cloudtest.APIKey
				credential = azure.WithAPIKey(cloudtest.APIKey)
			}
			askOpenAI(t, gpt, openaioption.WithHTTPClient(cloud.Client()),
				azure.WithEndpoint(azureEndpoint, "2025-04-01-preview"), credential)
			vendors := cloud.Requests()
			askOpenAI(t, gpt, openaioption.WithAPIKey(dummy),
				openaioption.WithBaseURL(cloudGateway(t, cloud, egress.OpenAI, shell)+"/v1"))

			// The SDK's azure package knows only the dated API. The gateway uses its successor, v1, which
			// has no version to go out of date and reads the deployment from the body.
			toV1 := strings.NewReplacer("/openai/deployments/gpt-6.3-astra/", "/openai/v1/", "/openai/", "/openai/v1/",
				"?api-version=2025-04-01-preview", "")
			for i, r := range vendors {
				vendors[i].URL = toV1.Replace(r.URL)
				// Azure's library for tokens puts its own name first.
				r.Header.Set("User-Agent", azureLibrary.ReplaceAllString(r.Header.Get("User-Agent"), ""))
			}
			same(t, cloud, vendors, cloud.Requests()[len(vendors):])
		})
	}
}

func TestOpenAILeavesForBedrockAsOpenAIsSDKSendsIt(t *testing.T) {
	// Even with a key in hand, this SDK may load AWS's settings.
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for service, c := range map[egress.Service]struct {
		endpoint openaibedrock.Endpoint
		model    string
	}{
		"bedrock": {openaibedrock.EndpointRuntime, "us.openai." + gpt},
		"mantle":  {openaibedrock.EndpointMantle, "openai." + gpt},
	} {
		t.Run(string(service), func(t *testing.T) {
			cloud := cloudtest.New(t, hello)
			l := cloud.Login()
			client, err := openaibedrock.NewClient(t.Context(), openaibedrock.Config{
				Endpoint: c.endpoint, AWSRegion: "us-east-1",
				AWSAccessKeyID: l.AccessKeyID, AWSSecretAccessKey: l.SecretAccessKey, AWSSessionToken: l.SessionToken,
			}, openaioption.WithHTTPClient(cloud.Client()))
			must(t, err)
			askOpenAI(t, c.model, client.Options...)
			vendors := cloud.Requests()
			url := gatewayFor(t, cloud, egress.Wish{Provider: egress.OpenAI, Service: service}, "AWS_REGION=us-east-1")
			askOpenAI(t, gpt, openaioption.WithAPIKey(dummy), openaioption.WithBaseURL(url+"/v1"))

			// This SDK signs a header with the body's digest, and leaves Content-Length unsigned. The gateway
			// does as AWS's signer does by default, so that is the signature which is compared.
			for _, r := range vendors {
				r.Header.Del("X-Amz-Content-Sha256")
			}
			same(t, cloud, vendors, cloud.Requests()[len(vendors):])
		})
	}
}

func askGemini(t *testing.T, client *genai.Client) {
	const model = "gemini-3.8-flash"
	config := &genai.GenerateContentConfig{
		MaxOutputTokens: 1000, SystemInstruction: genai.NewContentFromText("Be brief.", genai.RoleUser),
		Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "run_shell_command"}}}},
	}
	response, err := client.Models.GenerateContent(t.Context(), model, genai.Text("hi"), config)
	must(t, err)
	said := response.Candidates[0].Content
	check(t, said.Parts[0].Text, said.Parts[1].FunctionCall.Args["command"].(string))

	contents := slices.Concat(genai.Text("hi"), []*genai.Content{
		genai.NewContentFromFunctionCall("run_shell_command", map[string]any{"command": "true"}, genai.RoleModel),
		genai.NewContentFromFunctionResponse("run_shell_command", map[string]any{"output": "ok"}, genai.RoleUser),
	})
	var parts []*genai.Part
	for chunk, err := range client.Models.GenerateContentStream(t.Context(), model, contents, config) {
		must(t, err)
		parts = append(parts, chunk.Candidates[0].Content.Parts...)
	}
	check(t, parts[0].Text, parts[1].FunctionCall.Args["command"].(string))

	count, err := client.Models.CountTokens(t.Context(), model, contents, nil)
	must(t, err)
	if count.TotalTokens == 0 {
		t.Error("no tokens were counted")
	}
}

func TestGeminiLeavesForVertexAsGooglesSDKSendsIt(t *testing.T) {
	cloud := cloudtest.New(t, hello)
	askGemini(t, vertexGemini(t, cloud))
	vendors := cloud.Requests()
	const shell = "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_CLOUD_PROJECT=" + cloudtest.Project
	plain, err := genai.NewClient(t.Context(), &genai.ClientConfig{APIKey: dummy, Backend: genai.BackendGeminiAPI,
		HTTPOptions: genai.HTTPOptions{BaseURL: cloudGateway(t, cloud, egress.Gemini, shell)}})
	must(t, err)
	askGemini(t, plain)

	// Of a count, the gateway sends the JSON object alone, and not the line break that the SDK puts after it.
	count := &vendors[len(vendors)-1]
	count.Body = bytes.TrimSuffix(count.Body, []byte("\n"))
	count.Header.Set("Content-Length", strconv.Itoa(len(count.Body)))
	same(t, cloud, vendors, cloud.Requests()[len(vendors):])
}
