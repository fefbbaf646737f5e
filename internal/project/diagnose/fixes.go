package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const projectFile = ".ralph/box.toml"

func put(lines ...string) string {
	return "put this in " + projectFile + ":\n" + strings.Join(lines, "\n")
}

// listLine is a key's whole line, so that it can replace the one that is there.
func listLine(key string, has []string, more ...string) string {
	var quoted []string
	for _, entry := range slices.Concat(has, more) {
		if entry = strconv.Quote(entry); !slices.Contains(quoted, entry) {
			quoted = append(quoted, entry)
		}
	}
	return key + " = [" + strings.Join(quoted, ", ") + "]"
}

const orTheDefault = "name an image that has it; or, for the default image, drop `image` or --image and "

func (b Box) addToolchain(name, version string) string {
	all := map[string]string{}
	maps.Copy(all, b.Toolchains)
	all[name] = version
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, fmt.Sprintf("%s = %q", name, all[name]))
	}
	line := "toolchains = { " + strings.Join(pairs, ", ") + " }"
	switch b.Image {
	case Named:
		return orTheDefault + put(line)
	case Devcontainer:
		return "add it to the devcontainer; or, for the default image, " + put("devcontainer = false", line)
	default:
		return put(line)
	}
}

// addPackage takes "" for a package whose name is not known.
func (b Box) addPackage(name string) string {
	fix := put(listLine("packages", b.Packages, name))
	if name == "" || (b.Image != Named && slices.Contains(b.Packages, name)) {
		fix = "add the Debian package that has it to `packages` in " + projectFile
	}
	if b.Image == Named {
		return orTheDefault + fix
	}
	return fix
}

func (b Box) program(groups []string) Cause {
	if cause := b.knownProgram(groups); cause.Text != "" {
		return cause
	}
	return Cause{"the box has no " + groups[0], "have `setup` install it; or " + b.addPackage("")}
}

func (b Box) knownProgram(groups []string) Cause {
	program := groups[0]
	text := "the box has no " + program
	switch toolchain := toolchainOf[program]; {
	case program == "sudo":
		return b.needsRoot(nil)
	case program == "docker" || program == "docker-compose":
		return Cause{text + ", and cannot run containers", "name what it starts under [[services]] in " + projectFile}
	case toolchain != "":
		version := b.Toolchains[toolchain]
		if version == "" || version == "none" {
			version = cmp.Or(usualVersion[toolchain], "latest")
		}
		return Cause{text, b.addToolchain(toolchain, version)}
	case packageOfProgram[program] != "":
		return Cause{text, b.addPackage(packageOfProgram[program])}
	case installerOf[program] != "":
		registry, setup, _ := strings.Cut(installerOf[program], " ")
		return uninstalled(registry, setup)(b, groups)
	}
	return Cause{}
}

func (b Box) library(groups []string) Cause {
	return Cause{"the image lacks the library for " + groups[0], b.addPackage(packageOfLibrary[groups[0]])}
}

func (b Box) version(toolchain, wanted string) Cause {
	wanted = strings.TrimSpace(wanted)
	version := pick(wanted, cmp.Or(seriesLength[toolchain], 1))
	if version == "" {
		return Cause{}
	}
	text := "it needs " + toolchain + " " + wanted + ", and the image has another version"
	if b.Image == Default && b.Toolchains[toolchain] == version {
		return Cause{text, "give a more exact version in `toolchains`, or name an image that has it"}
	}
	return Cause{text, b.addToolchain(toolchain, version)}
}

func (b Box) oldNode([]string) Cause {
	return Cause{"it needs a newer Node than the image has", b.addToolchain("node", "latest")}
}

func (b Box) oldPnpmLock([]string) Cause {
	return Cause{
		"another major version of pnpm wrote the lock file (7 writes lockfileVersion 5.4, and 8 writes 6.0)",
		b.addToolchain("pnpm", "8"),
	}
}

func uninstalled(registry, setup string) func(Box, []string) Cause {
	return func(b Box, groups []string) Cause {
		text := "a dependency is not installed"
		if len(groups) > 0 {
			text = groups[0] + " is not installed"
		}
		if b.HasSetup {
			return Cause{text, "have `setup` install it; development dependencies are needed too"}
		}
		lines := put(fmt.Sprintf("setup = %q", setup), listLine("registries", b.Registries, registry))
		return Cause{text + ", since there is no `setup`", "with the project's own command if it differs, " + lines}
	}
}

func (b Box) needsRoot([]string) Cause {
	fix := "take that out of the command, and list system packages under `packages` in " + projectFile
	if b.Image == Named {
		fix = "take that out of the command, and do it when the image is built"
	}
	return Cause{"it needs root, and a box is never root", fix}
}

func (b Box) unreachable(groups []string) Cause {
	what := "the network"
	if len(groups) > 0 {
		what = groups[0]
	}
	if !b.InCheck {
		return Cause{
			"it went straight to " + what + ", and setup's only way out is the proxy in HTTPS_PROXY",
			"have the tool use that proxy, over HTTPS and not ssh, and allow the host with --setup-host",
		}
	}
	return Cause{
		"it tried to reach " + what + ", and a check has no network",
		"have `setup` fetch what it needs, or leave those tests out of `check`",
	}
}

var (
	hostFlag       = regexp.MustCompile(`^--setup-host (\[[0-9a-f:]+\]|[a-z0-9_][a-z0-9_.-]*)(:\d+)?$`)
	registriesLine = regexp.MustCompile(`^registries = \["([a-z]+)"\]$`)
)

const maxHostsNamed = 5

// blocked gathers all refusals in one fix, so that each does not cost a try.
func (b Box) blocked(refused []Refusal) Cause {
	var hosts, flags, kinds []string
	for _, r := range refused {
		kind := registriesLine.FindStringSubmatch(r.Allow)
		switch {
		case kind != nil:
			kinds = append(kinds, kind[1])
			hosts = append(hosts, "the "+kind[1]+" registry")
		case hostFlag.MatchString(r.Allow) && !slices.Contains(flags, r.Allow) && len(flags) < maxHostsNamed:
			flags = append(flags, r.Allow)
			hosts = append(hosts, strings.TrimPrefix(r.Allow, "--setup-host "))
		}
	}
	var fixes []string
	if len(flags) > 0 {
		fixes = append(fixes, "if you trust it, run again with "+strings.Join(flags, " "))
	}
	if len(kinds) > 0 {
		fixes = append(fixes, put(listLine("registries", b.Registries, kinds...)))
	}
	if len(fixes) == 0 {
		return Cause{}
	}
	slices.Sort(hosts)
	return Cause{"the gateway refused " + strings.Join(slices.Compact(hosts), ", "), strings.Join(fixes, "; and ")}
}
