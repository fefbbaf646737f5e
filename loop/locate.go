package loop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

var usualPrompts = []string{loopDir + "/prompt.md", loopDir + "/PROMPT.md", "PROMPT.md"}

// locator finds loop files in the operator's checkout.
type locator struct {
	*run
	head    *git.Tree
	changed git.Status
}

func (l locator) tracked(name string) bool {
	_, err := l.head.Stat(name)
	return err == nil
}

func (l locator) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(l.checkout.Root(), name))
	return err == nil
}

// resolve returns the real repository path of a loop file that is known by a
// usual name, or by one that the operator typed. The repository may be a
// stranger's, so a link in it may lead only to what it holds itself.
func (l locator) resolve(what, name string) (string, error) {
	real, err := l.checkout.Resolve(name)
	if errors.Is(err, git.ErrOutside) {
		return "", hint.Errorf("make it a plain file inside the repository", "the %s %s is outside the repository, or a symlink out of it", what, name)
	}
	if err != nil || real == path.Clean(name) {
		return real, err
	}
	return l.steered(what, real, name+" leads to", path.Base(real) == path.Base(name))
}

// steered accepts a file that the repository chose only if no private text of
// the operator's can be in it.
func (l locator) steered(what, real, how string, mayBeNew bool) (string, error) {
	var fault string
	switch tracked := l.tracked(real); {
	case !tracked && (l.exists(real) || !mayBeNew):
		fault = "which git does not track"
	case tracked && slices.Contains(l.changed.Dirty, real) && what != "plan" && !strings.EqualFold(path.Ext(real), ".md"):
		fault = "which has uncommitted changes"
	default:
		return real, nil
	}
	return "", hint.Errorf("if you mean it, commit that file, or give its own path on the command line", "the %s %s %s, %s", what, how, real, fault)
}

// named resolves a setting that holds a path.
func (l locator) named(what string, key policy.Key, value string) (string, error) {
	if l.cfg.LayerOf(key) != policy.FromProject {
		name := l.typed(value)
		if rel, inside := l.inRepository(name); inside {
			name = rel
		}
		return l.resolve(what, name)
	}
	real, err := l.resolve(what, value)
	// A box.toml that was never committed is the operator's own. One that git
	// does not list may be a submodule's, so it is believed only about its own folder.
	if err != nil || slices.Contains(l.changed.Untracked, projectConfig) || !l.tracked(projectConfig) && under(real, loopDir) {
		return real, err
	}
	return l.steered(what, real, "that "+projectConfig+" names is", true)
}

// typed makes a path that the operator typed absolute.
func (r *run) typed(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	dir, err := filepath.Abs(r.opts.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		dir = r.opts.Dir
	}
	return filepath.Join(dir, name)
}

// first resolves the first of the names that exists; "" if none does.
func (l locator) first(what string, names ...string) (string, error) {
	if i := slices.IndexFunc(names, l.exists); i >= 0 {
		return l.resolve(what, names[i])
	}
	return "", nil
}

func (l locator) findPlan(ctx context.Context) (string, error) {
	if name := l.cfg.Work.Plan; name != "" {
		return l.named("plan", policy.KeyPlan, name)
	}
	found := plan.Find(os.DirFS(l.checkout.Root()))
	switch {
	case !l.cfg.UsesPlan() || len(found) == 0 && l.cfg.Mode.UntilGreen:
		return "", nil
	case len(found) == 0:
		found = []string{usualPlan}
	case len(found) > 1:
		several := hint.Errorf("choose one with --plan FILE", "there are several plans: %s", strings.Join(found, ", "))
		if l.opts.Ask == nil || l.cfg.Invocation.Yes {
			return "", several
		}
		question := "There are several plans."
		for i, name := range found {
			question += fmt.Sprintf("\n  %d  %s", i+1, name)
		}
		answer, _ := l.ask(ctx, question+"\nWhich one?") // no answer is no choice
		n, err := strconv.Atoi(answer)
		if err != nil || n < 1 || n > len(found) {
			return "", several
		}
		found = found[n-1:]
	}
	return l.resolve("plan", found[0])
}

func (l locator) findPrompt() (string, error) {
	name := l.cfg.Work.PromptFile
	switch {
	case l.cfg.Work.Prompt != "":
		return "", nil
	case name == "":
		return l.first("prompt", usualPrompts...)
	case l.cfg.LayerOf(policy.KeyPromptFile) != policy.FromProject:
		if _, inside := l.inRepository(l.typed(name)); !inside {
			return l.typed(name), nil // the operator may keep a prompt anywhere
		}
	}
	return l.named("prompt", policy.KeyPromptFile, name)
}

// inRepository returns the repository path of an absolute one. It follows the
// links that lead to the repository, and none within it.
func (r *run) inRepository(abs string) (string, bool) {
	for i, c := range abs + "/" {
		if c != '/' {
			continue
		}
		dir, err := filepath.EvalSymlinks(abs[:i] + "/")
		if err != nil {
			break
		}
		if rel, err := filepath.Rel(r.checkout.Root(), dir); err == nil && filepath.IsLocal(rel) {
			return path.Join(filepath.ToSlash(rel), abs[i:]), true
		}
	}
	return "", false
}

func (l locator) findNotes(stem string) (string, error) {
	name, err := l.first(stem+" file", plan.NotePlaces(l.state.Files.Plan, stem)...)
	if name == "" && err == nil {
		return l.resolve(stem+" file", loopDir+"/"+stem+".md")
	}
	return name, err
}

// locateFiles sets the state's Files, and returns the operator's own plan, if there is one.
func (r *run) locateFiles(ctx context.Context, head *git.Tree, changed git.Status) (own *plan.Plan, err error) {
	l, f := locator{r, head, changed}, &r.state.Files
	var errs [4]error
	f.Plan, errs[0] = l.findPlan(ctx)
	f.Prompt, errs[1] = l.findPrompt()
	f.Progress, errs[2] = l.findNotes("progress")
	f.Guardrails, errs[3] = l.findNotes("guardrails")
	f.Untracked = map[string]string{}
	planBeside := f.Plan == "" || !l.tracked(f.Plan)
	for _, name := range []string{f.Plan, f.Prompt, f.Progress, f.Guardrails} {
		// Notes that do not exist yet go where the plan does.
		uncommitted := !l.tracked(name) && (l.exists(name) || planBeside) || slices.Contains(changed.Dirty, name)
		if fs.ValidPath(name) && uncommitted {
			f.Untracked[name] = absent
		}
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return r.readOwnPlan(ctx)
}
