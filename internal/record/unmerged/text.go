package unmerged

import (
	"slices"
	"strings"
	"unicode"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

var cleaner = clean.ForLogs()

// line cleans what a commit says or holds.
func line(s string) string { return cleaner.Line(s, 1000) }

var (
	grades = []record.Grade{record.Proved, record.Checked, record.Claimed}
	signs  = []record.Sign{
		record.TestsRan, record.CheckCanFail, record.TestsStillRun, record.OldTestsPass,
		record.EarlierItemsHold, record.VerifyPassed, record.RedToGreen, record.OnlyByBuild,
	}
)

// cleanFacts also drops each word of assurance that this release does not know. An unknown doubt stays.
func cleanFacts(f trailer.Facts) trailer.Facts {
	f.Run = line(f.Run)
	cleanTask(f.Item)
	cleanTask(f.Dropped)
	for i := range f.Finished {
		done := &f.Finished[i]
		cleanTask(&done.Task)
		if !slices.Contains(grades, done.Grade) {
			done.Grade = record.Claimed
		}
	}
	e := &f.Evidence
	e.Signs = slices.DeleteFunc(e.Signs, func(s record.Sign) bool { return !slices.Contains(signs, s) })
	for i, d := range e.Doubts {
		e.Doubts[i] = record.Doubt{Kind: record.DoubtKind(line(string(d.Kind))), Detail: line(d.Detail)}
	}
	for _, list := range [][]string{e.Gaps, e.Flaky} {
		for i := range list {
			list[i] = line(list[i])
		}
	}
	return f
}

func cleanTask(t *record.Task) {
	if t != nil {
		*t = record.Task{ID: line(t.ID), Title: line(t.Title)}
	}
}

// name is what stays the same of an item between a plan and a commit message, where it is cleaned and may be cut.
type name struct{ id, title string }

func nameOf(t record.Task) name {
	const most = 200 // bytes, fewer than a trailer keeps
	squeeze := func(s string) string {
		s = strings.ReplaceAll(s, " (ref)", "")
		return strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) || r == '-' {
				return -1
			}
			return r
		}, s)
	}
	title := squeeze(t.Title)
	return name{squeeze(t.ID), title[:min(len(title), most)]}
}
