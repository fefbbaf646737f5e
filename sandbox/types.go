package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Fixed places inside a box.
const (
	Workspace = link.Workspace
	RouteAddr = link.RouteAddr // where a command finds its Route
)

// ErrLost marks a failure of the connection to the engine. The work in hand
// says nothing about the agent or the check, and can be tried again.
var ErrLost = errors.New("lost the connection to the engine")

// ErrNoImage marks an image that the engine does not have.
var ErrNoImage = errors.New("the engine has no image")

// Source is the host's private repository.
type Source interface {
	// Pack writes the objects of commit want that commit have lacks; all, if have is "".
	Pack(ctx context.Context, w io.Writer, want, have git.ID) error
	// Shallow lists the commits whose parents it does not hold.
	Shallow(ctx context.Context) ([]git.ID, error)
	// Contains reports whether it holds ancestor, as an ancestor of commit.
	Contains(ctx context.Context, commit, ancestor git.ID) (bool, error)
	// Receive takes a box's pack of the objects that tree has and commit base lacks.
	Receive(ctx context.Context, pack io.Reader, size int64, tree, base git.ID) error
}

// Route serves the connections that a command makes to RouteAddr.
type Route interface {
	ServeConn(net.Conn)
}

// File is a file on its way into or out of a box. Its path is absolute, under
// "~/", or relative to the workspace.
type File struct {
	Path       string                        `json:"path"`
	Data       []byte                        `json:"data"`
	Open       func() (io.ReadCloser, error) `json:"-"` // in place of Data, going in
	Executable bool                          `json:"executable,omitempty"`
	Remove     bool                          `json:"remove,omitempty"` // make sure that nothing is at Path
}

// Command is a program to run in the workspace.
type Command struct {
	Argv           []string
	Env            []string // travels over the link, never in the container's configuration
	Stdin          []byte
	Stdout, Stderr io.Writer
	Route          Route           // nil reaches nothing
	Timeout        time.Duration   // 0 is none
	IdleTimeout    time.Duration   // without output, a reply on the route, or work by its children; 0 is none
	Halt           <-chan struct{} // closing it kills the command, and keeps its work
	Terminal       *Terminal

	ownWork bool // it is no agent, so its own work is a sign of life too
}

// Terminal runs a command on a terminal, whose output goes to Stdout.
type Terminal struct {
	Input   io.Reader
	Size    func() (rows, cols uint16)
	Resized <-chan struct{}
}

// Job is what one box does.
type Job struct {
	Commit git.ID
	Files  []File // laid over the commit
	Command

	// For agent boxes.
	Landed  git.ID   // the commit that must stay in the worktree's history
	Exclude []string // workspace paths to leave out of the tree
	Collect []string // files and folders to bring back beside the tree
	Hide    []string // tracked files that the command does not find; the tree lacks them too

	// Draft, if set, is what an earlier attempt made of Commit. The command finds it, uncommitted.
	Draft *Work
	// Began, if set, is called just before the command. After an error from then on,
	// the worktree's volume stays, for the caller to remove or for [Engine.Rescue].
	Began func(Worktree) error
	// AlsoCollect, if set, is asked for more of Collect once the command has ended.
	AlsoCollect func() []string
	// Done, if set, is asked now and then while the command runs, and may read the
	// box's files. True ends the command, as if it had exited 0.
	Done func(read func(path string) []byte) bool

	// For check boxes.
	Last bool // no agent box follows, so none is started ahead
}

// Ending is how a command came to an end.
type Ending string

// The endings. Only Exited can be green.
const (
	Exited      Ending = "exited"
	TimedOut    Ending = "timed out"
	Silent      Ending = "fell silent"
	OutOfMemory Ending = "ran out of memory"
	DiskFull    Ending = "was filling the engine's disk"
	Halted      Ending = "was halted"
	Killed      Ending = "was killed with its box"
)

// Result is a command's outcome. The zero value is red.
type Result struct {
	Ending Ending
	Status int
	// Green is set only for a check: it exited 0, and so did its box by the engine's word.
	Green bool

	// What befell the box meanwhile, by its own word. The command may have succeeded all the same.
	MemoryKilled  bool // the memory limit killed a process
	ProcessesFull bool // the process limit refused a process or a thread
}

func (r Result) succeeded() bool { return r.Ending == Exited && r.Status == 0 }

// String says how the command ended, as the rest of a sentence about it.
func (r Result) String() string {
	if r.Ending == Exited {
		return fmt.Sprintf("exited %d", r.Status)
	}
	return string(cmp.Or(r.Ending, "did not run"))
}

// Work is what an agent left in the worktree.
type Work struct {
	Tree     git.ID   `json:"tree"` // held by the Source; "" when Failure says why there is none
	Failure  string   `json:"failure,omitempty"`
	Wrecked  string   `json:"wrecked,omitempty"`  // what the agent did to the git folder or its history
	Messages []string `json:"messages,omitempty"` // of the agent's own commits
	Files    []File   `json:"files,omitempty"`    // of Job.Collect, within limits
	Dropped  bool     `json:"dropped,omitempty"`  // some of them were past the limits
	Strays   []Stray  `json:"strays,omitempty"`   // edits that Tree lacks; the worktree has been rolled back
	Ignored  []string `json:"ignored,omitempty"`  // files that the agent added by force, which Tree lacks too

	// NestedGit lists the folders in which the agent left a .git. It has been removed from the
	// worktree, and Tree holds the files beside it as plain files.
	NestedGit []string `json:"nested_git,omitempty"`
}
