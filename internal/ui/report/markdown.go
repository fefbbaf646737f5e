package report

import (
	"fmt"
	"regexp"
	"strings"
)

// maxMarkdown bounds Markdown's result, in bytes. A forge takes 65,536 characters.
const maxMarkdown = 59_000

// maxEntries is the most that one list shows, and fewEntries what it keeps until every list has been cut.
const maxEntries, fewEntries = 400, 5

// Markdown returns REPORT.md, ready to be a pull request's body.
func (r Record) Markdown() string {
	var parts []part
	for _, s := range r.account().sections(maxEntries) {
		parts = append(parts, partOf(s))
	}
	title := "# " + escape(r.title()) + "\n"
	for room := maxMarkdown - len(title); ; {
		cutTo(room, parts)
		var b strings.Builder
		for _, p := range parts {
			b.WriteString(p.String())
		}
		// Clean it again as a whole, since two harmless pieces can meet to make a closing keyword.
		body := plain.Markdown(title+b.String()) + "\n"
		if len(body) <= maxMarkdown || room <= 0 {
			return body
		}
		room = min(room, b.Len()) - (len(body) - maxMarkdown)
	}
}

// part is a section in Markdown.
type part struct {
	head, tail     string
	entries        []string
	more, unlisted int
}

func partOf(s section) part {
	p := part{more: s.More, unlisted: s.Unlisted}
	if s.Title != "" {
		p.head = "\n## " + s.Title + "\n"
	}
	if s.Intro != "" {
		p.head += "\n" + s.Intro + "\n"
	}
	if s.count() > 0 {
		p.head += "\n"
	}
	for _, e := range s.Entries {
		p.entries = append(p.entries, e.markdown())
	}
	if s.Block != "" {
		fence := backticks(s.Block, 3)
		p.tail = "\n" + fence + "\n" + s.Block + "\n" + fence + "\n"
	}
	return p
}

func (p part) String() string {
	var rest string
	if p.more > 0 {
		rest = fmt.Sprintf("- and %d more, in `ralph-box report --json`\n", p.more)
	}
	if p.unlisted > 0 {
		rest += fmt.Sprintf("- and %d more, which only the diff shows\n", p.unlisted)
	}
	return p.head + strings.Join(p.entries, "") + rest + p.tail
}

// cutTo shortens the lists until they fit, from the last to the first, which are the worst. The head stays whole.
func cutTo(room int, parts []part) {
	for _, p := range parts {
		room -= len(p.String())
	}
	for _, keep := range []int{fewEntries, 0} {
		for i := len(parts) - 1; i > 0; i-- {
			p := &parts[i]
			for last := len(p.entries) - 1; room < 0 && last >= keep; last-- {
				room += len(p.entries[last])
				p.entries = p.entries[:last]
				p.more++
			}
		}
	}
}

func (e entry) markdown() string {
	var b strings.Builder
	for i, line := range e.Lines() {
		switch {
		case i == 0:
			b.WriteString("- ")
		case line[0].Quote:
			b.WriteString("  > ")
		default:
			b.WriteString("  - ")
		}
		b.WriteString(line.inline() + "\n")
	}
	return b.String()
}

func (e entry) inline() string {
	var b strings.Builder
	for _, s := range e {
		switch {
		case strings.TrimSpace(s.Text) == "":
			b.WriteString(s.Text)
		case s.Code && strings.Contains(s.Text, "`"):
			b.WriteString(backticks(s.Text, 1) + " " + s.Text + " " + backticks(s.Text, 1))
		case s.Code:
			b.WriteString("`" + s.Text + "`")
		case s.Bold:
			b.WriteString("**" + escape(s.Text) + "**")
		default:
			b.WriteString(escape(s.Text))
		}
	}
	return blockStart.ReplaceAllString(strings.TrimSpace(b.String()), `$1\$2$3`)
}

var (
	markup     = regexp.MustCompile("[\\\\`*\\[\\]<~]|\\b_+|_+\\b|&\\w+;")
	blockStart = regexp.MustCompile(`^(?:(\d+)([.)])|([#>+=-]))`)
	tickRun    = regexp.MustCompile("`+")
)

// escape keeps a line from being read as links, emphasis or code.
func escape(s string) string {
	if inner := strings.TrimSpace(s); inner != "" {
		s = strings.Replace(s, inner, plain.Markdown(inner), 1)
	}
	return markup.ReplaceAllStringFunc(s, func(mark string) string {
		if mark[0] == '_' {
			return strings.Repeat(`\_`, len(mark))
		}
		return `\` + mark
	})
}

// backticks returns a run of at least least backticks that s does not hold.
func backticks(s string, least int) string {
	for _, run := range tickRun.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
