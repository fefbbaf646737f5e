// Package brief holds what the operator approved.
//
// Pre-flight makes the one [Brief] of a process. Everything after it takes the
// Brief by value and only reads it. What changes during a run is on the board.
package brief

import (
	"slices"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	// BranchPrefix begins the name of each branch that ralph-box chooses.
	BranchPrefix = "ralph/"
	// BoxDir holds ralph-box's own files in a box.
	BoxDir = "/tmp/ralph-box"
	// CAFile is where a box finds the certificate of the gateway's registries.
	CAFile = BoxDir + "/ca.pem"
	// ScreenshotDir is where an agent leaves pictures.
	ScreenshotDir = BoxDir + "/screenshots"
)

// Brief is what a run is to do, and with what.
type Brief struct {
	RunID       string
	Resumed     bool
	Interactive bool // a person works with the agent
	Config      policy.Config
	Who         git.Identity // commits are by

	Files loopfile.Set
	// SharesPlan says that another run has the untracked plan. This one leaves the checkout's untracked files alone.
	SharesPlan bool
	Specs      []string // the folders that hold any
	Gate       *policy.Gate
	// NeverLands is what [LeftOut] returns.
	NeverLands []string

	Agents *agents.Set
	Setups map[*agents.Agent]AgentSetup
	Inputs HostInputs
	// Keys lists the gateway's credentials, with those that it has renewed so far. It may be nil.
	Keys func() []string
}

// AgentSetup is how one agent's box differs from the commit and the image.
type AgentSetup struct {
	Hide   []string       // the project's settings that would stop or redirect it
	Files  []sandbox.File // the user's own set-up
	OwnKey []string       // the variables of an agent that holds a key itself
}

// HostInputs are what the operator passes in from the host. None of it reaches
// the prepare box, so none of it stays in a base.
type HostInputs struct {
	Env         []string
	Files       []sandbox.File
	Secrets     []string       // the values in Env and Files that look secret
	HiddenTests []sandbox.File // for a check box of their own

	Paths       []string // where Files lie in the repository
	HiddenPaths []string // where HiddenTests lie in it
}

// Holds reports whether a repository path is, or is under, something passed in.
func (in HostInputs) Holds(name string) bool {
	return loopfile.UnderAny(name, in.Paths) || loopfile.UnderAny(name, in.HiddenPaths)
}

// ReachTheCheck reports whether the check gets anything that the prepare box lacks.
func (in HostInputs) ReachTheCheck() bool { return len(in.Env)+len(in.Files) > 0 }

// LeftOut lists the paths that are kept out of every commit.
func LeftOut(b Brief) []string {
	// What agent CLIs write by themselves is left out, unless the project lets passes change that path.
	byProducts := slices.DeleteFunc(agents.ByProducts(), func(name string) bool {
		return !b.Gate.Guards(name) || !b.Gate.Guards(name+"/x")
	})
	return append(HostPaths(b.Files, b.Inputs), byProducts...)
}

// HostPaths lists the paths in a box's worktree that come from the host, and not from a commit.
func HostPaths(files loopfile.Set, inputs HostInputs) []string {
	return slices.Concat(files.Untracked, []string{loopfile.Done, loopfile.Blocked, loopfile.Stop}, inputs.Paths)
}
