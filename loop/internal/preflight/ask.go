package preflight

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
)

// askingCap is the most that doctor may reserve, in dollars. A request costs well under a cent.
const askingCap = 1

// askModels makes one small request of each agent's model, through a gateway and under the caps.
func (in *inspection) askModels(ctx context.Context, t *team, haveStore bool) {
	if t == nil || !haveStore || in.table.failed("credential") || in.table.failed("kill switch") {
		in.table.skip("provider", needsTheRowsAbove)
		return
	}
	agent, limits := in.Config.Agent, in.Config.Limits
	gateway, err := egress.New(egress.Config{
		Routes: t.routes, Getenv: in.Env.Get, Models: agent.Models, Prices: agent.Prices,
		MaxCost: min(askingCap, limits.MaxCost), DailyCap: limits.DailyCap, StateDir: in.store.Dir, RunID: in.label,
	})
	if err != nil {
		in.table.fail("provider", err)
		return
	}
	in.OnRelease(gateway.Close)
	for _, a := range t.agents.All {
		api := egress.Provider(a.Provider)
		i := slices.IndexFunc(t.routes, func(r egress.Route) bool { return r.Provider == api })
		switch {
		case i < 0:
			in.table.skip("provider", agents.Describe(a)+" has no model route")
		case t.routes[i].Credential.Kind == egress.Subscription:
			in.table.skip("provider", "only Claude Code itself may use a subscription")
		case a.ModelID() == "":
			in.table.warn("provider", "name it with --model", "only %s knows its model", agents.Describe(a))
		default:
			answer, err := gateway.Ask(ctx, api, a.ModelID())
			in.table.check("provider", answer, err)
		}
	}
}
