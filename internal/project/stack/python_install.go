package stack

import (
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

var ciRunsPoetry = pattern(`\bpoetry (install|sync)\b`)

// install sets the setup, and returns the command that starts Python among the dependencies.
func (p pythonPlan) install() (python string) {
	tool := p.project.Tool
	isProject := p.project.Project != nil || len(p.members) > 0
	usesUV := p.has("uv.lock") || (tool.UV != nil && isProject && !p.has("poetry.lock"))
	usesPoetry := p.has("poetry.lock") || tool.Poetry != nil
	if p.has("uv.lock") && p.has("poetry.lock") {
		usesUV = !p.repo.ci().runs(ciRunsPoetry)
		p.note("The lock files disagree about the installer: %s, %s. Setup uses Poetry only if CI does.",
			p.path("uv.lock"), p.path("poetry.lock"))
	}
	switch {
	case usesUV:
		return p.withUV()
	case usesPoetry:
		return p.withPoetry()
	}
	return p.withPip()
}

func flags(flag string, values []string) (text string) {
	for _, value := range values {
		text += " " + flag + " " + shellword.Word(value)
	}
	return text
}

func (p pythonPlan) extras() []string {
	if p.project.Project != nil && len(p.project.Project.Extras) > 0 {
		return appendNew(among(p.project.Project.Extras), p.extrasInCI(p.project.Project.Extras)...)
	}
	_, declared, _ := strings.Cut(p.readAll("setup.cfg", "setup.py"), "extras_require")
	return slices.DeleteFunc(slices.Clone(testGroups), func(name string) bool {
		return !pattern(`^` + name + `\s*=|["']` + name + `["']\s*:`).MatchString(declared)
	})
}

var extraFlag = pattern(`(?:poetry install|uv sync)\b.* --extras?[= ]([a-z][\w-]*)`)

// extrasInCI returns those of the declared extras that CI installs.
func (p pythonPlan) extrasInCI(declared map[string]any) []string {
	named := findAll(extraFlag, strings.Join(p.repo.ci().jobs, "\n"))
	return slices.DeleteFunc(named, func(name string) bool { return declared[name] == nil })
}

func (p pythonPlan) withUV() string {
	p.need("uv")
	sync := "uv sync"
	if p.has("uv.lock") {
		sync += " --frozen"
	}
	// Else uv would download the release that the file names, where the image has another.
	if slices.ContainsFunc(p.upwards(), func(f folder) bool { return f.has(".python-version") }) {
		sync += " --python python3"
	}
	if uv := p.project.Tool.UV; uv != nil && uv.Workspace != nil {
		sync += " --all-packages"
	}
	var extras, groups []string
	for _, member := range p.withMembers() {
		own := pythonPlan{part: member, project: readPyproject(member.folder)}
		extras = appendNew(extras, own.extras()...)
		groups = appendNew(groups, among(own.project.Groups)...)
	}
	groups = slices.DeleteFunc(groups, func(name string) bool { return name == "dev" }) // a default
	p.setup = []string{sync + flags("--extra", extras) + flags("--group", groups)}
	if p.lacksPytest {
		p.setup = append(p.setup, "uv pip install pytest")
	}
	return "uv run --no-sync python"
}

func (p pythonPlan) withPoetry() string {
	p.need("poetry")
	extras := p.extras()
	var optional []string
	if poetry := p.project.Tool.Poetry; poetry != nil {
		extras = appendNew(extras, among(poetry.Extras)...)
		extras = appendNew(extras, p.extrasInCI(poetry.Extras)...)
		optional = slices.DeleteFunc(among(poetry.Group), func(name string) bool {
			return !poetry.Group[name].Optional
		})
	}
	if !p.has("poetry.lock") {
		p.setup = []string{"poetry lock"} // the one that an earlier setup left may be stale
	}
	p.setup = append(p.setup, "poetry install --no-interaction"+flags("--extras", extras)+flags("--with", optional))
	if p.lacksPytest {
		p.setup = append(p.setup, "poetry run pip install pytest")
	}
	return "poetry run python"
}

var notInName = pattern(`[^A-Za-z0-9]+`)

var ownPython = pattern(`(PATH=~\S+ )?~/\.venv[\w-]*/bin/python`)

// SetUpElsewhere returns the project for when other commands than its setup install the dependencies.
func (p Project) SetUpElsewhere() Project {
	p.Setup = ""
	p.Check = ownPython.ReplaceAllString(p.Check, "python")
	return p
}

func (p pythonPlan) withPip() string {
	// The environment lives under HOME, where it cannot be committed by mistake.
	venv := "~/.venv"
	if p.dir != "." {
		venv += "-" + notInName.ReplaceAllString(p.dir, "-")
	}
	python := venv + "/bin/python"
	install := python + " -m pip install --disable-pip-version-check"
	p.setup = []string{"python3 -m venv " + venv}
	if p.has("Pipfile") && !p.has("requirements.txt") {
		p.setup = append(p.setup, install+" pipenv", "VIRTUAL_ENV="+venv+" "+python+" -m pipenv install --dev")
	}
	groups := among(p.project.Groups)
	if len(groups) > 0 {
		p.setup = append(p.setup, install+" --upgrade pip") // --group came with pip 25.1
	}
	if arguments := p.pipArguments() + flags("--group", groups); arguments != "" {
		p.setup = append(p.setup, install+arguments)
	}
	if p.has("pdm.lock") {
		p.note("Setup uses pip, which does not read %s, so versions may differ.", p.path("pdm.lock"))
	}
	return python
}

func (p pythonPlan) pipArguments() (arguments string) {
	for _, glob := range requirementFiles {
		arguments += flags("-r", p.glob(glob))
	}
	switch extras := p.extras(); {
	case len(extras) > 0:
		arguments += " -e '.[" + strings.Join(extras, ",") + "]'"
	case p.project.Project != nil || p.project.BuildSystem != nil || p.has("setup.py"):
		arguments += " -e ."
	}
	var names []string
	if p.runsPytest {
		names = []string{"pytest"}
	}
	for _, name := range appendNew(names, p.toolsDependencies()...) {
		arguments += " " + name
	}
	return arguments
}

var (
	toxDependencies = pattern(`^\[testenv\]\n(?:[^\[\n].*\n|\n)*?deps\s*=(.*\n(?:[ \t].*\n)*)`)
	requirementName = pattern(`\A\s*([A-Za-z][\w.-]{0,60})\s*(?:\z|[<>=~!\[])[^;:]*\z`)
)

// toolsDependencies names the packages that only Hatch, PDM or tox would install for the tests.
func (p pythonPlan) toolsDependencies() (names []string) {
	requirements := strings.Split(find(toxDependencies, p.read("tox.ini")), "\n")
	for _, name := range append([]string{"default", "hatch-test"}, testGroups...) {
		env := p.project.Tool.Hatch.Envs[name]
		requirements = slices.Concat(requirements, env.Dependencies, env.Extra)
		if pdm := p.project.Tool.PDM; pdm != nil {
			requirements = append(requirements, pdm.Dev[name]...)
		}
	}
	for _, requirement := range requirements {
		if name := find(requirementName, requirement); name != "" {
			names = append(names, name)
		}
	}
	return names[:min(len(names), 50)]
}
