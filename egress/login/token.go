// Package login gets credentials from the host's files and commands, and renews them while a run lasts.
//
// It reads only what the operator named, or asks a cloud's own CLI. It asks no metadata address,
// and runs no program that lies in the repository. Start with [Keep].
package login

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// maxOutput bounds what a credential's file or command may give.
const maxOutput = 64 << 10

// Token is one value of a credential. It must not be printed.
type Token struct {
	Secret  string
	Bearer  bool      // it came as an OAuth access token
	Expires time.Time // zero if that is not known

	// Of an AWS access key, which signs with Secret.
	AccessKeyID, Session string
}

func (t Token) secrets() []string { return []string{t.Secret, t.AccessKeyID, t.Session} }

func (t Token) same(other Token) bool { return t.Secret == other.Secret && t.Session == other.Session }

// Check refuses a token that cannot be sent in a header.
func (t Token) Check() error {
	unfit := func(c rune) bool { return c < ' ' || c > '~' }
	if strings.ContainsFunc(strings.Join(t.secrets(), ""), unfit) {
		return errors.New("holds a line break or a character that is not ASCII")
	}
	return nil
}

// IsJWT reports whether the secret is a JSON web token that expires, as Microsoft Entra's are.
func (t Token) IsJWT() bool { return !jwtExpiry(t.Secret).IsZero() }

// printed is the JSON that the clouds' CLIs and OAuth servers give.
type printed struct {
	Credentials *printed // AWS's STS nests them

	AccessKeyID, SecretAccessKey, SessionToken string
	Expiration                                 string

	AzureToken string      `json:"accessToken"`
	ExpiresOn  json.Number `json:"expires_on"`

	OAuthToken string      `json:"access_token"`
	ExpiresIn  json.Number `json:"expires_in"`
}

var errNoCredential = errors.New("it gave no credential")

// parse reads a JSON object, or else the first line, which is where password managers print the password.
// Its errors quote nothing.
func parse(data []byte, now time.Time) (Token, error) {
	if len(data) > maxOutput {
		return Token{}, errNoCredential
	}
	text := strings.TrimSpace(string(textfile.ByMark(data)))
	line, _, _ := strings.Cut(text, "\n")
	t := Token{Secret: strings.TrimSpace(line)}
	if t.Secret == "{" || strings.HasPrefix(text, `{"`) || strings.HasPrefix(text, `{ "`) {
		var p printed
		if json.Unmarshal([]byte(text), &p) != nil {
			return Token{}, errors.New("it gave JSON that cannot be read")
		}
		t = cmp.Or(p.Credentials, &p).token(now)
	}
	if t.Secret == "" {
		return Token{}, errNoCredential
	}
	if err := t.Check(); err != nil {
		return Token{}, errors.New("its credential " + err.Error())
	}
	t.Expires = cmp.Or(t.Expires, jwtExpiry(t.Secret))
	return t, nil
}

func (p printed) token(now time.Time) Token {
	t := Token{Secret: cmp.Or(p.AzureToken, p.OAuthToken), Bearer: true}
	if p.AccessKeyID != "" {
		t = Token{Secret: p.SecretAccessKey, AccessKeyID: p.AccessKeyID, Session: p.SessionToken}
	}
	// With an expiry that cannot be read, it is renewed when it is refused.
	t.Expires, _ = time.Parse(time.RFC3339, p.Expiration)
	if seconds, err := p.ExpiresIn.Int64(); err == nil {
		t.Expires = time.Unix(now.Unix()+seconds, 0)
	}
	if seconds, err := p.ExpiresOn.Int64(); err == nil {
		t.Expires = time.Unix(seconds, 0)
	}
	return t
}

// jwtExpiry is zero for any other text.
func jwtExpiry(secret string) time.Time {
	parts := strings.Split(secret, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct{ Exp float64 }
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}
	}
	return time.Unix(int64(claims.Exp), 0)
}
