package stack

import (
	"slices"
	"strings"
)

var (
	// The scripts that may run a package's tests, the best first.
	testScripts = strings.Fields(`test test:unit test-unit unit test:ci test-ci test:run test:once test:node test-node
		test:mocha test:jest test:vitest tests`)

	noTests       = pattern(`no test specified|\A\s*(echo[^&|;]*|true|exit \d)?\s*(&& exit \d)?\z`)
	onlyLints     = pattern(`\A(\s|&&|(eslint|prettier|standard|xo|biome|(npm run|yarn|pnpm) lint)\b[^&|;\n]*)+\z`)
	watches       = pattern(`--watch(All)?(\s|$)|\bvitest (watch|dev)\b|\bnodemon\b`)
	needsBrowser  = pattern(`\b(karma|cypress|wdio|testem|web-test-runner|wtr|(ng|ember) test|playwright)\b|--browser`)
	scriptWord    = pattern(`[\w:*.-]+`)
	runsScripts   = pattern(`\b(npm|pnpm|yarn|bun run|run-s|run-p|npm-run-all|concurrently)\b`)
	delegates     = pattern(`--filter|--workspace|--recursive|\s-[rwF]\s|\b(turbo|lerna|nx|workspaces?)\b`)
	namesAPackage = pattern(`--(filter|workspace)[= ]`)
	onlyCompiles  = pattern(`\A(\s|&&|((vue-)?tsc|vite|webpack|rollup|esbuild|tsup|react-scripts|ng)\b[^&|;\n]*)+\z`)
	ciBuilds      = pattern(`\b(npm run|(pnpm|yarn|bun)( run)?) build\s*($|&&)`)
	ciTests       = pattern(`\b(npm|pnpm|yarn|bun)( run)? test\b`)
)

const maxScripts = 100 // that one script is followed into, and words in each

// expand returns a script's text, with that of each script that it may call.
func (p packageJSON) expand(name string) string {
	reached := []string{name, "pre" + name, "post" + name}
	var text strings.Builder
	for i := 0; i < min(len(reached), maxScripts); i++ {
		script := p.Scripts[reached[i]]
		text.WriteString(script + "\n")
		if !runsScripts.MatchString(script) {
			continue
		}
		for _, word := range scriptWord.FindAllString(script, maxScripts) {
			if len(reached) < maxScripts {
				reached = appendNew(reached, p.scriptsNamed(strings.TrimPrefix(word, "npm:"))...)
			}
		}
	}
	return text.String()
}

// scriptsNamed returns the script of that name or, for such as test:*, those that begin so.
func (p packageJSON) scriptsNamed(word string) (names []string) {
	prefix, _, isGlob := strings.Cut(word, "*")
	if !isGlob || len(p.Scripts) > 5*maxScripts {
		if p.Scripts[word] == "" {
			return nil
		}
		return []string{word}
	}
	for name := range p.Scripts {
		if strings.HasPrefix(name, prefix) && prefix != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// testScript returns the best script that runs tests. It ends by itself and needs no browser, if any does.
func (p packageJSON) testScript() (name string, isPlain bool) {
	present := slices.DeleteFunc(slices.Clone(testScripts), func(name string) bool {
		return noTests.MatchString(p.Scripts[name]) || onlyLints.MatchString(p.Scripts[name])
	})
	for _, name := range present {
		if text := p.expand(name); !watches.MatchString(text) && !needsBrowser.MatchString(text) {
			return name, true
		}
	}
	if len(present) > 0 {
		return present[0], false
	}
	return "", false
}

// planNodeCheck sets the check, and returns the text of the scripts that run the tests.
func planNodeCheck(p *part, m manager, pkg packageJSON) (runs string) {
	run := func(name string) string { return m.name + " run " + name }
	var types []string
	for _, name := range []string{"type-check", "typecheck"} {
		if pkg.Scripts[name] != "" {
			types = []string{run(name)}
		}
	}
	built := slices.Concat(types, []string{run("build")})

	test, runs := nodeTest(p, m, pkg)
	switch {
	case test == "" && pkg.Scripts["build"] == "":
		p.builds = types
	case test == "" && onlyCompiles.MatchString(pkg.expand("build")):
		p.builds = built
	case test == "": // the build may want the network, so it is risked only where the check would else be none
		p.builds = types
		if p.asMain == nil {
			p.asMain = func() { p.builds = built }
		}
	case pkg.Scripts["build"] != "" && buildsFirst(p):
		p.check = slices.Concat([]string{run("build")}, types, []string{test})
	case len(p.members) > 0 && isWorkspace(p.folder): // a package's types often come from another's build
		p.check = []string{test}
	default:
		p.check = slices.Concat(types, []string{test})
	}
	return runs
}

// buildsFirst reports whether the tests seem to need the build. In a workspace, one package imports another's.
func buildsFirst(p *part) bool {
	ci := p.repo.ci()
	hasSite := slices.ContainsFunc(p.members, func(m *part) bool { return readPackage(m.folder).dependsOn("next") })
	return ci.alwaysBefore(ciBuilds, ciTests) || (isWorkspace(p.folder) && ci.runs(ciBuilds) && !hasSite)
}

// nodeTest returns the command that runs the tests and the text of its scripts, or nothing, with a note.
func nodeTest(p *part, m manager, pkg packageJSON) (string, string) {
	name, isPlain := pkg.testScript()
	runs := pkg.expand(name)
	command := m.name + " run " + name
	if name == "test" {
		command = m.test
	}
	if delegates.MatchString(runs) && !slices.ContainsFunc(p.members, hasPlainTests) {
		for _, member := range p.members {
			runs += readPackage(member.folder).expand("test")
		}
		isPlain = isPlain && !needsBrowser.MatchString(runs)
		if isPlain && namesAPackage.MatchString(runs) && !slices.ContainsFunc(p.members, hasAnyTests) {
			name = "" // it is a package of tests for the whole product, which must be running
		}
	}
	manifest := p.path("package.json")
	switch {
	case name == "" && slices.ContainsFunc(p.members, hasPlainTests) && isWorkspace(p.folder):
		return m.testAll, ""
	case name == "" && m.name == "bun" && len(p.tests) > 0:
		return "bun test", ""
	case name == "" && len(p.tests) > 0 && pkg.dependsOn("vitest"):
		return m.exec + " vitest run", ""
	case name == "":
		p.note("%s has no test script, so the check runs none of its tests.", manifest)
	case strings.Contains(runs, "react-scripts"), strings.Contains(runs, "craco test"): // they would wait for changes
		return "CI=true " + command, runs
	case isPlain:
		return command, runs
	case strings.Contains(runs, "playwright"): // beside a server, such tests need that running too
		p.note("The tests of %s need a browser, so the check leaves them out.", manifest)
		p.asMain = func() {
			p.notes = p.notes[:len(p.notes)-1]
			p.installPlaywright(m.exec)
			p.check = []string{command}
		}
	case watches.MatchString(runs):
		p.note("The test script of %s watches for changes and would never end, so the check leaves it out.", manifest)
	default:
		p.note("The tests of %s need a browser, so the check leaves them out. "+
			"To run them, add chromium to packages, and their headless command to the check.", manifest)
	}
	return "", ""
}

func hasAnyTests(p *part) bool {
	name, _ := readPackage(p.folder).testScript()
	return name != ""
}

func hasPlainTests(p *part) bool {
	name, isPlain := readPackage(p.folder).testScript()
	return name == "test" && isPlain
}
