package report

import (
	"fmt"
	"slices"
	"strings"
)

// A section is a part of the account, in no particular format and not yet cleaned.
type section struct {
	Title   string
	Intro   string
	Entries []entry
	More    int    // entries left out
	Block   string // output or commands
	Alert   bool   // a reviewer should read it first
}

// An entry is one line of a section's list.
type entry []span

type span struct {
	Text       string
	Code, Bold bool
	Quote      bool // someone's words, on a line of their own; only last in an entry
}

func text(format string, args ...any) span { return span{Text: fmt.Sprintf(format, args...)} }
func code(s string) span                   { return span{Text: s, Code: true} }
func bold(s string) span                   { return span{Text: s, Bold: true} }

// and adds spans if there is a value to show.
func (e entry) and(value string, more ...span) entry {
	if value == "" {
		return e
	}
	return append(e, more...)
}

const (
	maxSpan  = 400  // characters
	maxQuote = 1100 // characters; a record keeps a kilobyte of an agent's last message
	maxBlock = 3000 // bytes
)

// sections returns the account, cleaned, with at most most entries in each list after the first.
func (r Record) sections(most int) []section {
	scrub := newScrubber(r)
	all := slices.Concat(
		[]section{r.overview(scrub)},
		r.reviewFirst(),
		[]section{r.exceptions(scrub), r.items(), r.finalCheck()},
		r.leftOver(scrub),
		[]section{r.unverified(), r.cost(), r.blocked()},
		r.commands(),
	)
	all = slices.DeleteFunc(all, func(s section) bool { return s.Intro == "" && len(s.Entries) == 0 })
	for i := range all {
		s := &all[i]
		if i > 0 && len(s.Entries) > most {
			s.More = len(s.Entries) - most
			s.Entries = s.Entries[:most]
		}
		for _, e := range s.Entries {
			for j, part := range e {
				e[j].Text = part.cleaned(scrub)
			}
		}
		s.Block = lastLines(scrub.text(s.Block), maxBlock)
	}
	return all
}

// cleaned returns a span's text on one line, with the spaces that part it from its neighbours.
func (s span) cleaned(scrub scrubber) string {
	if s.Quote {
		return scrub.line(s.Text, maxQuote)
	}
	line := scrub.line(s.Text, maxSpan)
	if strings.HasPrefix(s.Text, " ") {
		line = " " + line
	}
	if strings.HasSuffix(s.Text, " ") && s.Text != " " {
		line += " "
	}
	return line
}

// lastLines returns the end of cleaned text.
func lastLines(s string, limit int) string {
	s = strings.TrimRight(s, "\n")
	if len(s) <= limit {
		return s
	}
	s = s[len(s)-limit:]
	if _, whole, found := strings.Cut(s, "\n"); found {
		return "…\n" + whole
	}
	return "…" + strings.ToValidUTF8(s, "")
}
