package manifest

import (
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// table is decoded TOML. A struct would match keys in any case, so a decoy could hide a real table.
type table map[string]any

// find returns the values at a dotted path, in which * is every key.
func (t table) find(path string) []any {
	first, rest, deeper := strings.Cut(path, ".")
	var values []any
	for key, value := range t {
		switch inner, _ := value.(map[string]any); {
		case first != "*" && key != first:
		case deeper:
			values = append(values, table(inner).find(rest)...)
		default:
			values = append(values, value)
		}
	}
	return values
}

// dependencies reads tables of name = "version", name = {...} or name = [{...}].
func (t table) dependencies(kind string, paths ...string) []Dependency {
	var all []Dependency
	for _, path := range paths {
		for _, value := range t.find(path) {
			entries, _ := value.(map[string]any)
			for name, entry := range entries {
				choices, ok := entry.([]any)
				if !ok {
					choices = []any{entry}
				}
				for _, choice := range choices {
					all = append(all, tomlDependency(kind, name, choice))
				}
			}
		}
	}
	return all
}

func tomlDependency(kind, name string, entry any) Dependency {
	d := Dependency{Kind: kind, Name: name}
	details, ok := entry.(map[string]any)
	if !ok {
		d.Version, _ = entry.(string)
		return d
	}
	d.Version, _ = details["version"].(string)
	var sources []string
	for _, key := range []string{"package", "git", "url", "path", "registry", "source", "index"} {
		if source, ok := details[key].(string); ok {
			sources = append(sources, key+" "+source)
		}
	}
	d.Source = strings.Join(sources, ", ")
	return d
}

func parseCargo(data []byte) ([]Dependency, error) {
	var root table
	if err := toml.Unmarshal(data, &root); err != nil {
		return nil, err
	}
	paths := []string{"workspace.dependencies", "patch.*", "replace"}
	tables := []string{
		"dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies",
	}
	for _, name := range tables {
		paths = append(paths, name, "target.*."+name)
	}
	return root.dependencies("cargo", paths...), nil
}
