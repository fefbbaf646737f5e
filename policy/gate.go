package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy/internal/checkdefs"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

const (
	gateFileSize     = 50 << 20
	gateChangedFiles = 5000
	gateListed       = 100 // refusals of one rule, or notices of one kind, in a Verdict
)

// Gate decides whether a pass's work may go on to the check. It never changes
// after NewGate, so it is safe for concurrent use. The zero value refuses everything.
type Gate struct {
	rules     GateRules
	defs      checkdefs.Defs
	guards    []pathGuard // the fixed ones first
	unprotect []pathGlob
	operator  operatorRules
	aliases   map[string][]string // folded path to the baseline's symlinks that lead to or through it
	ready     bool

	hostPackages map[string]*checkdefs.Package // the scripts that a hook or .envrc runs
}

// NewGate reads what defines the check from the baseline, and lists that whole
// tree once to find its symlinks. It does not keep the tree.
func NewGate(rules GateRules, baseline Tree) (*Gate, error) {
	rules.Tests = cmp.Or(rules.Tests, "keep")
	rules.MaxFileSize = cmp.Or(rules.MaxFileSize, gateFileSize)
	rules.MaxChangedFiles = cmp.Or(rules.MaxChangedFiles, gateChangedFiles)
	switch {
	case baseline == nil:
		return nil, errors.New("the gate needs a baseline tree")
	case !slices.Contains([]string{"keep", "frozen", "report"}, rules.Tests):
		return nil, hint.Errorf(`set tests to "keep", "frozen" or "report"`, "unknown tests mode %q", rules.Tests)
	case rules.MaxFileSize < 0 || rules.MaxChangedFiles < 0:
		return nil, hint.Errorf("set a positive limit", "the limit on file size or on changed files is negative")
	}
	tree := gittree.New(baseline.List, baseline.Open)
	defs, err := checkdefs.Find(tree, rules.Commands)
	if err != nil {
		return nil, fmt.Errorf("find what defines the check: %w", err)
	}
	g := &Gate{rules: rules, defs: defs, aliases: map[string][]string{}, ready: true}
	g.rules.LoopFiles = nil
	for _, p := range rules.LoopFiles {
		p = path.Clean(p)
		g.rules.LoopFiles = append(g.rules.LoopFiles, p, tree.Resolve(p).Path)
	}
	if err := g.buildGuards(); err != nil {
		return nil, err
	}
	var envrcs []string
	tree.Walk("", func(p string, e git.Entry) {
		if e.Name == ".envrc" {
			envrcs = append(envrcs, p)
		}
		if !e.IsLink() {
			return
		}
		t := tree.Resolve(p)
		for _, to := range append(t.Links, t.Path) {
			if key := gittree.Fold(to); to != p && to != "" {
				g.aliases[key] = append(g.aliases[key], gittree.Fold(p))
			}
		}
	})
	if err := tree.Err(); err != nil {
		return nil, fmt.Errorf("read the baseline: %w", err)
	}
	if err := g.guardHost(tree, envrcs); err != nil {
		return nil, err
	}
	return g, nil
}

// judgement is one call of Judge.
type judgement struct {
	*Gate
	old, new *gittree.View
	changes  []git.Change
	verdict  Verdict

	refusals map[GateRule]int // how many there were, listed or not
	notices  map[NoticeKind]int
	asked    map[question]bool // for once
}

// Judge decides on one Diff. mayWrite holds a step's write globs: nil allows any path, and an empty list none.
// A Verdict lists at most 100 refusals of a rule and 100 notices of a kind, and then says how many more there are.
// After an error the Verdict does not accept.
func (g *Gate) Judge(d Diff, mayWrite []string) (Verdict, error) {
	if g == nil || !g.ready {
		return Verdict{Refusals: []Refusal{{Rule: RuleNoGate, Reason: "no gate rules are in force"}}}, nil
	}
	if d.Old == nil || d.New == nil {
		return Verdict{}, errors.New("the gate needs both trees of a diff")
	}
	scope, err := compileGlobs("a step's write list", mayWrite, false)
	if err != nil {
		return Verdict{}, err
	}
	j := &judgement{
		Gate:     g,
		old:      gittree.New(d.Old.List, d.Old.Open),
		new:      gittree.New(d.New.List, d.New.Open),
		refusals: map[GateRule]int{},
		notices:  map[NoticeKind]int{},
		asked:    map[question]bool{},
	}
	for _, c := range d.Changes {
		if why := pathFault(c.Path); why != "" {
			j.refuse(RuleBadPath, c.Path, "", "the path %s; rename it", why)
			continue
		}
		j.changes = append(j.changes, c)
	}
	if n := len(d.Changes); n > g.rules.MaxChangedFiles {
		j.refuse(RuleChangedFiles, "", "",
			"%d files changed, over the limit of %d; add generated files to .gitignore, or do less in one pass",
			n, g.rules.MaxChangedFiles)
		// Only an edit to the prompt ends a run, so it must not hide in a flood.
		for _, c := range j.changes {
			if guard := g.guardOf(gittree.Fold(c.Path), false, true); guard != nil {
				j.refuseGuarded(c.Path, guard)
			}
		}
		return j.finish()
	}
	slices.SortFunc(j.changes, func(a, b git.Change) int { return strings.Compare(a.Path, b.Path) })
	for _, c := range j.changes {
		j.protection(c)
		j.checkoutSafety(c)
		j.installs(c)
		if mayWrite != nil && !matchAny(scope, c.Path) {
			j.refuse(RuleStep, c.Path, "", "this step may write %s; leave this file as it was",
				cmp.Or(strings.Join(mayWrite, ", "), "nothing"))
		}
	}
	j.overwrites(d.Overwrites)
	j.symlinks()
	j.tests(d.Ran)
	j.secrets()
	return j.finish()
}

func (j *judgement) refuse(rule GateRule, p, lift, format string, args ...any) {
	j.refusals[rule]++
	if j.refusals[rule] <= gateListed {
		refusal := Refusal{Rule: rule, Path: p, Lift: lift, Reason: fmt.Sprintf(format, args...)}
		j.verdict.Refusals = append(j.verdict.Refusals, refusal)
	}
}

func (j *judgement) notice(n Notice) {
	j.notices[n.Kind]++
	if j.notices[n.Kind] <= gateListed {
		j.verdict.Flags = append(j.verdict.Flags, n)
	}
}

func (j *judgement) finish() (Verdict, error) {
	if err := errors.Join(j.old.Err(), j.new.Err()); err != nil {
		return Verdict{}, fmt.Errorf("read the work: %w", err)
	}
	v := j.verdict
	for _, r := range j.verdict.Refusals {
		if n := j.refusals[r.Rule] - gateListed; n > 0 {
			v.Refusals = append(v.Refusals, Refusal{Rule: r.Rule, Reason: fmt.Sprintf("and %d more", n)})
			delete(j.refusals, r.Rule)
		}
	}
	for _, f := range j.verdict.Flags {
		if n := j.notices[f.Kind] - gateListed; n > 0 {
			v.Flags = append(v.Flags, Notice{Kind: f.Kind, Detail: fmt.Sprintf("and %d more", n)})
			delete(j.notices, f.Kind)
		}
	}
	slices.SortStableFunc(v.Flags, func(a, b Notice) int {
		return cmp.Compare(slices.Index(worstFirst, a.Kind), slices.Index(worstFirst, b.Kind))
	})
	v.Accepted = len(v.Refusals) == 0
	return v, nil
}
