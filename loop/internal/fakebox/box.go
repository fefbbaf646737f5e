package fakebox

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/sandbox"
)

// EmptyTree is a tree that every repository has.
const EmptyTree git.ID = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Box is what a script sees, and what it leaves.
type Box struct {
	Job    sandbox.Job
	Result sandbox.Result  // an exit with status 0, unless the script changes it
	Work   sandbox.Work    // what the script adds to the tree and the files that it wrote
	Ended  <-chan struct{} // closed if the box is no longer wanted
	Lost   bool            // the engine goes away as the command ends

	start git.ID
	tree  repo.Tree
	files map[string][]byte // laid over the tree; nil is one that was removed
}

func (e *Engine) run(ctx context.Context, script func(*Box), job sandbox.Job) (*Box, error) {
	box := &Box{Job: job, Result: sandbox.Result{Ending: sandbox.Exited}, start: job.Commit, files: map[string][]byte{}}
	box.Ended = ctx.Done()
	files := job.Files
	if job.Draft != nil {
		box.start = job.Draft.Tree
		files = slices.Concat(files, job.Draft.Files)
	}
	for _, f := range files {
		if err := box.lay(f); err != nil {
			return nil, err
		}
	}
	var err error
	box.tree, err = e.private.Tree(ctx, box.start)
	if err != nil {
		return nil, err
	}
	defer box.tree.Close()
	if script != nil {
		script(box)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case <-job.Halt:
		box.Result = sandbox.Result{Ending: sandbox.Halted, Status: -1}
	default:
	}
	return box, nil
}

func (b *Box) lay(f sandbox.File) error {
	name := strings.TrimPrefix(f.Path, sandbox.Workspace+"/")
	switch {
	case f.Remove:
		b.Remove(name)
	case f.Open == nil:
		b.Write(name, string(f.Data))
	default:
		content, err := f.Open()
		if err != nil {
			return err
		}
		defer content.Close()
		data, err := io.ReadAll(content)
		b.Write(name, string(data))
		return err
	}
	return nil
}

// export returns the worktree, as the crossing would.
func (b *Box) export(ctx context.Context, private repo.Private) (work sandbox.Work, err error) {
	work = b.Work
	if work.Failure != "" {
		return work, nil
	}
	collect := b.Job.Collect
	if b.Job.AlsoCollect != nil {
		collect = slices.Concat(collect, b.Job.AlsoCollect())
	}
	var edits []git.Edit
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		data := b.files[name]
		if data != nil && loopfile.UnderAny(name, collect) {
			work.Files = append(work.Files, sandbox.File{Path: name, Data: data})
		}
		switch {
		case path.IsAbs(name) || strings.HasPrefix(name, "~/") || loopfile.UnderAny(name, b.Job.Exclude):
		case data == nil:
			edits = append(edits, git.Restore(name, EmptyTree))
		default:
			edits = append(edits, git.Set(name, data))
		}
	}
	work.Tree, err = private.Edit(ctx, b.start, edits...)
	return work, err
}

// Read returns a file's content, or "" if there is none.
func (b *Box) Read(name string) string {
	if data, laid := b.files[name]; laid {
		return string(data)
	}
	data, _ := b.tree.ReadFile(name, 1<<20) // one that is absent is empty
	return string(data)
}

// Glob lists the commit's files that match a pattern.
func (b *Box) Glob(pattern string) []string {
	names, _ := fs.Glob(b.tree.FS(), pattern) // a bad pattern matches nothing
	return names
}

// Write makes a file.
func (b *Box) Write(name, content string) { b.files[name] = append([]byte{}, content...) }

// Remove removes a file.
func (b *Box) Remove(name string) { b.files[name] = nil }

// Say prints a line.
func (b *Box) Say(text string) { fmt.Fprintln(b.Job.Stdout, text) }

// Fail prints a line, and has the command exit 1.
func (b *Box) Fail(text string) {
	fmt.Fprintln(b.Job.Stderr, text)
	b.Result.Status = 1
}

// Env returns one of the command's variables.
func (b *Box) Env(name string) string { return environ.List(b.Job.Env).Get(name) }

// Line is the line of shell that a check or setup runs.
func (b *Box) Line() string { return b.Job.Argv[len(b.Job.Argv)-1] }

// Prompt is what an agent was told.
func (b *Box) Prompt() string { return string(b.Job.Stdin) }

// Item is the title of the item that an agent was given.
func (b *Box) Item() string { return b.Env("RALPH_ITEM") }

// Tick ticks an item of a Markdown plan.
func (b *Box) Tick(title string) {
	name := b.Env("RALPH_PLAN")
	b.Write(name, strings.Replace(b.Read(name), "[ ] "+title+"\n", "[x] "+title+"\n", 1))
}
