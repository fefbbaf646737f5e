package proxy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const lookupPatience = 3 * time.Second

// PrivateHosts returns, sorted, the hosts of config's registries that would be refused for having
// no public address. It connects to nothing.
func PrivateHosts(ctx context.Context, config Config) ([]string, error) {
	routes, err := routesFor(config.Registries)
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
