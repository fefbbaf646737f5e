package boximage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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

// overruled says where a configured version outranks another that the project pins. init writes those versions, so
// this is what the operator hears when a file such as .nvmrc has moved on since.
func overruled(found []stack.Toolchain, cfg policy.Config) (lines []string) {
	for _, t := range found {
		version, configured := cfg.Box.Toolchains[t.Name]
		if t.Pinned && configured && version != policy.NoToolchain && !strings.HasPrefix(version+".", t.Version+".") {
			lines = append(lines, fmt.Sprintf("toolchains has %s %s, not %s (%s)", t.Name, version, t.Version, t.Why))
		}
	}
	return lines
}
