package manifest

import (
	"errors"

	"golang.org/x/mod/modfile"
)

// parseGoMod reads the require and replace directives.
func parseGoMod(data []byte) ([]Dependency, error) {
	file, err := modfile.Parse("go.mod", data, nil)
	if faults, ok := errors.AsType[modfile.ErrorList](err); ok {
		return nil, faults[:1] // there may be one for every line
	}
	if err != nil {
		return nil, err
	}
	var all []Dependency
	for _, r := range file.Require {
		all = append(all, Dependency{Kind: "go", Name: r.Mod.Path, Version: r.Mod.Version})
	}
	for _, r := range file.Replace {
		all = append(all, Dependency{Kind: "go", Name: r.Old.Path, Version: r.New.Version, Source: r.New.Path})
	}
	return all, nil
}
