package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const needsTheRowsAbove = "needs the rows above"

// table is pre-flight's findings.
type table struct {
	rows  []term.Row
	shown int // how many have been printed
}

// check adds a row that fails with err, or passes with detail. It reports which.
func (t *table) check(name, detail string, err error) bool {
	if err != nil {
		t.fail(name, err)
		return false
	}
	t.pass(name, detail)
	return true
}

func (t *table) pass(name, detail string) {
	t.rows = append(t.rows, term.Row{Name: name, Mark: term.OK, Detail: detail})
}

func (t *table) fail(name string, err error) {
	t.rows = append(t.rows, term.Row{Name: name, Mark: term.Failed, Detail: err.Error(), Fix: hint.Fix(err)})
}

func (t *table) warn(name, fix, format string, args ...any) {
	t.rows = append(t.rows, term.Row{Name: name, Mark: term.Warning, Detail: fmt.Sprintf(format, args...), Fix: fix})
}

func (t *table) skip(name, why string) {
	t.rows = append(t.rows, term.Row{Name: name, Mark: term.Skipped, Detail: why})
}

func (t *table) takeUnshown() []term.Row {
	rows := t.rows[t.shown:]
	t.shown = len(t.rows)
	return rows
}

func (t *table) failures() []term.Row {
	return slices.DeleteFunc(slices.Clone(t.rows), func(r term.Row) bool { return r.Mark != term.Failed })
}

func (t *table) failed(name string) bool {
	return slices.ContainsFunc(t.failures(), func(row term.Row) bool { return row.Name == name })
}

func (t *table) passed() bool { return len(t.failures()) == 0 }

// refusal is the error that the failed rows amount to, or nil.
func (t *table) refusal() error {
	failures := t.failures()
	if len(failures) == 0 {
		return nil
	}
	var causes []string
	for _, row := range failures {
		cause, _, _ := strings.Cut(row.Detail, "\n")
		causes = append(causes, cause)
	}
	fix := failures[0].Fix
	if len(failures) > 1 {
		fix = "each failed row of the table has its own"
	}
	return hint.Errorf(fix, "%s", strings.Join(causes, "; "))
}
