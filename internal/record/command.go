package record

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
)

const commandDir = "commands"

// Verb is what a Command asks for.
type Verb string

// The verbs.
const (
	Retry Verb = "retry" // lift the item's set-aside; Text is the answer, if there is one
	Drop  Verb = "drop"  // revert the item's commits, and skip it
	Tell  Verb = "tell"  // give Text to all later passes
	First Verb = "first" // work the item next
)

// Command is the operator's word to a run. It waits as a file in the record until a
// process has obeyed it. Obeying one twice does no more than obeying it once.
type Command struct {
	Version int    `json:"version"`
	Verb    Verb   `json:"verb"`
	Item    string `json:"item,omitempty"` // for [State.Find]
	Text    string `json:"text,omitempty"`

	file string
}

// Send leaves a command for the run, live or not.
func (r Run) Send(c Command) error {
	c.Version = Version
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.Path(commandDir), 0o700); err != nil {
		return err
	}
	name := time.Now().UTC().Format("20060102-150405.000000000-") + rand.Text()[:6] + ".json"
	return atomicfile.Write(r.Path(filepath.Join(commandDir, name)), data, 0o600)
}

// Commands returns those that wait, oldest first. With an error, it still returns those that can be read.
func (r Run) Commands() (commands []Command, err error) {
	entries, err := os.ReadDir(r.Path(commandDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".json") {
			continue
		}
		name := filepath.Join(commandDir, e.Name())
		c := Command{file: r.Path(name)}
		switch readErr := r.read(name, &c); {
		case readErr == nil:
			commands = append(commands, c)
		case !errors.Is(readErr, fs.ErrNotExist): // else it has just been obeyed
			err = errors.Join(err, readErr)
		}
	}
	return commands, err
}

// Forget removes a command that [Run.Commands] returned.
func (c Command) Forget() error { return os.RemoveAll(c.file) }
