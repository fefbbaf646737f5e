package scaffold

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/project/stack"
)

// A configFile is box.toml as it is written. Its values are printable text, for which Go's quoting and TOML's agree.
type configFile struct{ strings.Builder }

// key writes a key under its comment. One with no value is left as a comment, with the example.
func (f *configFile) key(comment, name, value, example string) {
	if value == `""` || value == "[]" || value == "{}" {
		name = "# " + name
		value = example
	}
	fmt.Fprintf(f, "\n# %s\n%s = %s\n", comment, name, value)
}

// offer writes a key as a comment.
func (f *configFile) offer(comment, name, value string) { f.key(comment, name, `""`, value) }

// config writes p. ownSetup is what was detected, which p lacks where a devcontainer does the installing.
func config(p stack.Project, ownSetup string, c containers) string {
	var f configFile
	f.WriteString("version = 1\n")
	f.commands(p, ownSetup)
	f.key("What setup may download from: "+strings.Join(registry.Kinds(), ", ")+".",
		"registries", list(p.Registries), `["npm"]`)
	f.image(p, c)
	f.key("Paths that the agent may not change, beyond the defaults.", "protect", "[]", `["migrations/**"]`)
	if c.services.TOML != "" {
		fmt.Fprintf(&f, "\n# From %s. Each box gets its own copy of every service.\n", c.services.File)
		for line := range strings.Lines(c.services.TOML) {
			f.WriteString(strings.TrimSpace("# "+line) + "\n")
		}
	}
	return f.String()
}

func (f *configFile) commands(p stack.Project, ownSetup string) {
	f.key("Must pass before any commit lands. It runs with no network.", "check", strconv.Quote(p.Check), `"make test"`)
	if len(p.TestResults) > 0 {
		f.key("Where the check writes how each test ended.", "test_results", list(p.TestResults), "")
	}
	if ownSetup != p.Setup {
		f.offer("This would replace the devcontainer's create commands.", "setup", strconv.Quote(ownSetup))
		return
	}
	f.key("Runs once before the first pass, not as root.", "setup", strconv.Quote(p.Setup), `"make deps"`)
}

func (f *configFile) image(p stack.Project, c containers) {
	const noToolchain = "The default image has no toolchain for this project."
	switch {
	case c.turnedOff:
		f.key("The project's devcontainer cannot serve; ralph-box init says why.", "devcontainer", "false", "")
	case c.devcontainer != "":
		f.offer("Uncomment this for the default image, in place of the devcontainer's.", "devcontainer", "false")
	}
	switch {
	case p.Image != "" && c.devcontainer != "":
		f.offer(noToolchain, "image", strconv.Quote(p.Image))
	case p.Image != "":
		f.key(noToolchain, "image", strconv.Quote(p.Image), "")
	default:
		f.toolchains(p.Toolchains)
		f.key("Debian packages to add to the default image.", "packages", list(p.Packages), `["libpq-dev"]`)
	}
}

func (f *configFile) toolchains(toolchains []stack.Toolchain) {
	comment := `What the default image holds. These outrank the project's version files; "none" leaves one out.`
	var entries []string
	for _, t := range toolchains {
		quoted := strconv.Quote(t.Why) // it may hold the project's text, and a comment must stay one line
		comment += fmt.Sprintf("\n#   %s: %s", t.Name, quoted[1:len(quoted)-1])
		entries = append(entries, fmt.Sprintf(" %s = %q", t.Name, t.Version))
	}
	value := "{}"
	if len(entries) > 0 {
		value = "{" + strings.Join(entries, ",") + " }"
	}
	f.key(comment, "toolchains", value, `{ node = "22" }`)
}

func list(values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = strconv.Quote(v)
	}
	if len(values) > 4 {
		return "[\n  " + strings.Join(quoted, ",\n  ") + ",\n]"
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
