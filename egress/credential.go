package egress

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/ralph-box/ralph-box/egress/login"
)

// Kind is how a credential is presented and paid for.
type Kind string

// The kinds of credential.
const (
	APIKey       Kind = "API key"
	BearerToken  Kind = "bearer token"
	Subscription Kind = "subscription token" // Claude's
	AWSKey       Kind = "AWS access key"
)

// Credential holds a secret that neither fmt nor an encoder can reach. Its copies share their renewals.
type Credential struct {
	Kind   Kind
	Source string // where it came from, such as a variable's name

	fix    string // what to do when it is refused, if its provider's advice would not do
	keeper func() *login.Keeper
}

// NewCredential wraps value, less the white space around it. A value that is
// plainly a Claude subscription token is one, whatever kind says.
func NewCredential(kind Kind, value, source string) Credential {
	return credentialOf(kind, login.Fixed(login.Token{Secret: strings.TrimSpace(value)}), source)
}

// ReadCredential reads a credential now, and again whenever it is about to expire or is refused.
// It is of this kind unless it shows itself to be of another.
func ReadCredential(ctx context.Context, kind Kind, from login.Source) (Credential, error) {
	keeper, err := login.Keep(ctx, from)
	if err != nil {
		return Credential{}, err
	}
	c := credentialOf(kind, keeper, from.Name)
	c.fix = from.Fix
	return c, nil
}

func credentialOf(kind Kind, keeper *login.Keeper, source string) Credential {
	switch t := keeper.Latest(); {
	case strings.HasPrefix(t.Secret, "sk-ant-oat"):
		kind = Subscription
	case t.AccessKeyID != "":
		kind = AWSKey
	case t.Bearer:
		kind = BearerToken
	}
	return Credential{Kind: cmp.Or(kind, APIKey), Source: source, keeper: func() *login.Keeper { return keeper }}
}

// held is empty for the zero Credential.
func (c Credential) held() *login.Keeper {
	if c.keeper == nil {
		return login.Fixed(login.Token{})
	}
	return c.keeper()
}

// Reveal returns the latest secret.
func (c Credential) Reveal() string { return c.held().Latest().Secret }

// OnRenewal has tell hear of each later secret before it is used, for whatever must keep it out of logs.
func (c Credential) OnRenewal(tell func(secrets []string)) { c.held().Watch(tell) }

// String names the kind and the source.
func (c Credential) String() string {
	if c.Reveal() == "" {
		return "no credential"
	}
	return fmt.Sprintf("%s from %s", c.Kind, cmp.Or(c.Source, "the configuration"))
}

// Format prints String, whatever the verb.
func (c Credential) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, c.String()) }

// MarshalJSON encodes String.
func (c Credential) MarshalJSON() ([]byte, error) { return json.Marshal(c.String()) }
