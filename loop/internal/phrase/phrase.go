// Package phrase words the lists and quotations that the loop's messages share.
package phrase

import (
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

const longestQuotation = 32 << 10

// Some names the first few of a list.
func Some(list []string) string {
	const shown = 5
	if len(list) <= shown {
		return strings.Join(list, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(list[:shown], ", "), len(list)-shown)
}

// SomeLines names the first few of a list of line numbers.
func SomeLines(numbers []int) string {
	var lines []string
	for _, n := range numbers {
		lines = append(lines, fmt.Sprintf("line %d", n))
	}
	return Some(lines)
}

// Passes counts passes.
func Passes(n int) string { return term.Count(n, "pass", "passes") }

// OpenItems counts open items.
func OpenItems(n int) string { return term.Count(n, "open item", "open items") }

// Refusal words one refusal of the gate.
func Refusal(r policy.Refusal) string {
	if r.Path == "" {
		return r.Reason
	}
	return r.Path + ": " + r.Reason
}

// Fenced quotes text in a Markdown fence that the text cannot close.
func Fenced(text string) string {
	if len(text) > longestQuotation {
		text = strings.ToValidUTF8(text[:longestQuotation], "") + "\n[cut: the rest is in the file]"
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimRight(text, "\r\n") + "\n" + fence
}

// LastBytes returns at most the last n bytes of text, from the start of a line if one begins in them.
func LastBytes(text string, n int) string {
	if len(text) > n {
		text = text[len(text)-n:]
		if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
			text = rest
		}
	}
	return strings.ToValidUTF8(strings.TrimRight(text, "\n"), "")
}

// LastLines returns at most the last n lines of text, and at most 2 KiB.
func LastLines(text string, n int) string {
	lines := strings.Split(LastBytes(text, 2<<10), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// Failures is what to show of a red check, in about n lines: its failing tests, or else the end of its output.
func Failures(c record.Check, n int) string {
	if len(c.Failing) == 0 {
		return LastLines(c.Output, n)
	}
	lines := strings.Split(strings.TrimRight(c.Output, "\n"), "\n")
	return strings.Join(append(lines[:min(len(lines), n)], "Failing: "+Some(c.Failing)), "\n")
}

// Output quotes a red check for an agent.
func Output(c record.Check) string {
	if len(c.Failing) == 0 {
		return "The end of the output:\n\n" + Fenced(c.Output)
	}
	return "These fail:\n\n" + Fenced(strings.Join(c.Failing, "\n")) + "\n\nWhat they printed:\n\n" + Fenced(c.Output)
}
