package cloudtest

import (
	"fmt"
	"net/http"
	"strings"
)

// openRouter charges more than the list price, so that only the cost in its replies can give the bill.
func (c *Cloud) openRouter(r call) *reply {
	const markup = 1.05
	refuse := func(status int, message string) *reply {
		return jsonReply(status, fmt.Sprintf(`{"error":{"message":%s,"code":%d}}`, quoted(message), status))
	}
	body := r.fields()
	m, known := openRouterModels[body.text("model")]
	path, isAPI := strings.CutPrefix(r.URL.Path, "/api")
	switch {
	case !isAPI || !generates(path):
		return refuse(http.StatusNotFound, "Not Found")
	case r.bearer() != APIKey:
		return refuse(http.StatusUnauthorized, "User not found.")
	case !known:
		return refuse(http.StatusBadRequest, body.text("model")+" is not a valid model ID")
	}
	answer, cost := c.infer(path, body, m, markup)
	const usage = `"usage":{`
	if last := strings.LastIndex(answer.body, usage); last >= 0 {
		last += len(usage)
		answer.body = fmt.Sprintf(`%s"cost":%.9f,%s`, answer.body[:last], cost, answer.body[last:])
	}
	return answer
}

// generates is false for the calls that count tokens, which not every server has.
func generates(path string) bool {
	return path == "/v1/messages" || path == "/v1/responses" || path == "/v1/chat/completions"
}

// ollama checks no key and charges nothing.
func (c *Cloud) ollama(r call) *reply {
	body := r.fields()
	switch name := body.text("model"); {
	case !generates(r.URL.Path):
		return &reply{status: http.StatusNotFound, body: "404 page not found"}
	case name != OllamaModel:
		return anthropicError(http.StatusNotFound, "not_found_error", "model '"+name+"' not found")
	}
	answer, _ := c.infer(r.URL.Path, body, model{name: OllamaModel}, 1)
	return answer
}
