package cloudtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var (
	azureHost = regexp.MustCompile(`^([\w-]+)\.(services\.ai|openai|cognitiveservices)\.azure\.com$`)
	// The v1 API, and the one before it, which needs an api-version.
	azurePath      = regexp.MustCompile(`^/openai/v1/(responses|chat/completions)$`)
	azureDatedPath = regexp.MustCompile(`^/openai/(responses|deployments/[^/]+/chat/completions)$`)
)

func azureError(status int, code, message string) *reply {
	return jsonReply(status, fmt.Sprintf(`{"error":{"code":%q,"message":%s}}`, code, quoted(message)))
}

func (c *Cloud) authenticateAzure(r call, keyHeader string) *reply {
	ours := azureHost.FindStringSubmatch(r.host)[1] == Resource
	if r.bearer() == "" {
		if ours && r.Header.Get(keyHeader) == APIKey {
			return nil
		}
		return azureError(http.StatusUnauthorized, "401", "Access denied due to invalid subscription key or wrong "+
			"API endpoint. Make sure to provide a valid key for an active subscription and use a correct regional "+
			"API endpoint for your resource.")
	}
	if _, state := c.find(func(l Login) bool { return l.EntraToken == r.bearer() }); state != valid {
		return jsonReply(http.StatusUnauthorized, `{ "statusCode": 401, "message": "Unauthorized. Access token is `+
			`missing, invalid, audience is incorrect (https://cognitiveservices.azure.com/ or https://ai.azure.com/), `+
			`or have expired." }`)
	}
	if !ours {
		const message = "Principal does not have access to API/Operation."
		return azureError(http.StatusUnauthorized, "PermissionDenied", message)
	}
	return nil
}

// azure serves Claude on Foundry, and Azure OpenAI.
func (c *Cloud) azure(r call) *reply {
	foundry := isMessagesPath(r.URL.Path) && strings.HasSuffix(r.host, ".services.ai.azure.com")
	dated := azureDatedPath.MatchString(r.URL.Path) && r.URL.Query().Has("api-version")
	if !foundry && !dated && !azurePath.MatchString(r.URL.Path) {
		return azureError(http.StatusNotFound, "404", "Resource not found")
	}
	keyHeader, deployments := "Api-Key", azureModels
	if foundry {
		keyHeader, deployments = "X-Api-Key", foundryModels
	}
	if refusal := c.authenticateAzure(r, keyHeader); refusal != nil {
		return refusal
	}
	body := r.fields()
	m, deployed := deployments[body.text("model")]
	if !deployed {
		return azureError(http.StatusNotFound, "DeploymentNotFound", "The API deployment for this resource does not "+
			"exist. If you created the deployment within the last 5 minutes, please wait a moment and try again.")
	}
	refusal := refuseUndescribed(body)
	if foundry {
		refusal = refusePlainMessages(r, foundryBetas)
	}
	if refusal != nil {
		return refusal
	}
	answer, _ := c.infer(r.URL.Path, body, m, 1)
	return answer
}

// refuseUndescribed refuses a namespace of tools that has no description, which OpenAI itself accepts.
func refuseUndescribed(body fields) *reply {
	var input []struct {
		Tools []struct{ Type, Description string }
	}
	_ = json.Unmarshal(body["input"], &input) // text holds no tools
	for i, item := range input {
		for j, tool := range item.Tools {
			if tool.Type == "namespace" && tool.Description == "" {
				return azureError(http.StatusBadRequest, "empty_string", fmt.Sprintf("Invalid 'input[%d].tools[%d]."+
					"description': empty string. Expected a string with minimum length 1, but got an empty string "+
					"instead.", i, j))
			}
		}
	}
	return nil
}
