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

func config(p stack.Project) string {
	var f configFile
	f.WriteString("version = 1\n")
	f.key("Must pass before any commit lands. It runs with no network.", "check", strconv.Quote(p.Check), `"make test"`)
	if len(p.TestResults) > 0 {
		f.key("Where the check writes how each test ended.", "test_results", list(p.TestResults), "")
	}
	f.key("Runs once before the first pass, not as root.", "setup", strconv.Quote(p.Setup), `"make deps"`)
	f.key("What setup may download from: "+strings.Join(registry.Kinds(), ", ")+".",
		"registries", list(p.Registries), `["npm"]`)
	if p.Image != "" {
		f.key("The default image has no toolchain for this project.", "image", strconv.Quote(p.Image), "")
	} else {
		f.toolchains(p.Toolchains)
		f.key("Debian packages to add to the default image.", "packages", list(p.Packages), `["libpq-dev"]`)
	}
	f.key("Paths that the agent may not change, beyond the defaults.", "protect", "[]", `["migrations/**"]`)
	return f.String()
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
