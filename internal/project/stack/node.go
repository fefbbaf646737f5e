package stack

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

type packageJSON struct {
	PackageManager string
	DevEngines     struct {
		PackageManager struct{ Name, Version string }
	}
	Scripts                       map[string]string
	Dependencies, DevDependencies map[string]string
	Workspaces                    json.RawMessage
}

func readPackage(f folder) packageJSON {
	p, known := f.repo.packages[f.dir]
	if !known {
		f.readJSON("package.json", &p)
		f.repo.packages[f.dir] = p
	}
	return p
}

func (p packageJSON) dependsOn(name string) bool {
	return p.Dependencies[name]+p.DevDependencies[name] != ""
}

// A manager is one of Node's package managers.
type manager struct {
	name    string
	locks   []string
	locked  string // installs what the lock file says
	loose   string // installs without writing one
	test    string // runs the script named test
	testAll string // runs it in each package of a workspace that has it
	exec    string // runs a dependency's program
	inCI    *regexp.Regexp
}

// An audit is an upload, which the proxy refuses. `bun test` is Bun's own runner, whatever the script says.
var managers = []manager{
	{name: "pnpm", locks: []string{"pnpm-lock.yaml"},
		locked: "pnpm install --frozen-lockfile", loose: "pnpm install --no-lockfile",
		test: "pnpm test", testAll: "pnpm --recursive run test", exec: "pnpm exec", inCI: pattern(`\bpnpm i`)},
	{name: "yarn", locks: []string{"yarn.lock"},
		locked: "yarn install --frozen-lockfile", loose: "yarn install --no-lockfile",
		test: "yarn test", testAll: npmTestAll, exec: "yarn", inCI: pattern(`\byarn( install| --|$)`)},
	{name: "bun", locks: []string{"bun.lock", "bun.lockb"},
		locked: "bun install --frozen-lockfile", loose: "bun install --no-save",
		test: "bun run test", testAll: "bun run --filter '*' test", exec: "bunx", inCI: pattern(`\bbun (i|ci)`)},
	{name: "npm", locks: []string{"package-lock.json", "npm-shrinkwrap.json"},
		locked: "npm ci --no-audit --no-fund", loose: "npm install --no-package-lock --no-audit --no-fund",
		test: "npm test", testAll: npmTestAll, exec: "npx", inCI: pattern(`\bnpm (ci|install$)`)},
}

const npmTestAll = "npm test --workspaces --if-present"

func lockedManagers(f folder) []manager {
	return slices.DeleteFunc(slices.Clone(managers), func(m manager) bool { return !f.has(m.locks...) })
}

var (
	pnpmPackages = pattern(`^packages:.*((?:\n(?:[ \t#-].*)?)*)`)
	packageGlob  = pattern(`(?:^|["'\s\[])(?:\./)?([\w@*][\w@*./-]*)`)
)

// workspaceGlobs returns the folders that a workspace declares, and a few words that match none.
func workspaceGlobs(f folder) []string {
	if f.has("lerna.json", "nx.json") && readPackage(f).Workspaces == nil {
		return []string{"**"}
	}
	declared := string(readPackage(f).Workspaces) + " " + pnpmPackages.FindString(f.read("pnpm-workspace.yaml"))
	globs := findAll(packageGlob, declared)
	return globs[:min(len(globs), maxParts)]
}

func isWorkspace(f folder) bool { return len(workspaceGlobs(f)) > 0 }

// nodeCovers takes in a workspace's packages, and a package.json that installs nothing, such as one that sets "type".
func nodeCovers(above, below *part) bool {
	own := readPackage(below.folder)
	if len(own.Dependencies)+len(own.DevDependencies)+len(own.Scripts) == 0 && !isWorkspace(below.folder) {
		return true
	}
	return slices.ContainsFunc(workspaceGlobs(above.folder), func(glob string) bool {
		return strings.Count(glob, "*") <= 4 && doublestar.MatchUnvalidated(path.Clean(glob), below.from(above))
	})
}

var callsBun = pattern(`(^|[\s;&|])bunx? `)

func planNode(p *part) {
	pkg := readPackage(p.folder)
	m, pinned := chooseManager(p, pkg)
	switch m.name {
	case "pnpm":
		needPNPM(p, pinned)
	case "yarn":
		m = needYarn(p, m, pinned)
	case "bun":
		p.need("bun", pinned)
	}
	p.setup = []string{m.loose}
	if p.has(m.locks...) {
		p.setup = []string{m.locked}
	}
	if embedsMissingFiles(p.folder) && pkg.Scripts["build"] != "" {
		p.setup = append(p.setup, m.name+" run build")
	}
	runs := planNodeCheck(p, m, pkg)
	if callsBun.MatchString(runs) {
		p.need("bun")
	}
}

// chooseManager goes by what package.json names, then by the lock file, then by what CI runs.
func chooseManager(p *part, pkg packageJSON) (chosen manager, pinned claim) {
	name, version, _ := strings.Cut(strings.TrimPrefix(pkg.PackageManager, "^"), "@")
	version, _, _ = strings.Cut(version, "+")
	pinned = claim{pins, version, p.path("package.json")}
	if engine := pkg.DevEngines.PackageManager; name == "" {
		name = engine.Name
		pinned.text = strings.TrimLeft(engine.Version, "^~>= ")
	}
	locked := lockedManagers(p.folder)
	if len(locked) == 0 && p.has("pnpm-workspace.yaml") {
		name = cmp.Or(name, "pnpm")
	}
	if len(locked) == 0 && p.has("bunfig.toml") {
		name = cmp.Or(name, "bun")
	}
	if i := slices.IndexFunc(managers, func(m manager) bool { return m.name == name }); i >= 0 {
		return managers[i], pinned
	}
	if len(locked) == 0 {
		return managers[len(managers)-1], claim{}
	}
	chosen = locked[max(0, slices.IndexFunc(locked, func(m manager) bool { return p.repo.ci().runs(m.inCI) }))]
	if len(locked) > 1 {
		var names []string
		for _, m := range locked {
			names = append(names, p.path(p.first(m.locks...)))
		}
		p.note("The lock files disagree about the package manager: %s. Setup uses %s.", someOf(names), chosen.name)
	}
	return chosen, claim{}
}

var (
	pnpmLockVersion = pattern(`^lockfileVersion:\s*['"]?(\d+)`)
	// The releases of pnpm that take each version of its lock file as it is.
	pnpmForLock = map[string]string{"5": "7", "6": "8", "9": ">=9"}
	// These cannot download anything on Node 20 or later.
	pnpmBeforeNode20 = parseConstraint("<7.32.1 || >=8 <8.3.1")
	pnpm11Settings   = pattern(`^allowBuilds:`)
)

func needPNPM(p *part, pinned claim) {
	lock := claim{allows, pnpmForLock[find(pnpmLockVersion, p.read("pnpm-lock.yaml"))], p.path("pnpm-lock.yaml")}
	p.need("pnpm", pinned, lock)
	if pnpm11Settings.MatchString(p.read("pnpm-workspace.yaml")) {
		p.need("pnpm", claim{favors, "11", p.path("pnpm-workspace.yaml")})
	}
	if v := parseVersion(pinned.text); v != nil && pnpmBeforeNode20.allows(v) {
		p.need("node", claim{allows, "<20", pinned.file})
	}
}

var (
	yarnLockVersion = pattern(`^__metadata:\n\s+version: (\d+)`)
	yarnForLock     = map[string]string{"": "1", "4": "2", "5": "3", "6": "3"}
	yarnPath        = pattern(`^yarnPath:`)
)

// needYarn returns the manager with the commands of the project's own Yarn.
func needYarn(p *part, m manager, pinned claim) manager {
	lock := p.read("yarn.lock")
	series := cmp.Or(yarnForLock[find(yarnLockVersion, lock)], "4")
	switch v := parseVersion(pinned.text); {
	case v != nil:
		series = v.cut(1).String()
	case lock == "" && p.has(".yarnrc.yml"):
		series = "4"
	}
	if yarnPath.MatchString(p.read(".yarnrc.yml")) {
		p.need("yarn", claim{favors, series, p.path(".yarnrc.yml")}) // it launches the release that the project holds
	} else {
		p.need("yarn", pinned, claim{favors, series, p.path(cmp.Or(p.first("yarn.lock"), "package.json"))})
	}
	if series != "1" {
		m.locked = "yarn install --immutable"
		m.loose = "yarn install --no-immutable"
	}
	if series == "4" {
		m.testAll = "yarn workspaces foreach --all --topological run test"
	}
	return m
}
