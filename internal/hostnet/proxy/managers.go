package proxy

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Each list is in order of precedence. Absolute paths are read only in the image.
var (
	goFiles    = []string{"~/.config/go/env", "~/Library/Application Support/go/env", "/usr/local/go/go.env"}
	npmFiles   = []string{"~/.npmrc", "~/.config/pnpm/rc", "/usr/local/etc/npmrc", "/usr/etc/npmrc", "/etc/npmrc"}
	yarnFiles  = []string{"~/.yarnrc.yml", "~/.yarnrc"}
	pipFiles   = []string{"~/.config/pip/pip.conf", "~/Library/Application Support/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf", "/etc/xdg/pip/pip.conf"}
	uvFiles    = []string{"~/.config/uv/uv.toml", "/etc/uv/uv.toml"}
	cargoFiles = []string{"~/.cargo/config", "~/.cargo/config.toml", "/usr/local/cargo/config", "/usr/local/cargo/config.toml"}
)

// lookup returns the first of variables that is set, else the first of keys in the first file that has one.
func (s settings) lookup(variables, files []string, keys ...string) (found, error) {
	for _, name := range variables {
		if value := strings.TrimSpace(s.getenv(name)); value != "" {
			return found{value: value, source: name}, nil
		}
	}
	for _, file := range files {
		values, err := s.ini(file)
		if err != nil {
			return found{}, err
		}
		for _, key := range keys {
			if values[key] != "" {
				return found{value: values[key], source: file}, nil
			}
		}
	}
	return found{}, nil
}

var (
	iniLine       = regexp.MustCompile(`^"?(@[^\s:="]+:registry|[\w-]+)"?\s*(?:[=:]\s*|\s+)(.*)$`)
	iniComment    = regexp.MustCompile(`\s[#;].*$`)
	wholeVariable = regexp.MustCompile(`^\$\{(\w+)\}$`)
)

// ini reads the line formats of go, npm, yarn and pip. A key in a section is "section.key".
func (s settings) ini(file string) (map[string]string, error) {
	data, err := s.read(file)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	var section, key string
	var keyIndent int
	for raw := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		line := iniComment.ReplaceAllString(strings.TrimSpace(raw), "")
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		parts := iniLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			section, key = strings.Trim(line, "[]")+".", ""
		case section != "" && key != "" && indent > keyIndent: // pip's lists go on over indented lines
			values[key] = strings.TrimSpace(values[key] + " " + line)
		case parts == nil, indent > 0 && strings.HasSuffix(file, ".yml"):
		default:
			key, keyIndent = section+parts[1], indent
			if section != "" {
				key = strings.ReplaceAll(key, "_", "-")
			}
			values[key] = strings.Trim(parts[2], `"'`)
			if name := wholeVariable.FindStringSubmatch(values[key]); name != nil {
				values[key] = s.getenv(name[1])
			}
		}
	}
	return values, nil
}

func findGo(s settings) ([]found, error) {
	list, err := s.lookup([]string{"GOPROXY"}, goFiles, "GOPROXY")
	var proxies []found
	for entry := range strings.FieldsFuncSeq(list.value, func(r rune) bool { return r == ',' || r == '|' }) {
		switch entry = strings.TrimSpace(entry); {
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
	values, from := map[string]found{}, map[string]settings{}
	for _, name := range []string{"GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		for _, s := range places {
			f, err := s.lookup([]string{name}, goFiles, name)
			if err != nil {
				return nil, err
			}
			if f.value != "" {
				values[name], from[name] = f, s
				break
			}
		}
		if value := values[name].value; value != "" && (name != "GOSUMDB" || value == "off") {
			registries[0].env = append(registries[0].env, name+"="+value)
		}
	}
	fields := strings.Fields(values["GOSUMDB"].value)
	switch {
	case len(fields) == 0:
		return append(registries, Registry{Kind: "go", URL: publicSumDB, Source: "default", role: checksums}), nil
	case fields[0] == "off":
		return registries, nil
	}
	name, _, _ := strings.Cut(fields[0], "+")
	f := found{"https://" + name, values["GOSUMDB"].source, checksums}
	if len(fields) > 1 {
		f.value = fields[1]
	}
	database, err := f.registry("go", from["GOSUMDB"])
	if len(fields) > 1 {
		database.sumKey = fields[0]
	} else {
		database.env = []string{"GOSUMDB=" + fields[0]}
	}
	return append(registries, database), err
}

func findNPM(s settings) ([]found, error) {
	var all []found
	main, err := s.lookup([]string{"npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "YARN_REGISTRY"},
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
				all = append(all, found{values[key], file, secondary})
			}
		}
	}
	return all, nil
}

func findPyPI(s settings) ([]found, error) {
	files := slices.Concat([]string{"$PIP_CONFIG_FILE"}, pipFiles)
	main, err := s.lookup([]string{"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"}, files, "install.index-url", "global.index-url")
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
	extra, err := s.lookup([]string{"PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"}, files, "install.extra-index-url", "global.extra-index-url")
	for address := range strings.FieldsSeq(extra.value) {
		all = append(all, found{address, extra.source, secondary})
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
			return nil, hint.Errorf("use the mirror's sparse+https:// address", "%s names a git index, which cannot be read with GET alone", s.label+file)
		}
		return []found{{value: address, source: file}}, nil
	}
	return nil, nil
}

// discoverImageCargo returns the mirror that the image names, or "".
func discoverImageCargo(image settings) (string, error) {
	mirrors, err := findCargo(image)
	if len(mirrors) == 0 {
		return "", err
	}
	mirror, err := mirrors[0].registry("cargo", image)
	return mirror.URL, err
}

func readTOML[T any](s settings, file string, into *T) error {
	data, err := s.read(file)
	if err != nil {
		return err
	}
	if toml.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), into) != nil {
		// The parser's message may quote a token.
		return hint.Errorf("repair that file", "%s is not valid TOML of the expected form", s.label+file)
	}
	return nil
}
