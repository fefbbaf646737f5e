package secrets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// A Survey is what a run's boxes may be given.
type Survey struct {
	Report
	History History
}

// Survey reads the commit that a run starts from, and all the history that repo has of it. fork is
// where the run's branch began, which setup and reviewers see too; it may be the same commit.
func (s *Scanner) Survey(
	ctx context.Context, repo git.Contents, commit, fork git.ID, extras git.Extras,
) (Survey, error) {
	report, err := s.Commit(ctx, repo, commit, extras)
	if err != nil || len(report.Refused) > 0 {
		return Survey{Report: report}, err
	}
	history, err := s.History(ctx, repo, commit)
	if err != nil || fork == commit {
		return Survey{report, history}, err
	}
	atFork, err := s.Commit(ctx, repo, fork, git.Extras{})
	if err != nil {
		return Survey{}, err
	}
	for _, f := range atFork.Refused {
		f.Commit = fork
		report.Refused = append(report.Refused, f)
	}
	before, err := s.History(ctx, repo, fork)
	history.Cut = slices.Compact(slices.Sorted(slices.Values(append(history.Cut, before.Cut...))))
	return Survey{report, history}, err
}

// Refusal says why no box may be given the commit, and how to mend that. It is nil if one may.
func (r Report) Refusal() error {
	if len(r.Refused) == 0 {
		return nil
	}
	own := slices.DeleteFunc(slices.Clone(r.Refused), func(f Finding) bool { return f.Kind != OwnKey })
	others := slices.DeleteFunc(slices.Clone(r.Refused), func(f Finding) bool { return f.Kind == OwnKey })
	if len(own) > 0 {
		return hint.Errorf(
			"revoke it and use another key, or take it out and commit; allow_secrets never covers this one",
			"the real credential of this run is committed, and would go to the agent: %s",
			listFindings(append(own, others...)))
	}
	fix := "take it out, commit, and revoke it if it was ever shared; boxes get no history that holds it"
	switch first := r.Refused[0]; {
	case first.Path == "":
		fix = "reword that commit, or make another on top of it; boxes get no history that holds it"
	case first.Commit != "":
		fix = "the branch began at that commit: merge the branch, or take the credential out and run with --update"
	default:
		fix += ". If the agent may read it, put this in .ralph/box.toml: " + allowLine(r.Refused)
	}
	return hint.Errorf(fix,
		"what looks like a secret would go to the agent and the provider: %s", listFindings(r.Refused))
}

var globEscaper = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "!", `\!`)

func allowLine(found []Finding) string {
	var globs []string
	for _, f := range found {
		glob := fmt.Sprintf("%q", globEscaper.Replace(f.Path))
		if f.Path != "" && len(globs) < shownFindings && !slices.Contains(globs, glob) {
			globs = append(globs, glob)
		}
	}
	return "allow_secrets = [" + strings.Join(globs, ", ") + "]"
}

// String says what was read, and what was found and let through or held back.
func (s Survey) String() string {
	parts := []string{"no credential to refuse in " + term.Count(s.Files, "tracked file", "tracked files")}
	if s.Fixtures > 0 {
		parts = append(parts, fmt.Sprintf("%d in tests or examples, or encrypted", s.Fixtures))
	}
	if len(s.Allowed) > 0 {
		parts = append(parts, "allow_secrets lets in "+listFindings(s.Allowed))
	}
	if h := s.History; len(h.Withheld) > 0 {
		parts = append(parts, fmt.Sprintf("boxes get only %s, since the history holds %s",
			term.Count(len(h.Given), "commit", "commits"), listFindings(h.Withheld)))
	}
	return strings.Join(parts, "; ")
}

const shownFindings = 5

func listFindings(found []Finding) string {
	var list []string
	for _, f := range found[:min(len(found), shownFindings)] {
		list = append(list, f.String())
	}
	if more := len(found) - len(list); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(list, ", "), more)
	}
	return strings.Join(list, ", ")
}
