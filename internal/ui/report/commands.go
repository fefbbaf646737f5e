package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

// landedAny reports whether the run added a commit, if only the merge that --update makes.
func (r Record) landedAny() bool {
	s := r.State
	updated := s.Approved && s.Tip != "" && s.Tip != s.Landed.Commit
	return s.Landed.Commit != "" && (s.Landed.Commit != s.Baseline || updated)
}

// hasWork reports whether there is anything to merge.
func (r Record) hasWork() bool {
	return r.landedAny() || (r.branch.work != nil && len(r.branch.work.Commits) > 0)
}

// commands says how to merge the run's work and how to abandon it.
func (r Record) commands() []section {
	s := r.State
	merge := section{Title: "To merge"}
	abandon := section{Title: "To abandon"}
	if !r.hasWork() {
		merge.Intro = "This run added no commit."
		return []section{merge}
	}
	branch := shellWord(s.Branch)
	source := r.mergeSource()
	tip := shellWord(s.Tip.Short())
	switch {
	case !r.landedAny():
	case s.Kept != "": // the branch holds somebody else's work, so it stays as it is
		abandon.Intro = "Drop the commits that could not land:"
		abandon.Block = "git update-ref -d " + source
	case s.Tip == "":
		abandon.Intro = "Delete the branch:"
		abandon.Block = "git branch -D " + branch
	case s.Origin == s.Branch:
		abandon.Intro = "Put the branch back where it was before this run:"
		abandon.Block = "git switch " + branch + " && git reset --keep " + tip
	default:
		abandon.Intro = "Put the branch back where it was before this run:"
		abandon.Block = "git branch -f " + branch + " " + tip
	}
	if w := r.branch.work; w != nil && abandon.Intro != "" && w.Tip != s.Landed.Commit {
		abandon.Intro = "The branch has moved since this run, and what came later would go too. " + abandon.Intro
	}
	from := cmp.Or(s.Fork, s.Baseline)
	if r.branch.work != nil {
		from = r.branch.work.Fork
	}
	merge.Block = "git diff " + shellWord(from.Short()) + " " + source + " --\n"
	merge.Intro = "Read the diff, then merge from the branch that should take the work:"
	if s.Origin != "" && s.Origin != s.Branch {
		merge.Intro = "Read the diff, then merge:"
	}
	merge.Block += r.mergeCommand()
	return []section{merge, abandon}
}

// mergeSource is the ref that holds the run's verified work, as a word for the shell.
func (r Record) mergeSource() string {
	if r.State.Kept != "" {
		return shellWord(git.KeepPrefix + strings.TrimPrefix(r.State.Kept, git.KeepPrefix))
	}
	return shellWord(r.State.Branch)
}

// mergeCommand is git's own, unless a loop file has to be merged by meaning. With no commit it is "".
func (r Record) mergeCommand() string {
	s := r.State
	if !r.hasWork() {
		return ""
	}
	command := "git merge " + r.mergeSource()
	if s.NeedsOwnMerge && s.Approved {
		command = "ralph-box merge " + shellWord(r.Status.RunID)
	}
	if s.Origin != "" && s.Origin != s.Branch {
		command = "git switch " + shellWord(s.Origin) + " && " + command
	}
	return command
}

var bareWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes a word for sh. One that the cleaner would alter, such as a
// name with a mention in it, is spelt in octal so that the command stays right.
func shellWord(word string) string {
	quoted := shellword.Word(word)
	if plain.Markdown(quoted) == quoted && !strings.Contains(word, "```") {
		return quoted
	}
	var format strings.Builder
	for _, b := range []byte(word) {
		if b != '-' && bareWord.Match([]byte{b}) {
			format.WriteByte(b)
		} else {
			fmt.Fprintf(&format, `\%03o`, b)
		}
	}
	return `"$(printf '` + format.String() + `')"`
}
