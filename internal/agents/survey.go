package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// maxSettingsFile bounds a file of settings or instructions. Claude Code's own
// state file, which lists the user's MCP servers, grows to several megabytes.
const maxSettingsFile = 32 << 20

// instructionFiles are the names that agents give to a project's instructions.
var instructionFiles = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"}

// Surroundings are the places in which an agent's settings may lie.
type Surroundings struct {
	Project fs.FS  // the operator's commit; nil outside a repository
	Root    string // the checkout's path on the host
	Home    string // the user's

	// Editable reports a path of the project that passes may change.
	Editable func(path string) bool
	// Secret reports a setting or a file that must not enter a box. The name is "" for a file or an argument.
	Secret func(name, value string) bool
}

// A Survey says what became of the settings around an agent. Its text comes
// from the project, so clean it before showing it.
type Survey struct {
	Off      []string // the project's settings that are turned off
	Applies  []string // those that stay in force, and may get in the agent's way
	Borrowed string   // another agent's instruction file, which this one is given

	Servers    []string // the MCP servers that are started
	ServersOff []string // those that the mcp setting would start
	OwnServers bool     // some of Servers are the user's

	Brought    []string // the user's set-up that agent boxes get
	NotBrought []string // what the agent_setup setting would bring
	LeftOut    []string // what was asked for and stays out, each with its reason

	Hide  []string   // the project's files that the agent's box must not hold
	Files []HostFile // the user's set-up
}

// findings are a Survey, and what Launch needs of it.
type findings struct {
	Survey
	borrowedText string
	servers      []server
	homeFiles    map[string]string // the project's files, where the agent will find them
	geminiMemory string            // the user's instructions
	claude       claudeFindings
	openCode     openCodeFindings
}

type surveyor struct {
	Surroundings
	*findings
	options options
	bytes   int64 // of the user's set-up so far
}

// Survey reads the project's and the user's settings for the agent, and
// decides what its boxes get. Later launches follow that.
func (a *Agent) Survey(around Surroundings) (Survey, error) {
	p := a.profile
	if p.configure == nil {
		return Survey{}, nil
	}
	found := &findings{homeFiles: map[string]string{}}
	s := &surveyor{Surroundings: around, findings: found, options: a.options}
	if s.Project != nil {
		if err := cmp.Or(s.borrowInstructions(p), p.readProject(s)); err != nil {
			return Survey{}, err
		}
		s.readSharedServers()
	}
	if s.Home != "" {
		if err := cmp.Or(s.readUserSetup(p.setup), p.readUser(s)); err != nil {
			return Survey{}, err
		}
	}
	a.found = *found
	return found.Survey, nil
}

// borrowInstructions gives an agent another's instructions if it has none of its own.
func (s *surveyor) borrowInstructions(p profile) error {
	if slices.ContainsFunc(p.instructions, s.inProject) {
		return nil
	}
	i := slices.IndexFunc(instructionFiles, s.inProject)
	if i < 0 {
		return nil
	}
	text, err := readBounded(s.Project, instructionFiles[i])
	s.Borrowed = instructionFiles[i]
	s.borrowedText = string(text)
	return err
}

func (s *surveyor) inProject(name string) bool {
	info, err := fs.Stat(s.Project, name)
	return err == nil && !info.IsDir()
}

// hide keeps a file out of the agent's box, and reports whether it can. A file
// that passes may edit has to be there.
func (s *surveyor) hide(name string) bool {
	if s.Editable != nil && s.Editable(name) {
		return false
	}
	s.Hide = append(s.Hide, name)
	return true
}

// hideWhole hides a file of which nothing is kept, and says so.
func (s *surveyor) hideWhole(name string) {
	if s.hide(name) {
		s.Off = append(s.Off, name)
	} else {
		s.Applies = append(s.Applies, name+", since passes may edit it")
	}
}

// A decoder turns a file of settings into a struct.
type decoder func(data []byte, into any) error

// readProjectFile reports whether the project has a file of settings that can be
// read. One that cannot is named, and is no reason to refuse a run.
func (s *surveyor) readProjectFile(name string, decode decoder, into any) bool {
	if !s.inProject(name) {
		return false
	}
	err := readSettings(s.Project, name, decode, into)
	if err != nil {
		s.Off = append(s.Off, fmt.Sprintf("%s, which cannot be read: %v", name, err))
	}
	return err == nil
}

// readUserFile reads a file of settings under HOME, if there is one. One that
// cannot be read is an error only if the run needs it.
func (s *surveyor) readUserFile(name string, needed bool, decode decoder, into any) error {
	err := readSettings(os.DirFS(s.Home), name, decode, into)
	if err == nil || errors.Is(err, fs.ErrNotExist) || !needed {
		return nil
	}
	return hint.Errorf("correct it, or run without --agent-setup and --mcp", "~/%s cannot be read: %w", name, err)
}

func readBounded(files fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file", name)
	case info.Size() > maxSettingsFile:
		return nil, hint.Errorf("make it smaller", "%s is larger than %d MiB", name, maxSettingsFile>>20)
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSettingsFile))
}
