package loop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/project/authorship"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const (
	loopDir       = ".ralph"
	projectConfig = loopDir + "/box.toml"
	usualPlan     = loopDir + "/plan.md"
	stopPath      = loopDir + "/STOP"
	donePath      = loopDir + "/DONE"

	maxPrompt = 256 << 10
	absent    = "absent" // the digest of a file that does not exist
)

func (r *run) readOwnPlan(ctx context.Context) (*plan.Plan, error) {
	name := r.state.Files.Plan
	if name == "" {
		return nil, nil
	}
	data, err := r.readOwn(name, plan.MaxSize)
	if err != nil || data == nil {
		return nil, err
	}
	own, err := plan.Parse(name, data)
	if err != nil {
		return nil, err
	}
	verifies, err := authorship.OfVerifies(ctx, r.checkout, r.head, name)
	if err != nil {
		return nil, fmt.Errorf("reading the history of %s: %w", name, err)
	}
	if n := len(verifies.Unknown); n > 0 {
		r.table.warn("verify", "use a full clone; in GitHub Actions, fetch-depth: 0",
			"this clone lacks the history that says who wrote %s, taken here as yours", term.Count(n, "verify command", "verify commands"))
	}
	r.state.AgentVerifies = verifies.Agents
	r.trustVerifies(own)
	return own, nil
}

// readOwn reads a file of the operator's checkout; nil if it does not exist.
// The name was resolved at pre-flight, so a link that has appeared since is not followed.
func (r *run) readOwn(name string, limit int64) ([]byte, error) {
	if real, err := r.checkout.Resolve(name); err == nil && real != name {
		return nil, hint.Errorf("make it a plain file again", "%s has become a link to %s", name, real)
	}
	data, err := r.checkout.ReadFile(name, limit)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, git.ErrTooLarge):
		return nil, hint.Errorf("shorten it; `ralph-box plan archive` moves finished items and old notes aside", "%s is larger than %d KiB", name, limit>>10)
	case err != nil:
		return nil, hint.Errorf("make it a plain, readable file inside the repository", "reading %s: %w", name, err)
	}
	return append([]byte{}, data...), nil
}

// loadFiles makes the first snapshot: the baseline, and the files that travel beside it.
func (r *run) loadFiles(ctx context.Context, own *plan.Plan) error {
	baseline, err := r.checkout.Tree(ctx, r.state.Baseline)
	if err != nil {
		return err
	}
	defer baseline.Close()
	files := &r.state.Files
	start := record.Snapshot{Commit: r.state.Baseline, Untracked: map[string][]byte{}}
	for _, name := range r.writableLoopFiles() {
		_, missing := baseline.Stat(name)
		data, err := r.readOwn(name, plan.MaxSize)
		switch {
		case err != nil:
			return err
		case data == nil && missing == nil:
			delete(files.Untracked, name) // only the branch has it
		case data != nil && (r.beside(name) || missing != nil):
			start.Untracked[name], files.Untracked[name] = data, digest(data)
		}
	}
	r.state.Landed, r.state.Work = start, start
	if files.Plan == "" {
		return nil
	}
	data, err := readIn(baseline, start, files, files.Plan)
	if opening, _ := r.steps(); err == nil && data == nil && len(opening) == 0 {
		err = hint.Errorf("write one (`ralph-box init` makes a start), name one with --plan, have an agent write one with --planner-only, or give --prompt TEXT", "there is no plan at %s", files.Plan)
	}
	if err != nil {
		return err
	}
	if r.plan, err = plan.Parse(files.Plan, data); err != nil {
		return err
	}
	r.syncItems()
	r.inheritDebt(own)
	return nil
}

func digest(data []byte) string {
	if data == nil {
		return absent
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func (r *run) beside(name string) bool {
	_, ok := r.state.Files.Untracked[name]
	return ok
}

func (r *run) writableLoopFiles() []string {
	f := r.state.Files
	return slices.DeleteFunc([]string{f.Plan, f.Progress, f.Guardrails}, func(name string) bool { return name == "" })
}

// readIn reads a loop file of a snapshot whose commit is open as tree; nil if it does not exist.
func readIn(tree *git.Tree, s record.Snapshot, files *record.Files, name string) ([]byte, error) {
	if _, beside := files.Untracked[name]; beside {
		return s.Untracked[name], nil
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

// readPrompt takes up the operator's prompt as it is now.
func (r *run) readPrompt() error {
	name := r.state.Files.Prompt
	if name == "" {
		r.prompt = r.cfg.Work.Prompt
		return nil
	}
	var data []byte
	var err error
	if fs.ValidPath(name) {
		data, err = r.readOwn(name, maxPrompt)
	} else if info, statErr := os.Stat(name); statErr == nil && info.Mode().IsRegular() && info.Size() <= maxPrompt {
		data, err = os.ReadFile(name)
	}
	if err != nil {
		return err
	}
	return r.takePrompt(data)
}

// promptIsElsewhere reports a checkout that has left the run's starting branch, or is
// in the middle of a git operation. The prompt file that it then holds is not this run's.
func (r *run) promptIsElsewhere(ctx context.Context) bool {
	if !fs.ValidPath(r.state.Files.Prompt) {
		return false
	}
	head, branch, err := r.checkout.Head(ctx)
	if err != nil || r.checkout.Operation() != "" {
		return true
	}
	return branch != r.state.Origin || branch == "" && head != r.state.Fork
}

// readCommittedPrompt takes the prompt that the run's own branch has.
func (r *run) readCommittedPrompt(baseline *git.Tree) error {
	name := r.state.Files.Prompt
	if r.beside(name) {
		return hint.Errorf("switch back to "+cmp.Or(r.state.Origin, r.state.Fork.Short()),
			"the prompt %s was not committed, and the checkout is no longer where the run began", name)
	}
	data, err := baseline.ReadFile(name, maxPrompt)
	if err != nil {
		return err
	}
	return r.takePrompt(data)
}

func (r *run) takePrompt(data []byte) error {
	name := r.state.Files.Prompt
	text, _, err := textfile.Decode(data)
	if err != nil || strings.TrimSpace(text) == "" {
		return hint.Errorf(fmt.Sprintf("make it a text file of at most %d KiB, or drop it to use the built-in prompt", maxPrompt>>10), "the prompt %s is missing, empty or not text", name)
	}
	r.prompt, r.promptFile = strings.ReplaceAll(text, "\r\n", "\n"), data
	return nil
}

// refreshPrompt takes up an edit that the operator made between two passes, if
// pre-flight would have accepted it.
func (r *run) refreshPrompt(ctx context.Context) {
	if r.promptIsElsewhere(ctx) {
		return
	}
	prompt, file := r.prompt, r.promptFile
	err := r.readPrompt()
	if err == nil && r.prompt == prompt {
		return
	}
	var keyless *clean.Cleaner
	if err == nil && (len(clean.FindSecrets([]byte(r.prompt))) > 0 || r.cleaner.Text(r.prompt) != keyless.Text(r.prompt)) {
		err = errors.New("the edited prompt holds what looks like a secret")
	}
	if err != nil {
		r.prompt, r.promptFile = prompt, file
		r.warn("%v; going on with the prompt as it was", err)
		return
	}
	r.out.Printf(term.Plain, "The prompt was edited, and the next pass takes it up.")
}
