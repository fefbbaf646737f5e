package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Each list is in order of precedence. Absolute paths are read only in the image.
var (
	goFiles   = []string{"~/.config/go/env", "~/Library/Application Support/go/env", "/usr/local/go/go.env"}
	npmFiles  = []string{"~/.npmrc", "~/.config/pnpm/rc", "/usr/local/etc/npmrc", "/usr/etc/npmrc", "/etc/npmrc"}
	yarnFiles = []string{"~/.yarnrc.yml", "~/.yarnrc"}
	pipFiles  = []string{
		"~/.config/pip/pip.conf", "~/Library/Application Support/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf",
		"/etc/xdg/pip/pip.conf",
	}
	uvFiles    = []string{"~/.config/uv/uv.toml", "/etc/uv/uv.toml"}
	cargoFiles = []string{
		"~/.cargo/config", "~/.cargo/config.toml", "/usr/local/cargo/config", "/usr/local/cargo/config.toml",
	}
)

func findGo(s settings) ([]found, error) {
	list, err := s.lookup([]string{"GOPROXY"}, goFiles, "GOPROXY")
	var proxies []found
	for entry := range strings.FieldsFuncSeq(list.value, func(r rune) bool { return r == ',' || r == '|' }) {
		entry = strings.TrimSpace(entry)
		switch {
		case entry == "direct" || entry == "off":
			return proxies, nil // go looks no further
		case entry == "" || strings.HasPrefix(entry, "file:"):
			continue
		case !strings.Contains(entry, "://"):
			entry = "https://" + entry
		}
		proxies = append(proxies, found{value: entry, source: list.source})
	}
	return proxies, err
}

// withChecksums adds the checksum database, and the settings that keep private
// modules' names away from it and from the proxy.
func withChecksums(registries []Registry, places []settings) ([]Registry, error) {
	values := map[string]found{}
	from := map[string]settings{}
	for _, name := range []string{"GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		for _, s := range places {
			f, err := s.lookup([]string{name}, goFiles, name)
			if err != nil {
				return nil, err
			}
			if f.value != "" {
				values[name] = f
				from[name] = s
				break
			}
		}
		if value := values[name].value; value != "" && (name != "GOSUMDB" || value == "off") {
			registries[0].Env = append(registries[0].Env, name+"="+value)
		}
	}
	fields := strings.Fields(values["GOSUMDB"].value)
	switch {
	case len(fields) == 0:
		return append(registries, Registry{Kind: "go", URL: PublicSumDB, Source: "default", Role: Checksums}), nil
	case fields[0] == "off":
		return registries, nil
	}
	name, _, _ := strings.Cut(fields[0], "+")
	f := found{value: "https://" + name, source: values["GOSUMDB"].source, role: Checksums}
	if len(fields) > 1 {
		f.value = fields[1]
	}
	database, err := f.registry("go", from["GOSUMDB"])
	if len(fields) > 1 {
		database.SumKey = fields[0]
	} else {
		database.Env = []string{"GOSUMDB=" + fields[0]}
	}
	return append(registries, database), err
}

func findNPM(s settings) ([]found, error) {
	var all []found
	main, err := s.lookup([]string{
		"npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "YARN_REGISTRY",
	},
		slices.Concat(npmFiles, yarnFiles), "registry", "npmRegistryServer")
	if err != nil {
		return nil, err
	}
	if main.value != "" {
		all = append(all, main)
	}
	for _, file := range npmFiles {
		values, err := s.ini(file)
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if strings.HasPrefix(key, "@") && values[key] != "" {
				all = append(all, found{value: values[key], source: file, role: Secondary})
			}
		}
	}
	return all, nil
}

func findPyPI(s settings) ([]found, error) {
	files := slices.Concat([]string{"$PIP_CONFIG_FILE"}, pipFiles)
	main, err := s.lookup([]string{"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"}, files, "install.index-url",
		"global.index-url")
	if err != nil {
		return nil, err
	}
	for _, file := range uvFiles {
		if main.value != "" {
			break
		}
		var config struct {
			IndexURL string `toml:"index-url"`
			Index    []struct {
				URL     string
				Default bool
			}
		}
		if err := readTOML(s, file, &config); err != nil {
			return nil, err
		}
		main = found{value: config.IndexURL, source: file}
		for _, index := range config.Index {
			if index.Default {
				main.value = index.URL
			}
		}
	}
	var all []found
	if main.value != "" {
		all = append(all, main)
	}
	extra, err := s.lookup([]string{"PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"}, files, "install.extra-index-url",
		"global.extra-index-url")
	for address := range strings.FieldsSeq(extra.value) {
		all = append(all, found{value: address, source: extra.source, role: Secondary})
	}
	return all, err
}

func findCargo(s settings) ([]found, error) {
	for _, file := range cargoFiles {
		var config struct {
			Source map[string]struct {
				ReplaceWith string `toml:"replace-with"`
				Registry    string
			}
			Registries map[string]struct{ Index string }
		}
		if err := readTOML(s, file, &config); err != nil {
			return nil, err
		}
		name := "crates-io"
		for range len(config.Source) { // bounded, since replacements can form a ring
			name = cmp.Or(config.Source[name].ReplaceWith, name)
		}
		variable := "CARGO_REGISTRIES_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_INDEX"
		index := cmp.Or(config.Source[name].Registry, s.getenv(variable), config.Registries[name].Index)
		if name == "crates-io" || index == "" {
			continue
		}
		address, ok := strings.CutPrefix(index, "sparse+")
		if !ok {
			return nil, hint.Errorf("use the mirror's sparse+https:// address",
				"%s names a git index, which cannot be read with GET alone", s.label+file)
		}
		return []found{{value: address, source: file}}, nil
	}
	return nil, nil
}
