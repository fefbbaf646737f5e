package loop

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
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	branchPrefix  = "ralph/"
	anotherBranch = "name another with --branch ralph/NAME"
)

var notInSlug = regexp.MustCompile(`[^\pL\pN_]+`)

// checkTarget settles the branch and the baseline, and changes no ref.
func (r *run) checkTarget(ctx context.Context, own *plan.Plan) bool {
	name, err := r.targetName(ctx, own)
	var detail string
	if err == nil {
		detail, err = r.findBaseline(ctx, name)
	}
	if err == nil {
		err = r.lockBranch()
	}
	if !r.table.check("branch", detail, err) {
		return false
	}
	r.checkStanding(ctx)
	if r.fromRemote() && !r.checkPushed(ctx, own) {
		return false
	}
	return r.checkBehind(ctx)
}

// fromRemote reports a baseline that is neither HEAD nor the local branch. Ask before any merge.
func (r *run) fromRemote() bool {
	return r.state.Baseline != r.state.Tip && r.state.Baseline != r.head
}

func (r *run) targetName(ctx context.Context, own *plan.Plan) (string, error) {
	w := r.cfg.Work
	name, byPlan := w.Branch, false
	switch {
	case name != "":
	case own != nil && own.BranchName != "":
		name, byPlan = own.BranchName, true
	case strings.HasPrefix(r.state.Origin, branchPrefix):
		name = r.state.Origin
	default:
		file := path.Base(cmp.Or(r.state.Files.Plan, "prompt"))
		stem := strings.Trim(notInSlug.ReplaceAllString(strings.TrimSuffix(file, path.Ext(file)), "-"), "-")
		name = branchPrefix + cmp.Or(w.Name, stem, "plan")
	}
	if err := git.CheckBranchName(name); err != nil {
		return "", hint.Errorf(anotherBranch, "%w", err)
	}
	defaults, err := r.defaultBranches(ctx)
	if err != nil {
		return "", err
	}
	// Without regard to case, like the file systems that refs are kept on.
	if slices.ContainsFunc(defaults, func(d string) bool { return strings.EqualFold(d, name) }) {
		return "", hint.Errorf(anotherBranch+", and merge it yourself", "%s is a default branch, which is never a target", name)
	}
	if byPlan && !strings.HasPrefix(name, branchPrefix) {
		if _, tip, err := r.branchTip(ctx, name); err != nil || tip != "" {
			return "", cmp.Or(err, hint.Errorf("if you mean it, say so with --branch "+shellword.Quote(name), "the plan names %s, an existing branch outside %s", name, branchPrefix))
		}
	}
	return name, nil
}

func (r *run) defaultBranches(ctx context.Context) ([]string, error) {
	defaults := []string{"main", "master"}
	remotes, err := r.checkout.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	for _, remote := range remotes {
		name, err := r.checkout.DefaultBranch(ctx, remote)
		if err != nil {
			return nil, err
		}
		defaults = append(defaults, name)
	}
	if !r.cfg.Publish.Push {
		return defaults, nil
	}
	name, err := r.checkout.RemoteDefaultBranch(ctx, r.cfg.Publish.Remote)
	return append(defaults, name), err
}

// branchTip is where the local branch stands, and where the work on it does:
// a run that pushes goes on from the remote's branch if that is ahead. Either is
// "" if there is no such branch.
func (r *run) branchTip(ctx context.Context, name string) (local, tip git.ID, err error) {
	if local, err = r.checkout.Tip(ctx, name); err != nil {
		return "", "", hint.Errorf(anotherBranch, "%w", err)
	}
	if !r.cfg.Publish.Push {
		return local, local, nil
	}
	remote := r.cfg.Publish.Remote
	pushed, err := r.checkout.FetchBranch(ctx, remote, name)
	if err != nil || local == "" || pushed == "" || pushed == local {
		return local, cmp.Or(pushed, local), err
	}
	switch base, err := r.checkout.MergeBase(ctx, local, pushed); {
	case err != nil || base == pushed:
		return local, local, err
	case base == local:
		return local, pushed, nil
	}
	// A local branch that was merged is left behind, whatever became of the remote's.
	if merged, err := r.checkout.Merged(ctx, local, r.head); err != nil || merged {
		return local, local, err
	}
	return "", "", hint.Errorf("merge the two yourself, or "+anotherBranch, "%s and %s/%s have diverged, and a push is never forced", name, remote, name)
}

// findBaseline takes the first of name, name-2, name-3… that is new or has unmerged work.
func (r *run) findBaseline(ctx context.Context, name string) (detail string, err error) {
	s := &r.state
	for n := 1; ; n++ {
		if s.Branch = name; n > 1 {
			s.Branch, detail = fmt.Sprintf("%s-%d", name, n), fmt.Sprintf(" (%s was merged)", name)
		}
		local, tip, err := r.branchTip(ctx, s.Branch)
		if err != nil {
			return "", err
		}
		s.Tip, s.Baseline, s.Fork = local, r.head, r.head
		if tip == "" || tip == r.head {
			later, err := r.unmergedSibling(ctx, name, n)
			if err != nil {
				return "", err
			}
			if later > 0 {
				n = later - 1
				continue
			}
			return fmt.Sprintf("%s, from HEAD at %s%s", s.Branch, r.head.Short(), detail), nil
		}
		fork, err := r.checkout.MergeBase(ctx, tip, r.head)
		if err != nil {
			return "", err
		}
		if fork == tip && r.madeEmpty(s.Branch, tip) {
			return fmt.Sprintf("%s, which has no commit of its own, from HEAD at %s", s.Branch, r.head.Short()), nil
		}
		merged, err := r.checkout.Merged(ctx, tip, r.head)
		if err != nil {
			return "", err
		}
		if !merged {
			if s.Baseline, s.Fork = tip, cmp.Or(fork, tip); tip != local {
				detail = ", as pushed to " + r.cfg.Publish.Remote + detail
			}
			return fmt.Sprintf("%s, continuing from %s%s", s.Branch, tip.Short(), detail), nil
		}
	}
}

// madeEmpty reports whether an earlier run made the branch and landed nothing on it.
func (r *run) madeEmpty(branch string, tip git.ID) bool {
	return slices.ContainsFunc(r.earlierStates(), func(s record.State) bool {
		return s.Branch == branch && s.Fork == tip && s.Landed.Commit == tip
	})
}

// checkBehind says when HEAD has moved on from the branch, and with --update
// makes their merge the baseline. It lands only if the baseline check passes.
func (r *run) checkBehind(ctx context.Context) bool {
	s := &r.state
	if s.Fork == r.head {
		return true
	}
	if !r.cfg.Invocation.Update || r.cfg.Invocation.DryRun {
		r.table.warn("branch", "--update merges it in first", "HEAD has moved on since %s left it", s.Branch)
		return true
	}
	if s.Tip == "" && r.cfg.Mode.UntilGreen {
		return r.table.check("update", "", hint.Errorf("drop --update or --until-green", "a merge into the pushed %s must pass the check, and --until-green starts from one that fails", s.Branch))
	}
	message := fmt.Sprintf("Merge %s into %s\n\n%s", cmp.Or(s.Origin, r.head.Short()), s.Branch, r.trailers(0))
	merge, conflicts, err := r.checkout.Merge(ctx, s.Baseline, r.head, message, r.who)
	if len(conflicts) > 0 {
		err = hint.Errorf("merge it into "+s.Branch+" yourself, or run without --update", "HEAD conflicts with %s in %s", s.Branch, some(conflicts))
	}
	if err == nil {
		s.Baseline, s.Fork = merge, r.head
	}
	return r.table.check("update", "HEAD is merged in, if the check passes on the merge", err)
}

// checkStanding notes who will see the commits unreviewed: a remote, or a checkout that stands on the branch.
func (r *run) checkStanding(ctx context.Context) {
	r.state.Exceptions = r.cfg.Exceptions()
	r.checkRemote(ctx)
	where, err := r.checkout.WorktreeOn(ctx, r.state.Branch)
	if err == nil && where == "" {
		return
	}
	if err = cmp.Or(err, r.cfg.Machine.CheckException(policy.OnTargetBranch)); err != nil {
		r.table.check("checkout", "", err)
		return
	}
	const risk = "editors and dev servers there will see unreviewed code as it lands"
	r.table.warn("checkout", "switch it to another branch to keep it untouched", "%s stands on %s: %s", where, r.state.Branch, risk)
	r.state.Exceptions = append(r.state.Exceptions, policy.Exception{Name: policy.OnTargetBranch, Detail: r.state.Branch, Risk: risk})
}

// lockBranch allows one run a branch, whichever user starts it.
func (r *run) lockBranch() error {
	if r.cfg.Invocation.DryRun {
		return nil
	}
	name := fmt.Sprintf("ralph-box-%.8x.flock", sha256.Sum256([]byte(r.state.Branch)))
	lock := flock.New(filepath.Join(r.checkout.CommonDir(), name), flock.SetPermissions(0o644))
	got, err := lock.TryLock()
	if err != nil {
		return hint.Errorf("make the repository writable", "cannot lock %s: %w", r.state.Branch, err)
	}
	if !got {
		return hint.Errorf("wait for it (`ralph-box status`), or "+anotherBranch, "another run is working on %s", r.state.Branch)
	}
	_ = os.Chmod(lock.Path(), 0o644) // whatever the umask, for other accounts; only its maker can
	r.onRelease(lock.Close)
	return nil
}
