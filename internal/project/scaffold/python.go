package scaffold

import (
	"io/fs"
	"slices"
	"strings"
)

// The environment lives under HOME, where it cannot be committed by mistake.
const venvPython = "~/.venv/bin/python"

var requirementFiles = []string{
	"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt",
	"requirements-test.txt", "test-requirements.txt", "requirements/dev.txt", "requirements/test.txt",
}

type pyproject struct {
	Project *struct {
		RequiresPython string              `toml:"requires-python"`
		Extras         map[string][]string `toml:"optional-dependencies"`
	}
	BuildSystem *struct{} `toml:"build-system"`
	Tool        struct {
		UV *struct {
			RequiredVersion string `toml:"required-version"`
		}
	}
}

func (d *detector) python() {
	var p pyproject
	d.readTOML("pyproject.toml", &p)
	installable := p.Project != nil || p.BuildSystem != nil || d.has("setup.py")
	hasDependencies := d.has(requirementFiles...) || d.has("uv.lock")
	// Other languages' projects keep tool settings in a pyproject.toml too.
	onlyPythonSettings := len(d.Stacks) == 0 && d.has("pyproject.toml", "pytest.ini")
	if !installable && !hasDependencies && !onlyPythonSettings {
		return
	}
	d.Stacks = append(d.Stacks, "python")
	d.Registries = append(d.Registries, "pypi")
	var lowest string
	var extras []string
	if p.Project != nil {
		lowest = find(`(?:>=|~=|==)\s*(\d+\.\d+)`, p.Project.RequiresPython)
		for _, name := range []string{"dev", "test", "testing", "tests"} {
			if p.Project.Extras[name] != nil {
				extras = append(extras, name)
			}
		}
	}
	d.toolchain("python", d.firstWord(".python-version"), lowest)

	manifests := d.read("pyproject.toml")
	for _, name := range slices.Concat(requirementFiles, []string{"setup.py", "setup.cfg", "tox.ini"}) {
		manifests += "\n" + d.read(name)
	}
	runner := "pytest"
	switch {
	case strings.Contains(manifests, "pytest") || d.has("pytest.ini", "conftest.py", "tests/conftest.py"):
	case d.has("manage.py"):
		runner = "django test"
	case d.has("tests/__init__.py") && d.onlyUnittest():
		runner = "unittest"
	}

	python := venvPython
	if d.has("uv.lock") || p.Tool.UV != nil {
		python = "uv run --no-sync python"
		d.uvSetup(p, extras, runner == "pytest" && find(`(["']pytest(?:-[\w-]+)?\s*["'<>=~!\[;])`, manifests) == "")
	} else {
		d.pipSetup(installable, extras, runner == "pytest")
	}
	if runner == "django test" {
		d.check(python + " manage.py test")
	} else {
		d.check(python + " -m " + runner)
	}
	if find(`(?:^|["'])((?:pytest-)?playwright)\b`, manifests) != "" {
		d.Playwright = true
		d.setup(python + " -m playwright install chromium")
	}
}

// onlyUnittest reports whether unittest would find every test under tests/.
func (d *detector) onlyUnittest() bool {
	names, _ := fs.Glob(d.fsys, "tests/test*.py") // the pattern is well formed
	nested, _ := fs.Glob(d.fsys, "tests/*/test*.py")
	return len(names) > 0 && len(nested) == 0 && !slices.ContainsFunc(names, func(name string) bool {
		text := d.read(name)
		return !strings.Contains(text, "unittest") || find(`^((?:async )?def test|import pytest)`, text) != ""
	})
}

func (d *detector) uvSetup(p pyproject, extras []string, addPytest bool) {
	var version string
	if p.Tool.UV != nil {
		version = find(`^(?:==)?\s*(\d+\.\d+\.\d+)$`, p.Tool.UV.RequiredVersion)
	}
	d.toolchain("uv", version, "")
	command := "uv sync"
	if d.has("uv.lock") {
		command += " --frozen"
	}
	for _, extra := range extras {
		command += " --extra " + extra
	}
	d.setup(command)
	if addPytest {
		d.setup("uv pip install pytest")
	}
}

func (d *detector) pipSetup(installable bool, extras []string, addPytest bool) {
	var args string
	for _, name := range requirementFiles {
		if d.has(name) {
			args += " -r " + name
		}
	}
	if len(extras) > 0 {
		args += " -e '.[" + strings.Join(extras, ",") + "]'"
	} else if installable {
		args += " -e ."
	}
	if addPytest {
		args += " pytest"
	}
	d.setup("python3 -m venv ~/.venv")
	if args != "" {
		d.setup(venvPython + " -m pip install --disable-pip-version-check" + args)
	}
	for _, lock := range []string{"poetry.lock", "pdm.lock", "Pipfile.lock"} {
		if d.has(lock) {
			d.note("Setup uses pip, which does not read " + lock +
				": versions may differ, and development dependencies may be missing.")
		}
	}
}
