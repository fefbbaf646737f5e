package egress

import (
	"context"
	"strings"

	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// Azure serves the makers' own APIs. A model's name is that of a deployment.
var (
	foundry = onAzure("https://ai.azure.com/.default", "ANTHROPIC_FOUNDRY_API_KEY", row{
		name: "foundry", dialect: anthropicAPI, switches: []string{"CLAUDE_CODE_USE_FOUNDRY"},
		locate: locateFoundry, addressIn: resourceAddress(".services.ai.azure.com/anthropic"),
		urlVariable: "ANTHROPIC_FOUNDRY_BASE_URL", basePath: endingIn("/v1"), private: []string{foundryResource},
		keys:      []variable{{"ANTHROPIC_FOUNDRY_AUTH_TOKEN", BearerToken}, {"ANTHROPIC_FOUNDRY_API_KEY", APIKey}},
		keyHeader: "X-Api-Key", skipVariable: "CLAUDE_CODE_SKIP_FOUNDRY_AUTH", forClaudeCode: true,
		modelVariable: "ANTHROPIC_MODEL", highestTier: prices.Regional,
	})
	azureOpenAI = onAzure("https://cognitiveservices.azure.com/.default", "AZURE_OPENAI_API_KEY", row{
		name: "azure", dialect: openAIAPI, signs: []string{"AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"},
		addressIn:   resourceAddress(".openai.azure.com"),
		urlVariable: "AZURE_OPENAI_ENDPOINT", basePath: endingIn("/openai/v1"),
		keys:      []variable{{"AZURE_OPENAI_API_KEY", APIKey}, {"AZURE_OPENAI_AD_TOKEN", BearerToken}},
		keyHeader: "Api-Key", highestTier: prices.Priority,
		wire: func(p *parcel) { p.shape.DescribeNamespaces = true }, // codex leaves one empty, which Azure refuses
	})
)

const foundryResource = "ANTHROPIC_FOUNDRY_RESOURCE"

// onAzure adds what Azure's rows share. scope is what a token from Microsoft Entra must be for.
func onAzure(scope, keyVariable string, r row) *row {
	r.signIn = func(h login.Host) login.Source { return login.Azure(h, scope, keyVariable) }
	r.takesJWT = true
	resource := r.urlVariable
	if r.locate != nil {
		resource = foundryResource + " or " + resource
	}
	r.keyFix = "set " + keyVariable + " to a key of the resource that " + resource + " names, " +
		"or unset the key and any token and run `az login`"
	r.private = append(r.private, "AZURE_CLIENT_SECRET")
	r.loginFiles = strings.Fields("~/.azure AZURE_CONFIG_DIR AZURE_FEDERATED_TOKEN_FILE AZURE_CLIENT_CERTIFICATE_PATH")
	r.modelFix = "check the resource and your role on it, and give --model the name of a deployment; " +
		"`az cognitiveservices account deployment list --name RESOURCE --resource-group GROUP` lists them"
	r.hidesModels = true
	return &r
}

func resourceAddress(rest string) func(place) string {
	return func(at place) string {
		if at.resource == "" {
			return ""
		}
		return "https://" + at.resource + rest
	}
}

func locateFoundry(_ context.Context, h login.Host) (place, error) {
	at := place{resource: strings.ToLower(h.Get(foundryResource))}
	if at.resource == "" {
		return at, nil
	}
	return at, checkPlace(at.resource, foundryResource, "my-resource")
}
