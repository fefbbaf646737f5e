package stack

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	npmCI   = "npm ci --no-audit --no-fund"
	npmBare = "npm install --no-package-lock --no-audit --no-fund"
	jest    = `{"scripts":{"test":"jest"}}`
	pipIn   = "~/.venv/bin/python -m pip install --disable-pip-version-check"
	pip     = "python3 -m venv ~/.venv && " + pipIn
	pytest  = "~/.venv/bin/python -m pytest"
)

var goExamples = map[string]example{
	"module": {files: tree{"go.mod": "module a\n\ngo 1.22 // old\n", "Makefile": "test:\n"},
		check: "go test ./...", setup: "go mod download", tools: "go 1.26", registries: "go"},
	"vendored": {files: tree{"go.mod": "go 1.22\n", "vendor/modules.txt": ""}, setup: "-", registries: "-"},
	"vendored, and may need a later Go": {files: tree{"go.mod": "go 1.26.9\n", "vendor/modules.txt": ""},
		setup: "go version", registries: "go"},
	"workspace": {files: tree{"go.work": "go 1.24.0\nuse (\n\t./a // first\n\tb\n)\n", "a/go.mod": "", "b/go.mod": ""},
		check: "go list -m -f '{{.Path}}/...' | xargs go test", setup: "go mod download"},
	"a module that the workspace leaves out": {files: tree{"go.work": "use ./a\n", "a/go.mod": "", "b/go.mod": ""},
		setup: "go mod download && (cd b && go mod download)"},
	"CI's tags": {files: tree{"go.mod": "", ciFile: workflow(`run: go test "-tags=a,b" ./...`)},
		check: "go test -tags a,b ./..."},
	"the Makefile's tags": {files: tree{"go.mod": "", "Makefile": "test:\n\tgo test -tags='a b' ./...\n"},
		check: "go test -tags a,b ./..."},
	"tags that CI can do without": {
		files: tree{"go.mod": "", ciFile: workflow("run: go test -tags a ./...", "run: go test ./...")},

		check: "go test ./..."},
	"embeds a folder below": {files: tree{"go.mod": "", "main.go": "//go:embed all:ui/dist/*\n",
		"ui/package.json": `{"scripts":{"build":"x"}}`},
		setup: "go mod download && (cd ui && " + npmBare + " && npm run build)", note: "no test script"},
	"embeds its pages": {files: tree{
		"go.mod": "", "ui/serve.go": "//go:embed all:dist\n", "ui/package.json": `{"scripts":{"build":"x"}}`,
		"main.go": ""},
		setup: "go mod download && (cd ui && " + npmBare + " && npm run build)", note: "no test script"},
}

var nodeExamples = map[string]example{
	"npm": {files: tree{"package.json": `{"scripts":{"test":"jest","typecheck":"tsc"}}`, "package-lock.json": ""},
		check: "npm run typecheck && npm test", setup: npmCI, tools: "node 24", registries: "npm"},
	"npm's own placeholder": {
		files: tree{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`},
		check: "-", setup: npmBare, note: "no test script"},
	"a script that only passes": {files: tree{"package.json": `{"scripts":{"test":"echo ok && exit 0"}}`},
		check: "-", note: "no test script"},
	"a script that only lints": {files: tree{"package.json": `{"scripts":{"test":"eslint .","test:unit":"jest"}}`},
		check: "npm run test:unit"},
	"a workspace that CI builds": {files: tree{"p/package.json": "{}", ciFile: workflow("run: npm run build"),
		"package.json": `{"workspaces":["p"],"scripts":{"test":"jest","build":"tsc"}}`},
		check: "npm run build && npm test"},
	"its own address": {files: tree{"package.json": `{"repository": "github:a/b", "scripts": {"test": "jest"}}`}},
	"only a build": {files: tree{"package.json": `{"scripts":{"build":"next build"}}`},
		check: "npm run build", note: "no test script"},
	"pnpm, pinned": {files: tree{
		"package.json": `{"packageManager":"pnpm@9.1.0+sha512.ab","scripts":{"test":"vitest"}}`, "pnpm-lock.yaml": ""},
		check: "pnpm test", setup: "pnpm install --frozen-lockfile", tools: "node 24, pnpm 9.1.0"},
	"pnpm, by lock file 6": {files: tree{"package.json": jest, "pnpm-lock.yaml": "lockfileVersion: '6.0'\n"},
		tools: "node 24, pnpm 8"},
	"pnpm, by lock file 5": {files: tree{"package.json": jest, "pnpm-lock.yaml": "lockfileVersion: 5.4\n"},
		tools: "node 24, pnpm 7"},
	"pnpm, by a long lock file and CI": {files: tree{
		"package.json": jest, "pnpm-lock.yaml": "lockfileVersion: '9.0'\n" + strings.Repeat("#\n", maxRead),
		ciFile: workflow("{uses: pnpm/action-setup@v4, with: {version: 9}}")}, tools: "node 24, pnpm 9"},
	"a pnpm that new Nodes break": {
		files: tree{"package.json": `{"packageManager":"pnpm@7.9.0","scripts":{"test":"x"}}`},
		tools: "node 18, pnpm 7.9.0"},
	"yarn 1": {files: tree{"package.json": `{"scripts":{"test":"react-scripts test"}}`, "yarn.lock": "# v1\n"},
		check: "CI=true yarn test", setup: "yarn install --frozen-lockfile", tools: "node 24, yarn 1"},
	"yarn 3, by lock file": {files: tree{"package.json": jest, "yarn.lock": "__metadata:\n  version: 6\n"},
		setup: "yarn install --immutable", tools: "node 24, yarn 3"},
	"yarn 2, by yarnPath": {files: tree{"package.json": `{"packageManager":"yarn@2.4.3","scripts":{"test":"jest"}}`,
		".yarnrc.yml": "yarnPath: y.cjs\n", "yarn.lock": ""},
		check: "yarn test", setup: "yarn install --immutable", tools: "node 24, yarn 2"},
	"bun": {files: tree{"package.json": `{"scripts":{"test":"bun test"}}`, "bun.lock": ""},
		check: "bun run test", setup: "bun install --frozen-lockfile", tools: "node 24, bun latest"},
	"bun, with no script": {files: tree{"package.json": "{}", "bun.lockb": "", "a.test.ts": ""}, check: "bun test"},
	"bun, only in a script": {files: tree{"package.json": `{"scripts":{"test":"bun test"}}`},
		check: "npm test", tools: "node 24, bun latest"},
	"two lock files": {files: tree{"package.json": jest, "yarn.lock": "", "package-lock.json": "",
		ciFile: workflow("run: npm ci")}, setup: npmCI,
		note: "disagree about the package manager: yarn.lock, package-"},
	"a script that watches": {files: tree{"package.json": `{"scripts":{"test":"jest --watch","test:ci":"jest"}}`},
		check: "npm run test:ci"},
	"only a script that watches": {files: tree{"package.json": `{"scripts":{"test":"jest --watchAll"}}`},
		check: "-", note: "would never end"},
	"a browser, two scripts down": {files: tree{"package.json": `{"scripts":{"test":"run-s test:*",
		"test:unit":"mocha","test:web":"npm run k","k":"karma start"}}`}, check: "npm run test:unit"},
	"workspace": {files: tree{"package.json": "{}", "pnpm-workspace.yaml": "packages:\n- p/*\n",
		"p/a/package.json": jest},
		check: "pnpm --recursive run test", setup: "pnpm install --no-lockfile"},
	"CI builds first": {files: tree{"package.json": `{"scripts":{"test":"jest","build":"tsc"}}`,
		ciFile: workflow("run: npm run build", "run: npm test")}, check: "npm run build && npm test"},
	"CI builds after": {files: tree{"package.json": `{"scripts":{"test":"jest","build":"tsc"}}`,
		ciFile: workflow("run: npm test", "run: npm run build")}, check: "npm test"},
}

var pythonExamples = map[string]example{
	"pip": {files: tree{"pyproject.toml": "[project]\n[project.optional-dependencies]\ntest = []\ndocs = []\n"},
		check: pytest, setup: pip + " -e '.[test]' pytest", tools: "python 3.13", registries: "pypi"},
	"setup.py's extras": {files: tree{"setup.py": "setup(extras_require={'tests': ['mock'], 'docs': []})"},
		setup: pip + " -e '.[tests]' pytest"},
	"dependency groups": {files: tree{"pyproject.toml": "[project]\n[dependency-groups]\ntest = []\n"},
		setup: pip + " --upgrade pip && " + pipIn + " -e . pytest --group test"},
	"tox and Hatch": {files: tree{
		"pyproject.toml": "[project]\n[tool.hatch.envs.test]\ndependencies = ['mock>=1', 'x @ https://a']\n",
		"tox.ini":        "[testenv]\ndeps =\n    freezegun\n    py38: old\n    -r other.txt\ncommands = pytest\n"},
		setup: pip + " -e . pytest freezegun mock"},
	"django": {files: tree{"requirements.txt": "django\n", "manage.py": ""},
		check: "~/.venv/bin/python manage.py test", setup: pip + " -r requirements.txt"},
	"django, below": {files: tree{"requirements.txt": "django\n", "site/manage.py": ""},
		check: "~/.venv/bin/python site/manage.py test site"},
	"unittest": {files: tree{"setup.py": "", "tests/__init__.py": "", "tests/test_a.py": "import unittest\n"},
		check: "~/.venv/bin/python -m unittest"},
	"uv": {files: tree{"uv.lock": "", "pyproject.toml": "[project]\n[dependency-groups]\ndev = []\n" +
		"tests = [\"pytest>=8\"]\n[tool.uv]\nrequired-version = \"==0.8.1\"\n"},
		check: "uv run --no-sync python -m pytest", setup: "uv sync --frozen --group tests",
		tools: "python 3.13, uv 0.8.1"},
	"uv, with a pinned Python": {files: tree{"a/uv.lock": "", "a/pytest.ini": "", ".python-version": "3.11"},
		setup: "(cd a && uv sync --frozen --python python3 && uv pip install pytest)"},
	"uv workspace": {files: tree{"pyproject.toml": "[tool.uv.workspace]\n",
		"api/pyproject.toml": "[project.optional-dependencies]\ntests = []\n"},
		setup: "uv sync --all-packages --extra tests && uv pip install pytest"},
	"poetry": {files: tree{"poetry.lock": "", "pyproject.toml": "[tool.poetry.dependencies]\npython = \"~3.11\"\n" +
		"[tool.poetry.group.dev.dependencies]\npytest-mock = \"*\"\n[tool.poetry.group.test]\noptional = true\n"},
		check: "poetry run python -m pytest", setup: "poetry install --no-interaction --with test",
		tools: "python 3.11, poetry latest"},
	"two lock files": {files: tree{"pyproject.toml": "[project]\n", "uv.lock": "", "poetry.lock": ""},
		tools: "python 3.13, uv latest", note: "disagree about the installer"},
	"only requirements for tests": {files: tree{"requirements/dev.txt": ""},
		setup: pip + " -r requirements/dev.txt pytest"},
	"uv's settings, and no project": {files: tree{"pyproject.toml": "[tool.uv]", "requirements.txt": ""},
		setup: pip + " -r requirements.txt pytest"},
	"only a linter's settings": {files: tree{"pyproject.toml": "[tool.ruff]", "src/test_a.py": ""},
		tools: "python 3.13"},
	"a program of its own": {files: tree{"pyproject.toml": "[project.scripts]\n"},
		check: "PATH=~/.venv/bin:$PATH " + pytest},
	"unit tests, set apart": {files: tree{"setup.py": "", "tests/unit/test_a.py": "",
		"tests/integration/test_b.py": ""},
		check: pytest + " tests/unit"},
	"CI's extra": {files: tree{"uv.lock": "", "pyproject.toml": "[project.optional-dependencies]\nfast = ['pytest']\n",
		ciFile: workflow("run: uv sync --extra fast", "run: uv sync --extra other")},
		setup: "uv sync --frozen --extra fast"},
	"poetry, with no lock file": {files: tree{"pyproject.toml": "[tool.poetry.dev-dependencies]\npytest = '*'\n"},
		setup: "poetry lock && poetry install --no-interaction"},
	"no tests": {files: tree{"requirements.txt": "", "app.py": ""}, check: "-", note: "No tests were found"},
	"a Rust extension": {files: tree{"pyproject.toml": "[build-system]\nbuild-backend = 'maturin'\n", "Cargo.toml": "",
		"tests/test_a.py": ""}.with(9, "src/%d.rs"),
		check: pytest, tools: "python 3.13, rust latest", registries: "pypi cargo"},
}

const (
	testProjectFile = `<TargetFrameworks>net48;net8.0;net9.0</TargetFrameworks><PackageReference Include="xunit"/>`
	wrapperFile     = "gradle/wrapper/gradle-wrapper.properties"
)

var otherExamples = map[string]example{
	"empty": {files: tree{}, check: "-", setup: "-", tools: "-", registries: "-", note: "No stack"},
	"rust": {files: tree{"Cargo.toml": "[workspace]\n", "Cargo.lock": "", "crates/a/Cargo.toml": ""},
		check: "cargo test --offline --workspace", setup: "cargo fetch --locked", registries: "cargo"},
	"maven": {files: tree{"pom.xml": "<module>core</module>", "core/pom.xml": ""},
		check: "mvn -B -o test", setup: mavenSetup, tools: "java 21, maven latest", registries: "maven"},
	"gradle": {files: tree{"build.gradle.kts": "", wrapperFile: "distributionUrl=https\\://x/gradle-8.10.2-bin.zip\n"},
		check: "gradle --offline test", setup: gradleSetup, tools: "java 21, gradle 8.10.2", registries: "maven"},
	"maven and gradle": {files: tree{"pom.xml": "", "build.gradle": "", ciFile: workflow("run: ./gradlew check")},
		check: "gradle --offline test", note: "Both Maven and Gradle"},
	"android": {files: tree{"build.gradle": "id 'com.android.application'", "app/src/main/AndroidManifest.xml": ""},
		check: "-", note: "Android"},
	"rspec": {files: tree{"Gemfile": "", "spec/a_spec.rb": ""},
		check: "bundle exec rspec", setup: "bundle install", tools: "ruby 3.4", registries: "rubygems"},
	"a gem from git": {files: tree{"Gemfile": "gem 'a', github: 'b/c'", "spec/a_spec.rb": ""},
		note: "--setup-host github.com"},
	"rake":  {files: tree{"Gemfile": "", "Rakefile": "Rake::TestTask.new"}, check: "bundle exec rake test"},
	"rails": {files: tree{"Gemfile": "", "bin/rails": "", "test/a_test.rb": ""}, check: "bundle exec rails test"},
	"dotnet": {files: tree{"A.sln": "", "src/A/A.csproj": "", "test/T/T.csproj": testProjectFile},
		check: "dotnet test --framework net9.0", setup: "dotnet restore", tools: "dotnet 9.0",
		registries: "nuget"},
	"two solutions": {files: tree{"My App.sln": "", "My App.Samples.sln": ""},
		check: "dotnet test 'My App.sln'", note: "more than one solution"},
	"dotnet, with no tests": {files: tree{"A.csproj": "", "A.cs": ""},
		check: "dotnet build", note: "No tests"},
	"laravel": {files: tree{"composer.json": "{}", "artisan": "", "resources/js/app.js": "",
		"package.json": `{"scripts":{"build":"vite build"}}`},
		check: "php artisan test", image: "composer:2", registries: "packagist", note: "composer:2"},
	"laravel, with more Vue than PHP": {files: tree{"composer.json": "{}", "artisan": "", "package.json": jest,
		"tests/ATest.php": ""}.with(20, "app/%d.php").with(60, "resources/%d.vue"),
		check: "php artisan test", note: "leave out package.json"},
	"php, with no tests": {files: tree{"composer.json": "{}", "index.php": "", "a.php": "", "app.js": "",
		"package.json": `{"scripts":{"build":"vite build"}}`}, check: "-", image: "composer:2", note: "No tests"},
	"elixir": {files: tree{"mix.exs": ""}, check: "mix test", image: "elixir:latest", note: "--setup-host"},
	"cmake": {files: tree{"CMakeLists.txt": "enable_testing()", "a.c": ""}, tools: "-", note: "packages",
		check: "cmake -S . -B ~/build && cmake --build ~/build --parallel 2 && " +
			"ctest --test-dir ~/build --output-on-failure --no-tests=error"},
	"make":           {files: tree{"Makefile": ".PHONY: check\ncheck := x\nall test: a\n"}, check: "make test"},
	"make, no check": {files: tree{"Makefile": "unit-test:\n"}, check: "-", note: "No stack"},
	"known by name": {files: tree{"Package.swift": "", "a.swift": ""}, check: "-", image: "swift:latest",
		note: "Swift"},
}

func TestGo(t *testing.T)          { runAll(t, goExamples) }
func TestNode(t *testing.T)        { runAll(t, nodeExamples) }
func TestPython(t *testing.T)      { runAll(t, pythonExamples) }
func TestOtherStacks(t *testing.T) { runAll(t, otherExamples) }

func TestPlaywright(t *testing.T) {
	for _, files := range []tree{
		{"package.json": `{"scripts":{"test":"playwright test"}}`},
		{"requirements.txt": "pytest-playwright==0.7\n"},
	} {
		p := files.detect()
		if !p.Playwright || !slices.Contains(p.Packages, "libnss3") || p.Check == "" ||
			!strings.HasSuffix(p.Setup, "playwright install chromium") ||
			len(p.Notes) != 1 || !strings.Contains(p.Notes[0], "--setup-host") {
			t.Errorf("%+v", p)
		}
	}
}

func TestALibraryBringsItsPackages(t *testing.T) {
	for want, files := range map[string]tree{
		"[libpq-dev]":       {"requirements.txt": "psycopg2==2.9\n"},
		"[]":                {"requirements.txt": "psycopg2-binary==2.9\n"},
		"[libssl-dev]":      {"Cargo.toml": "", "Cargo.lock": "name = \"openssl-sys\"\n"},
		"[build-essential]": {"Makefile": "test: a.o\n", "a.c": ""},
	} {
		if got := fmt.Sprint(files.detect().Packages); got != want {
			t.Errorf("%v: got %s, want %s", files, got, want)
		}
	}
}
