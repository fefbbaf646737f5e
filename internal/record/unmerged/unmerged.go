// Package unmerged reads what a merge would bring in: the commits that a branch has and another lacks,
// whichever run, machine or person made them.
//
// Sizes, dependencies and notices come from the commits' files. Items, evidence and cost come from their
// trailers, which whoever could write to the branch could have forged. All text is cleaned for a terminal.
// The number of git processes does not grow with the number of commits.
package unmerged

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/policy"
)

// Work is some commits, and what they hold.
type Work struct {
	Fork, Tip git.ID
	Commits   []*Commit // oldest first
	Size      Size      // of all together

	Dependencies []Dependency
	Notices      []Notice
	Unlisted     map[policy.NoticeKind]int // how many more notices there are, at least
	Unread       []string                  // what was not looked at, and why
}

// Commit is one commit of the work. Its Run is "" if no run made it.
type Commit struct {
	trailer.Facts
	ID      git.ID
	Subject string
	Files   []git.Lines // but for the loop's own; nil for a merge, and if they were not read

	Merge     bool
	OnRecord  bool // its trailers or its run's record say what it was work on, and what was seen of it
	Rewritten bool // its files are not those that were checked, or its run's record has another commit
	Reverted  bool // its item has been dropped

	parents []git.ID
}

// Dependency is one that the work adds. By is nil if it is not known which commit did that.
type Dependency struct {
	Name string // with its version and manifest
	By   *Commit
}

// Notice is something that the gate notes in the work. By is nil if it is not known which commit did it.
type Notice struct {
	policy.Notice
	By   *Commit
	Gone bool // a secret that only the history holds
}

// Size is how much changed, the loop's own files aside.
type Size struct {
	Files   int `json:"files"`
	Added   int `json:"lines_added"`
	Removed int `json:"lines_removed"`
}

// SizeOf adds up changes, and counts each file once.
func SizeOf(files []git.Lines) (s Size) {
	seen := map[string]bool{}
	for _, f := range files {
		seen[f.Path] = true
		s.Added += f.Added
		s.Removed += f.Removed
	}
	s.Files = len(seen)
	return s
}

// Question says which work to read.
type Question struct {
	Into, Tip git.ID
	State     record.State // of a run on the branch, for its commands and loop files; may be empty
	Runs      func(id string) (run Run, found bool)
}

// Run is what this machine's record says of a run.
type Run struct {
	ID     string
	Live   bool
	State  record.State
	Passes []record.Pass
}

// ErrUnrelated means that git finds no commit that both sides have.
var ErrUnrelated = errors.New("they share no history here; in a shallow clone, run git fetch --unshallow")

// Read reads the commits that q.Tip has and q.Into lacks.
func Read(ctx context.Context, checkout *git.Checkout, q Question) (*Work, error) {
	fork, err := checkout.MergeBase(ctx, q.Into, q.Tip)
	if err != nil {
		return nil, err
	}
	if fork == "" {
		return nil, ErrUnrelated
	}
	log, err := checkout.Log(ctx, q.Into, q.Tip)
	if err != nil {
		return nil, err
	}
	w := &Work{Fork: fork, Tip: q.Tip}
	if len(log) == 0 {
		return w, nil
	}
	for _, logged := range log {
		w.Commits = append(w.Commits, commitOf(logged))
	}
	w.recall(q.Runs)
	w.markReverted()
	if err := w.measure(ctx, checkout, q.State); err != nil {
		return nil, fmt.Errorf("measure the commits: %w", err)
	}
	if err := w.inspect(ctx, checkout, q.State); err != nil {
		return nil, fmt.Errorf("read the commits' files: %w", err)
	}
	return w, nil
}

func commitOf(logged git.Logged) *Commit {
	subject, _, _ := strings.Cut(strings.TrimSpace(logged.Message), "\n")
	facts, _ := trailer.Parse(logged.Message)
	c := &Commit{ID: logged.ID, Subject: line(subject), Facts: cleanFacts(facts), Merge: len(logged.Merged) > 0}
	if logged.Parent != "" {
		c.parents = append([]git.ID{logged.Parent}, logged.Merged...)
	}
	c.Rewritten = facts.Tree != "" && facts.Tree != logged.Tree
	bare := trailer.Facts{Run: facts.Run, Pass: facts.Pass}
	c.OnRecord = facts.String() != bare.String()
	return c
}

// Tasks lists the items that the commit was work on, or completes.
func (c *Commit) Tasks() (tasks []record.Task) {
	if c.Item != nil {
		tasks = append(tasks, *c.Item)
	}
	for _, done := range c.Finished {
		if !slices.Contains(tasks, done.Task) {
			tasks = append(tasks, done.Task)
		}
	}
	return tasks
}

// markReverted marks the commits of each item that a later commit dropped.
func (w *Work) markReverted() {
	dropped := map[name]bool{}
	for _, c := range slices.Backward(w.Commits) {
		if c.Dropped != nil {
			dropped[nameOf(*c.Dropped)] = true
			continue
		}
		tasks := c.Tasks()
		c.Reverted = len(tasks) > 0 && dropped[nameOf(tasks[0])]
	}
}

// ordinary lists the commits that have one parent.
func (w *Work) ordinary() []*Commit {
	return slices.DeleteFunc(slices.Clone(w.Commits), func(c *Commit) bool { return len(c.parents) != 1 })
}

func (w *Work) measure(ctx context.Context, checkout *git.Checkout, s record.State) error {
	commits := w.ordinary()
	var spans []git.Span
	for _, c := range commits {
		spans = append(spans, git.Span{From: c.parents[0], To: c.ID})
	}
	changed, err := checkout.ChangedLines(ctx, append(spans, git.Span{From: w.Fork, To: w.Tip}))
	if err != nil {
		return err
	}
	loopFiles := []string{s.Files.Plan, s.Files.Progress, s.Files.Guardrails, s.PlanMoved}
	isLoopFile := func(f git.Lines) bool {
		return slices.Contains(loopFiles, f.Path) || (path.Dir(f.Path) == ".ralph" && path.Ext(f.Path) == ".md")
	}
	for i, c := range commits {
		c.Files = append([]git.Lines{}, slices.DeleteFunc(changed[i], isLoopFile)...)
	}
	w.Size = SizeOf(slices.DeleteFunc(changed[len(commits)], isLoopFile))
	return nil
}
