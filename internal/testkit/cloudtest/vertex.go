package cloudtest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var (
	vertexHost = regexp.MustCompile(`^(?:([\w-]+)-aiplatform|aiplatform(?:\.(us|eu)\.rep)?)\.googleapis\.com$`)
	vertexPath = regexp.MustCompile(
		`^/v1(?:beta1)?/(projects/([^/]+)/locations/([^/]+)/publishers/(anthropic|google)/models/([^/:]+)):(\w+)$`)

	vertexRegions = strings.Fields("global us eu us-east5 us-central1 europe-west1")
	// vertexServes lists where each publisher's models can be had.
	vertexServes = map[string][]string{"anthropic": {"global", "us", "eu", "us-east5"}, "google": {"global"}}
)

func googleNotFound() *reply {
	return &reply{http.StatusNotFound, http.Header{"Content-Type": {"text/html; charset=UTF-8"}},
		"<!DOCTYPE html>\n<html lang=en>\n  <meta charset=utf-8>\n  <title>Error 404 (Not Found)!!1</title>\n" +
			"  <p><b>404.</b> <ins>That’s an error.</ins>\n"}
}

// googleError is in a list where the method would have streamed one.
func googleError(r call, code int, status, message string) *reply {
	body := fmt.Sprintf("{\n  \"error\": {\n    \"code\": %d,\n    \"message\": %s,\n    \"status\": %q\n  }\n}\n",
		code, quoted(message), status)
	if strings.Contains(r.URL.Path, ":stream") && r.URL.Query().Get("alt") != "sse" {
		body = "[" + body + "]"
	}
	return jsonReply(code, body)
}

func (c *Cloud) vertex(r call) *reply {
	host := vertexHost.FindStringSubmatch(r.host)
	region := host[1] + host[2]
	if region == "" {
		region = "global"
	}
	path := vertexPath.FindStringSubmatch(r.URL.Path)
	if path == nil || host[1] == "global" || !slices.Contains(vertexRegions, region) {
		return googleNotFound()
	}
	resource, project, location, publisher, id, method := path[1], path[2], path[3], path[4], path[5], path[6]
	counting := publisher == "anthropic" && id == "count-tokens"
	if counting {
		id = r.fields().text("model")
	}
	m, known := vertexModels[publisher][id]
	served := slices.Contains(vertexServes[publisher], region)
	_, state := c.find(func(l Login) bool { return l.GoogleToken == r.bearer() })
	switch {
	case state != valid || r.Header.Get("X-Goog-Api-Key") != "":
		return googleError(r, http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication "+
			"credentials. Expected OAuth 2 access token, login cookie or other valid authentication credential. "+
			"See https://developers.google.com/identity/sign-in/web/devconsole-project.")
	case project != Project:
		return googleError(r, http.StatusForbidden, "PERMISSION_DENIED",
			"Permission denied on resource project "+project+".")
	case location != region:
		return googleError(r, http.StatusBadRequest, "INVALID_ARGUMENT",
			"The provided location ID doesn't match the endpoint.")
	case known && !served && publisher == "anthropic":
		return googleError(r, http.StatusBadRequest, "FAILED_PRECONDITION",
			"Publisher Model `"+resource+"` is not servable in region "+region+".")
	case !known || !served:
		return googleError(r, http.StatusNotFound, "NOT_FOUND", "Publisher Model `"+resource+"` was not found or "+
			"your project does not have access to it. Please ensure you are using a valid model version.")
	}
	premium := regional
	if region == "global" {
		premium = 1
	}
	if publisher == "google" {
		return c.vertexGemini(r, m, method, premium)
	}
	return c.vertexClaude(r, m, method, counting, premium)
}

func (c *Cloud) vertexClaude(r call, m model, method string, counting bool, premium float64) *reply {
	if method != "rawPredict" && method != "streamRawPredict" {
		return googleNotFound()
	}
	body := r.fields()
	if body.text("anthropic_version") != "vertex-2023-10-16" {
		return invalidRequest("anthropic_version: Field required")
	}
	path, own := "/v1/messages", "stream"
	if counting {
		path, own = "/v1/messages/count_tokens", "model"
	}
	if refusal := refuseMessages(r, vertexBetas, "anthropic_version", own); refusal != nil {
		return refusal
	}
	answer, _ := c.infer(path, body, m, premium)
	return answer
}

// geminiFields are what each method takes. The counter has no generateContentRequest here.
var geminiFields = map[string]string{
	"generateContent":       "contents systemInstruction tools toolConfig generationConfig safetySettings labels",
	"streamGenerateContent": "contents systemInstruction tools toolConfig generationConfig safetySettings labels",
	"countTokens":           "contents systemInstruction tools generationConfig model",
}

func (c *Cloud) vertexGemini(r call, m model, method string, premium float64) *reply {
	if geminiFields[method] == "" {
		return googleNotFound()
	}
	body := r.fields()
	for key := range body {
		if !slices.Contains(strings.Fields(geminiFields[method]), key) {
			return googleError(r, http.StatusBadRequest, "INVALID_ARGUMENT",
				`Invalid JSON payload received. Unknown name "`+key+`": Cannot find field.`)
		}
	}
	answer, _ := c.infer("/v1beta/models/"+m.name+":"+method, body, m, premium)
	return answer
}
