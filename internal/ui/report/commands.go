package report

import (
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

// commands says how to merge the run's work and how to abandon it.
func (r Record) commands() []section {
	s := r.State
	merge := section{Title: "To merge"}
	abandon := section{Title: "To abandon"}
	if !r.landedAny() {
		merge.Intro = "This run added no commit."
		return []section{merge}
	}
	branch := shellWord(s.Branch)
	source := branch
	tip := shellWord(s.Tip.Short())
	switch {
	case s.Kept != "": // the branch holds somebody else's work, so it stays as it is
		source = shellWord(git.KeepPrefix + strings.TrimPrefix(s.Kept, git.KeepPrefix))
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
	from := s.Fork
	if from == "" {
		from = s.Baseline
	}
	merge.Block = "git diff " + shellWord(from.Short()) + " " + source + " --\n"
	merge.Intro = "Read the diff, then merge from the branch that should take the work:"
	if s.Origin != "" && s.Origin != s.Branch {
		merge.Intro = "Read the diff, then merge:"
		merge.Block += "git switch " + shellWord(s.Origin) + " && "
	}
	merge.Block += "git merge " + source
	return []section{merge, abandon}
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
