package scaffold

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

type tree map[string]string

func (files tree) detect() Project {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return Detect(fsys)
}

const (
	npmCI   = "npm ci --no-audit --no-fund"
	npmBare = "npm install --no-package-lock --no-audit --no-fund"
	pip     = "python3 -m venv ~/.venv && ~/.venv/bin/python -m pip install --disable-pip-version-check"
)

var projects = map[string]struct {
	files                    tree
	check, setup, toolchains string
	registries               string
}{
	"empty": {tree{}, "", "", "[]", "[]"},
	"go": {tree{"go.mod": "module a\n\ngo 1.22 // old\n", "Makefile": "test:\n"},
		"go test ./...", "go mod download", "[{go 1.22}]", "[go]"},
	"go vendored": {tree{"go.mod": "go 1.22\ntoolchain go1.25.3\n", "vendor/modules.txt": ""},
		"go test ./...", "", "[{go 1.25.3}]", "[]"},
	"go workspace": {tree{"go.work": "go 1.24.0\n"}, "go list -m -f '{{.Path}}/...' | xargs go test",
		"go mod download", "[{go 1.24.0}]", "[go]"},
	"npm": {tree{"package.json": `{"scripts":{"test":"jest","typecheck":"tsc"},"engines":{"node":">=18.2 <21"}}`,
		"package-lock.json": ""},
		"npm run typecheck && npm test", npmCI, "[{node 18}]", "[npm]"},
	"npm, no tests": {tree{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`,
		".nvmrc": "lts/iron\n"},
		"", npmBare, "[{node 20}]", "[npm]"},
	"pnpm": {tree{"package.json": `{"packageManager":"pnpm@9.1.0+sha512.ab","scripts":{"test":"vitest"}}`,
		"pnpm-lock.yaml": "", ".nvmrc": "v22.3.0\n"},
		"pnpm test", "pnpm install --frozen-lockfile", "[{node 22.3.0} {pnpm 9.1.0}]", "[npm]"},
	"yarn 1": {tree{"package.json": `{"scripts":{"test":"react-scripts test"}}`,
		"yarn.lock": "", ".tool-versions": "nodejs 20.1.0\n"},
		"CI=true yarn test", "yarn install --frozen-lockfile", "[{node 20.1.0} {yarn 1}]", "[npm]"},
	"yarn 2 by yarnPath": {tree{"package.json": `{"packageManager":"yarn@2.4.3","scripts":{"test":"jest"}}`,
		".yarnrc.yml": "yarnPath: y.cjs\n"},
		"yarn test", "yarn install --immutable", "[{node } {yarn 1}]", "[npm]"},
	"bun": {tree{"package.json": `{"scripts":{"test":"vitest run"},"engines":{"node":"^14 || >= 16.1"}}`,
		"bun.lock": ""},
		"bun run test", "bun install --frozen-lockfile", "[{node lts} {bun }]", "[npm]"},
	"yarn 4": {tree{"package.json": `{"packageManager":"yarn@4.5.0","scripts":{"build":"tsc"}}`, "yarn.lock": ""},
		"yarn run build", "yarn install --immutable", "[{node } {yarn 4.5.0}]", "[npm]"},
	"pip": {tree{"pyproject.toml": "[project]\nrequires-python = \">=3.10,<4\"\n[project.optional-dependencies]\n" +
		"test = [\"pytest\"]\ndocs = []\n"},
		"~/.venv/bin/python -m pytest", pip + " -e '.[test]' pytest", "[{python 3.10}]", "[pypi]"},
	"django": {tree{"requirements.txt": "django\n", "manage.py": "", "mise.toml": "[tools]\npython = \"3.12\"\n"},
		"~/.venv/bin/python manage.py test", pip + " -r requirements.txt", "[{python 3.12}]", "[pypi]"},
	"uv": {tree{"pyproject.toml": "[project]\n[dependency-groups]\ndev = [\"pytest>=8\"]\n[tool.uv]\n" +
		"required-version = \"==0.8.1\"\n", "uv.lock": "", ".python-version": "3.13\n"},
		"uv run --no-sync python -m pytest", "uv sync --frozen", "[{python 3.13} {uv 0.8.1}]", "[pypi]"},
	"rust": {tree{"Cargo.toml": "[workspace]\n", "Cargo.lock": "",
		"rust-toolchain.toml": "[toolchain]\nchannel = \"1.85.0\"\n"},
		"cargo test --offline --workspace", "cargo fetch --locked", "[{rust 1.85.0}]", "[cargo]"},
	"rust, inherited version": {tree{
		"Cargo.toml": "[package]\nrust-version.workspace = true\n[workspace.package]\nrust-version = '1.80'\n"},
		"cargo test --offline --workspace", "cargo fetch", "[{rust 1.80}]", "[cargo]"},
	"rust, bare channel": {tree{"Cargo.toml": "[package]\nrust-version = '1.80'\n", "rust-toolchain": "stable\n"},
		"cargo test --offline", "cargo fetch", "[{rust stable}]", "[cargo]"},
	"go, unknown directive": {tree{"go.mod": "go 1.22\nfuture x\n", "mise.toml": "[env]\ngo = '1.1'\n"},
		"go test ./...", "go mod download", "[{go 1.22}]", "[go]"},
	"make":           {tree{"Makefile": ".PHONY: check\ncheck := x\nall test: a\n"}, "make test", "", "[]", "[]"},
	"make, no check": {tree{"Makefile": "unit-test:\n"}, "", "", "[]", "[]"},
	"go and node": {tree{"go.mod": "go 1.26.0\n", "package.json": `{"scripts":{"test":"x"}}`,
		"pyproject.toml": "[tool.ruff]\n"},
		"go test ./... && npm test", "go mod download && " + npmBare, "[{go 1.26.0} {node }]", "[go npm]"},
}

func TestDetect(t *testing.T) {
	for name, c := range projects {
		saved := tree{} // as a Windows editor would save them
		for path, content := range c.files {
			saved[path] = "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")
		}
		for _, files := range []tree{c.files, saved} {
			p := files.detect()
			got := []string{p.Check, p.Setup, fmt.Sprint(p.Toolchains), fmt.Sprint(p.Registries)}
			if want := []string{c.check, c.setup, c.toolchains, c.registries}; !slices.Equal(got, want) {
				t.Errorf("%s:\n got %q\nwant %q", name, got, want)
			}
		}
	}
}

func TestPlaywright(t *testing.T) {
	for _, files := range []tree{
		{"package.json": `{"scripts":{"test":"playwright test"},"devDependencies":{"@playwright/test":"^1"}}`},
		{"requirements.txt": "pytest-playwright==0.7\n"},
	} {
		p := files.detect()
		if !p.Playwright || !slices.Contains(p.Packages, "libnss3") ||
			!strings.HasSuffix(p.Setup, "playwright install chromium") ||
			!strings.Contains(fmt.Sprint(p.Notes), "--setup-host") {
			t.Errorf("%+v", p)
		}
	}
}

func TestABrokenManifestIsNamed(t *testing.T) {
	for _, name := range []string{"package.json", "pyproject.toml", "Cargo.toml"} {
		if p := (tree{name: "{ oops"}).detect(); !strings.Contains(fmt.Sprint(p.Notes), name+" could not be read") {
			t.Errorf("%+v", p)
		}
	}
}

func FuzzProjectTextReachesNoCommand(f *testing.F) {
	for _, name := range []string{".nvmrc", ".python-version", "rust-toolchain"} {
		f.Add(name, "1;$(id)")
	}
	f.Add("package.json", `{"packageManager":"pnpm@1;$(id)","scripts":{"test":"$(id)"}}`)
	f.Add("pyproject.toml", "[project.optional-dependencies]\n\"test;$(id)\" = []\n")
	f.Add("go.mod", "go 1;$(id)\n")
	f.Fuzz(func(t *testing.T, name, content string) {
		p := tree{"go.mod": "", "package.json": "{}", "requirements.txt": "", "Cargo.toml": "", name: content}.detect()
		if all := fmt.Sprint(p.Check, p.Setup, p.Toolchains, p.Packages); strings.ContainsAny(all, "$;`\"\n") {
			t.Errorf("%s: %s", name, all)
		}
	})
}
