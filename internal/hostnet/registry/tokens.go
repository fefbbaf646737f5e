package registry

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// Tokens are the user's credentials for private registries, each bound to the only place that it may be sent to.
// The zero value holds none.
type Tokens struct{ bindings []binding }

type binding struct {
	place  webaddr.Place
	header string // the value of Authorization
}

// BindTokens checks the tokens that the user gave by origin. An origin is scheme://host[:port], and a path
// after it narrows the binding to that folder. A token is sent as a bearer token, or as it is if it begins
// "Basic " or "Bearer ".
func BindTokens(byOrigin map[string]string) (Tokens, error) {
	var tokens Tokens
	for i, origin := range slices.Sorted(maps.Keys(byOrigin)) {
		at, err := webaddr.ParsePlace(origin)
		if err != nil {
			return Tokens{}, hint.Errorf("write it as https://host or https://host/folder",
				"the origin of registry token %d is %w", i+1, err)
		}
		value := strings.TrimSpace(byOrigin[origin])
		if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
			return Tokens{}, hint.Errorf("check where the config reads it from",
				"the token for %s is empty or is not one line of ASCII", at.Origin)
		}
		if !strings.HasPrefix(value, "Basic ") && !strings.HasPrefix(value, "Bearer ") {
			value = "Bearer " + value
		}
		tokens.bindings = append(tokens.bindings, binding{at, value})
	}
	return tokens, nil
}

// Authorization returns the header of the narrowest binding that holds u, or "".
func (t Tokens) Authorization(u *url.URL) string {
	origin, err := webaddr.OriginOf(u)
	if err != nil {
		return ""
	}
	var best binding
	for _, b := range t.bindings {
		holds := b.place.Origin == origin && strings.HasPrefix(u.EscapedPath(), b.place.Path)
		if holds && len(b.place.Path) > len(best.place.Path) {
			best = b
		}
	}
	return best.header
}
