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
	added := strings.TrimPrefix(mergeText(noteText(base), noteText(operator), noteText(branch)), noteText(operator))
	return appendNotes(operator, added)
}

// appendNotes adds text to the last line of a file, in its encoding and with its line ends.
func appendNotes(file []byte, added string) []byte {
	if added == "" {
		return file
	}
	text, enc, err := textfile.Decode(file)
	if err != nil {
		text = string(file)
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

// mergeText appends to ours what theirs added to base and ours has not. A new note under a heading,
// or a fenced block, is taken whole: a line that two notes share is no duplicate.
func mergeText(base, ours, theirs string) string {
	old := countBlocks(base)
	known := countBlocks(ours) // by ours or by base, whichever has it more often
	for words, n := range old {
		known[words] = max(known[words], n)
	}
	left := countBlocks(theirs)
	var added strings.Builder
	inNewNote := false
	for _, b := range blocksOf(theirs) {
		if headingLine.MatchString(b.text) {
			inNewNote = known[b.words] == 0
		}
		// Under a new heading, a line is old only if the base's copy of it is nowhere else.
		moved := old[b.words] > 0 && left[b.words] <= old[b.words]
		left[b.words]--
		if known[b.words] > 0 && (!inNewNote || moved) {
			known[b.words]--
			old[b.words]--
			continue
		}
		added.WriteString("\n" + b.gap + b.text)
	}
	switch {
	case added.Len() == 0:
		return ours
	case ours == "":
		return strings.TrimLeft(added.String(), "\n")
	}
	return strings.TrimRight(ours, "\n") + added.String()
}

// block is a line of notes, or a fenced block, and the blank lines before it.
type block struct{ gap, text, words string }

func blocksOf(text string) (all []block) {
	var gap, lines strings.Builder
	flush := func() {
		source := strings.TrimSuffix(lines.String(), "\n")
		all = append(all, block{gap.String(), source, oneLine(source)})
		gap.Reset()
		lines.Reset()
	}
	fenced := false
	closes := strings.Count(text, "```")%2 == 0 // an open fence would make one block of all the rest
	for line := range strings.Lines(text) {
		words := strings.TrimSpace(line)
		if words == "" && !fenced {
			gap.WriteString("\n")
			continue
		}
		lines.WriteString(line)
		if closes && strings.HasPrefix(words, "```") {
			fenced = !fenced
		}
		if !fenced {
			flush()
		}
	}
	if lines.Len() > 0 {
		flush()
	}
	return all
}

func countBlocks(text string) map[string]int {
	counts := map[string]int{}
	for _, b := range blocksOf(text) {
		counts[b.words]++
	}
	return counts
}
