package boximage

import (
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/project/stack"
	"github.com/ralph-box/ralph-box/policy"
)

// toolchains returns those that were found in the project, with the configured versions laid over them.
func toolchains(found []stack.Toolchain, configured map[string]string) (chosen []images.Toolchain) {
	versions := map[string]string{}
	for _, t := range found {
		versions[t.Name] = t.Version
	}
	maps.Copy(versions, configured)
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if versions[name] != policy.NoToolchain {
			chosen = append(chosen, images.Toolchain{Name: name, Version: versions[name]})
		}
	}
	return chosen
}
