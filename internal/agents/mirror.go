package agents

import (
	"context"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/policy"
)

// MirrorTokens returns the user's registry tokens by origin, for the host's own
// downloads. known are those that a run has already read, if any.
func MirrorTokens(ctx context.Context, cfg policy.Config, env environ.List, known map[string]egress.Credential) (map[string]string, error) {
	if len(known) == 0 {
		cfg.Network.Registries = []string{"npm"} // a run reads them only if its boxes have a registry
		var err error
		if known, err = (&Set{cfg: cfg, env: env}).RegistryTokens(ctx); err != nil {
			return nil, err
		}
	}
	revealed := map[string]string{}
	for origin, token := range known {
		revealed[origin] = token.Reveal()
	}
	return revealed, nil
}
