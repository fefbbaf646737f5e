package stack

import (
	"slices"
	"strings"
	"testing"
)

func TestMonorepos(t *testing.T) {
	runAll(t, map[string]example{
		"two folders": {files: tree{"backend/go.mod": "", "frontend/package.json": jest},
			check: "(cd backend && go test ./...) && (cd frontend && npm test)",
			setup: "(cd backend && go mod download) && (cd frontend && " + npmBare + ")",
			tools: "go 1.26, node 24", registries: "go npm"},
		"one folder": {files: tree{"go.mod": "", "package.json": jest, "pyproject.toml": "[tool.ruff]\n"},
			check: "go test ./... && npm test", tools: "go 1.26, node 24"},
		"a front end that only builds": {
			files: tree{"go.mod": "", "a.go": "", "web/package.json": `{"scripts":{"build":"tsc && vite build"}}`},
			check: "go test ./... && (cd web && npm run build)", note: "no test script"},
		"a build that may want the network": {
			files: tree{"go.mod": "", "a.go": "", "web/package.json": `{"scripts":{"build":"next build"}}`},
			check: "go test ./...", tools: "go 1.26, node 24", note: "no test script"},
		"a front end whose tests need the server": {files: tree{"api/go.mod": "", "api/a.go": "",
			"package.json":     `{"workspaces":["web"],"scripts":{"test":"npm test --workspace web"}}`,
			"web/package.json": `{"scripts":{"test":"playwright test"}}`},
			check: "(cd api && go test ./...)", note: "need a browser"},
		"a package of tests for the whole": {files: tree{"api/go.mod": "", "api/a.go": "",
			"package.json":     `{"workspaces":["web","tests"],"scripts":{"test":"npm test --workspace tests"}}`,
			"web/package.json": "{}", "tests/package.json": jest},
			check: "(cd api && go test ./...)", note: "no test script"},
		"two environments": {files: tree{"a/setup.py": "", "b c/setup.py": ""},
			check: "(cd a && ~/.venv-a/bin/python -m pytest) && (cd 'b c' && ~/.venv-b-c/bin/python -m pytest)"},
		"examples, fixtures and other repositories": {files: tree{"go.mod": "", "examples/a/package.json": jest,
			"docs/Gemfile": "", "test/app/pom.xml": "", "x/node_modules/a/package.json": jest, ".hidden/go.mod": "",
			"clone/.git": "", "clone/go.mod": "", "android/build.gradle": ""},
			check: "go test ./...", tools: "go 1.26"},
		"a Java package named example": {files: tree{"pom.xml": "", "package.json": jest, "a.js": "", "b.js": ""}.
			with(40, "src/test/java/com/example/T%d.java"), check: "mvn -B -o test", note: "small share"},
		"a formatter's manifest": {files: tree{"go.mod": "", "package.json": "{}", "Gemfile": ""}.with(30, "%d.go"),
			check: "go test ./...", setup: "go mod download", tools: "go 1.26, node 24"},
		"a small part": {files: tree{"go.mod": "", "bindings/setup.py": "", "bindings/a.py": ""}.with(30, "%d.go"),
			tools: "go 1.26", note: "leave out bindings/setup.py: that is a small share"},
		"a part on nightly Rust": {files: tree{"go.mod": "", "a.go": "", "x/Cargo.toml": "",
			"x/rust-toolchain": "nightly"},
			tools: "go 1.26", note: "only stable releases"},
		"a part with no toolchain": {files: tree{"go.mod": "", "a.go": "", "x/mix.exs": ""},
			check: "go test ./...", image: "-", note: "no toolchain for Elixir"},
		"a small part with tests": {files: tree{"package.json": jest, "api/go.mod": "", "api/a_test.go": ""}.
			with(30, "%d.ts"), check: "npm test && (cd api && go test ./...)"},
		"a tiny part of a large project": {files: tree{"go.mod": "", "sdk/Cargo.toml": ""}.with(600, "%d.go").
			with(5, "sdk/%d.rs"), tools: "go 1.26", note: "small share"},
		"a crate of its own": {files: tree{"Cargo.toml": `a = { path = "a" }`, "a/Cargo.toml": "", "b/Cargo.toml": ""},
			setup: "cargo fetch && (cd b && cargo fetch)"},
		"a crate that the workspace excludes": {
			files: tree{"Cargo.toml": "[workspace]\nexclude = [\"b\"]", "a/Cargo.toml": "", "b/Cargo.toml": ""},
			setup: "cargo fetch && (cd b && cargo fetch)"},
		"a package outside the workspace": {files: tree{"package.json": `{"workspaces":["p/*"]}`,
			"p/a/package.json": jest, "server/package.json": jest}, check: npmTestAll + " && (cd server && npm test)"},
		"a workspace with no package.json": {
			files: tree{"pnpm-workspace.yaml": "packages:\n  - 'p/**'\n", "p/a/b/package.json": jest},
			check: "pnpm --recursive run test"},
		"Gradle below Maven": {files: tree{"pom.xml": "", "b/build.gradle": ""},
			check: "mvn -B -o test && (cd b && gradle --offline test)"},
		"an app below a bot's Gemfile": {files: tree{"Gemfile": "", "api/Gemfile": "", "api/spec/a_spec.rb": ""},
			check: "(cd api && bundle exec rspec)"},
		"an odd folder": {files: tree{"go.mod": "", "a.go": "", "-rf/go.mod": "", "a'b/go.mod": ""},
			check: "go test ./...", note: "not a plain one"},
	})
}

func TestNoCheckMissesTheMainLanguage(t *testing.T) {
	runAll(t, map[string]example{
		"with no tests": {files: tree{"requirements.txt": "", "web/package.json": jest}.with(5, "%d.py"),
			check: "-", note: "the main part, which is Python, so it is not the check: (cd web && npm test)"},
		"known by name": {files: tree{"build.zig": "", "web/package.json": jest, "web/a.js": ""}.with(5, "%d.zig"),
			check: "-", note: "Zig"},
		"unknown":            {files: tree{"package.json": jest}.with(5, "%d.lua"), check: "-", note: "Lua"},
		"unknown, and alone": {files: tree{}.with(5, "%d.pl"), check: "-", note: "Most of the project is Perl"},
		"unknown, with a Makefile": {files: tree{"package.json": jest, "Makefile": "test:\n"}.with(5, "%d.lua"),
			check: "make test", note: "Lua"},
		"in an odd folder": {files: tree{"a$/go.mod": "", "web/package.json": jest}.with(5, "a$/%d.go"),
			check: "-", note: "would miss the main part"},
		"PHP, beside a build": {files: tree{"composer.json": "{}",
			"package.json": `{"scripts":{"build":"vite build"}}`},
			check: "-", note: "PHP"},
		"PHP, beside a large build": {files: tree{"composer.json": `{"require-dev":{"phpunit/phpunit":"11"}}`,
			"tests/ATest.php": "", "package.json": `{"scripts":{"build":"vite build"}}`}.with(150, "%d.vue"),
			check: "vendor/bin/phpunit", note: "PHP"},
		"a few scripts": {files: tree{"go.mod": "", "a.go": ""}.with(7, "%d.lua"), check: "go test ./..."},
		"Deno": {files: tree{"deno.json": "", "a.ts": ""}, check: "-",
			note: "deno.json is a Deno project's"},
		"C that Go builds": {files: tree{"go.mod": "", "a_test.go": ""}.with(50, "%d.c"), check: "go test ./..."},
	})
}

func TestTheCheckTakesTheLargestParts(t *testing.T) {
	p := tree{}.with(maxChosen+2, "m%d/go.mod").with(4, "m9/%d.go").detect()
	if len(p.Parts) != maxChosen || !slices.Contains(p.Parts, Part{"go", "m9/go.mod"}) ||
		!strings.Contains(p.Notes[0], "m7/go.mod, m8/go.mod") {
		t.Errorf("%+v", p)
	}
}
