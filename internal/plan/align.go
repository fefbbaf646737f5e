package plan

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// piece is what a merge keeps, drops or moves as one: an item, a box, or a line.
type piece struct {
	span
	gapAt   int    // where the blank lines before it begin
	name    string // the same in two revisions if it was not reworded
	section string // the heading above it
	title   string // if not empty, it may be found again after rewording
	body    string
	heading bool
	unit    *unit
	box     *box
	list    *node
}

func (c *piece) id() string {
	if c.unit == nil {
		return ""
	}
	return foldID(c.unit.ID)
}

// maxComparisons bounds the search for reworded pieces, which compares each one with each other.
const maxComparisons = 250_000

// alignment finds the pieces of one revision in another.
type alignment struct {
	before, after []*piece
	to, from      map[*piece]*piece
	unsure        map[*piece]bool // of before: another choice was as good
}

// alignNames pairs pieces that have the same name. Twins are told apart by what is around them.
func alignNames(before, after []*piece) *alignment {
	a := &alignment{before, after, map[*piece]*piece{}, map[*piece]*piece{}, map[*piece]bool{}}
	nameAt := func(list []*piece, i int) string {
		if i < 0 || i >= len(list) {
			return ""
		}
		return list[i].name
	}
	a.pairBy(func(l []*piece, i int) key { return key{l[i].name, l[i].section, l[i].body} })
	a.pairBy(func(l []*piece, i int) key { return key{l[i].name, l[i].section} })
	a.pairBy(func(l []*piece, i int) key { return key{l[i].name, nameAt(l, i-1), nameAt(l, i+1)} })
	a.pairBy(func(l []*piece, i int) key { return key{l[i].name, nameAt(l, i-1)} })
	a.pairBy(func(l []*piece, i int) key { return key{l[i].name, nameAt(l, i+1)} })
	for _, g := range a.groups(func(l []*piece, i int) key { return key{l[i].name} }) {
		for i, was := range g.before {
			a.unsure[was] = len(g.after) > 0 && len(g.after) != len(g.before)
			if i < len(g.after) {
				a.join(was, g.after[i])
			}
		}
	}
	return a
}

// align also pairs pieces that were renumbered or reworded.
func align(before, after []*piece) *alignment {
	a := alignNames(before, after)
	a.pairBy(func(l []*piece, i int) key {
		if l[i].unit != nil && l[i].unit.entry != nil {
			return key{l[i].title, l[i].body}
		}
		return key{l[i].title}
	})
	a.pairBy(func(l []*piece, i int) key { return key{l[i].id()} })
	a.pairAlike()
	return a
}

// A key groups pieces. One whose first part is empty is in no group.
type key [3]string

type twins struct{ before, after []*piece }

func (a *alignment) groups(keyOf func([]*piece, int) key) map[key]twins {
	groups := map[key]twins{}
	for i, c := range a.before {
		if k := keyOf(a.before, i); a.to[c] == nil && k[0] != "" {
			groups[k] = twins{append(groups[k].before, c), nil}
		}
	}
	for i, c := range a.after {
		if k := keyOf(a.after, i); a.from[c] == nil && k[0] != "" {
			groups[k] = twins{groups[k].before, append(groups[k].after, c)}
		}
	}
	return groups
}

// pairBy pairs, in order, the free pieces of each key that both revisions have as often.
func (a *alignment) pairBy(keyOf func([]*piece, int) key) {
	for _, g := range a.groups(keyOf) {
		if len(g.before) == len(g.after) {
			for i, was := range g.before {
				a.join(was, g.after[i])
			}
		}
	}
}

func (a *alignment) join(was, now *piece) {
	a.to[was] = now
	a.from[now] = was
}

// loose is a piece with no pair yet, and the paired pieces of the earlier revision that it lies between.
type loose struct {
	*piece
	above, below *piece
	words        []string
}

func loosePieces(list []*piece, anchor func(*piece) *piece) (all []loose) {
	var above *piece
	waiting := 0
	for _, c := range list {
		if found := anchor(c); found != nil {
			above = found
			for ; waiting < len(all); waiting++ {
				all[waiting].below = found
			}
		} else if c.title != "" {
			all = append(all, loose{piece: c, above: above, words: wordsOf(c.title)})
		}
	}
	return all
}

// pairAlike pairs what is left by its words, the most alike first.
func (a *alignment) pairAlike() {
	old := loosePieces(a.before, func(c *piece) *piece { return a.from[a.to[c]] })
	fresh := loosePieces(a.after, func(c *piece) *piece { return a.from[c] })
	if len(old)*len(fresh) > maxComparisons {
		for _, was := range old {
			a.unsure[was.piece] = true
		}
		return
	}
	type guess struct {
		was, now *piece
		score    float64
	}
	var guesses []guess
	for _, was := range old {
		for _, now := range fresh {
			if score := likeness(was, now); score > 0 {
				guesses = append(guesses, guess{was.piece, now.piece, score})
			}
		}
	}
	slices.SortStableFunc(guesses, func(x, y guess) int { return cmp.Compare(y.score, x.score) })
	won := map[*piece]float64{}
	for _, g := range guesses {
		switch {
		case a.to[g.was] == nil && a.from[g.now] == nil:
			a.join(g.was, g.now)
			won[g.now] = g.score
		case a.to[g.was] == nil && won[g.now] == g.score:
			a.unsure[g.was] = true
			a.unsure[a.from[g.now]] = true
		case a.from[g.now] == nil && won[a.to[g.was]] == g.score:
			a.unsure[g.was] = true
		}
	}
}

// likeness is above zero if now may be was, reworded. To miss a rewording costs a pass, and to
// imagine one ticks work that nobody did, so a piece that also moved must be nearly the same.
func likeness(was, now loose) float64 {
	shared, score := overlap(was.words, now.words)
	sameBody := was.body != "" && was.body == now.body
	kept := shared > 0 && shared == min(len(was.words), len(now.words))
	inPlace := was.above == now.above || was.below == now.below
	switch {
	case inPlace && sameBody && (shared > 0 || len(was.body) > 40):
		return score + 2
	case inPlace && (kept || score >= 0.6):
		return score + 1
	case score >= 0.85, kept && (sameBody || score >= 0.7):
		return score
	}
	return 0
}

// overlap counts the words that two sorted lists share, and their share of both.
func overlap(a, b []string) (shared int, score float64) {
	for _, word := range a {
		if _, found := slices.BinarySearch(b, word); found {
			shared++
		}
	}
	return shared, 2 * float64(shared) / float64(max(len(a)+len(b), 1))
}

// wordsOf lists a title's words, sorted. In a script that has no spaces, each character is one.
func wordsOf(title string) []string {
	var b strings.Builder
	for _, r := range strings.ToLower(clip(title, 300)) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			b.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			b.WriteRune(r)
		default:
			b.WriteByte(' ')
		}
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(b.String())))
}
