package preflight

import (
	"cmp"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

// keepClouds holds a resumed run to the clouds that it started on. A shell's variables choose those,
// so in another shell the project's code could else go to the model's maker, on a key that lies about.
func (r *runCheck) keepClouds() {
	if r.table.failed("credential") {
		return
	}
	var clouds []egress.Service
	for _, route := range r.team.routes {
		if service := cmp.Or(route.Service, egress.Service(route.Provider)); !service.IsMaker() {
			clouds = append(clouds, service)
		}
	}
	provider := r.Config.OriginOf(policy.KeyProvider)
	namedAnew := provider.Layer == policy.FromFlag && !provider.Saved
	for _, was := range r.state.Clouds {
		if !slices.Contains(clouds, was) && !namedAnew {
			r.table.fail("credential", hint.Errorf(
				"resume in a shell that is set up as it was then, or say where requests may go with --provider",
				"the run reached its model through %s, and in this shell it would not", was))
			return
		}
	}
	r.state.Clouds = clouds
}
