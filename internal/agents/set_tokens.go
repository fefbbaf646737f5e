package agents

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// MirrorTokens returns the user's registry tokens by origin, for the host's own
// downloads. known are those that a run has already read, if any.
func MirrorTokens(
	ctx context.Context, cfg policy.Config, host login.Host, known map[string]egress.Credential,
) (map[string]string, error) {
	if len(known) == 0 {
		var err error
		set := &Set{cfg: cfg, env: host.Env, Repository: host.Repository}
		known, err = set.ReadTokens(ctx)
		if err != nil {
			return nil, err
		}
	}
	revealed := map[string]string{}
	for origin, token := range known {
		revealed[origin] = token.Reveal()
	}
	return revealed, nil
}

// RegistryTokens is ReadTokens, if the configuration gives boxes a registry.
func (s *Set) RegistryTokens(ctx context.Context) (map[string]egress.Credential, error) {
	if len(s.cfg.Network.Registries) == 0 {
		return nil, nil
	}
	return s.ReadTokens(ctx)
}

// ReadTokens reads the tokens that the user's configuration binds to origins.
func (s *Set) ReadTokens(ctx context.Context) (map[string]egress.Credential, error) {
	tokens := map[string]egress.Credential{}
	for _, t := range s.cfg.Credentials.RegistryTokens {
		token := egress.NewCredential(egress.BearerToken, s.env.Get(t.Variable), t.Variable)
		if t.Variable == "" {
			stored := login.Stored{File: t.File, Command: t.Command}
			var err error
			token, err = egress.ReadCredential(ctx, egress.BearerToken, stored.On(s.host()))
			if err != nil {
				return nil, err
			}
		}
		if token.Reveal() == "" {
			return nil, hint.Errorf("set it, or remove that registry_tokens entry",
				"%s, the token for %s, is not set", t.Variable, t.Origin)
		}
		if t.Username != "" {
			pair := base64.StdEncoding.EncodeToString([]byte(t.Username + ":" + token.Reveal()))
			token = egress.NewCredential(egress.BearerToken, "Basic "+pair, token.Source)
		}
		tokens[t.Origin] = token
	}
	return tokens, nil
}

// Spellings lists the texts that would give a registry's token away.
func Spellings(token egress.Credential) []string {
	all := []string{token.Reveal()}
	if encoded, basic := strings.CutPrefix(token.Reveal(), "Basic "); basic {
		pair, _ := base64.StdEncoding.DecodeString(encoded) // what does not decode holds no password
		_, password, _ := strings.Cut(string(pair), ":")
		all = append(all, encoded, password)
	}
	return all
}
