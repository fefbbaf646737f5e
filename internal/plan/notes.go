package plan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// ProgressExcerpt returns the end of a progress file, where the newest notes are, in at most limit
// bytes. It starts at a note if one fits, and says so when it leaves any out.
func ProgressExcerpt(data []byte, limit int) string {
	const cut = "(Earlier notes are left out.)\n\n"
	text := noteText(data)
	if len(text) <= limit {
		return text
	}
	if limit <= len(cut) {
		return ""
	}
	from := len(text) - (limit - len(cut))
	for _, at := range noteStarts(text) {
		if at >= from {
			return cut + text[at:]
		}
	}
	if i := strings.IndexByte(text[from:], '\n'); i >= 0 {
		return cut + text[from+i+1:]
	}
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return cut + text[from:]
}

// GuardrailsExcerpt returns whole signs of a guardrails file in at most limit bytes, and says so
// when it leaves any out. The oldest signs are the operator's, so they get the first half of the
// room, and no flood of new ones can push them out. The newest get the rest.
func GuardrailsExcerpt(data []byte, limit int) string {
	const cut = "\n\n(Some signs are left out. Read the file for all of them.)"
	// The prompt has this heading already.
	text := strings.TrimPrefix(noteText(data), "# Guardrails\n\n")
	if len(text) <= limit {
		return text
	}
	room := limit - len(cut)
	if room < 0 {
		return ""
	}
	starts := append(append([]int{0}, noteStarts(text)...), len(text))
	keep := make([]bool, len(starts)-1)
	take := func(i, spare int) {
		if size := starts[i+1] - starts[i]; !keep[i] && size <= room-spare {
			keep[i] = true
			room -= size
		}
	}
	half := room / 2
	for i := range keep {
		take(i, half)
	}
	for i := len(keep) - 1; i >= 0; i-- {
		take(i, 0)
	}
	var b strings.Builder
	for i := range keep {
		if keep[i] {
			b.WriteString(text[starts[i]:starts[i+1]])
		}
	}
	return strings.TrimSpace(strings.TrimSpace(b.String()) + cut)
}

// OnlyAppended returns an error unless after is before with nothing but text added at its end.
// The encoding, line endings and trailing spaces may differ.
func OnlyAppended(before, after []byte) error {
	if _, _, err := textfile.Decode(after); err != nil && string(before) != string(after) {
		return err
	}
	old, now := noteText(before), noteText(after)
	for n := 1; old != ""; n++ {
		if now == "" {
			return errors.New("text was removed; signs may only be added, at the end")
		}
		var a, b string
		a, old, _ = strings.Cut(old, "\n")
		b, now, _ = strings.Cut(now, "\n")
		if strings.TrimRight(a, " \t") != strings.TrimRight(b, " \t") {
			return fmt.Errorf("line %d was changed; signs may only be added, at the end", n)
		}
	}
	return nil
}

// SplitProgress splits a progress file for archiving. kept is the file with only its preamble, any
// "Codebase Patterns" section, and the newest notes that fit in keep bytes, at least one. It is in
// the file's own encoding. old is the rest as UTF-8, and empty if there is nothing to move.
func SplitProgress(data []byte, keep int) (kept []byte, old string, err error) {
	text, enc, err := textfile.Decode(data)
	if err != nil {
		return nil, "", err
	}
	starts := noteStarts(text)
	if len(starts) == 0 {
		return data, "", nil
	}
	var stay, move strings.Builder
	stay.WriteString(text[:starts[0]])
	for i, at := range starts[:len(starts)-1] {
		note := text[at:starts[i+1]]
		title, _, _ := strings.Cut(strings.ToLower(note), "\n")
		isRecent := len(text)-at <= keep
		isFileTitle := at == 0 && strings.HasPrefix(note, "# ") && len(strings.TrimSpace(note)) <= len(title)
		if isRecent || isFileTitle || strings.Contains(title, "codebase patterns") {
			stay.WriteString(note)
		} else {
			move.WriteString(note)
		}
	}
	stay.WriteString(text[starts[len(starts)-1]:])
	return enc.Encode(stay.String()), withLF(move.String()), nil
}

// noteText is a notes file as UTF-8 with LF line endings. A damaged file gives what it can.
func noteText(data []byte) string {
	text, _, err := textfile.Decode(data)
	if err != nil {
		text = strings.ToValidUTF8(strings.ReplaceAll(string(data), "\x00", ""), "\uFFFD")
	}
	return strings.TrimRight(withLF(text), " \t\n")
}

// noteStarts finds where each note or sign begins: at the headings if there are several, else at
// the paragraphs, else at the lines that are not indented. Nothing begins inside a code fence.
func noteStarts(text string) []int {
	var headings, paragraphs, lines []int
	at := 0
	fenced := false
	blank := true
	for line := range strings.Lines(text) {
		trim := strings.TrimSpace(line)
		if !fenced && trim != "" && line[0] != ' ' && line[0] != '\t' {
			lines = append(lines, at)
			if blank {
				paragraphs = append(paragraphs, at)
			}
			if rest := strings.TrimLeft(line, "#"); rest != line && strings.HasPrefix(rest, " ") {
				headings = append(headings, at)
			}
		}
		if strings.HasPrefix(trim, "```") || strings.HasPrefix(trim, "~~~") {
			fenced = !fenced
		}
		at += len(line)
		blank = trim == ""
	}
	switch {
	case len(headings) > 1:
		return headings
	case len(paragraphs) > 2:
		return paragraphs
	}
	return lines
}
