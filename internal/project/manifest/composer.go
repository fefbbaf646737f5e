package manifest

import (
	"encoding/json"
	"strings"
)

func parseComposer(data []byte) (all []Dependency, _ error) {
	// A map, because a struct would let "Require" hide "require".
	var top map[string]json.RawMessage
	if err := json.Unmarshal(data, &top); err != nil {
		return nil, err
	}
	for _, key := range []string{"require", "require-dev"} {
		var versions map[string]string
		_ = json.Unmarshal(top[key], &versions) // it may be absent, or an empty list
		for name, version := range versions {
			if strings.Contains(name, "/") { // the others are PHP itself and its extensions
				all = append(all, Dependency{Kind: "packagist", Name: name, Version: version})
			}
		}
	}
	return all, nil
}
