package loop

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
)

var (
	asksForImprovement = regexp.MustCompile(`(?i)\b(improve|improvements?|enhance|polish|optimi[sz]e|make (it|this|things|the \w+) better)\b`)
	namesTarget        = regexp.MustCompile("(?i)\\d|`|\\w[./]\\w|\\b(until|so that|plan|item|task|tests?|spec)s?\\b")

	clauseEnd = regexp.MustCompile(`(?i)[.!?;](\s|$)|\n|,? (and )?then |,? but `)
	editVerb  = regexp.MustCompile(`(?i)\b(updat(e|ed|ing)|edit|add|append|write|modify|change|record|document|maintain|keep)\b`)
	negation  = regexp.MustCompile(`(?i)\b(never|not|no|don['’]t|without)\b`)
	fileName  = regexp.MustCompile(`[\w./-]*\w\.\w+`)
)

func (r *run) checkPrompt(ctx context.Context, baseline *git.Tree) {
	source := cmp.Or(r.state.Files.Prompt, "built in")
	if r.cfg.Work.Prompt != "" {
		source = "from --prompt"
	}
	read := r.readPrompt
	if r.resumed() && r.promptIsElsewhere(ctx) {
		read = func() error { return r.readCommittedPrompt(baseline) }
	}
	if !r.table.check("prompt", source, read()) {
		return
	}
	if asksForImprovement.MatchString(r.prompt) && !namesTarget.MatchString(r.prompt) {
		r.table.warn("prompt", "name a file, a test or a figure to reach", "it asks for improvement with no target, so the loop cannot tell when it is done")
	}
}

// askedEdits returns the clauses of a prompt that ask for a file to be changed, a line each.
func askedEdits(prompt string) string {
	clauses := slices.DeleteFunc(clauseEnd.Split(prompt, -1), func(clause string) bool {
		verb := editVerb.FindStringIndex(clause)
		return verb == nil || negation.MatchString(clause[:verb[0]])
	})
	return strings.Join(clauses, "\n")
}

// withFolders spells out the files of the loop's folder, which prompts call by their bare names.
func withFolders(text string, baseline *git.Tree) string {
	return fileName.ReplaceAllStringFunc(text, func(word string) string {
		_, notInRoot := baseline.Stat(word)
		if _, err := baseline.Stat(loopDir + "/" + word); err == nil && notInRoot != nil {
			return loopDir + "/" + word
		}
		return word
	})
}
