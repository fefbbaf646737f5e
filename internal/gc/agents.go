package gc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/sandbox"
)

// The kinds that make up a supplied agent.
const (
	AgentVolume   Kind = "agent volume"
	AgentDownload Kind = "agent download"
)

func decideStock(s supply.Stock, now time.Time) verdict {
	switch {
	case s.Outdated:
		return verdict{true, "this ralph-box pins another release"}
	case now.Sub(s.Used) > MaxAge:
		return verdict{true, "no run has used it for 30 days"}
	}
	return verdict{false, "a run has used it in the last 30 days"}
}

// collectAgents removes the supplied agents that are no longer wanted.
func (c *collector) collectAgents(ctx context.Context) error {
	cache := supply.CacheIn(c.Store.CacheDir())
	stocks, err := cache.Stocks(ctx, c.Kits)
	if err != nil {
		return err
	}
	sizes := c.measureKits(ctx, stocks)
	for _, s := range stocks {
		err = errors.Join(err, c.collectAgent(cache, s, sizes))
	}
	if !c.DryRun {
		cache.ForgetImages(c.now.Add(-MaxAge))
	}
	return err
}

func (c *collector) measureKits(ctx context.Context, stocks []supply.Stock) map[string]int64 {
	var volumes []sandbox.Resource
	for _, s := range stocks {
		for _, v := range slices.Concat(s.Volumes, s.Broken) {
			volumes = append(volumes, sandbox.Resource{Kind: sandbox.Volume, ID: v.Name})
		}
	}
	sizes := map[string]int64{}
	if len(volumes) == 0 {
		return sizes
	}
	if err := c.Engine.Measure(ctx, volumes); err != nil {
		c.result.Unmeasured = err.Error()
	}
	for _, v := range volumes {
		sizes[v.ID] = v.Size
	}
	return sizes
}

func (c *collector) collectAgent(cache supply.Cache, s supply.Stock, sizes map[string]int64) error {
	s, release, err := cache.Hold(s)
	whole := verdict{false, supply.ErrInUse.Error()}
	broken := whole
	if err == nil {
		defer release() //nolint:errcheck // the lock ends with the process
		whole = decideStock(s, c.now)
		broken = verdict{true, "it is not marked as whole"}
	} else if !errors.Is(err, supply.ErrInUse) {
		return err
	}
	// The markers go first, so that a volume which is half removed is never used.
	if whole.remove && !c.DryRun {
		if err := cache.Forget(s); err != nil {
			return err
		}
	}
	if s.Bytes > 0 {
		c.note(Entry{Kind: AgentDownload, ID: s.ID, Size: s.Bytes, Reason: whole.reason}, whole.remove)
	}
	return errors.Join(c.collectKits(s.Volumes, whole, sizes), c.collectKits(s.Broken, broken, sizes))
}

func (c *collector) collectKits(volumes []sandbox.KitVolume, v verdict, sizes map[string]int64) (problems error) {
	for _, volume := range volumes {
		outcome := v
		if v.remove && !c.DryRun {
			if err := c.Kits.RemoveKit(volume); err != nil {
				outcome = verdict{false, "the engine would not remove it"}
				problems = errors.Join(problems, err)
			}
		}
		entry := Entry{Kind: AgentVolume, ID: volume.Name, Size: sizes[volume.Name], Reason: outcome.reason}
		c.note(entry, outcome.remove)
	}
	return problems
}
