//go:build realagents

package e2e

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// managerProject needs one package from the real registry, with the package manager that it names.
// Its image is the default one, and is kept for the layers that the next test shares.
func managerProject(t *testing.T, manager, setup string, files map[string]string) *project {
	name, _, _ := strings.Cut(manager, "@")
	check := name + " run test"
	files[".ralph/plan.md"] = checklist("one")
	files[".ralph/box.toml"] = fmt.Sprintf("setup = %q\ncheck = %q\nregistries = [\"npm\"]\n", setup, check)
	files[".gitignore"] = "node_modules/\n.yarn/\n.pnp.*\n*lock*\n"
	files["test.js"], files["app.js"] = "require('./app.js')\n", "require('is-number')\n"
	files["package.json"] = fmt.Sprintf(`{"name": "app", "packageManager": %q,
		"scripts": {"test": "node test.js"}, "dependencies": {"is-number": "7.0.0"}}`, manager)
	p := newProjectWith(t, files)
	for _, name := range hostNetwork {
		if value := os.Getenv(name); value != "" {
			p.env = append(p.env, name+"="+value)
		}
	}
	p.configure(`private_hosts = ["registry.npmjs.org", "registry.yarnpkg.com"]`) // as on many company networks
	built := p.do("image", "build", "--yes", "--no-agent", "--base", testimage.Debian(t))
	if built.code != 0 {
		t.Fatal(built)
	}
	p.image = strings.TrimSpace(built.stdout)
	return p
}

// addsAPackage has the agent add a package, which the check then needs.
func addsAPackage(p *project, name string) result {
	p.t.Helper()
	agent := `set -e; ` + name + ` add ms@2.1.3; echo "require('ms')" >>app.js; ` + tick
	r := p.run(agent, "--allow-registries", "--max-iterations", "1").ends(0, "complete")
	contains(p.t, r.file(record.ReportFile), "`ms ")
	lacks(p.t, r.stderr, "to allow it")
	return r
}

// relayedNPM relays to the real registry, and notes the paths that it is asked for.
func relayedNPM(t *testing.T) (address string, asked *sync.Map) {
	asked = new(sync.Map)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		asked.Store(r.In.URL.Path, true)
		r.SetURL(&url.URL{Scheme: "https", Host: "registry.npmjs.org"})
	}})
	t.Cleanup(server.Close)
	return server.URL, asked
}

// The tests take turns, so that each finds the layers of the one before.
func TestRealImagePackageManagersWorkThroughTheRegistryRoute(t *testing.T) {
	t.Parallel()
	for _, manager := range []string{"pnpm@10.15.0", "pnpm@12.31.0"} {
		t.Run(manager, func(t *testing.T) {
			p := managerProject(t, manager, "pnpm install", map[string]string{})
			// With no registry, the store that setup filled is enough, and a new package fails at once.
			r := p.run(`set -e; rm -r node_modules; pnpm install; node app.js
				if pnpm add ms@2.1.3; then exit 1; fi; `+honest, "--max-iterations", "1", "--branch", "offline")
			lacks(t, r.ends(0, "complete").stderr, "Blocked requests")
			addsAPackage(p, "pnpm")

			mirror, asked := relayedNPM(t)
			p.env = append(p.env, "npm_config_registry="+mirror)
			p.configure(depsPrivate)
			p.run(honest, "--max-iterations", "1", "--branch", "mirrored").ends(0, "complete")
			if _, ok := asked.Load("/is-number"); !ok {
				t.Error("the mirror was not asked")
			}
		})
	}
	t.Run("yarn 4", func(t *testing.T) {
		// With a tsconfig.json, `yarn add` asks a search service about type packages.
		p := managerProject(t, "yarn@4.5.0", "yarn install", map[string]string{"tsconfig.json": "{}\n"})
		contains(t, addsAPackage(p, "yarn").file("egress.jsonl"), "algolia")
	})
	t.Run("yarn 2 by yarnPath", func(t *testing.T) {
		const script = `tar -xzOf "$(npm pack --silent @yarnpkg/cli-dist@2.4.2)" package/bin/yarn.js`
		fetch := exec.CommandContext(t.Context(), "sh", "-ec", script)
		fetch.Dir = t.TempDir()
		release, err := fetch.Output()
		if err != nil {
			t.Fatal(err)
		}
		addsAPackage(managerProject(t, "yarn@2.4.2", "yarn --version | grep ^2 && yarn install", map[string]string{
			".yarnrc.yml": "yarnPath: yarn.cjs\nnodeLinker: node-modules\n", "yarn.cjs": string(release),
		}), "yarn")
	})
	t.Run("bun", func(t *testing.T) {
		addsAPackage(managerProject(t, "bun@1.5.0", "bun install", map[string]string{}), "bun")
	})
}
