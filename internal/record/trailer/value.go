package trailer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ralph-box/ralph-box/internal/text/clean"
)

// A value is fields between separators, with Go's escapes for what cannot stand there. It is folded at spaces.
const (
	separator = " | "
	empty     = `""`
	glue      = `\` // ends a line in the middle of a word
	maxLine   = 100 // bytes, so no more columns: commitlint's limit
)

var cleaner = clean.New()

// line returns one trailer. If a forge might act on its text, all its punctuation is escaped.
func line(key string, fields []string) string {
	folded := fold(key+":", encode(fields, unicode.IsPrint))
	value := strings.TrimSpace(strings.TrimPrefix(folded, key+":"))
	if cleaner.Message(value) != value {
		return fold(key+":", encode(fields, isInert))
	}
	return folded
}

func isInert(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,()'", r)
}

func encode(fields []string, plain func(rune) bool) string {
	var escaped []string
	for _, field := range fields {
		escaped = append(escaped, escape(field, plain))
	}
	return strings.Join(escaped, separator)
}

func escape(s string, plain func(rune) bool) string {
	if s == "" {
		return empty
	}
	var b strings.Builder
	for i, r := range s {
		_, size := utf8.DecodeRuneInString(s[i:])
		looseSpace := r == ' ' && (i == 0 || i == len(s)-1 || s[i-1] == ' ')
		switch {
		case plain(r) && r != '\\' && r != '|' && r != utf8.RuneError && !looseSpace && s != empty:
			b.WriteRune(r)
		case size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[i])
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return b.String()
}

func fold(start, value string) string {
	var done strings.Builder
	current := start
	for word := range strings.SplitSeq(value, " ") {
		if current != start && len(current)+1+len(word) > maxLine {
			done.WriteString(current + "\n")
			current = ""
		}
		current += " " + word
		for len(current) > maxLine {
			head := prefix(current, maxLine-len(glue))
			done.WriteString(head + glue + "\n")
			current = " " + current[len(head):]
		}
	}
	return done.String() + current + "\n"
}

// lastParagraph returns its lines, unfolded.
func lastParagraph(message string) (unfolded []string) {
	lines := strings.Split(strings.TrimRight(message, " \t\r\n"), "\n")
	var parts []string // of one trailer, last first
	for _, line := range slices.Backward(lines) {
		text := strings.Trim(line, " \t\r")
		if text == "" {
			break
		}
		parts = append(parts, text)
		if line[0] != ' ' && line[0] != '\t' {
			slices.Reverse(parts)
			unfolded = append(unfolded, strings.Join(parts, " "))
			parts = nil
		}
	}
	slices.Reverse(unfolded)
	return unfolded
}

// decode returns one field or more.
func decode(value string) []string {
	fields := strings.Split(strings.ReplaceAll(strings.Trim(value, " \t"), glue+" ", ""), separator)
	for i, field := range fields {
		fields[i] = unescape(field)
	}
	return fields
}

// unescape keeps a backslash that begins no escape.
func unescape(s string) string {
	if s == empty {
		return ""
	}
	var b strings.Builder
	for s != "" {
		r, multibyte, rest, err := strconv.UnquoteChar(s, 0)
		switch {
		case err != nil:
			b.WriteByte(s[0])
			rest = s[1:]
		case multibyte:
			b.WriteRune(r)
		default:
			b.WriteByte(byte(r))
		}
		s = rest
	}
	return b.String()
}

// shorten cuts s to n bytes, the last of which say how many are missing.
func shorten[S ~string](s S, n int) S {
	if len(s) <= n {
		return s
	}
	const roomForNote = 32
	head := prefix(string(s), n-roomForNote)
	return S(fmt.Sprintf("%s… (%d bytes cut)", head, len(s)-len(head)))
}

// prefix returns at most n bytes of a longer s, and splits no character.
func prefix(s string, n int) string {
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}
