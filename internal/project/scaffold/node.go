package scaffold

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

type packageJSON struct {
	PackageManager                string
	Scripts, Engines              map[string]string
	Dependencies, DevDependencies map[string]string
	Volta                         struct{ Node string }
}

func (d *detector) node() {
	if !d.has("package.json") {
		return
	}
	d.Stacks = append(d.Stacks, "node")
	d.Registries = append(d.Registries, "npm")
	var p packageJSON
	if json.Unmarshal([]byte(d.read("package.json")), &p) != nil {
		d.noteUnreadable("package.json")
	}
	pinned := cmp.Or(d.firstWord(".nvmrc"), d.firstWord(".node-version"), p.Volta.Node)
	if name, ok := strings.CutPrefix(pinned, "lts/"); ok {
		pinned = cmp.Or(ltsNames[strings.ToLower(name)], "lts")
	}
	d.toolchain("node", pinned, nodeFromRange(p.Engines["node"]))

	manager := d.nodeManager(p)
	browser := d.nodeCheck(manager, p.Scripts)
	for _, name := range []string{"@playwright/test", "playwright"} {
		d.Playwright = d.Playwright || p.Dependencies[name]+p.DevDependencies[name] != ""
	}
	install := binaryRunners[manager] + " playwright install chromium"
	switch {
	case d.Playwright && browser:
		d.setup(install)
	case d.Playwright:
		d.note("The check does not seem to run Playwright. If it should, add to setup: " + install)
	}
}

// binaryRunners are each package manager's command for running a dependency's program.
var binaryRunners = map[string]string{"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bunx"}

var ltsNames = map[string]string{"gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}

// fromRange returns an exact version as it is, else the range's lowest major.
func fromRange(constraint string) string {
	return cmp.Or(find(`^\s*=?v?(\d+\.\d+\.\d+)\s*$`, constraint), find(`^\s*(?:>=|[\^~=])?\s*v?(\d+)`, constraint))
}

// nodeFromRange passes over a floor that the long-term release meets: the project's own
// tools have often left such a floor behind.
func nodeFromRange(constraint string) string {
	floor, err := strconv.Atoi(find(`(?:^|\|\|)\s*>=?\s*v?(\d+)[\d.x]*\s*$`, constraint))
	if err == nil && floor < 24 {
		return "lts"
	}
	return fromRange(constraint)
}

// nodeManager sets the install command, and returns the package manager's name.
func (d *detector) nodeManager(p packageJSON) string {
	named, version, _ := strings.Cut(p.PackageManager, "@")
	version, _, _ = strings.Cut(version, "+")
	switch {
	case named == "pnpm", named == "" && d.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		d.toolchain("pnpm", version, fromRange(p.Engines["pnpm"]))
		if d.has("pnpm-lock.yaml") {
			d.setup("pnpm install --frozen-lockfile")
		} else {
			d.setup("pnpm install --no-lockfile")
		}
		return "pnpm"
	case named == "yarn", named == "" && d.has("yarn.lock"):
		if strings.HasPrefix(version, "1.") || (version == "" && !d.has(".yarnrc.yml")) {
			d.toolchain("yarn", version, "1")
			d.setup("yarn install --frozen-lockfile")
		} else {
			if find(`^(yarnPath):`, d.read(".yarnrc.yml")) != "" {
				version = "1" // Yarn 1 launches the release that the project holds
			}
			d.toolchain("yarn", version, "4")
			d.setup("yarn install --immutable")
		}
		return "yarn"
	case named == "bun", named == "" && d.has("bun.lock", "bun.lockb"):
		d.toolchain("bun", cmp.Or(version, d.firstWord(".bun-version")), "")
		if d.has("bun.lock", "bun.lockb") {
			d.setup("bun install --frozen-lockfile")
		} else {
			d.setup("bun install --no-save")
		}
		return "bun"
	case d.has("package-lock.json", "npm-shrinkwrap.json"):
		d.setup("npm ci --no-audit --no-fund") // an audit is an upload, which the proxy refuses
	default:
		d.setup("npm install --no-package-lock --no-audit --no-fund")
	}
	return "npm"
}

// nodeCheck sets the check, and reports whether it runs Playwright.
func (d *detector) nodeCheck(manager string, scripts map[string]string) bool {
	for _, name := range []string{"typecheck", "type-check"} {
		if scripts[name] != "" {
			d.check(manager + " run " + name)
			break
		}
	}
	test := scripts["test"]
	runTest := manager + " test"
	if manager == "bun" {
		runTest = "bun run test" // `bun test` is Bun's own runner, whatever the script says
	}
	switch {
	case test == "" || strings.Contains(test, "no test specified"):
		if scripts["build"] != "" {
			d.check(manager + " run build")
		}
		d.note("package.json has no test script, so the check runs none of its tests.")
	case strings.Contains(test, "react-scripts"): // it would wait for changes
		d.check("CI=true " + runTest)
	default:
		d.check(runTest)
		if find(`(--watch(?:All)?)(?:\s|$)`, test) != "" {
			d.note("The test script watches for changes, so it will never end. Give the check a command that does.")
		}
	}
	return strings.Contains(test, "playwright")
}
