package plan

import (
	"bytes"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// MergeNotes merges two descendants of a progress or guardrails file: the operator's text, and after
// it whatever the branch wrote, anywhere in the file, that the operator lacks. Nil is no file.
func MergeNotes(base, operator, branch []byte) []byte {
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	if same(operator, base) {
		return branch
	}
	text, enc, err := textfile.Decode(operator)
	if err != nil {
		text = string(operator)
	}
	added := strings.TrimPrefix(mergeText(noteText(base), noteText(operator), noteText(branch)), noteText(operator))
	if added == "" {
		return operator
	}
	eol := "\n"
	if strings.Contains(text, "\r\n") {
		eol = "\r\n"
	}
	text = strings.TrimRight(text, " \t\r\n") + strings.ReplaceAll(added+"\n", "\n", eol)
	if err != nil || !enc.Holds(text) {
		return []byte(text)
	}
	return enc.Encode(text)
}

// mergeText appends to ours the passages of theirs that neither it nor base has.
func mergeText(base, ours, theirs string) string {
	has := "\n" + trimLines(ours) + "\n"
	merged := ours
	for _, passage := range newPassages(base, ours, theirs) {
		if strings.Contains(has, "\n"+trimLines(passage)+"\n") {
			continue
		}
		if merged == "" {
			passage = strings.TrimLeft(passage, "\n")
		} else {
			passage = "\n" + passage
		}
		merged = strings.TrimRight(merged, "\n") + passage
	}
	return merged
}

// newPassages cuts what theirs added into passages, each with the blank lines before it. A passage is
// a note under a heading, or else a line: a line that two notes share is not taken for a duplicate.
func newPassages(base, ours, theirs string) (passages []string) {
	known := map[string]int{}
	for line := range strings.Lines(base) {
		known[strings.TrimSpace(line)]++
	}
	inOurs := map[string]bool{}
	for line := range strings.Lines(ours) {
		inOurs[strings.TrimSpace(line)] = true
	}
	gap := ""
	whole := false // the passage goes on to the next heading
	fenced := false
	for line := range strings.Lines(theirs) {
		line = strings.TrimSuffix(line, "\n")
		words := strings.TrimSpace(line)
		opens := !fenced && headingLine.MatchString(line)
		switch {
		case words == "":
			gap += "\n"
			continue
		case known[words] > 0 && (opens || !whole) && !fenced:
			known[words]--
			whole = false
		case fenced || (whole && !opens):
			passages[len(passages)-1] += "\n" + gap + line
			fenced = fenced != fenceStart.MatchString(words)
		default:
			passages = append(passages, gap+line)
			whole = opens && !inOurs[words]
			fenced = fenceStart.MatchString(words)
		}
		gap = ""
	}
	return passages
}

// trimLines is a text without blank lines, or spaces around any line.
func trimLines(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if words := strings.TrimSpace(line); words != "" {
			lines = append(lines, words)
		}
	}
	return strings.Join(lines, "\n")
}
