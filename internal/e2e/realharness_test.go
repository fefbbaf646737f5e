//go:build realagents

package e2e

import (
	"os"
	"path/filepath"
)

// hostNetwork are the variables with which this machine reaches npm and conda-forge.
var hostNetwork = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "npm_config_registry", "NPM_CONFIG_REGISTRY",
	"CONDA_CHANNEL_ALIAS",
	"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy",
}

// realAgents lets the user fetch the real agents, into a cache that all tests
// share and that outlasts them. Volumes belong to the cache, so they are shared too.
func (p *project) realAgents() *project {
	p.t.Helper()
	caches, err := os.UserCacheDir()
	p.must(err)
	shared := filepath.Join(caches, "ralph-box-tests", "agents")
	p.must(os.MkdirAll(shared, 0o700))
	p.must(os.Symlink(shared, filepath.Join(p.store.CacheDir(), "agents")))
	p.reachHostNetwork()
	return p
}

func (p *project) reachHostNetwork() {
	for _, name := range hostNetwork {
		if value := os.Getenv(name); value != "" {
			p.env = append(p.env, name+"="+value)
		}
	}
}
