package scaffold

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/project/compose"
	"github.com/ralph-box/ralph-box/internal/project/repofile"
)

// containers is what the project's devcontainer and Compose file mean for box.toml.
type containers struct {
	devcontainer string // the one that a run will use, if any
	turnedOff    bool   // there is one, and it cannot serve
	installs     bool   // its create commands seem to install the dependencies, and a setup would replace them
	services     compose.Offer
	notes        []string
}

var installsOnCreate = regexp.MustCompile(`(?s)"(onCreate|updateContent|postCreate)Command"\s*:\s*` +
	`("(\\.|[^"\\])*?|\[[^\]]*?|\{[^}]*?)(\b(i|ci|install|sync|restore|download|yarn|bundle|make|setup)\b|\.sh)`)

// readContainers looks at the files that a run would. Only a commit's are read for services, since their values are
// copied, and an uncommitted .env may hold the user's own passwords.
func readContainers(files fs.FS, o Options) (c containers) {
	if o.Committed != nil {
		files = o.Committed
	}
	summary, err := images.SummarizeDevcontainer(files, o.Environ)
	if err != nil {
		c.turnedOff = true
		c.note("The devcontainer cannot serve, so use devcontainer = false in box.toml, for the default image: %v", err)
	} else if summary.Path != "" {
		c.devcontainer = summary.Path
		text, _ := repofile.Read(files, summary.Path) // it has just been read
		c.installs = summary.Creates && installsOnCreate.Match(text)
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

func (c *containers) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}
