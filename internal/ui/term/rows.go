package term

import (
	"fmt"
	"time"
)

// Mark is a Row's result.
type Mark string

// The marks.
const (
	OK      Mark = "ok"
	Warning Mark = "warn"
	Failed  Mark = "FAIL"
	Skipped Mark = "skip"
)

// Row is one line of a table of checks.
type Row struct {
	Name   string `json:"name"`
	Mark   Mark   `json:"result"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Rows writes a table, with each fix under its row.
func (p *Printer) Rows(rows []Row) {
	width := 0
	for _, r := range rows {
		width = max(width, len(r.Name))
	}
	margin := fmt.Sprintf("%*s", width+10, "")
	styles := map[Mark]Style{Warning: Warn, Failed: Bad, Skipped: Dim}
	for _, r := range rows {
		p.Printf(styles[r.Mark], "  %-4s  %-*s  %s", r.Mark, width, r.Name, Indent(r.Detail, margin))
		if r.Fix != "" {
			p.Printf(Plain, "%sfix: %s", margin, Indent(r.Fix, margin+"     "))
		}
	}
}

// Dollars writes an amount, with more places for one that would round to nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Span writes a duration to a sensible precision.
func Span(d time.Duration) string {
	s := int(d.Round(time.Second).Seconds())
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// Count writes a number with its noun, in the plural where that is due.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
