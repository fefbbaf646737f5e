//go:build extra

package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

var (
	replayRepo    = flag.String("replay.repo", "", "the absolute path of a clone whose commits are replayed")
	replayRange   = flag.String("replay.range", "", "BASE..LAST; first parents are followed")
	replayCheck   = flag.String("replay.check", "", "the check")
	replaySetup   = flag.String("replay.setup", "", "the setup command, which has no network")
	replayImage   = flag.String("replay.image", "runners", "go, node, runners, or an image that the engine has")
	replayFolders = flag.String("replay.folders", "", "FROM:TO,... host folders to add to the go or node image")
)

// ciAndAgentFiles are left out of each pass. The gate's other protected files are not, so they count as refusals.
var ciAndAgentFiles = strings.Fields(`.github/workflows/** .github/actions/** .github/dependabot.yml **/CODEOWNERS
	.gitlab-ci.yml .circleci/** .travis.yml **/AGENTS.md **/CLAUDE.md **/.claude/** .github/copilot-instructions.md`)

// replayAgent applies the patch that its item names, and says when it ended.
const replayAgent = `set -e; gzip -dc "/tmp/ralph-box/in/patches/$RALPH_ITEM" > /tmp/patch
	git apply --index --allow-empty --whitespace=nowarn /tmp/patch; ` + tick + `; date '+ended %s.%N'`

// history is commits to replay, in a scratch repository.
type history struct {
	*project
	check, setup string
	commits      []realCommit
	patches      string // a folder
}

type realCommit struct {
	id, subject string
	leftOut     []string
	empty       bool // nothing else changed
}

// replayed is the pass that made a commit's change.
type replayed struct {
	realCommit
	record.Pass
	run result
}

func (r replayed) landed() bool { return r.ItemsCheckedOff > 0 }

func (r replayed) log() string { return r.run.file(record.PassLog(r.Iteration)) }

func historyFromFlags(tb testing.TB) *history {
	if *replayRepo == "" {
		tb.Skip("this needs -replay.repo, -replay.range and -replay.check")
	}
	h := newHistory(tb, *replayRepo, *replayRange)
	h.image, h.check, h.setup = imageFromFlags(tb), *replayCheck, *replaySetup
	return h
}

func imageFromFlags(tb testing.TB) string {
	spec := testimage.Spec{Go: *replayImage == "go", Node: *replayImage == "node"}
	for pair := range strings.FieldsFuncSeq(*replayFolders, func(r rune) bool { return r == ',' }) {
		from, to, found := strings.Cut(pair, ":")
		if !found || (!spec.Go && !spec.Node) {
			tb.Fatalf("-replay.folders takes FROM:TO, with the go or node image; got %q", pair)
		}
		spec.Folders = append(spec.Folders, testimage.Folder{From: from, To: to})
	}
	switch *replayImage {
	case "go", "node":
		return testimage.With(tb, spec)
	case "runners":
		return testimage.WithWarmRunners(tb)
	}
	return *replayImage
}

func newHistory(tb testing.TB, source, span string) *history {
	repo := gittest.New(tb)
	from := repo.At(source)
	ids := strings.Fields(from.Git("rev-list", "--first-parent", "--reverse", span))
	if len(ids) == 0 {
		tb.Fatalf("%s has no commit in %q", source, span)
	}
	repo.Write(".git/objects/info/alternates", from.Git("rev-parse", "--path-format=absolute", "--git-path", "objects"))
	h := &history{project: projectIn(tb, repo), patches: filepath.Join(tb.TempDir(), "patches")}
	h.must(os.Mkdir(h.patches, 0o755))
	for _, id := range ids {
		id = id[:10]
		patch := h.Pipe("", withCIFiles("exclude,glob", "diff", "--binary", "--no-renames", id+"^", id)...)
		h.savePatch(id, patch)
		leftOut := h.Git(withCIFiles("glob", "diff", "--name-only", "--no-renames", id+"^", id)...)
		subject := h.Git("log", "-1", "--format=%s", id)
		h.commits = append(h.commits, realCommit{id, subject, strings.Fields(leftOut), patch == ""})
	}
	return h
}

// savePatch compresses, since in a text file that is copied in, source such as `key = ...` is taken for a secret.
func (h *history) savePatch(id, patch string) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, patch)
	h.must(errors.Join(err, w.Close()))
	h.must(os.WriteFile(filepath.Join(h.patches, id), packed.Bytes(), 0o644))
}

// withCIFiles ends git's arguments with a pathspec of that magic for each of ciAndAgentFiles.
func withCIFiles(magic string, args ...string) []string {
	args = append(args, "--")
	for _, glob := range ciAndAgentFiles {
		args = append(args, ":("+magic+")"+glob)
	}
	return args
}

// replay makes a pass of each commit, in one run. A commit that does not land ends the run:
// the operator takes it as it is, and a new run starts from it.
func (h *history) replay() (all []replayed) {
	for len(all) < len(h.commits) {
		all = append(all, h.runFrom(h.commits[len(all):])...)
	}
	return all
}

func (h *history) runFrom(commits []realCommit) (passes []replayed) {
	start := h.Git("commit-tree", "-m", "Start", commits[0].id+"~^{tree}") // the clone may lack older history
	h.Git("checkout", "--quiet", "--force", "-B", "main", start)
	var items []string
	for _, c := range commits {
		items = append(items, c.id)
	}
	h.Write(".ralph/plan.md", checklist(items...))
	branch := "ralph/" + strings.ToLower(rand.Text())
	flags := []string{
		"--branch", branch, "--copy-in", h.patches, "--max-iterations", "200", "--max-no-change", "200",
		"--max-no-progress", "1", "--on-stuck", "stop", "--check", h.check,
	}
	if h.setup != "" {
		flags = append(flags, "--setup", h.setup)
	}
	proc := h.start(h.runArgs(replayAgent, flags...), func(cmd *exec.Cmd) {
		if testing.Verbose() {
			cmd.Stderr = io.MultiWriter(cmd.Stderr, os.Stderr)
		}
	})
	<-proc.ended // a replay outlasts patience
	r := proc.wait()
	if r.Iteration == 0 && len(commits) == len(h.commits) {
		h.t.Fatalf("the replay cannot start:\n%s", r)
	}
	if r.Iteration == 0 { // the parent is red
		h.t.Logf("no run can start before %s:\n%s", commits[0].id, r.stderr)
		return []replayed{{realCommit: commits[0], run: r}}
	}
	for i, pass := range r.journal() {
		if pass.Task == nil || pass.Task.Title != commits[i].id || pass.AgentError != "" {
			h.t.Fatalf("pass %d did not replay %s:\n%s", pass.Iteration, commits[i].id, r)
		}
		passes = append(passes, replayed{commits[i], pass, r})
	}
	h.mustHaveLanded(branch, passes)
	return passes
}

// mustHaveLanded holds the branch's files to those of the last commit that is said to have landed.
func (h *history) mustHaveLanded(branch string, passes []replayed) {
	for _, pass := range slices.Backward(passes) {
		if !pass.landed() || pass.empty {
			continue
		}
		if differ := h.Git(withCIFiles("exclude,glob", "diff", "--name-only", pass.id, branch)...); differ != "" {
			h.t.Errorf("the branch differs from %s in:\n%s", pass.id, differ)
		}
		return
	}
}
