package hostnet

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
)

// DebianMirrorVariable names the mirror of Debian's archive. Debian has no usual setting that other systems share.
const DebianMirrorVariable = "RALPH_BOX_DEBIAN_MIRROR"

// DebianMirror returns the URL that stands for Debian's archive, with no slash at its end, or nil.
func (h Host) DebianMirror() (*url.URL, error) {
	address := strings.TrimRight(strings.TrimSpace(h.getenv(DebianMirrorVariable)), "/")
	if address == "" {
		return nil, nil
	}
	return parseMirror(address, DebianMirrorVariable)
}

// BuildProxy returns the proxy for builds: the one in Docker's config.json, which is written as
// containers reach it, else the host's own.
func (h Host) BuildProxy() Proxy {
	type entry struct{ HTTPProxy, HTTPSProxy, NoProxy string }
	var config struct{ Proxies map[string]entry }
	file := filepath.Join(cmp.Or(h.getenv("DOCKER_CONFIG"), "~/.docker"), "config.json")
	_ = json.Unmarshal(readFile(h.locate(file)), &config) // as docker does, go on without a file that is broken
	for _, engine := range []string{h.getenv("DOCKER_HOST"), "default"} {
		if e, ok := config.Proxies[engine]; ok {
			return Proxy{HTTP: e.HTTPProxy, HTTPS: e.HTTPSProxy, Except: e.NoProxy}
		}
	}
	return h.Proxy()
}
