package devcontainer

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/project/repofile"
)

// Workspace is where a box has the repository.
const Workspace = repofile.Workspace

// value is a string that may also be written as a number, a boolean or null (which is blank).
type value string

func (v *value) UnmarshalJSON(data []byte) error {
	if strings.ContainsRune(`"n[{`, rune(data[0])) {
		return json.Unmarshal(data, (*string)(v))
	}
	*v = value(data)
	return nil
}

type stringOrList []string

func (l *stringOrList) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(l))
	}
	*l = []string{""}
	return json.Unmarshal(data, &(*l)[0])
}

// commands is a lifecycle command in any of its three forms, as argument lists: a string for the
// shell, an array, or an object of those, which is taken in the order of its names.
type commands [][]string

func (c *commands) UnmarshalJSON(data []byte) error {
	named := map[string]json.RawMessage{"": data}
	if data[0] == '{' {
		clear(named)
		if err := json.Unmarshal(data, &named); err != nil {
			return err
		}
	}
	*c = nil
	for _, name := range slices.Sorted(maps.Keys(named)) {
		var argv stringOrList
		if err := json.Unmarshal(named[name], &argv); err != nil {
			return err
		}
		if len(argv) == 0 || strings.TrimSpace(argv[0]) == "" {
			continue
		}
		if named[name][0] == '"' {
			argv = []string{"/bin/sh", "-c", argv[0]}
		}
		*c = append(*c, argv)
	}
	return nil
}

// variables substitutes ${...} references. The host's are never looked up.
type variables struct {
	container map[string]string // nil where the container's variables do not exist yet
	notes     notes
}

var reference = regexp.MustCompile(`\$\{([^{}]*)\}`)

func (v variables) expandAll(all commands) (expanded commands) {
	for _, argv := range all {
		argv = slices.Clone(argv)
		for i := range argv {
			argv[i] = v.expand(argv[i])
		}
		expanded = append(expanded, argv)
	}
	return expanded
}

func (v variables) expand(s string) string {
	return reference.ReplaceAllStringFunc(s, func(whole string) string {
		kind, rest, hasName := strings.Cut(whole[2:len(whole)-1], ":")
		name, fallback, _ := strings.Cut(rest, ":")
		switch {
		case hasName && (kind == "localEnv" || kind == "env"):
			v.notes.add("${"+kind+":"+name+"}", "no host variable enters a box, so it is its default, or blank")
			return fallback
		case hasName && kind == "containerEnv" && v.container != nil:
			if found, ok := v.container[name]; ok {
				return found
			}
			return fallback
		case kind == "localWorkspaceFolder":
			v.notes.add("${localWorkspaceFolder}", "no host path enters a box, so it is "+Workspace)
			return Workspace
		case kind == "containerWorkspaceFolder":
			return Workspace
		case kind == "localWorkspaceFolderBasename", kind == "containerWorkspaceFolderBasename":
			return Workspace[1:]
		case kind == "devcontainerId":
			return "ralph-box"
		}
		return whole // the shell's own, such as ${HOME}
	})
}
