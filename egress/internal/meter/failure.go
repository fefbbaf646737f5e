package meter

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// apiError is the error object of any of the APIs.
type apiError struct {
	Type, Status, Message string
	Code                  code
	ResetsAt              float64 `json:"resets_at"`
	ResetsIn              float64 `json:"resets_in_seconds"`
	Details               details

	aws string // the exception that a header names
}

// errorIn reads the body of an error. What cannot be read stays empty.
func errorIn(body []byte) (e apiError) {
	var list []json.RawMessage // Vertex wraps the error of a streamed call in one
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var reply struct {
		Error   json.RawMessage
		Message string // AWS's and Azure's front doors have no error object
	}
	_ = json.Unmarshal(body, &reply)
	_ = json.Unmarshal(reply.Error, &e)
	_ = json.Unmarshal(reply.Error, &e.Message) // Ollama's is a string
	e.Message = cmp.Or(e.Message, reply.Message)
	return e
}

// Words is the message in the body of an error, not yet cleaned.
func Words(body []byte) string { return errorIn(body).Message }

// code is a word at some providers and a number at others.
type code string

func (c *code) UnmarshalJSON(b []byte) error {
	if string(b) != "null" {
		*c = code(strings.Trim(string(b), `"`))
	}
	return nil
}

// details is a list at Google and one object at Anthropic.
type details []detail

type detail struct {
	Reason, RetryDelay string
	ErrorCode          string `json:"error_code"`
	Violations         []struct{ QuotaID string }
}

func (d *details) UnmarshalJSON(b []byte) error {
	var one detail
	if json.Unmarshal(b, &one) == nil {
		*d = details{one}
		return nil
	}
	_ = json.Unmarshal(b, (*[]detail)(d)) // details of another shape say nothing
	return nil
}

func (e apiError) is(names ...string) bool {
	return slices.Contains(names, e.Type) || slices.Contains(names, string(e.Code)) || slices.Contains(names, e.aws) ||
		slices.Contains(names, strings.ToLower(e.Status)) ||
		slices.ContainsFunc(e.Details, func(d detail) bool { return slices.Contains(names, d.ErrorCode) })
}

// name is the error's shortest description.
func (e apiError) name() string { return cmp.Or(string(e.Code), e.Type, e.Status, "error") }

var (
	noCreditCodes = strings.Fields(`insufficient_quota billing_error credit_balance_exhausted usage_not_included
		organization_spend_limit_exceeded project_spend_limit_exceeded api_key_spend_limit_exceeded
		organization_usage_limit_exceeded enforced_spend_limit_reached contract_spend_limit_reached
		1113`)  // z.ai's

	// Anthropic gives these no code. They are matched from the start, since later text can be the box's.
	noCreditWords = regexp.MustCompile(
		`^(Your credit balance is too low|You have reached your specified (workspace )?API usage limits)`)

	tryAgainIn = regexp.MustCompile(`try again in ((?:[\d.]+(?:ms|s|m|h))+)`)
)

func (e apiError) noCredit(status int) bool {
	return status == http.StatusPaymentRequired || e.is(noCreditCodes...) ||
		(status == http.StatusBadRequest && noCreditWords.MatchString(e.Message))
}

// status is the one that an error inside a stream would have had outside it.
func (e apiError) status() int {
	if n, err := strconv.Atoi(string(e.Code)); err == nil && n >= 400 && n < 600 {
		return n
	}
	switch {
	case e.is("rate_limit_error", "rate_limit_exceeded", "resource_exhausted", "slow_down", "usage_limit_reached"):
		return http.StatusTooManyRequests
	case e.is("authentication_error", "invalid_api_key"):
		return http.StatusUnauthorized
	case e.name() == "error",
		e.is("overloaded_error", "api_error", "timeout_error"),
		e.is("server_error", "server_is_overloaded", "unavailable", "internal"):
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}

// Signal says what the error inside a reply means. h is that reply's header.
func (r Reading) Signal(h http.Header, now time.Time) Signal {
	var e apiError
	_ = json.Unmarshal([]byte(r.failure), &e) // what cannot be read stays empty
	return classify(e.status(), h, e, now)
}
