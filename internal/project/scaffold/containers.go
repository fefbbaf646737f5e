package scaffold

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/project/compose"
	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/project/stack"
)

// containers is what the project's devcontainer and Compose file mean for box.toml.
type containers struct {
	devcontainer string // the one that a run will use, if any
	turnedOff    bool   // there is one, and it cannot serve
	installs     bool   // its create commands seem to install the dependencies, and a setup would replace them
	services     compose.Offer
	notes        []string
}

// readContainers looks at the files that a run would. Only a commit's are read for services, since their values are
// copied, and an uncommitted .env may hold the user's own passwords.
func readContainers(files fs.FS, o Options, p stack.Project) (c containers) {
	if o.Committed != nil {
		files = o.Committed
	}
	summary, err := images.SummarizeDevcontainer(files, o.Environ)
	creates := withScripts(files, summary.Creates)
	switch {
	case err != nil:
		c.turnOff(err.Error())
	case summary.Path == "":
	case downloads.MatchString(creates) && p.Check != "" && p.Image == "":
		c.turnOff(fmt.Sprintf("the create commands of %s run %s, and setup reaches only package registries",
			summary.Path, downloads.FindString(creates)))
	default:
		c.devcontainer = summary.Path
		c.installs = summary.AsRoot || installs.MatchString(creates)
		c.note("A run uses the image of %s, which must hold the toolchains. "+
			"For the default image instead, set devcontainer = false in box.toml.", summary.Path)
	}
	if o.Committed == nil || (c.devcontainer != "" && summary.Compose) {
		return c
	}
	c.services = compose.Services(o.Committed)
	if c.services.TOML != "" {
		c.note("The services of %s are offered at the end of box.toml. Uncomment those that the check needs.",
			c.services.File)
	}
	for _, note := range c.services.Notes {
		c.note("%s: %s", c.services.File, strings.TrimPrefix(note, c.services.File+": "))
	}
	return c
}

func (c *containers) turnOff(why string) {
	c.turnedOff = true
	c.note("The devcontainer cannot serve, so use devcontainer = false in box.toml, for the default image: %s.", why)
}

var (
	installs  = regexp.MustCompile(`\b(i|ci|install|sync|restore|download|yarn|bundle|make|setup)\b`)
	downloads = regexp.MustCompile(`\b(curl|wget|git clone|install-hooks)\b`)
	comment   = regexp.MustCompile(`(?m)^\s*#.*`)
)

// withScripts returns the text of some commands, and of the repository's shell scripts that they name.
func withScripts(files fs.FS, commands [][]string) string {
	text := strings.Join(slices.Concat(commands...), " ")
	for _, word := range strings.Fields(text) {
		name := strings.TrimPrefix(strings.Trim(word, `"';`), "/workspace/")
		if strings.HasSuffix(name, ".sh") {
			script, _ := repofile.Read(files, path.Clean(name)) // one that is not there says nothing
			text += "\n" + comment.ReplaceAllString(string(script), "")
		}
	}
	return text
}

func (c *containers) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}
