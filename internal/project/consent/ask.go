package consent

import (
	"context"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// Operator is whoever can agree.
type Operator struct {
	Out *term.Printer
	Yes bool                                          // they agreed beforehand
	Ask func(context.Context, string) (string, error) // nil with no terminal
}

// Obtain shows the choices that are new, and returns nil only if the operator agrees to them.
func (b Book) Obtain(ctx context.Context, op Operator, choices []Choice) error {
	unseen := b.Unseen(choices)
	if len(unseen) == 0 {
		return nil
	}
	Show(op.Out, unseen)
	agreed := op.Yes
	if !agreed && op.Ask != nil {
		answer, _ := op.Ask(ctx, "Use these? [y/N]") // no answer is no
		answer = strings.ToLower(strings.TrimSpace(answer))
		agreed = answer == "y" || answer == "yes"
	}
	if !agreed {
		return hint.Errorf("agree at a terminal, or with --yes", "what the project chose was not approved")
	}
	return b.Agree(unseen)
}
