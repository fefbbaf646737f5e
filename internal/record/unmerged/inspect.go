package unmerged

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	maxInspected = 2000 // commits that are read one by one

	secret = policy.NoticeSecret
)

// seen is what one diff holds.
type seen struct {
	dependencies []string
	notices      []policy.Notice
	more         map[policy.NoticeKind]int
	unread       []string
}

// inspector reads diffs through one tree's git processes.
type inspector struct {
	gate *policy.Gate
	fork *git.Tree
}

// inspect reads the work as a whole, and then each commit: that says which one did what, and finds
// the secret or the test that one commit added and a later one took away.
func (w *Work) inspect(ctx context.Context, checkout *git.Checkout, s record.State) error {
	fork, err := checkout.Tree(ctx, w.Fork)
	if err != nil {
		return err
	}
	defer fork.Close()
	commands := slices.AppendSeq([]string{s.Config.Work.Check, s.Config.Work.FinalCheck}, maps.Values(s.Trusted))
	slices.Sort(commands)
	commands = slices.DeleteFunc(slices.Compact(commands), func(c string) bool { return c == "" })
	rules := policy.GateRules{Commands: commands, Tests: "report", MaxChangedFiles: math.MaxInt}
	gate, err := policy.NewGate(rules, fork)
	if err != nil {
		return err
	}
	in := inspector{gate, fork}
	whole, err := in.read(w.Fork, w.Tip)
	if err != nil {
		return err
	}
	commits := w.ordinary()
	if skipped := len(commits) - maxInspected; skipped > 0 {
		commits = commits[skipped:]
		w.Unread = append(w.Unread, fmt.Sprintf("the oldest %d commits were read only as a whole", skipped))
	}
	for _, c := range commits {
		one, err := in.read(c.parents[0], c.ID)
		if err != nil {
			return err
		}
		w.addCommit(c, one)
	}
	w.settle(whole)
	return nil
}

func (in inspector) read(from, to git.ID) (s seen, err error) {
	before, err := in.fork.At(from)
	if err != nil {
		return s, err
	}
	after, err := in.fork.At(to)
	if err != nil {
		return s, err
	}
	changes, err := before.ChangesTo(after)
	if err != nil {
		return s, err
	}
	verdict, err := in.gate.Judge(policy.Diff{Old: before, New: after, Changes: changes}, nil)
	if err != nil {
		return s, err
	}
	s.notices, s.more = splitNotices(verdict.Flags)
	for _, r := range verdict.Refusals {
		switch r.Rule {
		case policy.RuleBadPath, policy.RuleFileSize, policy.RuleGitlink:
			s.unread = append(s.unread, line(unreadPath(r)))
		case policy.RuleChangedFiles:
			s.unread = append(s.unread, "the tests changed too much to be compared")
		}
	}
	for _, c := range changes {
		if c.New.Mode == 0 || !manifest.IsManifest(c.Path) {
			continue
		}
		added, err := newDependencies(before, after, c.Path)
		if err != nil {
			s.unread = append(s.unread, line(c.Path+" changed, and its dependencies cannot be read"))
		}
		for _, d := range added {
			s.dependencies = append(s.dependencies, line(d.String()+" ("+c.Path+")"))
		}
	}
	return s, nil
}

func unreadPath(r policy.Refusal) string {
	switch {
	case r.Path == "":
		return r.Reason + " files that were not read"
	case r.Rule == policy.RuleFileSize:
		return r.Path + " is too large to be read"
	case r.Rule == policy.RuleGitlink:
		return r.Path + " is a submodule, whose changes were not read"
	}
	return r.Path + " has an unsafe name, and was not read"
}

func newDependencies(before, after *git.Tree, name string) ([]manifest.Dependency, error) {
	old, _ := before.ReadFile(name, manifest.MaxSize) // if there was none, every dependency is new
	now, err := after.ReadFile(name, manifest.MaxSize)
	if err != nil {
		return nil, err
	}
	return manifest.Added(name, old, now)
}

// splitNotices parts the gate's notices from its counts of those that it did not list.
func splitNotices(all []policy.Notice) (listed []policy.Notice, more map[policy.NoticeKind]int) {
	more = map[policy.NoticeKind]int{}
	for _, n := range all {
		var count int
		_, err := fmt.Sscanf(n.Detail, "and %d more", &count)
		if n.Path == "" && err == nil {
			more[n.Kind] += count
			continue
		}
		n.Path = line(n.Path)
		n.Detail = line(n.Detail)
		listed = append(listed, n)
	}
	return listed, more
}

func (w *Work) countUnlisted(more map[policy.NoticeKind]int) {
	if w.Unlisted == nil {
		w.Unlisted = map[policy.NoticeKind]int{}
	}
	for kind, count := range more {
		w.Unlisted[kind] += count
	}
}

func (w *Work) addCommit(c *Commit, s seen) {
	undone := c.Reverted || c.Dropped != nil
	for _, name := range s.dependencies {
		w.Dependencies = append(w.Dependencies, Dependency{name, c})
	}
	for _, n := range s.notices {
		if !undone || n.Kind == secret {
			w.Notices = append(w.Notices, Notice{Notice: n, By: c})
		}
	}
	maps.DeleteFunc(s.more, func(kind policy.NoticeKind, _ int) bool { return undone && kind != secret })
	w.countUnlisted(s.more)
	w.Unread = append(w.Unread, s.unread...)
}

// settle lays the whole over what the commits did one by one. Dependencies, install scripts and
// secrets are given as they are in the end, and changes to tests as each commit made them.
func (w *Work) settle(whole seen) {
	adder := map[string]*Commit{}
	for _, d := range w.Dependencies {
		adder[d.Name] = d.By
	}
	w.Dependencies = nil
	for _, name := range whole.dependencies {
		w.Dependencies = append(w.Dependencies, Dependency{name, adder[name]})
	}

	maker := map[policy.Notice]*Commit{}
	for _, n := range w.Notices {
		maker[placeOf(n.Notice)] = n.By
	}
	var notices []Notice
	inTheEnd := map[policy.Notice]bool{}
	for _, n := range whole.notices {
		by := maker[placeOf(n)]
		inTheEnd[placeOf(n)] = true
		if by == nil || !isOfTests(n.Kind) {
			notices = append(notices, Notice{Notice: n, By: by})
		}
	}
	for _, n := range w.Notices {
		wasCut := whole.more[n.Kind] > 0
		switch {
		case isOfTests(n.Kind):
		case inTheEnd[placeOf(n.Notice)]:
			continue
		case n.Kind == secret:
			n.Gone = !wasCut
		case !wasCut:
			continue
		}
		notices = append(notices, n)
	}
	w.Notices = distinct(notices)

	shortfall := maps.Clone(whole.more)
	for _, n := range whole.notices {
		shortfall[n.Kind]++
	}
	for _, n := range w.Notices {
		shortfall[n.Kind]--
	}
	for kind := range whole.more {
		w.countUnlisted(map[policy.NoticeKind]int{kind: max(0, shortfall[kind]-w.Unlisted[kind])})
	}
	w.Unread = unique(append(w.Unread, whole.unread...))
}

func isOfTests(kind policy.NoticeKind) bool { return kind != secret && kind != policy.NoticeInstall }

// placeOf leaves out of a notice what later commits may change.
func placeOf(n policy.Notice) policy.Notice {
	n.Line = 0
	if n.Kind != secret {
		n.Detail = ""
	}
	return n
}

// Mild reports an edit or a move of tests, in a commit whose earlier tests were run, and passed.
func (n Notice) Mild() bool {
	routine := n.Kind == policy.NoticeTestEdited || n.Kind == policy.NoticeTestMoved
	return routine && n.By != nil && !n.By.Rewritten && slices.Contains(n.By.Evidence.Signs, record.OldTestsPass)
}

func distinct(notices []Notice) []Notice {
	type key struct {
		policy.Notice
		mild bool
	}
	return firstOfEach(notices, func(n Notice) key { return key{n.Notice, n.Mild()} })
}
