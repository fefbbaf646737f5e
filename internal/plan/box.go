package plan

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// label is the first line of an item or of a box in Markdown.
type label struct {
	text   span
	noteAt int // where a note about it goes
	place  place
}

type place int

const (
	inEntry place = iota
	inList
	inHeading
	inTable
)

// box is a checkbox, or the status of a JSON or YAML entry.
type box struct {
	label
	mark  span // between the brackets
	name  string
	state State

	optional bool // its item is done without it
	implied  bool // it is not written, and mark is where it would be
}

// isLeft reports an optional box that nobody has ticked.
func (b *box) isLeft() bool { return b.optional && b.state != Done }

// marked is the edit that gives a box in Markdown a mark.
func (b *box) marked(mark string) edit {
	if b.implied {
		return edit{b.mark, " [" + mark + "]"}
	}
	return edit{b.mark, mark}
}

const doneMarks = "xX✅✓✔☑√"

// heldTag finds a word that marks a box in progress as blocked or deferred.
var heldTag = regexp.MustCompile(`\b(BLOCKED|DEFERRED)\b|` +
	`(?i:(?:^|[*_(\[]|[-—–:] )(blocked|deferred)(?:$|[*_)\]:]| by | on | until | to ))`)

// optionalStar follows the box of a task that Kiro calls optional. Formatters escape it.
var optionalStar = regexp.MustCompile(`^\\?\*(?: |$)`)

// scanBox reads a checkbox at the start of text[at:end]. Where other text in brackets is
// likely, commonOnly admits only the commonest marks.
func scanBox(text string, at, end int, commonOnly bool) *box {
	s := text[at:end]
	if !strings.HasPrefix(s, "[") {
		return nil
	}
	n := strings.IndexByte(s[:min(len(s), 12)], ']')
	if n < 0 {
		return nil
	}
	mark := strings.TrimSuffix(strings.TrimSpace(withLF(s[1:n])), "\uFE0F")
	r, _ := utf8.DecodeRuneInString(mark)
	if utf8.RuneCountInString(mark) > 1 || unicode.IsDigit(r) {
		return nil
	}
	isSpace := mark == "" && n > 1
	if commonOnly && !isSpace && !strings.ContainsRune(doneMarks+"~!-", r) {
		return nil
	}
	rest := s[n+1:]
	star := optionalStar.FindString(rest)
	rest = rest[len(strings.TrimSpace(star)):]
	next, _ := utf8.DecodeRuneInString(rest)
	spaceLeftOut := n == 2 && strings.ContainsAny(s[1:2], " xX") && !strings.ContainsRune("([:", next)
	if rest != "" && !unicode.IsSpace(next) && !spaceLeftOut {
		return nil // a link or a reference
	}
	b := &box{mark: span{at + 1, at + n}, optional: star != ""}
	b.text = trimmed(text, span{end - len(rest), end})
	b.name = normal(text[b.text.start:b.text.end])
	switch {
	case mark == "":
		b.state = Open
	case strings.Contains(doneMarks, mark):
		b.state = Done
	case mark == "!":
		b.state = Blocked
	case mark == "-":
		b.state = Deferred
	default:
		b.state = InProgress
		if held := firstGroup(heldTag, rest); held != "" {
			b.state = State(held)
		}
	}
	return b
}

func trimmed(text string, s span) span {
	t := strings.TrimLeftFunc(text[s.start:s.end], unicode.IsSpace)
	s.start = s.end - len(t)
	s.end = s.start + len(strings.TrimRightFunc(t, unicode.IsSpace))
	return s
}

var (
	bold   = regexp.MustCompile(`(^|\s)\*\*([^\s*](?:[^*]*[^\s*])?)\*\*`)
	leadID = regexp.MustCompile(`^\[?((?i:task|story) #?[A-Z]{0,3}-?\d+(?:\.\d+)*[a-z]?|` +
		`[A-Z]{1,10}[-_]?\d+(?:[-.][A-Z0-9]+)*[a-z]?|\d+(?:\.\d+)+)(?:[\]:.)]|\s|$)`)
	leadNumber = regexp.MustCompile(`^(\d{1,4})\. `)
)

// plainTitle is a first line as typed, but for spacing and bold markers.
func plainTitle(s string) string {
	if strings.Contains(s, "**") {
		s = bold.ReplaceAllString(s, "$1$2")
	}
	return oneLine(s)
}

// titleID is the id that a title begins with, such as US-003, T12, "Task 3", 1.2 or "2.".
func titleID(title string) string {
	m := leadID.FindStringSubmatch(title)
	if m == nil {
		return firstGroup(leadNumber, title)
	}
	if _, priority := ranks[strings.ToLower(m[1])]; priority {
		return ""
	}
	return m[1]
}
