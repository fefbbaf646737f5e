package loop

import (
	"context"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
)

func (r *run) registries() egress.Registries {
	registries := egress.Registries{
		Kinds: r.cfg.Network.Registries, Home: r.env.Get("HOME"), Tokens: r.keys.tokens, PrivateHosts: r.cfg.Network.PrivateHosts,
		ImageEnv: r.boxes.probed.Env, ImageFiles: map[string][]byte{},
	}
	registries.ImageIsProjects = r.boxes.image != nil && r.boxes.image.Named != ""
	for _, f := range r.boxes.probed.Files {
		registries.ImageFiles[f.Path] = f.Data
	}
	return registries
}

// checkRegistries names the registries that the gateway will refuse for their
// address, as on many company networks. It only warns: setup may need none of them.
func (r *run) checkRegistries(ctx context.Context) {
	found, err := r.registries().FindPrivate(ctx, r.env.Get, nil)
	switch {
	case err != nil:
		r.table.check("registries", "", err)
	case len(found.Hosts) > 0:
		r.privateRegistries = found
		r.table.warn("registries", egress.InUserConfig.HowToAllow(found.Line),
			"setup cannot read %s: on this network, the address is a private one", strings.Join(found.Hosts, ", "))
	}
}

// widenFix turns the line that would allow one of those registries into the line for them all.
func (r *run) widenFix(b egress.Blocked) string {
	if slices.Contains(r.privateRegistries.Hosts, b.PrivateHost) {
		return r.privateRegistries.Line
	}
	return b.Fix
}
