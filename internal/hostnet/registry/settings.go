package registry

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// settings are the variables and files of the host, or of the image.
type settings struct {
	label  string
	onHost bool
	getenv func(string) string
	// read returns nothing, and no error, for a file that is absent.
	read func(name string) ([]byte, error)
}

func hostSettings(getenv func(string) string, home string) settings {
	moved := func(name, fallback string) string { return cmp.Or(getenv(name), filepath.Join(home, fallback)) }
	config := moved("XDG_CONFIG_HOME", ".config")
	read := func(name string) ([]byte, error) {
		var path string
		switch {
		case name == "$PIP_CONFIG_FILE":
			path = getenv("PIP_CONFIG_FILE")
		case name == "~/.npmrc":
			path = cmp.Or(getenv("npm_config_userconfig"), moved("NPM_CONFIG_USERCONFIG", ".npmrc"))
		case strings.HasSuffix(name, "/go/env") && getenv("GOENV") != "":
			path = getenv("GOENV")
		case name == "~/.bundle/config":
			path = cmp.Or(getenv("BUNDLE_USER_CONFIG"), filepath.Join(moved("BUNDLE_USER_HOME", ".bundle"), "config"))
		case strings.HasSuffix(name, "composer/config.json") && getenv("COMPOSER_HOME") != "":
			path = filepath.Join(getenv("COMPOSER_HOME"), "config.json")
		case strings.HasPrefix(name, "~/.cargo/"):
			path = filepath.Join(moved("CARGO_HOME", ".cargo"), filepath.Base(name))
		case strings.HasPrefix(name, "~/.config/"):
			path = filepath.Join(config, strings.TrimPrefix(name, "~/.config/"))
		case strings.HasPrefix(name, "~/"):
			path = filepath.Join(home, name[2:])
		}
		return hostnet.ReadSettings(path)
	}
	return settings{onHost: true, getenv: getenv, read: read}
}

func imageSettings(image Image) settings {
	env := map[string]string{}
	for _, pair := range image.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return settings{
		label:  "the image's ",
		getenv: func(name string) string { return env[name] },
		read:   func(name string) ([]byte, error) { return image.Files[name], nil },
	}
}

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
	text := textfile.TrimMark(data)
	values := map[string]string{}
	var section, key string
	var keyIndent int
	for raw := range strings.Lines(string(text)) {
		line := iniComment.ReplaceAllString(strings.TrimSpace(raw), "")
		indent := len(raw) - len(strings.TrimLeft(raw, " \t"))
		parts := iniLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			section = strings.Trim(line, "[]") + "."
			key = ""
		case section != "" && key != "" && indent > keyIndent: // pip's lists go on over indented lines
			values[key] = strings.TrimSpace(values[key] + " " + line)
		case parts == nil, indent > 0 && strings.HasSuffix(file, ".yml"):
		default:
			key = section + parts[1]
			keyIndent = indent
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

func readTOML[T any](s settings, file string, into *T) error {
	return readAs(s, file, "TOML", toml.Unmarshal, into)
}

func readXML[T any](s settings, file string, into *T) error {
	return readAs(s, file, "XML", textfile.UnmarshalXML, into)
}

// readAs decodes a file of the named format. One that is absent or blank leaves into as it is.
func readAs[T any](s settings, file, format string, decode func([]byte, any) error, into *T) error {
	data, err := s.read(file)
	if err != nil {
		return err
	}
	text := textfile.TrimMark(data)
	if len(bytes.TrimSpace(text)) > 0 && decode(text, into) != nil {
		// The parser's message may quote a token.
		return hint.Errorf("repair that file", "%s is not valid %s of the expected form", s.label+file, format)
	}
	return nil
}
