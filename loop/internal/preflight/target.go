package preflight

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/runmerge"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

const anotherBranch = "name another with --branch ralph/NAME"

var notInSlug = regexp.MustCompile(`[^\pL\pN_]+`)

// target settles the state's Branch, Tip, Fork and Baseline. It changes no ref.
type target struct {
	*inspection
	project *project
	state   *record.State
}

// choose picks a new run's branch, and takes its lock.
func (t target) choose(ctx context.Context, own *plan.Plan) bool {
	name, err := t.name(ctx, own)
	var detail string
	if err == nil {
		detail, err = t.findBaseline(ctx, name)
	}
	return t.claim(ctx, detail, err)
}

// checkUnmoved sees that a resumed run's branch is where the run left it, or part-way through a landing.
func (t target) checkUnmoved(ctx context.Context) bool {
	s := t.state
	tip, err := t.project.checkout.Tip(ctx, s.Branch)
	midLanding := s.Landing != nil && tip == s.Landing.From
	notBegun := !s.Approved && tip == s.Tip
	if err == nil && tip != s.Landed.Commit && !midLanding && !notBegun {
		const fix = "start a new run, which continues from the branch as it is; " +
			"`ralph-box diff` shows this one's unverified work"
		err = hint.Errorf(fix, "%s has moved, or is gone, since run %s left it at %s",
			s.Branch, t.label, s.Landed.Commit.Short())
	}
	return t.claim(ctx, fmt.Sprintf("%s, after pass %d", s.Branch, s.Iteration), err)
}

// claim adds the branch's row. Unless there is a fault, it takes the lock and says who else will see the commits.
func (t target) claim(ctx context.Context, detail string, fault error) bool {
	if fault == nil {
		fault = t.lock()
	}
	if !t.table.check("branch", detail, fault) {
		return false
	}
	t.state.Exceptions = t.Config.Exceptions()
	t.checkRemote(ctx)
	t.checkStanding(ctx)
	return true
}

// isFromRemote reports a baseline that is neither HEAD nor the local branch. Ask before any merge.
func (t target) isFromRemote() bool {
	return t.state.Baseline != t.state.Tip && t.state.Baseline != t.project.head
}

func (t target) name(ctx context.Context, own *plan.Plan) (string, error) {
	asked := t.Config.Work
	byPlan := asked.Branch == "" && own != nil && own.BranchName != ""
	var name string
	switch {
	case asked.Branch != "":
		name = asked.Branch
	case byPlan:
		name = own.BranchName
	case strings.HasPrefix(t.state.Origin, brief.BranchPrefix):
		name = t.state.Origin
	default:
		planless := "prompt"
		if t.Interactive {
			planless = "shell"
		}
		file := path.Base(cmp.Or(t.state.Files.Plan, planless))
		stem := strings.Trim(notInSlug.ReplaceAllString(strings.TrimSuffix(file, path.Ext(file)), "-"), "-")
		name = brief.BranchPrefix + cmp.Or(asked.Name, stem, "plan")
	}
	if err := git.CheckBranchName(name); err != nil {
		return "", hint.Errorf(anotherBranch, "%w", err)
	}
	defaults, err := t.defaultBranches(ctx)
	if err != nil {
		return "", err
	}
	// Without regard to case, like the file systems that refs are kept on.
	if slices.ContainsFunc(defaults, func(d string) bool { return strings.EqualFold(d, name) }) {
		return "", hint.Errorf(anotherBranch+", and merge it yourself",
			"%s is a default branch, which is never a target", name)
	}
	if !byPlan || strings.HasPrefix(name, brief.BranchPrefix) {
		return name, nil
	}
	_, tip, err := t.tips(ctx, name)
	if err == nil && tip != "" {
		err = hint.Errorf("if you mean it, say so with --branch "+shellword.Quote(name),
			"the plan names %s, an existing branch outside %s", name, brief.BranchPrefix)
	}
	return name, err
}

func (t target) defaultBranches(ctx context.Context) ([]string, error) {
	checkout := t.project.checkout
	defaults := []string{"main", "master"}
	remotes, err := checkout.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	for _, remote := range remotes {
		name, err := checkout.DefaultBranch(ctx, remote)
		if err != nil {
			return nil, err
		}
		defaults = append(defaults, name)
	}
	if !t.Config.Publish.Push {
		return defaults, nil
	}
	name, err := checkout.RemoteDefaultBranch(ctx, t.Config.Publish.Remote)
	return append(defaults, name), err
}

// tips returns where the local branch stands, and where the work on it does: a run that
// pushes goes on from the remote's branch if that is ahead. Either is "" if there is no such branch.
func (t target) tips(ctx context.Context, name string) (local, tip git.ID, err error) {
	checkout, remote := t.project.checkout, t.Config.Publish.Remote
	local, err = checkout.Tip(ctx, name)
	if err != nil {
		return "", "", hint.Errorf(anotherBranch, "%w", err)
	}
	if !t.Config.Publish.Push {
		return local, local, nil
	}
	pushed, err := checkout.FetchBranch(ctx, remote, name)
	if err != nil || local == "" || pushed == "" || pushed == local {
		return local, cmp.Or(pushed, local), err
	}
	switch base, err := checkout.MergeBase(ctx, local, pushed); {
	case err != nil || base == pushed:
		return local, local, err
	case base == local:
		return local, pushed, nil
	}
	// A local branch that was merged is left behind, whatever became of the remote's.
	if merged, err := checkout.Merged(ctx, local, t.project.head); err != nil || merged {
		return local, local, err
	}
	return "", "", hint.Errorf("merge the two yourself, or "+anotherBranch,
		"%s and %s/%s have diverged, and a push is never forced", name, remote, name)
}

// findBaseline takes the first of name, name-2, name-3… that is new or has unmerged work.
func (t target) findBaseline(ctx context.Context, name string) (detail string, err error) {
	s, checkout, head := t.state, t.project.checkout, t.project.head
	for n := 1; ; n++ {
		s.Branch = name
		if n > 1 {
			s.Branch = fmt.Sprintf("%s-%d", name, n)
			detail = fmt.Sprintf(" (%s was merged)", name)
		}
		local, tip, err := t.tips(ctx, s.Branch)
		if err != nil {
			return "", err
		}
		s.Tip = local
		s.Baseline = head
		s.Fork = head
		if tip == "" || tip == head {
			later, err := t.unmergedSibling(ctx, name, n)
			if err != nil || later == 0 {
				return fmt.Sprintf("%s, from HEAD at %s%s", s.Branch, head.Short(), detail), err
			}
			n = later - 1
			continue
		}
		fork, err := checkout.MergeBase(ctx, tip, head)
		if err != nil {
			return "", err
		}
		if fork == tip && t.wasLeftEmpty(s.Branch, tip) {
			return fmt.Sprintf("%s, which has no commit of its own, from HEAD at %s", s.Branch, head.Short()), nil
		}
		merged, err := checkout.Merged(ctx, tip, head)
		if err != nil {
			return "", err
		}
		if merged {
			continue
		}
		s.Baseline = tip
		s.Fork = cmp.Or(fork, tip)
		if tip != local {
			detail = ", as pushed to " + t.Config.Publish.Remote + detail
		}
		return fmt.Sprintf("%s, continuing from %s%s", s.Branch, tip.Short(), detail), nil
	}
}

// wasLeftEmpty reports whether an earlier run made the branch and landed nothing on it.
func (t target) wasLeftEmpty(branch string, tip git.ID) bool {
	return slices.ContainsFunc(t.project.earlierStates(), func(s record.State) bool {
		return s.Branch == branch && s.Fork == tip && s.Landed.Commit == tip
	})
}

// checkBehind says when HEAD has moved on from the branch, and with --update
// makes their merge the baseline. It lands only if the baseline check passes.
func (t target) checkBehind(ctx context.Context) bool {
	s, head := t.state, t.project.head
	switch how := t.Config.Invocation; {
	case s.Fork == head:
		return true
	case !how.Update || how.DryRun:
		t.table.warn("branch", "--update merges it in first", "HEAD has moved on since %s left it", s.Branch)
		return true
	case s.Tip == "" && t.Config.Mode.UntilGreen:
		t.table.fail("update", hint.Errorf("drop --update or --until-green",
			"a merge into the pushed %s must pass the check, and --until-green starts from one that fails", s.Branch))
		return false
	}
	subject := fmt.Sprintf("Merge %s into %s", cmp.Or(s.Origin, head.Short()), s.Branch)
	message := subject + "\n\n" + trailer.Facts{Run: t.label, Pass: 0}.String()
	update := runmerge.Update{Head: head, Tip: s.Baseline, Files: s.Files, Message: message, Who: t.project.who}
	earlier := t.project.earlierStates()
	if i := slices.IndexFunc(earlier, func(was record.State) bool { return was.Branch == s.Branch }); i >= 0 {
		update.Earlier = &earlier[i]
	}
	merge, conflicts, err := runmerge.IntoBranch(ctx, t.project.checkout, update)
	if len(conflicts) > 0 {
		err = hint.Errorf("merge it into "+s.Branch+" yourself, or run without --update",
			"HEAD conflicts with %s in %s", s.Branch, phrase.Some(conflicts))
	}
	if err == nil {
		s.Baseline = merge
		s.Fork = head
	}
	return t.table.check("update", "HEAD is merged in, if the check passes on the merge", err)
}

// checkStanding warns of a checkout that stands on the branch, and so will see the commits unreviewed.
func (t target) checkStanding(ctx context.Context) {
	s := t.state
	where, err := t.project.checkout.WorktreeOn(ctx, s.Branch)
	if err == nil && where == "" {
		return
	}
	if err := cmp.Or(err, t.Config.Machine.CheckException(policy.OnTargetBranch)); err != nil {
		t.table.fail("checkout", err)
		return
	}
	const risk = "editors and dev servers there will see unreviewed code as it lands"
	const fix = "switch it to another branch to keep it untouched"
	t.table.warn("checkout", fix, "%s stands on %s: %s", where, s.Branch, risk)
	s.Exceptions = append(s.Exceptions, policy.Exception{Name: policy.OnTargetBranch, Detail: s.Branch, Risk: risk})
}

// lock allows one run a branch, whichever user starts it.
func (t target) lock() error {
	if t.Config.Invocation.DryRun {
		return nil
	}
	branch := t.state.Branch
	got, err := t.tryLock(branch)
	if err == nil && !got {
		const fix = "wait for it (`ralph-box status`), or " + anotherBranch
		return hint.Errorf(fix, "another run is working on %s", branch)
	}
	return err
}

// tryLock takes the repository's lock of a name, until the process is released.
func (t target) tryLock(what string) (got bool, err error) {
	name := fmt.Sprintf("ralph-box-%.8x.flock", sha256.Sum256([]byte(what)))
	lock := flock.New(filepath.Join(t.project.checkout.CommonDir(), name), flock.SetPermissions(0o644))
	got, err = lock.TryLock()
	if err != nil {
		return false, hint.Errorf("make the repository writable", "cannot lock %s: %w", what, err)
	}
	if got {
		_ = os.Chmod(lock.Path(), 0o644) // whatever the umask, for other accounts; only its maker can
		t.OnRelease(lock.Close)
	}
	return got, nil
}
