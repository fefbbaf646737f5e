package registry

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	bundlerFiles = []string{"~/.bundle/config", "/usr/local/bundle/config"}
	gemFiles     = []string{"~/.gemrc", "~/.config/gem/gemrc", "/usr/local/etc/gemrc", "/etc/gemrc"}
	// bundlerMirrors are both variables and keys of Bundler's file.
	bundlerMirrors = []string{
		"BUNDLE_MIRROR__ALL", "BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/", "BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG",
		"BUNDLE_MIRROR__RUBYGEMS__ORG",
	}
)

// findRubyGems returns Bundler's mirror and gem's sources.
func findRubyGems(s settings) ([]found, error) {
	mirror, err := findBundlerMirror(s)
	if err != nil {
		return nil, err
	}
	var all []found
	if mirror.value != "" {
		all = append(all, mirror)
	}
	for _, file := range gemFiles {
		var config struct {
			Symbol []string `yaml:":sources"`
			Plain  []string `yaml:"sources"`
		}
		if err := readAs(s, file, "YAML", yaml.Unmarshal, &config); err != nil {
			return nil, err
		}
		if sources := slices.Concat(config.Symbol, config.Plain); len(sources) > 0 {
			for _, address := range sources {
				all = append(all, found{value: address, source: file})
			}
			break
		}
	}
	isPublic := func(f found) bool { return strings.HasSuffix(strings.TrimRight(f.value, "/"), "://rubygems.org") }
	replaced := mirror.value != "" || !slices.ContainsFunc(all, isPublic)
	return firstReplaces(slices.DeleteFunc(all, isPublic), replaced, rubyGems, rubyGemsIndex), nil
}

func findBundlerMirror(s settings) (found, error) {
	if mirror, _ := s.lookup(bundlerMirrors, nil); mirror.value != "" { // it reads no file, so cannot fail
		return mirror, nil
	}
	for _, file := range bundlerFiles {
		var config map[string]string
		if err := readAs(s, file, "YAML", yaml.Unmarshal, &config); err != nil {
			return found{}, err
		}
		for _, key := range bundlerMirrors {
			if config[key] != "" {
				return found{value: config[key], source: file}, nil
			}
		}
	}
	return found{}, nil
}
