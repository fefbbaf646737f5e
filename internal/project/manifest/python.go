package manifest

import (
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

var (
	requirement = regexp.MustCompile(
		`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:@\s*(\S+).*|([<>=!~(][^;]*)?(?:;.*)?)$`)
	separators = regexp.MustCompile(`[-_.]+`)
	afterwards = regexp.MustCompile(`(^|\s)#.*|\s--(hash|config-settings)\b.*`)
	editable   = regexp.MustCompile(`^(-e|--editable)[\s=]*`)
	continued  = strings.NewReplacer("\\\r\n", "", "\\\n", "")
)

func pythonName(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "-") }

func pythonDependency(text string) Dependency {
	text = strings.TrimSpace(text)
	if parts := requirement.FindStringSubmatch(text); parts != nil {
		return Dependency{"pypi", pythonName(parts[1]), strings.TrimSpace(parts[3]), parts[2]}
	}
	return Dependency{Kind: "pypi", Name: text} // a bare URL or path
}

func parseRequirements(data []byte) ([]Dependency, error) {
	// pip reads the UTF-16 that PowerShell's redirection writes.
	data = textfile.ByMark(data)
	var all []Dependency
	for line := range strings.Lines(continued.Replace(string(data))) {
		line = editable.ReplaceAllString(afterwards.ReplaceAllString(strings.TrimSpace(line), ""), "")
		if line != "" && line[0] != '-' {
			all = append(all, pythonDependency(line))
		}
	}
	return all, nil
}

func parsePyproject(data []byte) ([]Dependency, error) {
	var root table
	if err := toml.Unmarshal(data, &root); err != nil {
		return nil, err
	}
	var all []Dependency
	for _, path := range []string{"project.dependencies", "project.optional-dependencies.*", "dependency-groups.*",
		"build-system.requires", "tool.uv.dev-dependencies", "tool.pdm.dev-dependencies.*"} {
		for _, value := range root.find(path) {
			list, _ := value.([]any)
			for _, item := range list {
				if text, ok := item.(string); ok {
					all = append(all, pythonDependency(text))
				}
			}
		}
	}
	for _, d := range root.dependencies("pypi", "tool.poetry.dependencies", "tool.poetry.dev-dependencies",
		"tool.poetry.group.*.dependencies", "tool.uv.sources") {
		d.Name = pythonName(d.Name)
		if d.Name != "python" {
			all = append(all, d)
		}
	}
	return all, nil
}
