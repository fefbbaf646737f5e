package registry

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPathTokens(t *testing.T) {
	for _, path := range []string{
		"/artifactory/api/npm/npm-virtual-company-wide/", "/repository/pypi-proxy/+simple/",
		"/api/v4/projects/12345678/packages/npm/",
		"/Contoso/MyProject/_packaging/MainFeed@Local/npm/registry/",
	} {
		if got := PathTokens(path); got != nil {
			t.Errorf("%s: %q", path, got)
		}
	}
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	tokens := []string{"3f2504e0-4f89-11d3-9a0c-0305e82c3301", "my-secret-word"}
	for random := rand.New(rand.NewPCG(1, 2)); len(tokens) < 5000; {
		token, alphabet := make([]byte, 16), []string{letters, "0123456789abcdef"}[random.IntN(2)]
		for i := range token {
			token[i] = alphabet[random.IntN(len(alphabet))]
		}
		tokens = append(tokens, string(token))
	}
	for _, token := range tokens {
		if got := PathTokens("/" + token + "/org/simple/"); !slices.Equal(got, []string{token}) {
			t.Errorf("%s: %q", token, got)
		}
	}
}
