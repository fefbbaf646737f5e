// Package loopfile knows the files that steer a loop: the plan, the prompt, the
// progress notes and the guardrails.
//
// One that the operator has committed is read from a commit. One that they have
// not is untracked: it travels beside the commits, in a [record.Snapshot], and
// is written back to the checkout when a pass lands.
package loopfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Fixed places in a project.
const (
	Dir           = ".ralph"
	ProjectConfig = Dir + "/box.toml"
	UsualPlan     = Dir + "/plan.md"
	Specs         = Dir + "/specs"
	Stop          = Dir + "/STOP"    // the operator's: end after this pass
	Done          = Dir + "/DONE"    // an agent's claim to be done
	Blocked       = Dir + "/BLOCKED" // an agent's question, or its obstacle
)

// ErrEmpty marks a loop file that asks for nothing, and so is no edit that a run could miss.
var ErrEmpty = errors.New("it is empty")

// SpecDirs returns the folders in which a project may keep specs.
func SpecDirs() []string { return []string{"specs", Specs} }

// Set names a run's loop files, by repository path. Plan and Prompt may be "", and Prompt may be absolute.
type Set struct {
	Plan, Prompt, Progress, Guardrails string
	// Untracked are the files that travel beside the commits, in order. References are among them.
	Untracked []string
}

// Of returns the files that a record names.
func Of(f record.Files) Set {
	return Set{f.Plan, f.Prompt, f.Progress, f.Guardrails, slices.Sorted(maps.Keys(f.Untracked))}
}

// IsUntracked reports whether a file travels beside the commits.
func (s Set) IsUntracked(name string) bool { return slices.Contains(s.Untracked, name) }

// Writable lists the loop files that a pass may change.
func (s Set) Writable() []string {
	return slices.DeleteFunc([]string{s.Plan, s.Progress, s.Guardrails}, func(name string) bool { return name == "" })
}

// Has reports whether name is one of the four loop files.
func (s Set) Has(name string) bool { return name == s.Prompt || slices.Contains(s.Writable(), name) }

// References lists the other untracked files: those that an agent is told to read, and may not change.
func (s Set) References() []string { return slices.DeleteFunc(slices.Clone(s.Untracked), s.Has) }

// Read reads a loop file of a snapshot whose commit is open as tree. It returns nil if there is no such file.
func (s Set) Read(tree repo.Tree, snapshot record.Snapshot, name string) ([]byte, error) {
	if s.IsUntracked(name) {
		return snapshot.Untracked[name], nil
	}
	data, err := tree.ReadFile(name, plan.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return append([]byte{}, data...), nil
}

// ReadFrom is Read, for a snapshot of the private repository.
func (s Set) ReadFrom(ctx context.Context, p repo.Private, snapshot record.Snapshot, name string) ([]byte, error) {
	tree, err := p.Tree(ctx, snapshot.Commit)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	return s.Read(tree, snapshot, name)
}

// PlanFrom parses the plan of a snapshot of the private repository.
func (s Set) PlanFrom(ctx context.Context, p repo.Private, snapshot record.Snapshot) (*plan.Plan, error) {
	data, err := s.ReadFrom(ctx, p, snapshot, s.Plan)
	if err != nil {
		return nil, err
	}
	return plan.Parse(s.Plan, data)
}

// ForBox returns the files to lay over a snapshot's commit in a box. promptFile is the operator's prompt.
func (s Set) ForBox(snapshot record.Snapshot, promptFile []byte) (files []sandbox.File) {
	for _, name := range s.Untracked {
		data, exists := snapshot.Untracked[name]
		if name == s.Prompt {
			data, exists = promptFile, true
		}
		files = append(files, sandbox.File{Path: name, Data: data, Remove: !exists})
	}
	return files
}

// ReadOwn reads a file of the operator's checkout. It returns nil if there is no such file.
// Pre-flight resolved the name, so a link that has appeared since is not followed.
func ReadOwn(checkout repo.Checkout, name string, limit int64) ([]byte, error) {
	if real, err := checkout.Resolve(name); err == nil && real != name {
		return nil, hint.Errorf("make it a plain file again", "%s has become a link to %s", name, real)
	}
	data, err := checkout.ReadFile(name, limit)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, git.ErrTooLarge):
		const fix = "shorten it; `ralph-box plan archive` moves finished items and old notes aside"
		return nil, hint.Errorf(fix, "%s is larger than %d KiB", name, limit>>10)
	case err != nil:
		return nil, hint.Errorf("make it a plain, readable file inside the repository", "reading %s: %w", name, err)
	}
	return append([]byte{}, data...), nil
}

// Under reports whether a path is top, or lies in that folder.
func Under(name, top string) bool { return name == top || strings.HasPrefix(name, top+"/") }

// UnderAny is Under, for any of several.
func UnderAny(name string, tops []string) bool {
	return slices.ContainsFunc(tops, func(top string) bool { return Under(name, top) })
}
