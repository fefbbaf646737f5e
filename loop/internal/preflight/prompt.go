package preflight

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
)

// These guess at a prompt's English, and only ever lead to a warning.
var (
	asksForImprovement = regexp.MustCompile(
		`(?i)\b(improve|improvements?|enhance|polish|optimi[sz]e|make (it|this|things|the \w+) better)\b`)
	namesTarget = regexp.MustCompile("(?i)\\d|`|\\w[./]\\w|\\b(until|so that|plan|item|task|tests?|spec)s?\\b")

	clauseEnd = regexp.MustCompile(`(?i)[.!?;](\s|$)|\n|,? (and )?then |,? but `)
	editVerb  = regexp.MustCompile(
		`(?i)\b(updat(e|ed|ing)|edit|add|append|write|modify|change|record|document|maintain|keep)\b`)
	negation = regexp.MustCompile(`(?i)\b(never|not|no|don['’]t|without)\b`)
	fileName = regexp.MustCompile(`[\w./-]*\w\.\w+`)
)

func (w *work) checkPrompt(ctx context.Context, baseline *git.Tree) {
	source := cmp.Or(w.state.Files.Prompt, "built in")
	if w.Config.Work.Prompt != "" {
		source = "from --prompt"
	}
	var err error
	w.prompt, err = w.readPrompt(ctx, baseline)
	if !w.table.check("prompt", source, err) {
		return
	}
	if text := w.prompt.Text; asksForImprovement.MatchString(text) && !namesTarget.MatchString(text) {
		w.table.warn("prompt", "name a file, a test or a figure to reach",
			"it asks for improvement with no target, so the loop cannot tell when it is done")
	}
}

// readPrompt takes the checkout's prompt or, if a resume finds the checkout elsewhere, that of the run's own branch.
func (w *work) readPrompt(ctx context.Context, baseline *git.Tree) (prompt.Text, error) {
	source := prompt.SourceOf(w.project.checkout, w.Config, w.state)
	switch {
	case !w.resumed || !source.IsElsewhere(ctx):
		return source.Read()
	case w.files().IsUntracked(source.Name):
		return prompt.Text{}, hint.Errorf("switch back to "+cmp.Or(w.state.Origin, w.state.Fork.Short()),
			"the prompt %s was not committed, and the checkout is no longer where the run began", source.Name)
	}
	return source.ReadCommitted(baseline)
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
		if inLoopDir := loopfile.Dir + "/" + word; holds(baseline, inLoopDir) && !holds(baseline, word) {
			return inLoopDir
		}
		return word
	})
}
