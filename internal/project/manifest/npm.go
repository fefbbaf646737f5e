package manifest

import (
	"encoding/json"
	"strings"
)

// maxNesting bounds how deep overrides are read; real ones go two or three deep.
const maxNesting = 16

func parsePackageJSON(data []byte) ([]Dependency, error) {
	// A map, because a struct would let "Dependencies" hide "dependencies".
	var top, pnpm map[string]json.RawMessage
	if err := json.Unmarshal(data, &top); err != nil {
		return nil, err
	}
	_ = json.Unmarshal(top["pnpm"], &pnpm)
	var all []Dependency
	for _, key := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"} {
		all = append(all, npmTable(top[key], 0)...)
	}
	for _, table := range []json.RawMessage{top["overrides"], top["resolutions"], pnpm["overrides"]} {
		for _, d := range npmTable(table, maxNesting) {
			if d.Source != "" { // an override that only pins a version adds nothing
				all = append(all, d)
			}
		}
	}
	return all, nil
}

func npmTable(table json.RawMessage, nesting int) []Dependency {
	var entries map[string]json.RawMessage
	_ = json.Unmarshal(table, &entries) // npm too passes over a table of another type
	var all []Dependency
	for name, raw := range entries {
		var spec string
		if json.Unmarshal(raw, &spec) == nil {
			all = append(all, npmDependency(name, spec))
		} else if nesting > 0 {
			all = append(all, npmTable(raw, nesting-1)...)
		}
	}
	return all
}

func npmDependency(name, spec string) Dependency {
	switch at := strings.LastIndex(spec, "@"); {
	case strings.HasPrefix(spec, "npm:") && at > len("npm:"):
		return Dependency{"npm", name, spec[at+1:], spec[:at]}
	case strings.ContainsAny(spec, ":/"), strings.HasSuffix(spec, ".tgz"):
		return Dependency{"npm", name, "", spec}
	}
	return Dependency{"npm", name, spec, ""}
}
