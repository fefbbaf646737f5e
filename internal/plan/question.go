package plan

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxAsked      = 500      // items in a question
	questionTexts = 60_000   // characters of their text, in all
	maxAnswer     = 64 << 10 // bytes at the end of an answer that are read
)

const howToAnswer = "For each item, say which earlier items must be finished before it can start: those whose " +
	"code, files or decisions it uses, and those that change the same lines. If in doubt, name the item.\n\n" +
	"End your final message with one line for each item and nothing else on it: the item's number, a colon, and " +
	"the numbers of the items that it needs, or the word none. For example, `1: none` on one line and `3: 1, 2` " +
	"on another. Use the numbers in square brackets above, not any in a title. An item can need only items with " +
	"a lower number. One that you leave out waits for all before it.\n"

// asked returns the items of the question, in the order of work.
func (p *Plan) asked() []Item {
	items := slices.DeleteFunc(p.Order(), func(item Item) bool { return item.Follows })
	return items[:min(len(items), maxAsked)]
}

// OrderQuestion lists the items that a run would work, numbered, and asks which earlier ones each needs.
func (p *Plan) OrderQuestion() string {
	items := p.asked()
	var b strings.Builder
	b.WriteString("These are the plan's open items, in the order of work.\n\n")
	for i, item := range items {
		fmt.Fprintf(&b, "[%d] %s (line %d)\n", i+1, clip(inert(item.Title), 160), item.Line)
		if strings.Contains(item.Text, "\n") || p.format != formatMarkdown {
			fmt.Fprintf(&b, "    Its text: %s\n", clip(inert(item.Text), min(1000, questionTexts/len(items))))
		}
	}
	return b.String() + "\n" + howToAnswer
}

const (
	itemName = `(?:(?:items?|tasks?) )?#?(?:\d+|[a-z]{1,10}-?\d+)`
	needVerb = `(?:needs|depends on|requires|after):?`
)

var (
	decoration = strings.NewReplacer(
		"[]", "none", "[", "", "]", "", "{", "", "}", "", "*", "", "_", "", "`", "", `"`, "",
	)
	// answerLine is an item, what it needs, and a remark.
	answerLine = regexp.MustCompile(`^(?:[-+•>|] ?|\d+[.)] )*?(` + itemName + `)(?: \([^()]*\))?` +
		`(?: ?(?:[:.)=|→←—–]|->|<-| - ) ?(?:` + needVerb + ` )?| ` + needVerb + ` )` +
		`(none|nothing|no dependencies|independent|[-—–]|all(?: before| earlier)?|` +
		itemName + `(?:(?:[-–]|\.\.|,? (?:to|and) | ?[,;&] ?| )` + itemName + `)*)` +
		`[.,;]?($| ?[(|].*| (?:[-—–#]|//) .*)$`)
	nameOrRange = regexp.MustCompile(`(\d+|[a-z]{1,10}-?\d+)(?:(?:[-–]|\.\.| to )#?(\d+|[a-z]{1,10}-?\d+))?`)
	digits      = regexp.MustCompile(`\b\d+\b`)
)

// ReadOrder reads an agent's answer to this revision's [Plan.OrderQuestion]. Lines that are no answer are
// passed over, and an item that has none needs all before it. Of two lines for one item, both hold.
func (p *Plan) ReadOrder(answer string) (Needs, error) {
	if len(answer) > maxAnswer {
		_, answer, _ = strings.Cut(answer[len(answer)-maxAnswer:], "\n")
	}
	r := orderReader{items: p.asked(), needs: map[int][]bool{}}
	for line := range strings.Lines(withLF(answer)) {
		m := answerLine.FindStringSubmatch(strings.ToLower(oneLine(decoration.Replace(inert(line)))))
		if m == nil {
			continue
		}
		if err := r.take(m[1], m[2], m[3]); err != nil {
			return nil, err
		}
	}
	if len(r.needs) == 0 {
		return nil, errors.New(`the answer has no line such as "3: 1, 2"`)
	}
	needs := Needs{}
	for i, item := range r.items {
		keys := []string{}
		for j, needed := range r.needs[i] {
			if needed {
				keys = append(keys, r.items[j].Key)
			}
		}
		if _, answered := r.needs[i]; !answered {
			keys = []string{allEarlier}
		}
		needs[item.Key] = keys
	}
	return needs, nil
}

type orderReader struct {
	items []Item
	needs map[int][]bool // for each item that has an answer, which of the earlier ones it needs
}

// find returns the index of an item, by its number in the question or else by its id.
func (r orderReader) find(name string) (int, error) {
	i := slices.IndexFunc(r.items, func(item Item) bool { return strings.EqualFold(item.ID, name) })
	if n, err := strconv.Atoi(name); err == nil {
		i = n - 1
	}
	if i < 0 || i >= len(r.items) {
		return 0, fmt.Errorf("the answer names an unknown item, %q", short(name))
	}
	return i, nil
}

func (r orderReader) take(name, list, remark string) error {
	i, err := r.find(nameOrRange.FindString(name))
	if err != nil {
		return err
	}
	if r.needs[i] == nil {
		r.needs[i] = make([]bool, i)
	}
	need := func(from, to int) {
		for j := from; j <= to; j++ {
			r.needs[i][j] = true
		}
	}
	named := nameOrRange.FindAllStringSubmatch(list, -1)
	for _, m := range named {
		from, fromErr := r.find(m[1])
		to, toErr := r.find(cmp.Or(m[2], m[1]))
		switch last := max(from, to); {
		case fromErr != nil || toErr != nil:
			return cmp.Or(fromErr, toErr)
		case last == i:
			return fmt.Errorf("the answer has item %d need itself, which is a cycle", i+1)
		case last > i:
			return fmt.Errorf("the answer has item %d need the later item %d, which could make a cycle", i+1, last+1)
		default:
			need(min(from, to), last)
		}
	}
	if named == nil && strings.HasPrefix(list, "all") {
		need(0, i-1)
	}
	// A remark may add to a list, as in "1 (and perhaps 2)".
	for _, number := range digits.FindAllString(remark, -1) {
		if j, err := r.find(number); err == nil && j < i && named != nil {
			need(j, j)
		}
	}
	return nil
}
