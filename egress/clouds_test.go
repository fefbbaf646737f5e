package egress

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Shells, as people set them up.
const (
	onBedrock = "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=" + realKey
	onMantle  = "CLAUDE_CODE_USE_MANTLE=1 AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=" + realKey
	onVertex  = "CLAUDE_CODE_USE_VERTEX=true CLOUD_ML_REGION=global ANTHROPIC_VERTEX_PROJECT_ID=mine"
	onGemini  = "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_CLOUD_PROJECT=mine"
	onFoundry = "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=mine"
	onOpenAI  = "AZURE_OPENAI_ENDPOINT=https://mine.openai.azure.com/"

	profileARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc123"
)

// cloud is a gateway whose every connection, to whichever host, goes to one server on loopback.
type cloud struct {
	*rig
	route Route

	mu   sync.Mutex
	seen []arrival
}

type arrival struct {
	address, body string
	header        http.Header
}

// shell is a Wish in which each cloud's CLI prints realKey.
func shell(t *testing.T, p Provider, env string) Wish {
	dir := t.TempDir()
	for _, cli := range []string{"gcloud", "az"} {
		output := map[string]string{"gcloud": realKey, "az": `{"accessToken":"` + realKey + `"}`}[cli]
		if err := os.WriteFile(dir+"/"+cli, []byte("#!/bin/sh\necho '"+output+"'"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	w := Wish{Provider: p, Host: login.Host{Env: append(strings.Fields(env), "PATH="+dir)}}
	w.Service = Service(w.Host.Get("provider"))
	return w
}

// aMillion is a reply of a million tokens of output, and next to no input, in every API at once.
func aMillion(model string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"model":%q,"content":[{"text":"OK"}],"usage":{"input_tokens":1,"output_tokens":1000000},
			"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":1000000}}`, model)
	}
}

func newCloud(t *testing.T, w Wish, answer http.HandlerFunc, adjust ...func(*Config)) *cloud {
	t.Helper()
	c := &cloud{}
	var err error
	c.route, err = FindRoute(t.Context(), w)
	if err != nil {
		t.Fatal(err)
	}
	c.route.Pinned = strings.Fields(w.Host.Get("pinned"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c.mu.Lock()
		c.seen = append(c.seen, arrival{r.Host + r.RequestURI, string(body), r.Header})
		c.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	c.rig = newRig(t, nil, slices.Insert(adjust, 0, func(cfg *Config) {
		cfg.Routes = []Route{c.route}
		cfg.MaxCost = 1000
	})...)
	dial := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	c.transport.DialContext, c.transport.DialTLSContext = dial, dial
	return c
}

func asking(p Provider, model string) call {
	return map[Provider]call{
		Anthropic: {p, "/v1/messages", fmt.Sprintf(`{"model":%q,"max_tokens":9}`, model)},
		OpenAI:    {p, "/v1/responses", fmt.Sprintf(`{"model":%q,"store":false,"max_output_tokens":9}`, model)},
		Gemini:    {p, "/v1beta/models/" + model + ":generateContent", `{}`},
	}[p]
}

func TestEachServiceGetsItsOwnRequestAndIsChargedItsOwnPrice(t *testing.T) {
	const (
		runtime   = "bedrock-runtime.eu-west-1.amazonaws.com"
		anthropic = "/publishers/anthropic/models/"
		google    = "/publishers/google/models/gemini-3.8-flash:generateContent"
		bearer    = "Authorization"
		sonnet    = "claude-sonnet-4-6"
	)
	for _, c := range []struct {
		api                              Provider
		env, model                       string
		address, header, inBody, replyBy string
		dollars                          float64
	}{
		{Anthropic, onBedrock, "claude-haiku-4-5",
			runtime + "/model/eu.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke",
			bearer, `{"max_tokens":9,"anthropic_version":"bedrock-2023-05-31"}`, "", 5.5},
		{Anthropic, onBedrock + " pinned=global.anthropic." + sonnet, sonnet,
			runtime + "/model/global.anthropic." + sonnet + "/invoke", bearer, "", "", 15},
		{Anthropic, onBedrock + " AWS_REGION=us-gov-west-1", "claude-opus-4-6",
			"bedrock-runtime.us-gov-west-1.amazonaws.com/model/us-gov.anthropic.claude-opus-4-6-v1/invoke",
			bearer, "", "", 30},
		{Anthropic, onBedrock + " pinned=" + profileARN, "abc123",
			runtime + "/model/" + strings.NewReplacer(":", "%3A", "/", "%2F").Replace(profileARN) + "/invoke",
			bearer, "", "claude-opus-4-1-20250805", 82.5},
		{Anthropic, onMantle, sonnet, "bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages",
			bearer, `"anthropic.` + sonnet + `"`, "", 16.5},
		{OpenAI, onBedrock + " provider=bedrock", "gpt-5.5", runtime + "/openai/v1/responses",
			bearer, `"eu.openai.gpt-5.5"`, "", 33},
		{Anthropic, onVertex + " GOOGLE_CLOUD_PROJECT=other", sonnet,
			"aiplatform.googleapis.com/v1/projects/mine/locations/global" + anthropic + sonnet + ":rawPredict",
			bearer, `{"max_tokens":9,"anthropic_version":"vertex-2023-10-16"}`, "", 15},
		{Anthropic, onVertex + " VERTEX_REGION_CLAUDE_4_5_SONNET=eu", "claude-sonnet-4-5-20250929",
			"aiplatform.eu.rep.googleapis.com/v1/projects/mine/locations/eu" + anthropic +
				"claude-sonnet-4-5@20250929:rawPredict", bearer, "", "", 16.5},
		{Gemini, onGemini + " GOOGLE_CLOUD_LOCATION=us-central1 GOOGLE_API_KEY=other", "gemini-3.8-flash",
			"us-central1-aiplatform.googleapis.com/v1beta1/projects/mine/locations/us-central1" + google,
			bearer, "", "", 8.25},
		{Gemini, "GOOGLE_GENAI_USE_VERTEXAI=1 GOOGLE_API_KEY=" + realKey, "gemini-3.8-flash",
			"aiplatform.googleapis.com/v1beta1" + google, "X-Goog-Api-Key", "", "", 7.5},
		{Anthropic, onFoundry, sonnet, "mine.services.ai.azure.com/anthropic/v1/messages", bearer, "", "", 15},
		{Anthropic, onFoundry + " pinned=ours ANTHROPIC_FOUNDRY_API_KEY=" + realKey, "ours",
			"mine.services.ai.azure.com/anthropic/v1/messages", "X-Api-Key", `"ours"`, "ours", 50},
		{OpenAI, onOpenAI + " AZURE_OPENAI_API_KEY=" + realKey, "gpt-5-mini",
			"mine.openai.azure.com/openai/v1/responses",
			"Api-Key", "", "gpt-5.5-2026-04-23", 30},
		{OpenAI, onOpenAI + "openai/v1/ pinned=ours", "ours", "mine.openai.azure.com/openai/v1/responses",
			bearer, "", "gpt-5-mini", 2},
		{Anthropic, "provider=openrouter OPENROUTER_API_KEY=" + realKey, sonnet, "openrouter.ai/api/v1/messages",
			bearer, `"anthropic/claude-sonnet-4.6"`, "", 15},
		{OpenAI, "provider=ollama OLLAMA_HOST=0.0.0.0", "gpt-5.5", "127.0.0.1:11434/v1/responses", "", "", "", 0},
		{OpenAI, "provider=ollama pinned=glm:cloud", "glm:cloud", "127.0.0.1:11434/v1/responses", "", "", "", 180},
	} {
		t.Run(c.address, func(t *testing.T) {
			cloud := newCloud(t, shell(t, c.api, c.env), aMillion(c.replyBy))
			b := cloud.agent(c.api)
			b.expect(asking(c.api, c.model), 200)
			got := cloud.seen[0]
			signed := c.header == "" || strings.HasSuffix(got.header.Get(c.header), realKey)
			sent := fmt.Sprint(got.header)
			if got.address != c.address || !strings.Contains(got.body, c.inBody) || !signed ||
				strings.Count(sent, realKey) != min(len(c.header), 1) || strings.Contains(sent, DummyKey) {
				t.Errorf("got %+v", got)
			}
			if o := b.Close(); o.Cost < c.dollars || o.Cost > c.dollars+0.001 {
				t.Errorf("it cost %v", o.Cost)
			}
			maker, _ := rowFor(c.api, "")
			if env := cloud.routes[c.api].env("box"); !slices.Equal(env, maker.dialect.env("box", APIKey)) {
				t.Errorf("the box gets %q", env)
			}
		})
	}
}

func TestAModelsNameLeadsNowhereElse(t *testing.T) {
	names := []string{
		"claude-x/../../../../../other/endpoints/1", "claude-x:predict", "claude-x@1/y", profileARN, "../agents",
		"global.anthropic.claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6", "eu.meta.llama4", "count-tokens",
		"arn:aws:bedrock:us-east-1:999999999999:inference-profile/eu.anthropic.claude-sonnet-4-6",
	}
	for _, env := range []string{onBedrock, onMantle, onVertex, "provider=ollama"} {
		// Not even where any price is accepted.
		c := newCloud(t, shell(t, Anthropic, env), aMillion(""),
			func(cfg *Config) { cfg.Routes[0].Models = []string{"*"} })
		b := c.agent(Anthropic)
		if c.route.Service == "ollama" {
			names = []string{"glm-5:cloud", "gpt-oss:120b-Cloud"}
		}
		for _, name := range names {
			b.expect(asking(Anthropic, name), 403)
			b.expect(call{Anthropic, plain.path,
				`{"model":"claude-sonnet-4-6","fallbacks":[{"model":"` + name + `"}]}`}, 403)
		}
		for _, path := range []string{"/v1/models", "/model/x/invoke", "/v1/messages/batches", "/api/pull"} {
			b.expect(call{Anthropic, path, asking(Anthropic, "claude-sonnet-4-6").body}, 403)
		}
		b.expect(call{Anthropic, plain.path,
			`{"model":"claude-sonnet-4-6","tools":[{"type":"web_search_20250305"}]}`}, 403)
		if c.seen != nil {
			t.Errorf("%s got %+v", c.route.Service, c.seen)
		}
	}
}

func TestTokensAreCountedWhereTheCloudCan(t *testing.T) {
	const count = "/v1/messages/count_tokens"
	for _, c := range []struct {
		env           string
		call          call
		address, body string
	}{
		{onBedrock, call{Anthropic, count, `{"model":"claude-haiku-4-5"}`}, "", ""},
		{onVertex, call{Anthropic, count, `{"model":"claude-haiku-4-5","stream":true}`}, "/count-tokens:rawPredict",
			`{"model":"claude-haiku-4-5@20251001","stream":true,"anthropic_version":"vertex-2023-10-16"}`},
		{onGemini, call{Gemini, "/v1beta/models/m:countTokens",
			`{"generate_content_request":{"model":"models/m","contents":[],"toolConfig":{}}}`},
			"/locations/global/publishers/google/models/m:countTokens", `{"contents":[]}`},
	} {
		cloud := newCloud(t, shell(t, c.call.provider, c.env), aMillion(""))
		b := cloud.agent(c.call.provider)
		if c.address == "" {
			b.expect(c.call, 404)
			continue
		}
		b.expect(c.call, 200)
		got := cloud.seen[0]
		if !strings.HasSuffix(got.address, c.address) || got.body != c.body || b.Close().Cost != 0 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestBedrockTakesBetasInTheBodyButNoEffortForOpus45(t *testing.T) {
	const version = `"anthropic_version":"bedrock-2023-05-31","anthropic_beta":`
	for model, want := range map[string]string{
		"claude-opus-4-6": `{"output_config":{},` + version + `["a","effort-2025-11-24"]}`,
		"claude-opus-4-5": `{` + version + `["a"]}`,
	} {
		c := newCloud(t, shell(t, Anthropic, onBedrock), aMillion(""))
		req := call{Anthropic, plain.path, `{"model":"` + model + `","output_config":{}}`}.request()
		req.Header.Set("Anthropic-Beta", "a, structured-outputs-2025-11-13, effort-2025-11-24")
		c.agent(Anthropic).do(req)
		if got := c.seen[0]; got.body != want || got.header.Get("Anthropic-Beta") != "" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestADeploymentThatTurnsOutDearerIsReservedForAsSuch(t *testing.T) {
	var held strings.Builder
	c := newCloud(t, shell(t, OpenAI, onOpenAI), func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"model":"gpt-5.5","usage":{"input_tokens":1,"output_tokens":1}}`)
	}, func(cfg *Config) { cfg.Reservations = &held })
	b := c.agent(OpenAI)
	b.expect(asking(OpenAI, "gpt-5-nano"), 200)
	real, _ := prices.Lookup("openai", "gpt-5.5")
	b.Close()
	if c.routes[OpenAI].history.floors["gpt-5-nano"].Output != real.Output {
		t.Errorf("it reserved %s", &held)
	}
}

func TestASetUpThatCannotWorkIsRefusedWithItsFix(t *testing.T) {
	for env, want := range map[string]string{
		onBedrock + " AWS_REGION=x.example/":                        "AWS_REGION is",
		onVertex + " CLOUD_ML_REGION=x.example#":                    "CLOUD_ML_REGION is",
		onVertex + " VERTEX_REGION_CLAUDE_5_OPUS=a/b":               "VERTEX_REGION_CLAUDE_5_OPUS is",
		onVertex + " ANTHROPIC_VERTEX_PROJECT_ID=a/../b":            "gcloud projects list",
		onFoundry + " ANTHROPIC_FOUNDRY_RESOURCE=https://a":         "my-resource",
		"CLAUDE_CODE_USE_FOUNDRY=1":                                 "https://RESOURCE.services.ai.azure.com/anthropic",
		"CLAUDE_CODE_USE_BEDROCK=1":                                 "install version 2 of the AWS CLI",
		"CLAUDE_CODE_USE_BEDROCK=0":                                 "set ANTHROPIC_API_KEY",
		"provider=openrouter ANTHROPIC_API_KEY=key":                 "set OPENROUTER_API_KEY",
		"provider=openrouter OPENROUTER_API_KEY=sk-ant-oat01-a":     "is not for openrouter",
		"provider=ollama OLLAMA_HOST=gpu.example":                   "unencrypted",
		"CLAUDE_CODE_USE_BEDROCK=1 CLAUDE_CODE_SKIP_BEDROCK_AUTH=1": "<nil>",
	} {
		route, err := FindRoute(t.Context(), shell(t, Anthropic, env))
		err = cmp.Or(err, route.Check())
		if !strings.Contains(fmt.Sprint(err)+hint.Fix(err), want) {
			t.Errorf("%s: %v (%s)", env, err, hint.Fix(err))
		}
	}
}

func TestAskingSaysWhatTheProviderAnswered(t *testing.T) {
	for api, env := range map[Provider]string{Anthropic: onBedrock, OpenAI: onOpenAI, Gemini: onGemini} {
		model := prices.Models(string(api))[0]
		c := newCloud(t, shell(t, api, env), aMillion("this-one"))
		got, err := c.Ask(t.Context(), api, model)
		if !strings.Contains(got, "answered with this-one: OK") || len(c.seen) != 1 || c.Total() == 0 {
			t.Errorf("%s: %q, %v", api, got, err)
		}
		c = newCloud(t, shell(t, api, env), refusing(400, "", `{"error":{"message":"Not so, `+realKey+`"}}`))
		if _, err := c.Ask(t.Context(), api, model); !strings.HasSuffix(fmt.Sprint(err), "400: Not so, [redacted]") {
			t.Errorf("%s: %v", api, err)
		}
	}
}
