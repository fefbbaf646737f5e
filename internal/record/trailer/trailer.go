// Package trailer writes what is known of a landed commit into its message, and reads it back on any machine.
//
// No value can make another trailer, or anything that a forge acts on. What is read is bounded, but it is only as
// true as whoever could write to the branch: clean it before it is shown.
package trailer

import (
	"math"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
)

// Facts is what a commit's trailers say.
type Facts struct {
	Run          string
	Pass         int
	Tree         git.ID       // the files that were checked
	Item         *record.Task // that the commit was work on; nil if none
	Finished     []Finished   // items that it completes
	CostUSD      float64      // of all the passes that went into this commit; kept to six decimals
	Evidence     record.Evidence
	RewroteTests bool         // its parent holds tests in a form that later passes must still be held to
	Dropped      *record.Task // the item whose work it reverts
	Cut          int          // entries of the lists that did not fit
}

// Finished is an item that a commit completes.
type Finished struct {
	record.Task
	Grade record.Grade
}

const (
	keyRun      = "Ralph-Run"
	keyPass     = "Ralph-Pass"
	keyTree     = "Ralph-Tree"
	keyItem     = "Ralph-Item"
	keyFinished = "Ralph-Finished"
	keyDropped  = "Ralph-Dropped"
	keyCost     = "Ralph-Cost-USD"
	keyEvidence = "Ralph-Evidence"
	keyDoubt    = "Ralph-Doubt"
	keyGap      = "Ralph-Not-Seen"
	keyFlaky    = "Ralph-Flaky"
	keyRewrote  = "Ralph-Rewrote-Tests"
	keyCut      = "Ralph-Cut"
)

// String returns the last paragraph of a commit message.
func (f Facts) String() string {
	f = f.bounded()
	var b strings.Builder
	add := func(key string, fields ...string) { b.WriteString(line(key, fields)) }
	add(keyRun, f.Run)
	add(keyPass, strconv.Itoa(f.Pass))
	if f.Tree != "" {
		add(keyTree, string(f.Tree))
	}
	if f.Item != nil {
		add(keyItem, fieldsOf(*f.Item)...)
	}
	for _, done := range f.Finished {
		add(keyFinished, append([]string{string(done.Grade)}, fieldsOf(done.Task)...)...)
	}
	if f.Dropped != nil {
		add(keyDropped, fieldsOf(*f.Dropped)...)
	}
	if f.CostUSD > 0 {
		add(keyCost, strconv.FormatFloat(f.CostUSD, 'f', -1, 64))
	}
	var signs []string
	for _, sign := range f.Evidence.Signs {
		signs = append(signs, string(sign))
	}
	if len(signs) > 0 {
		add(keyEvidence, signs...)
	}
	for _, doubt := range f.Evidence.Doubts {
		add(keyDoubt, string(doubt.Kind), doubt.Detail)
	}
	for _, gap := range f.Evidence.Gaps {
		add(keyGap, gap)
	}
	for _, test := range f.Evidence.Flaky {
		add(keyFlaky, test)
	}
	if f.RewroteTests {
		add(keyRewrote, "yes")
	}
	if f.Cut > 0 {
		add(keyCut, strconv.Itoa(f.Cut))
	}
	return b.String()
}

// Parse reads the last paragraph of a commit message. ours says that it names a run.
func Parse(message string) (f Facts, ours bool) {
	for _, line := range lastParagraph(message) {
		key, value, _ := strings.Cut(line, ":")
		f.take(key, decode(value))
	}
	if f.Run == "" {
		return Facts{}, false
	}
	return f.bounded(), true
}

// take ignores a key that it does not know, and reads a number that is none as 0.
func (f *Facts) take(key string, fields []string) {
	first, rest := fields[0], fields[1:]
	switch key {
	case keyRun:
		f.Run = first
	case keyPass:
		f.Pass, _ = strconv.Atoi(first)
	case keyTree:
		f.Tree = git.ID(first)
	case keyItem:
		f.Item = new(taskOf(fields))
	case keyFinished:
		f.Finished = append(f.Finished, Finished{taskOf(rest), record.Grade(first)})
	case keyDropped:
		f.Dropped = new(taskOf(fields))
	case keyCost:
		f.CostUSD, _ = strconv.ParseFloat(first, 64)
	case keyEvidence:
		for _, sign := range fields {
			f.Evidence.Signs = append(f.Evidence.Signs, record.Sign(sign))
		}
	case keyDoubt:
		doubt := record.Doubt{Kind: record.DoubtKind(first), Detail: strings.Join(rest, separator)}
		f.Evidence.Doubts = append(f.Evidence.Doubts, doubt)
	case keyGap:
		f.Evidence.Gaps = append(f.Evidence.Gaps, strings.Join(fields, separator))
	case keyFlaky:
		f.Evidence.Flaky = append(f.Evidence.Flaky, strings.Join(fields, separator))
	case keyRewrote:
		f.RewroteTests = true
	case keyCut:
		f.Cut, _ = strconv.Atoi(first)
	}
}

func fieldsOf(t record.Task) []string {
	if t.ID == "" {
		return []string{t.Title}
	}
	return []string{t.ID, t.Title}
}

func taskOf(fields []string) record.Task {
	if len(fields) < 2 {
		return record.Task{Title: strings.Join(fields, "")}
	}
	return record.Task{ID: fields[0], Title: strings.Join(fields[1:], separator)}
}

// Limits on entries, and on the bytes of a value.
const (
	maxFinished = 50
	maxEntries  = 12
	maxWord     = 80
	maxName     = 300
	maxDetail   = 1000

	maxNumber = 1_000_000
)

// Short returns t as a trailer holds it, so that an item with a very long title can be matched.
func Short(t record.Task) record.Task {
	return record.Task{ID: shorten(t.ID, maxWord), Title: shorten(t.Title, maxName)}
}

func (f Facts) bounded() Facts {
	f.Run = shorten(f.Run, maxWord)
	if !f.Tree.Valid() {
		f.Tree = ""
	}
	f.Pass = min(max(f.Pass, 0), maxNumber)
	f.Cut = min(max(f.Cut, 0), maxNumber)
	if math.IsNaN(f.CostUSD) {
		f.CostUSD = 0
	}
	f.CostUSD = math.Round(min(max(f.CostUSD, 0), maxNumber)*1e6) / 1e6
	if f.Item != nil {
		f.Item = new(Short(*f.Item))
	}
	if f.Dropped != nil {
		f.Dropped = new(Short(*f.Dropped))
	}
	f.Finished = first(f.Finished, maxFinished, &f.Cut, func(done Finished) Finished {
		return Finished{Short(done.Task), shorten(done.Grade, maxWord)}
	})
	e := &f.Evidence
	e.Signs = first(e.Signs, maxEntries, &f.Cut, func(s record.Sign) record.Sign { return shorten(s, maxWord) })
	e.Doubts = first(e.Doubts, maxEntries, &f.Cut, func(d record.Doubt) record.Doubt {
		return record.Doubt{Kind: shorten(d.Kind, maxWord), Detail: shorten(d.Detail, maxDetail)}
	})
	e.Gaps = first(e.Gaps, maxEntries, &f.Cut, func(s string) string { return shorten(s, maxName) })
	e.Flaky = first(e.Flaky, maxEntries, &f.Cut, func(s string) string { return shorten(s, maxName) })
	f.Cut = min(f.Cut, maxNumber)
	return f
}

// first returns the first n entries, each shortened, and adds the number of the rest to cut.
func first[T any](list []T, n int, cut *int, short func(T) T) (kept []T) {
	for _, entry := range list[:min(len(list), n)] {
		kept = append(kept, short(entry))
	}
	*cut += len(list) - len(kept)
	return kept
}
