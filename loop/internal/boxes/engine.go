// Package boxes is the loop's side of the sandbox.
//
// The loop reaches containers only through [Engine] and [Base], so its tests
// can put a fake in their place. A [Pool] picks the base for each box, and
// outlasts an engine that goes away for a while.
package boxes

import (
	"context"
	"fmt"
	"io"

	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/internal/text/units"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Connect opens an engine. [Real] is the real one.
type Connect func(context.Context, Config) (Engine, error)

// Config is what a connection needs.
type Config struct {
	Box    policy.Box
	Store  record.Store
	Label  string // of the boxes that Close removes
	Env    environ.List
	Builds io.Writer // takes the output of image builds

	// A silent engine is waited for only briefly once Doomed is done, or OutOfTime is true.
	Doomed    context.Context
	OutOfTime func() bool
}

// Engine is a container engine, for one process. Unless they say otherwise, its methods are those of [sandbox.Engine].
type Engine interface {
	Images
	rescue.Engine

	Info() sandbox.Info
	// Address says where the engine is, for people.
	Address() string
	Ping(context.Context) error
	ActiveRuns(context.Context) (int, error)

	// Sweep removes what this user's dead runs left, and the earlier processes of the run own.
	Sweep(ctx context.Context, own string)
	// Prepare makes a base. That is nil if the spec's check was red.
	Prepare(context.Context, sandbox.Spec) (Base, sandbox.Result, error)

	Spare()
	Close() error
}

// Images is the part of an Engine that finds and fetches what boxes are made of.
type Images interface {
	// ChooseImage finds out which image a project needs. It pulls, builds and runs nothing.
	ChooseImage(context.Context, boximage.Request) (*boximage.Choice, error)
	// FetchImage pulls or builds a choice and the images of its services, which then start beside every box.
	FetchImage(context.Context, *boximage.Choice) error
	Probe(ctx context.Context, image string, programs, files []string) (sandbox.Probed, error)
	// Supply says where each agent comes from, and may fetch those that the image lacks.
	Supply(context.Context, SupplyRequest) (*supply.Plan, error)
}

// SupplyRequest asks for agents.
type SupplyRequest struct {
	Image    string
	Wants    []supply.Want
	Programs []string // that the image itself must have
	Fetch    bool     // without it, nothing is downloaded or changed
	Tokens   func(context.Context) (map[string]string, error)
	Progress func(line string)
}

// Base is what boxes start from, with the one worktree of its agents. Its methods are those of [sandbox.Base].
type Base interface {
	Agent(context.Context, sandbox.Job) (sandbox.Result, sandbox.Work, error)
	Check(context.Context, sandbox.Job) (sandbox.Result, error)
	Visit(context.Context, sandbox.Job) (sandbox.Result, sandbox.Work, error)

	Lane() Base
	Derive(ctx context.Context, commit git.ID, files []sandbox.File, setup []sandbox.Command) (Base, error)
	Advance(ctx context.Context, commit git.ID) error
	// Supersede removes the repository's older bases that no run needs.
	Supersede(ctx context.Context, own string)

	Holds(commit git.ID)
	Rollback()
	Release()

	ID() string
	Has(program string) bool
	Unchangeable() []string
}

// Shell is the command that runs a line of shell.
func Shell(line string) []string { return []string{"sh", "-c", line} }

// LimitHit names the limit of a box that a command ran into, and its flag. It is "" if there was none.
func LimitHit(box policy.Box, result sandbox.Result) string {
	switch {
	case result.MemoryKilled || result.Ending == sandbox.OutOfMemory:
		return "the box's " + units.FormatSize(box.Memory) + " of memory (--memory) ran out"
	case result.ProcessesFull:
		return fmt.Sprintf("the box's %d processes and threads (--pids) ran out", box.Pids)
	}
	return ""
}
