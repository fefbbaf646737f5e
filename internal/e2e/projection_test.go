package e2e

import (
	"testing"

	"github.com/ralph-box/ralph-box/internal/ui/term"
)

func TestTheTimeOfAPassIsProjectedWithoutTheLastRunsPreparing(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	pass := p.run(honest, "--single-pass", "--setup", "sleep 1").ends(0, "single_pass").journal()[0]
	p.run(honest, "--dry-run").
		says(" and " + term.Span(pass.EndedAt.Sub(pass.StartedAt)) + " a pass, as in the last run")
}
