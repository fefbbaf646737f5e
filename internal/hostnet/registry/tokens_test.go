package registry

import (
	"net/url"
	"testing"
)

func TestATokenCoversOnlyItsOriginAndFolder(t *testing.T) {
	tokens, err := BindTokens(map[string]string{"https://a.test/npm": "secret"})
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{
		"https://A.test:443/npm/x": "Bearer secret",
		"http://a.test/npm/x":      "",
		"https://a.test/npm2/x":    "",
		"https://a.test.b/npm/x":   "",
	} {
		u, _ := url.Parse(address)
		if got := tokens.Authorization(u); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
