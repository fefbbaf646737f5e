package hostnet

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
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
	proxies := h.dockerConfig().Proxies
	for _, engine := range []string{h.getenv("DOCKER_HOST"), "default"} {
		if e, ok := proxies[engine]; ok {
			return Proxy{
				HTTP: cmp.Or(e.HTTPProxy, e.AllProxy), HTTPS: cmp.Or(e.HTTPSProxy, e.AllProxy), Except: e.NoProxy,
			}
		}
	}
	return h.Proxy()
}

// BootstrapProxy returns the proxy for a build that runs on the host: the host's own, else BuildProxy.
func (h Host) BootstrapProxy() Proxy {
	if own := h.Proxy(); own.HTTP != "" || own.HTTPS != "" {
		return own
	}
	return h.BuildProxy()
}

// DockerPluginFolders lists the further folders in which the user's docker looks for plugins, such as
// Homebrew's. A relative one is left out, since it would lead into a repository's files.
func (h Host) DockerPluginFolders() []string {
	return slices.DeleteFunc(h.dockerConfig().CLIPluginsExtraDirs, func(dir string) bool {
		return !filepath.IsAbs(dir)
	})
}

type dockerConfig struct {
	Proxies             map[string]struct{ HTTPProxy, HTTPSProxy, AllProxy, NoProxy string }
	CLIPluginsExtraDirs []string
}

func (h Host) dockerConfig() (config dockerConfig) {
	file := filepath.Join(cmp.Or(h.getenv("DOCKER_CONFIG"), "~/.docker"), "config.json")
	data := textfile.ByMark(readFile(h.locate(file)))
	_ = json.Unmarshal(data, &config) // as docker does, go on without a file that is broken
	return config
}
