package proxy

import (
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// offline makes each package manager use its cache, and fail at once without it.
var offline = map[string][]string{
	"go":    {"GOPROXY=off"},
	"npm":   {"npm_config_offline=true", "pnpm_config_offline=true", "YARN_ENABLE_NETWORK=false"},
	"pypi":  {"PIP_RETRIES=0", "UV_OFFLINE=1"},
	"cargo": {"CARGO_NET_OFFLINE=true"},
	// Gradle has no such variable. Like every JVM here it is told of no proxy, so it finds no host.
	"maven":     {"MAVEN_ARGS=--offline"},
	"rubygems":  {"BUNDLE_RETRY=0"},
	"nuget":     {"NUGET_ENHANCED_MAX_NETWORK_TRY_COUNT=1"},
	"packagist": {"COMPOSER_DISABLE_NETWORK=1"},
}

// quiet stops the calls that a package manager makes beside its downloads, which no box could complete.
var quiet = map[string][]string{
	"nuget": {
		"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true",
		"DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK=true", "NUGET_CERT_REVOCATION_MODE=offline", "NuGetAudit=false",
	},
	"packagist": {"COMPOSER_NO_AUDIT=1"},
}

// optionLists are the variables in which an image may have options of its own, which are kept.
var optionLists = []string{"JAVA_TOOL_OPTIONS", "MAVEN_ARGS"}

const pnpmStore = "~/.local/share/pnpm/store"

// Env returns a box's variables as sorted NAME=value, with no credential.
//
// proxyURL is the proxy as the box sees it, such as http://127.0.0.1:8080, and
// caFile what TrustFiles was given. Setup needs those files, and so does an agent
// in a run that has registries. With an empty proxyURL, or for a check, the box has no route: it gets the
// same mirror addresses, by which caches are keyed, and is told to stay offline.
func (p *Proxy) Env(access Access, proxyURL, caFile string) []string {
	access = access.effective()
	routed := proxyURL != "" && access.Stage != Check
	env := p.mirrorEnv()
	env.set("npm_config_audit=false", "npm_config_update_notifier=false", "PIP_DISABLE_PIP_VERSION_CHECK=1")
	if p.has("npm") {
		// By itself pnpm picks a store on the worktree's file system, which is another in each kind of box.
		// From release 11 it reads only its own variables.
		env.setAll(pnpmStore, "npm_config_store_dir", "pnpm_config_store_dir")
		env.set("pnpm_config_update_notifier=false")
	}
	for kind, pairs := range quiet {
		if p.has(kind) {
			env.set(pairs...)
		}
	}
	if routed {
		env.setAll(proxyURL, "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "npm_config_proxy",
			"npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY")
		// The guest serves the box's other addresses. An alias such as "dev" would match a whole domain here.
		env.setAll("localhost,127.0.0.1,::1,0.0.0.0,ralph-box", "NO_PROXY", "no_proxy")
	}
	// A named host is a tunnel, in which the box meets the host's own CAs.
	tunnelsNeedCAs := len(access.Hosts) > 0 && (access.Stage == Setup || len(p.registries) > 0)
	hasCAs := routed && (access.Registries || tunnelsNeedCAs)
	if hasCAs {
		env.setAll(caFile, "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "npm_config_cafile", "PIP_CERT",
			"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO")
	}
	// Every JVM prints these options, so an agent that can reach nothing is spared them.
	if hasCAs {
		env["JAVA_TOOL_OPTIONS"] = javaProxy(proxyURL, env["NO_PROXY"]) + " " + javaTrust(caFile)
	} else if routed && (access.Stage == Setup || len(access.Hosts) > 0) {
		env["JAVA_TOOL_OPTIONS"] = javaProxy(proxyURL, env["NO_PROXY"])
	}
	for kind, pairs := range offline {
		// A registry that the run does not list is left to be refused, so that the refusal names the fix.
		closedToAgent := !access.Registries && access.Stage == Agent && p.has(kind)
		if !routed || closedToAgent {
			env.set(pairs...)
		}
	}
	for _, name := range optionLists {
		if env[name] != "" {
			env[name] = strings.TrimSpace(p.inImage(name) + " " + env[name])
		}
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// inImage returns the value of one of the image's own variables.
func (p *Proxy) inImage(name string) string {
	own := variables{}
	own.set(p.imageEnv...)
	return own[name]
}

func (p *Proxy) mirrorEnv() variables {
	env := variables{}
	for i, r := range p.registries {
		at := boxPlace(p.registries, i)
		address := at.String()
		env.set(r.Env...)
		switch {
		case r.Role == registry.Checksums:
			if r.SumKey != "" {
				env["GOSUMDB"] = r.SumKey + " " + strings.TrimSuffix(address, "/")
			}
		case r.Kind == "go":
			env.extend("GOPROXY", ",", strings.TrimSuffix(address, "/"))
		case r.Source == "default":
			// Naming it would override a project's own registry, and fetch its private names from the public one.
		case r.Kind == "npm" && r.Role == registry.Primary:
			env.setAll(address, "npm_config_registry", "NPM_CONFIG_REGISTRY", "pnpm_config_registry")
			env.setAll(strings.TrimSuffix(address, "/"), "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY")
			if upstream := webaddr.KnownPlace(r.URL); upstream.Origin != at.Origin {
				// Lock files hold the real address, for which npm would bypass the proxy.
				env["npm_config_replace_registry_host"] = upstream.Host
			}
			if at.Scheme == "http" {
				env["YARN_UNSAFE_HTTP_WHITELIST"] = at.Host
			}
		case r.Kind == "pypi" && r.Role == registry.Primary:
			env.setAll(strings.TrimSuffix(address, "/"), "PIP_INDEX_URL", "UV_INDEX_URL")
			// `uv add` writes this one into pyproject.toml, so it is set only to override the image's.
			if p.inImage("UV_DEFAULT_INDEX") != "" {
				env["UV_DEFAULT_INDEX"] = env["UV_INDEX_URL"]
			}
		case r.Kind == "pypi":
			env.extend("PIP_EXTRA_INDEX_URL", " ", strings.TrimSuffix(address, "/"))
			env["UV_EXTRA_INDEX_URL"] = env["PIP_EXTRA_INDEX_URL"]
		}
		if r.Kind == "pypi" && at.Scheme == "http" {
			env.extend("PIP_TRUSTED_HOST", " ", at.Short())
		}
	}
	return env
}

type variables map[string]string

func (v variables) set(pairs ...string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		v[name] = value
	}
}

func (v variables) setAll(value string, names ...string) {
	for _, name := range names {
		v[name] = value
	}
}

func (v variables) extend(name, separator, value string) {
	v[name] = strings.TrimPrefix(v[name]+separator+value, separator)
}
