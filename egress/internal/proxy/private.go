package proxy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

const lookupPatience = 3 * time.Second

// PrivateHosts returns, sorted, the hosts of config's registries that would be refused for having
// no public address. It connects to nothing.
func PrivateHosts(ctx context.Context, config Config) ([]string, error) {
	// Most projects never ask for the public folders beside their registry.
	isBeside := func(r registry.Registry) bool { return r.Role == registry.Secondary && r.Source == "default" }
	routes, err := routesFor(slices.DeleteFunc(slices.Clone(config.Registries), isBeside))
	if err != nil {
		return nil, err
	}
	out, err := newOutside(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()

	hosts := make([]string, len(routes))
	var lookups sync.WaitGroup
	for i, r := range routes {
		lookups.Go(func() {
			_, err := out.checked(ctx, r.upstream.Target)
			if _, refused := errors.AsType[*refusal](err); refused {
				hosts[i] = r.upstream.Short()
			}
		})
	}
	lookups.Wait()
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return host == "" }), nil
}
