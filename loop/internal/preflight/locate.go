package preflight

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
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/policy"
)

var usualPrompts = []string{loopfile.Dir + "/prompt.md", loopfile.Dir + "/PROMPT.md", "PROMPT.md"}

// fileKind is one of the loop files, as messages name it.
type fileKind string

const (
	planFile   fileKind = "plan"
	promptFile fileKind = "prompt"
)

// locator finds the loop files in the operator's checkout. The repository may be
// a stranger's, so a link or a setting of its own may lead only to what it holds itself.
type locator struct {
	*inspection
	project *project
	head    *git.Tree
	changed git.Status
}

// locate returns what it found even with an error.
func (l locator) locate(ctx context.Context) (f record.Files, err error) {
	var errs [4]error
	f.Plan, errs[0] = l.findPlan(ctx)
	f.Prompt, errs[1] = l.findPrompt()
	f.Progress, errs[2] = l.findNotes(f.Plan, "progress")
	f.Guardrails, errs[3] = l.findNotes(f.Plan, "guardrails")
	f.Untracked = map[string]string{}
	planIsUntracked := f.Plan == "" || !l.tracked(f.Plan)
	for _, name := range []string{f.Plan, f.Prompt, f.Progress, f.Guardrails} {
		// Notes that do not exist yet go where the plan does.
		isNew := !l.tracked(name) && (l.exists(name) || planIsUntracked)
		if fs.ValidPath(name) && (isNew || slices.Contains(l.changed.Dirty, name)) {
			f.Untracked[name] = record.Absent
		}
	}
	return f, errors.Join(errs[:]...)
}

func (l locator) tracked(name string) bool { return holds(l.head, name) }

func (l locator) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(l.project.checkout.Root(), name))
	return err == nil
}

// resolve returns the real repository path of a loop file that is known by a usual name, or by one that was typed.
func (l locator) resolve(kind fileKind, name string) (string, error) {
	real, err := l.project.checkout.Resolve(name)
	if errors.Is(err, git.ErrOutside) {
		return "", hint.Errorf("make it a plain file inside the repository",
			"the %s %s is outside the repository, or a symlink out of it", kind, name)
	}
	if err != nil || real == path.Clean(name) {
		return real, err
	}
	return l.repoChosen(kind, real, name+" leads to", path.Base(real) == path.Base(name))
}

// repoChosen accepts a file that the repository chose only if no private text of the operator's can be in it.
func (l locator) repoChosen(kind fileKind, real, how string, mayBeNew bool) (string, error) {
	tracked := l.tracked(real)
	editsAreExpected := kind == planFile || strings.EqualFold(path.Ext(real), ".md")
	var fault string
	switch {
	case !tracked && (l.exists(real) || !mayBeNew):
		fault = "which git does not track"
	case tracked && slices.Contains(l.changed.Dirty, real) && !editsAreExpected:
		fault = "which has uncommitted changes"
	default:
		return real, nil
	}
	const fix = "if you mean it, commit that file, or give its own path on the command line"
	return "", hint.Errorf(fix, "the %s %s %s, %s", kind, how, real, fault)
}

// named resolves a setting that holds a path.
func (l locator) named(kind fileKind, key policy.Key, value string) (string, error) {
	if l.Config.LayerOf(key) != policy.FromProject {
		name := l.absPath(value)
		if rel, inside := l.project.relPath(name); inside {
			name = rel
		}
		return l.resolve(kind, name)
	}
	real, err := l.resolve(kind, value)
	if err != nil {
		return real, err
	}
	// A box.toml that was never committed is the operator's own. One that git
	// does not list may be a submodule's, so it is believed only about its own folder.
	operatorsOwn := slices.Contains(l.changed.Untracked, loopfile.ProjectConfig)
	ownFolder := !l.tracked(loopfile.ProjectConfig) && loopfile.Under(real, loopfile.Dir)
	if operatorsOwn || ownFolder {
		return real, nil
	}
	return l.repoChosen(kind, real, "that "+loopfile.ProjectConfig+" names is", true)
}

// first resolves the first of the names that exists; "" if none does.
func (l locator) first(kind fileKind, names ...string) (string, error) {
	if i := slices.IndexFunc(names, l.exists); i >= 0 {
		return l.resolve(kind, names[i])
	}
	return "", nil
}

func (l locator) findPlan(ctx context.Context) (string, error) {
	if name := l.Config.Work.Plan; name != "" {
		return l.named(planFile, policy.KeyPlan, name)
	}
	if !l.Config.UsesPlan() {
		return "", nil
	}
	switch found := plan.Find(os.DirFS(l.project.checkout.Root())); {
	case len(found) == 0 && (l.Config.Mode.UntilGreen || l.Interactive):
		return "", nil
	case len(found) == 0:
		return l.resolve(planFile, loopfile.UsualPlan)
	case len(found) == 1:
		return l.resolve(planFile, found[0])
	default:
		return l.choosePlan(ctx, found)
	}
}

func (l locator) choosePlan(ctx context.Context, found []string) (string, error) {
	several := hint.Errorf("choose one with --plan FILE", "there are several plans: %s", strings.Join(found, ", "))
	if l.Ask == nil || l.Config.Invocation.Yes {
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
	return l.resolve(planFile, found[n-1])
}

func (l locator) findPrompt() (string, error) {
	name := l.Config.Work.PromptFile
	switch {
	case l.Config.Work.Prompt != "":
		return "", nil
	case name == "":
		return l.first(promptFile, usualPrompts...)
	case l.Config.LayerOf(policy.KeyPromptFile) != policy.FromProject:
		if _, inside := l.project.relPath(l.absPath(name)); !inside {
			return l.absPath(name), nil // the operator may keep a prompt anywhere
		}
	}
	return l.named(promptFile, policy.KeyPromptFile, name)
}

func (l locator) findNotes(planName, stem string) (string, error) {
	kind := fileKind(stem + " file")
	name, err := l.first(kind, plan.NotePlaces(planName, stem)...)
	if name == "" && err == nil {
		return l.resolve(kind, loopfile.Dir+"/"+stem+".md")
	}
	return name, err
}
