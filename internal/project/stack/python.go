package stack

import (
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

var (
	requirementFiles = []string{
		"requirements.txt", "requirements[-_.]dev.txt", "dev[-_]requirements.txt",
		"requirements[-_.]test.txt", "requirements[-_.]tests.txt", "test[-_]requirements.txt",
		"requirements/base.txt", "requirements/local.txt", "requirements/dev.txt", "requirements/test.txt",
		"requirements/tests.txt", "requirements/testing.txt", "tests/requirements.txt",
	}
	pythonManifests = slices.Concat(
		[]string{"pyproject.toml", "setup.py", "Pipfile"}, requirementFiles,
		[]string{"uv.lock", "manage.py", "pytest.ini"})
	// What projects call the extras and groups that their tests need.
	testGroups = []string{"dev", "test", "testing", "tests"}

	pythonLibraries = []library{
		libraryNamed(`\bpsycopg2\b[^-_]|psycopg\[c\]`, "libpq-dev"),
		libraryNamed(`\bmysqlclient\b`, "default-libmysqlclient-dev"),
		libraryNamed(`\bpython-ldap\b`, "libldap2-dev", "libsasl2-dev"),
	}
	namesPytest      = pattern(`(^|["'\s])pytest(-[\w-]+)?\s*(["'<>=~!\[;,]|$)`)
	declaresPrograms = pattern(`^\[project\.scripts\]|console_scripts`)
	usesPlaywright   = pattern(`(^|["'])pytest-playwright\b`)
)

type pyproject struct {
	Project *struct {
		Extras map[string]any `toml:"optional-dependencies"`
	}
	BuildSystem *struct{}      `toml:"build-system"`
	Groups      map[string]any `toml:"dependency-groups"`
	Tool        struct {
		UV     *struct{ Workspace *struct{} }
		Poetry *struct {
			Group  map[string]struct{ Optional bool }
			Extras map[string]any
		}
		PDM *struct {
			Dev map[string][]string `toml:"dev-dependencies"`
		}
		Hatch struct {
			Envs map[string]struct {
				Dependencies []string
				Extra        []string `toml:"extra-dependencies"`
			}
		}
	}
}

func readPyproject(f folder) (p pyproject) {
	f.readTOML("pyproject.toml", &p)
	return p
}

var describesProject = pattern(`^\s*\[(project|build-system|dependency-groups|tool\.(poetry|uv|pdm|pytest))\b`)

// isPython passes over a pyproject.toml that only holds the settings of a linter, as other languages' projects have.
func isPython(f folder) bool {
	return describesProject.MatchString(f.read("pyproject.toml")) || f.has(pythonManifests[1:]...) ||
		f.has("*.py", "tests/*.py") || !f.has("go.mod", "package.json", "Cargo.toml")
}

// pythonCovers takes in a uv workspace's members, and a folder that only lists requirements or holds manage.py.
func pythonCovers(above, below *part) bool {
	uv := readPyproject(above.folder).Tool.UV
	return (uv != nil && uv.Workspace != nil) || below.manifest == "manage.py" || below.manifest == "pytest.ini"
}

// among returns the test groups that a table has.
func among[V any](table map[string]V) []string {
	return slices.DeleteFunc(slices.Clone(testGroups), func(name string) bool {
		_, ok := table[name]
		return !ok
	})
}

// pythonPlan is what each installer needs to know.
type pythonPlan struct {
	*part
	project     pyproject
	lacksPytest bool // the check runs it, and no manifest asks for it
	runsPytest  bool
}

func planPython(p *part) {
	plan := pythonPlan{part: p, project: readPyproject(p.folder)}
	var manifests string
	for _, member := range p.withMembers() {
		manifests += member.readAll("pyproject.toml", "Pipfile", "setup.py", "setup.cfg")
	}
	manifests += p.readAll(requirementFiles...)
	p.addLibraries(pythonLibraries, manifests)
	runner := pythonRunner(p, manifests+p.read("tox.ini"))
	plan.runsPytest = runner == "-m pytest"
	plan.lacksPytest = plan.runsPytest && !namesPytest.MatchString(manifests)

	python := plan.install()
	if usesPlaywright.MatchString(manifests) {
		p.installPlaywright(python + " -m")
	}
	if p.lacksTests() {
		p.noteNoTests()
		return
	}
	if bin, isOurs := strings.CutSuffix(python, "/python"); isOurs && declaresPrograms.MatchString(manifests) {
		python = "PATH=" + bin + ":$PATH " + python // its tests may run them by name
	}
	if plan.runsPytest {
		runner += unitTests(p)
	}
	p.check = []string{python + " " + runner}
}

// unitTests returns the argument that keeps pytest to them, where the rest are set apart for needing more than a box.
func unitTests(p *part) string {
	unit := p.first("tests/unit", "tests/unit_tests")
	if unit == "" || !p.has("tests/integration*", "tests/e2e") || p.has("tests/test_*.py") {
		return ""
	}
	return " " + unit
}

// pythonRunner returns the arguments with which Python runs the tests.
func pythonRunner(p *part, manifests string) string {
	isDjango := slices.IndexFunc(p.withMembers(), func(m *part) bool { return m.has("manage.py") })
	switch {
	case strings.Contains(manifests, "pytest") || p.has("pytest.ini", "conftest.py", "tests/conftest.py"):
	case isDjango == 0:
		return "manage.py test"
	case isDjango > 0 && plainFolder.MatchString(p.withMembers()[isDjango].dir):
		below := p.withMembers()[isDjango].from(p)
		return shellword.Word(below+"/manage.py") + " test " + shellword.Word(below)
	case p.has("tests/__init__.py") && onlyUnittest(p):
		return "-m unittest"
	}
	return "-m pytest"
}

var pytestStyle = pattern(`^((async )?def test|import pytest)`)

// onlyUnittest reports whether unittest would find every test.
func onlyUnittest(p *part) bool {
	names := p.glob("tests/test*.py")
	nested := slices.ContainsFunc(p.tests, func(name string) bool {
		return strings.Count(name, "/") > strings.Count(p.path("tests/x"), "/") && strings.Contains(name, "/test_")
	})
	return len(names) > 0 && !nested && !slices.ContainsFunc(names, func(name string) bool {
		text := p.read(name)
		return !strings.Contains(text, "unittest") || pytestStyle.MatchString(text)
	})
}
