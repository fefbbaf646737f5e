// Package watch shows runs from outside: their status, as lines or as a live
// dashboard, and their logs.
//
// It only reads records, so any number of watchers may come and go. All text is
// cleaned again on its way out, and none can move the cursor.
package watch

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// plain is a cleaner that knows no secrets: a record was written without them.
var plain *clean.Cleaner

type span struct {
	style term.Style
	text  string
}

type line []span

var oneLine = strings.NewReplacer("\n", " ", "\t", "    ")

// render cleans a line and cuts it to a number of columns; 0 is any.
func (l line) render(columns int, colour bool) string {
	texts := make([]string, len(l))
	total := 0
	for i, s := range l {
		texts[i] = oneLine.Replace(plain.Text(s.text))
		total += cells(texts[i])
	}
	var b strings.Builder
	cut := columns > 0 && total > columns
	room := columns - 1 // one is kept for the ellipsis
	for i, text := range texts {
		last := cut && cells(text) > room
		if last {
			text = fit(text, room) + "…"
		}
		room -= cells(text)
		if colour && l[i].style != term.Plain && text != "" {
			text = "\x1b[" + string(l[i].style) + "m" + text + "\x1b[0m"
		}
		b.WriteString(text)
		if last {
			break
		}
	}
	return b.String()
}

func fit(s string, columns int) string {
	for i, r := range s {
		columns -= runeCells(r)
		if columns < 0 {
			return s[:i]
		}
	}
	return s
}

func cells(s string) (n int) {
	for _, r := range s {
		n += runeCells(r)
	}
	return n
}

func runeCells(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
