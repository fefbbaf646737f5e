package sdktest

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"github.com/ralph-box/ralph-box/internal/testkit/cloudtest"
)

// Other tests rest on what the mock refuses, so it is held to a request that AWS's signer made.
func TestTheMockOfBedrockRefusesAChangeToWhatWasSigned(t *testing.T) {
	cloud := cloudtest.New(t, hello)
	client := signedBedrock(t, cloud)
	_, err := client.New(t.Context(), question("us.anthropic.claude-haiku-4-5-20251001-v1:0"))
	must(t, err)
	signed := cloud.Requests()[0]
	again := func(change func(*cloudtest.Request)) string {
		r := signed
		r.Header = signed.Header.Clone()
		change(&r)
		resp, err := cloud.Client().Do(httpRequest(t, r))
		must(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		must(t, err)
		return resp.Status + string(body)
	}
	const mismatch = "does not match the signature"
	for name, c := range map[string]struct {
		change func(*cloudtest.Request)
		want   string
	}{
		"nothing": {func(*cloudtest.Request) {}, "200 OK"},
		"body": {
			func(r *cloudtest.Request) { r.Body = bytes.Replace(r.Body, []byte("1000"), []byte("2000"), 1) }, mismatch,
		},
		"escape": {func(r *cloudtest.Request) { r.URL = strings.Replace(r.URL, "%3A", ":", 1) }, mismatch},
		"query":  {func(r *cloudtest.Request) { r.URL += "&a=b" }, mismatch},
		"header": {func(r *cloudtest.Request) { r.Header.Set("Accept", "*/*") }, mismatch},
		"token":  {func(r *cloudtest.Request) { r.Header.Del("X-Amz-Security-Token") }, "request is invalid"},
		"region": {
			func(r *cloudtest.Request) { r.URL = strings.Replace(r.URL, "us-east-1", "eu-west-1", 1) }, "valid region",
		},
	} {
		if got := again(c.change); !strings.Contains(got, c.want) {
			t.Errorf("%s changed: %s", name, got)
		}
	}
	cloud.Expire()
	if got := again(func(*cloudtest.Request) {}); !strings.Contains(got, "request is expired") {
		t.Errorf("once expired: %s", got)
	}
}

func TestTheMocksRefuseWhatOnlyAnthropicTakes(t *testing.T) {
	for model, newClient := range map[string]claudeClient{
		"us.anthropic.claude-sonnet-5-6": signedBedrock, "anthropic.claude-sonnet-5-6": signedMantle,
		"claude-sonnet-5-6": vertexIn("global"), "claude-opus-5-6": keyedFoundry,
	} {
		client := newClient(t, cloudtest.New(t, hello))
		for want, extra := range map[string]option.RequestOption{
			"beta":                           option.WithHeader("anthropic-beta", "oauth-2025-04-20"),
			"Extra inputs are not permitted": option.WithJSONSet("context_management", struct{}{}),
		} {
			if _, err := client.New(t.Context(), question(model), extra); err == nil ||
				!strings.Contains(strings.SplitN(err.Error(), "400 Bad Request", 2)[1], want) {
				t.Errorf("%s: %v, want %q", model, err, want)
			}
		}
	}
}

func question(model string) anthropic.BetaMessageNewParams {
	return anthropic.BetaMessageNewParams{
		Model: model, MaxTokens: 1000,
		Messages: []anthropic.BetaMessageParam{
			anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Is \"é\" < 世?\n")),
		},
		Betas: []anthropic.AnthropicBeta{"interleaved-thinking-2025-05-14", "effort-2025-11-24"},
	}
}

func httpRequest(t *testing.T, r cloudtest.Request) *http.Request {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.URL, bytes.NewReader(r.Body))
	must(t, err)
	req.Header = r.Header.Clone()
	return req
}
