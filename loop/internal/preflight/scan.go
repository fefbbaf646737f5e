package preflight

import (
	"context"
	"fmt"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/project/secrets"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

type namedText struct {
	name string
	data []byte
}

// checkTexts looks for secrets in what goes to the provider with every pass, committed or not.
func (w *work) checkTexts(baseline *git.Tree) {
	files, untracked := w.files(), w.state.Landed.Untracked
	w.texts = []namedText{{"the prompt", []byte(w.prompt.Text)}}
	for _, name := range files.Writable() {
		data, ok := untracked[name]
		if !ok {
			data, _ = baseline.ReadFile(name, plan.MaxSize) // loadFiles has reported a bad one
		}
		if name == files.Plan && w.editedPlan != nil {
			data = w.editedPlan
		}
		w.texts = append(w.texts, namedText{name, data})
	}
	for _, name := range files.References() {
		w.texts = append(w.texts, namedText{name, untracked[name]})
	}
	var found []string
	for _, text := range w.texts {
		for _, f := range clean.FindSecrets(text.data) {
			found = append(found, fmt.Sprintf("%s:%d (%s)", text.name, f.Line, f.Kind))
		}
	}
	if len(found) > 0 {
		w.table.fail("secrets", hint.Errorf("take it out, and revoke it if it was ever shared",
			"what looks like a secret would go to the agent and the provider: %s", phrase.Some(found)))
	}
}

// checkTracked looks for credentials in all that boxes would get of the repository, and settles how
// much history that is. private is nil if no box will start, and the history can then wait.
func (in *inspection) checkTracked(
	ctx context.Context, p *project, private *git.Private, s *record.State, keys []string,
) {
	extras, err := p.checkout.Extras(ctx, s.Baseline)
	if err != nil {
		in.table.fail("submodules", err)
		return
	}
	allowed, err := in.Config.SecretsAllowed()
	if err != nil {
		in.table.fail("secrets", err)
		return
	}
	scanner := secrets.New(keys, allowed)
	var survey secrets.Survey
	if private == nil {
		survey.Report, err = scanner.Commit(ctx, p.checkout.Contents(), s.Baseline, extras)
		if err != nil && p.checkout.Partial(ctx) {
			in.table.skip("secrets", "a partial clone's files are read when the run starts")
			return
		}
	} else {
		err = fetchIfMissing(ctx, private, p.checkout, s.Fork)
		if err == nil {
			survey, err = scanner.Survey(ctx, private.Contents(), s.Baseline, s.Fork, extras)
		}
	}
	if err == nil {
		err = survey.Refusal()
	}
	s.Cut = survey.History.Cut
	if err == nil && len(s.Cut) > 0 {
		in.table.warn("secrets", "revoke it if it was ever shared", "%s", survey)
		return
	}
	in.table.check("secrets", survey.String(), err)
}

func fetchIfMissing(ctx context.Context, private *git.Private, checkout *git.Checkout, commit git.ID) error {
	has, err := private.Has(ctx, commit)
	if err != nil || has {
		return err
	}
	return private.Fetch(ctx, checkout, commit)
}
