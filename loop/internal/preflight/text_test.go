package preflight

import (
	"slices"
	"strings"
	"testing"
)

func TestAskedEdits(t *testing.T) {
	for prompt, want := range map[string]bool{
		"When you learn something, update @AGENTS.md using a subagent.": true,
		"Keep AGENTS.md up to date":                                     true,
		"Add patterns to AGENTS.md, and do not ramble":                  true,
		"Study AGENTS.md. Write the code.":                              false,
		"Read AGENTS.md and then update the plan":                       false,
		"Never edit AGENTS.md":                                          false,
		"DO NOT add status reports to AGENTS.md":                        false,
	} {
		if got := strings.Contains(askedEdits(prompt), "AGENTS.md"); got != want {
			t.Errorf("%q: got %v", prompt, got)
		}
	}
}

func TestSecretsAreFoundInTheUsualKindsOfFile(t *testing.T) {
	const secret, key = "s3cr3t-0f-s0me-length", "MIIEow0123456789"
	for file, want := range map[string][]string{
		"export API_KEY='%s'\r\nNAME=something-long-enough\n":               {secret},
		"DATABASE_URL=postgres://app:%s@db/app\n":                           {secret},
		`{"client_secret": "%s", "token_uri": "https://example.com/token"}`: {secret},
		"db:\n  password: %s # note\n":                                      {secret},
		"//registry.example/:_authToken=%s\n":                               {secret},
		"-----BEGIN RSA PRIVATE KEY-----\n" + key + "\n-----END RSA":        {key},
		`{"k": "-----BEGIN PRIVATE KEY-----\n` + key + `\n-----END PRIVATE`: {key},
		"%s\n": {secret},
		"PASSWORD=postgres\nKEY_FILE=/etc/ssl/private/x.pem\nNAME=%s\n": nil,
		"\x00TOKEN=%s": nil,
	} {
		got := slices.Compact(secretsIn([]byte(strings.Replace(file, "%s", secret, 1))))
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q", file, got)
		}
	}
}
