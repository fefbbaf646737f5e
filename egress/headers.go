package egress

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Header is one that the operator adds to every request of a route. The box never sees it.
type Header struct {
	Name  string
	Value Credential
}

const headersVariable = "ANTHROPIC_CUSTOM_HEADERS"

// framingHeaders say how a message is carried, which is the gateway's to decide.
var framingHeaders = strings.Fields(`host connection upgrade te trailer expect keep-alive
	content-length content-type content-encoding transfer-encoding accept-encoding`)

// parseHeaders reads lines of "Name: value". Route.Check finds a line that is not one.
func parseHeaders(text, source string) []Header {
	var headers []Header
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			name = "" // the line may be a secret, so it must not be quoted as a name
		}
		headers = append(headers, Header{strings.TrimSpace(name), NewCredential(APIKey, value, source)})
	}
	return headers
}

func (h Header) check() error {
	switch {
	case !httpguts.ValidHeaderFieldName(h.Name) || !httpguts.ValidHeaderFieldValue(h.Value.Reveal()):
		return hint.Errorf("give each header as `Name: value`, on one line",
			"a header in %s is malformed", h.Value.Source)
	case slices.Contains(framingHeaders, strings.ToLower(h.Name)):
		return hint.Errorf("remove it", "%s sets the header %s, which only the gateway may set", h.Value.Source, h.Name)
	}
	return nil
}

func (h Header) addTo(to http.Header) {
	value := h.Value.Reveal()
	if others := to.Values(h.Name); strings.EqualFold(h.Name, "Anthropic-Beta") {
		value = strings.Join(append(others, value), ",")
	}
	to.Set(h.Name, value)
}

// Secrets lists the texts that must stay out of replies and logs: the credential in all its
// values so far, and the headers' values. A value that could be an ordinary word is left
// out, since removing it from replies would damage the model's work.
func (r Route) Secrets() []string { return r.secrets(r.Headers) }

var keyHeader = regexp.MustCompile(`(?i)auth|key|token|secret|pass|credential|cookie|signature`)

// Keys lists those Secrets that grant access, and so may be in no file of a box.
// A workspace's id grants none, and a project may well hold it.
func (r Route) Keys() []string {
	grantsNothing := func(h Header) bool { return !keyHeader.MatchString(h.Name) }
	return r.secrets(slices.DeleteFunc(slices.Clone(r.Headers), grantsNothing))
}

func (r Route) secrets(headers []Header) []string {
	const longestWord = 15
	secrets := r.Credential.held().Secrets()
	for _, h := range headers {
		value := h.Value.Reveal()
		scheme, token, _ := strings.Cut(value, " ")
		if strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "Basic") {
			value = strings.TrimSpace(token)
		}
		hasDigits := len(value) >= minSecret && strings.ContainsAny(value, "0123456789")
		if len(value) > longestWord || hasDigits {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
