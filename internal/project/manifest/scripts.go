package manifest

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Gradle's and Ruby's manifests are programs. These patterns find what is written in them in the usual ways.
var (
	gradleComment = regexp.MustCompile(`(?m)^[ \t]*//.*`)
	gradleWord    = regexp.MustCompile(`["']([A-Za-z][\w.-]*:[A-Za-z][\w.-]*)(?::([^"'\s]*))?["']`)
	gradleMap     = regexp.MustCompile(`\bgroup\s*[:=]\s*["']([\w.-]+)["']\s*,\s*name\s*[:=]\s*["']([\w.-]+)["']` +
		`(?:\s*,\s*version\s*[:=]\s*["']([^"'\s]*)["'])?`)
	gradlePlugin = regexp.MustCompile(`\b(id|kotlin)[ \t(]+["']([\w.-]+)["'][ \t)]*\.?version[ \t(]+["']?([^"'\s)]*)`)

	gemLine = regexp.MustCompile(
		`(?m)^[^#\n]*?\b(?:gem|add_(?:runtime_|development_)?dependency)[ \t(]+(?:["']|%q<)([\w.-]+)["'>]` +
			`((?:[^#\n]*,[ \t\r]*\n)*[^#\n]*)`)
	gemVersion = regexp.MustCompile(`^[\w.]*[\s,\[]*["']([~<>=! ]*\d[^"']*)["']`)
	gemSource  = regexp.MustCompile(`\b(git|github|gitlab|bitbucket|path|source)(?::|\s*=>)\s*["']([^"']+)["']`)
)

func parseGradle(data []byte) (all []Dependency, _ error) {
	text := gradleComment.ReplaceAllString(string(data), "")
	for _, m := range gradleWord.FindAllStringSubmatch(text, -1) {
		all = append(all, Dependency{Kind: "maven", Name: m[1], Version: m[2]})
	}
	for _, m := range gradleMap.FindAllStringSubmatch(text, -1) {
		all = append(all, Dependency{Kind: "maven", Name: m[1] + ":" + m[2], Version: m[3]})
	}
	for _, m := range gradlePlugin.FindAllStringSubmatch(text, -1) {
		name := m[2]
		if m[1] == "kotlin" {
			name = "org.jetbrains.kotlin." + name
		}
		all = append(all, Dependency{Kind: "maven", Name: name, Version: m[3]})
	}
	return all, nil
}

// parseCatalog reads a Gradle version catalog.
func parseCatalog(data []byte) (all []Dependency, _ error) {
	var root table
	if err := toml.Unmarshal(data, &root); err != nil {
		return nil, err
	}
	for path, nameParts := range map[string]int{"libraries.*": 2, "plugins.*": 1} {
		for _, entry := range root.find(path) {
			d := Dependency{Kind: "maven"}
			if word, ok := entry.(string); ok {
				parts := strings.Split(word, ":")
				n := min(nameParts, len(parts))
				d.Name = strings.Join(parts[:n], ":")
				d.Version = strings.Join(parts[n:], ":")
			} else {
				details, _ := entry.(map[string]any)
				text := func(key string) string { value, _ := details[key].(string); return value }
				d.Name = cmp.Or(text("module"), text("id"), text("group")+":"+text("name"))
				d.Version = text("version")
			}
			all = append(all, d)
		}
	}
	return all, nil
}

// parseGems reads a Gemfile or a gemspec.
func parseGems(data []byte) (all []Dependency, _ error) {
	for _, m := range gemLine.FindAllStringSubmatch(string(data), -1) {
		d := Dependency{Kind: "rubygems", Name: m[1]}
		if version := gemVersion.FindStringSubmatch(m[2]); version != nil {
			d.Version = version[1]
		}
		if source := gemSource.FindStringSubmatch(m[2]); source != nil {
			d.Source = source[1] + " " + source[2]
		}
		all = append(all, d)
	}
	return all, nil
}
