package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record/unmerged"
)

// A section is a part of the account, in no particular format and not yet cleaned.
type section struct {
	Title     string
	Intro     string
	Entries   []entry
	More      int    // entries left out
	Unlisted  int    // entries that the gate only counted
	List      bool   // without entries it is left out, Intro and all
	Rows      bool   // its entries are long, and the page rules them off
	One, Many string // what its entries are, where they are counted
	Block     string // output or commands
	Alert     bool   // a reviewer should read it first
}

func (s section) count() int { return len(s.Entries) + s.More + s.Unlisted }

// Anchor names the section in the page.
func (s section) Anchor() string { return strings.ToLower(strings.ReplaceAll(s.Title, " ", "-")) }

// An entry is one line of a section's list.
type entry []span

type span struct {
	Text       string
	Code, Bold bool
	Quote      bool   // someone's words, on a line of their own; only last in an entry
	Under      bool   // it begins a line under the entry's first
	Class      string // for the page
}

func text(format string, args ...any) span { return span{Text: fmt.Sprintf(format, args...)} }
func code(s string) span                   { return span{Text: s, Code: true} }
func bold(s string) span                   { return span{Text: s, Bold: true} }

func quote(s string) span { return span{Text: s, Quote: true} }

// under adds a line under the entry's first.
func (e entry) under(line ...span) entry {
	if len(line) == 0 {
		return e
	}
	line[0].Under = true
	return append(e, line...)
}

// Lines parts an entry into its first line, those under it, and its quote.
func (e entry) Lines() (lines []entry) {
	for i, s := range e {
		if i == 0 || s.Under || s.Quote {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], s)
	}
	return lines
}

func (e entry) plain() (s string) {
	for _, part := range e {
		s += part.Text
	}
	return s
}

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

// account is a Record with its work and its items made out.
type account struct {
	Record
	work  *unmerged.Work
	items []*unmerged.Item
	scrub scrubber
}

func (r Record) account() account {
	work := r.branch.work
	if work == nil {
		work = unmerged.Recorded(r.run())
	}
	return account{r, work, work.Items(r.run()), newScrubber(r)}
}

// sections returns the account, cleaned and worst first, with at most most entries in each list after the first.
func (r account) sections(most int) []section {
	var failed, passed section
	if c := r.finalCheck(); c.Alert {
		failed = c
	} else {
		passed = c
	}
	all := slices.Concat(
		[]section{r.overview(), failed},
		r.readFirst(),
		[]section{r.exceptions(), r.itemList(), r.otherCommits(), passed},
		r.leftOver(),
		[]section{r.unverified(), r.mildEdits(), r.theRun(), r.cost(), r.blocked()},
		r.commands(),
	)
	all = slices.DeleteFunc(all, func(s section) bool { return s.count() == 0 && (s.Intro == "" || s.List) })
	for i := range all {
		s := &all[i]
		if i > 0 && len(s.Entries) > most {
			s.More = len(s.Entries) - most
			s.Entries = s.Entries[:most]
		}
		for _, e := range s.Entries {
			for j, part := range e {
				e[j].Text = part.cleaned(r.scrub)
			}
		}
		s.Block = lastLines(r.scrub.text(s.Block), maxBlock)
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
