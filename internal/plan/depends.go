package plan

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
)

// mention is Markdown that names what an item depends on, among any other words.
type mention struct {
	text  string
	loose bool // an id that no item has is no mistake
}

const (
	idPattern = `(?:(?i:tasks?) #?\d+|[A-Z]{1,10}-?\d+|\d+\.\d+)[\w.]*`
	idList    = idPattern + `(?:(?: ?(?:[,&/+–-]|and|to|through) ?)+(?:` + idPattern + `|\d+))*`
)

var (
	dependsSep = regexp.MustCompile(`\s*(?:[,;&+→]|\band\b)\s*`)
	wordSep    = regexp.MustCompile("[\\s/()\\[\\]`*:]+")
	rangeMark  = regexp.MustCompile(`\.{2,3}|[…–—~]| - `)
	// A remark begins where the words stop naming dependencies, as in "none (parallel with T3)".
	remarkWord = `\b(?i:none|nothing|no|not|parallel|blocks|unblocks|independent(?:ly)?|before|enables)\b`
	remark     = regexp.MustCompile(`\([^()]*` + remarkWord + `[^()]*\)|` + remarkWord + `.*`)
	onlyIDs    = regexp.MustCompile(`^` + idList + `\.?$`)
	inTitle    = regexp.MustCompile(`(?:[(\[,;.—–-] ?(?i:depends(?: on)?|deps|dependencies|blocked by):?|` +
		`\((?i:after|requires|needs)) (` + idList + `)`)
	needsSentence = regexp.MustCompile(`^(` + idList + `)(?: \([^()]*\))? ` +
		`(?:(depends? on|requires?)|blocks?|before) (` + idList + `)`)
)

// readDependsBelow reads the ids that follow the label on line i of n, on the next line or in a list.
func (r *markdown) readDependsBelow(u *unit, n ast.Node, i int, loose bool) {
	if i+1 < n.Lines().Len() {
		if line := r.source(r.line(n, i+1)); titleID(strings.Trim(line, "`*")) != "" || onlyIDs.MatchString(line) {
			u.mentions = append(u.mentions, mention{line, loose})
		}
		return
	}
	for _, entry := range r.entriesBelow(n) {
		line := r.source(r.line(entry, 0))
		if entry.Parent() != n.Parent() || onlyIDs.MatchString(line) {
			u.mentions = append(u.mentions, mention{line, loose})
		}
	}
}

// readTitleDependencies reads spec-kit's "(depends on T012, T013)".
func (u *unit) readTitleDependencies() {
	if u.imported || !strings.ContainsAny(u.subject, "([,;.—–-") {
		return
	}
	for _, m := range inTitle.FindAllStringSubmatch(u.Title, -1) {
		u.mentions = append(u.mentions, mention{text: m[1]})
	}
}

// readSentence takes in "T009 depends on T008" or "T008 blocks T009" outside any item.
func (r *markdown) readSentence(line string) {
	m := needsSentence.FindStringSubmatch(plainTitle(line))
	switch {
	case m == nil:
	case m[2] != "":
		r.sentences = append(r.sentences, dependencySentence{waiting: m[1], needed: m[3]})
	default:
		r.sentences = append(r.sentences, dependencySentence{waiting: m[3], needed: m[1]})
	}
}

type dependencySentence struct{ waiting, needed string }

// reference is one dependency, and the id that named it. Its unit is nil if no item has that id.
type reference struct {
	id string
	*unit
}

// resolve finds the items that a mention names. People put prose and package names there too,
// so an id has to exist only if it leads its phrase and is shaped like the plan's own.
func (x *index) resolve(from *unit, m mention) []reference {
	const wrapping = "`*[]\"'. "
	if d := x.named(strings.Trim(m.text, wrapping)); d != nil {
		return []reference{d.reference()}
	}
	s := idScanner{index: x, from: from, loose: m.loose}
	for _, phrase := range dependsSep.Split(remark.ReplaceAllString(m.text, ""), -1) {
		if d := x.named(strings.Trim(phrase, wrapping)); d != nil && s.counts != "phase" {
			s.found = append(s.found, d.reference())
		} else {
			s.scan(phrase)
		}
	}
	return s.found
}

// idScanner picks the ids out of the phrases of one mention.
type idScanner struct {
	*index
	from   *unit
	loose  bool
	counts string // what bare numbers stand for, after "tasks" or "phases"
	found  []reference
}

func (s *idScanner) scan(phrase string) {
	words := strings.Fields(wordSep.ReplaceAllString(rangeMark.ReplaceAllString(phrase, " to "), " "))
	onlyNumbers := !strings.ContainsFunc(strings.ReplaceAll(phrase, " to ", ""), unicode.IsLetter)
	leading := true // nothing but ids so far
	announced := false
	rangeFrom, last := "", ""
	for _, word := range words {
		word = strings.TrimRight(word, ".")
		switch lower := strings.ToLower(word); lower {
		case "task", "tasks", "story", "stories", "phase", "phases":
			s.counts = strings.TrimSuffix(lower, "s")
			announced = true
			continue
		case "to", "through", "thru":
			rangeFrom = last
			continue
		}
		isNumber := strings.Trim(word, "#-0123456789") == ""
		counted := announced || (leading && (onlyNumbers || s.counts != "")) || rangeFrom != ""
		last = ""
		if strings.ContainsFunc(word, unicode.IsDigit) && (counted || !isNumber) {
			last = s.take(word, rangeFrom, leading)
		}
		leading = leading && last != ""
		announced = false
		rangeFrom = ""
	}
}

// take adds what one word names, and returns its last id, or "" if it is prose.
func (s *idScanner) take(word, rangeFrom string, leading bool) string {
	if s.counts == "phase" && unicode.IsDigit(rune(word[0])) {
		s.takePhases(rangeFrom, word)
		return word
	}
	if from, to, ok := s.splitRange(word); ok {
		return s.take(to, s.take(from, "", leading), leading)
	}
	if rangeFrom != "" && s.byID[foldID(word)] == nil && unicode.IsDigit(rune(word[0])) {
		word = strings.TrimRight(rangeFrom, "0123456789") + word // T001-003
	}
	d := s.byID[foldID(word)]
	switch {
	case d != nil && (leading || s.from == nil || d.start < s.from.start):
		s.found = append(s.found, s.between(s.byID[foldID(rangeFrom)], d)...)
	case d == nil && leading && !s.loose && (s.counts == "task" || s.isShapedLikeAnID(word)):
	default:
		return ""
	}
	s.found = append(s.found, reference{word, d})
	return word
}

// splitRange cuts "T1-T3" at the hyphen that follows a known id.
func (s *idScanner) splitRange(word string) (from, to string, ok bool) {
	if len(word) > 64 || s.byID[foldID(word)] != nil {
		return "", "", false
	}
	for i, c := range word[:len(word)-1] {
		if c == '-' && s.byID[foldID(word[:i])] != nil && strings.ContainsFunc(word[i:], unicode.IsDigit) {
			return word[:i], word[i+1:], true
		}
	}
	return "", "", false
}

// takePhases adds the earlier items of one phase, or of the phases at the ends of a range.
func (s *idScanner) takePhases(rangeFrom, word string) {
	for _, number := range append(strings.Split(word, "-"), rangeFrom) {
		for _, d := range s.byPhase[strings.ToLower(number)] {
			if !s.spend() {
				return
			}
			if s.from != nil && d.start < s.from.start {
				s.found = append(s.found, d.reference())
			}
		}
	}
}
