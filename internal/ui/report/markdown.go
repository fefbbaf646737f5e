package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
)

// maxMarkdown bounds Markdown's result, in bytes. A forge takes 65,536 characters.
const maxMarkdown = 59_000

// Markdown returns REPORT.md, ready to be a pull request's body.
func Markdown(status record.Status, state record.State, passes []record.Pass) string {
	r := Record{status, state, passes}
	// Halve the number of entries in each list until the text fits.
	for most := 400; ; most /= 2 {
		body := r.markdown(most)
		if len(body) >= maxMarkdown && most > 0 {
			continue
		}
		// Clean it again as a whole, since two harmless pieces can meet to make a closing keyword.
		body = plain.Markdown(body) + "\n"
		if len(body) <= maxMarkdown || most == 0 {
			return body
		}
	}
}

func (r Record) markdown(most int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "# ralph-box run %s\n", escape(plain.Line(r.Status.RunID, 100)))
	for _, s := range r.sections(most) {
		if s.Title != "" {
			fmt.Fprintf(&b, "\n## %s\n", s.Title)
		}
		if s.Intro != "" {
			fmt.Fprintf(&b, "\n%s\n", s.Intro)
		}
		if len(s.Entries)+s.More > 0 {
			b.WriteString("\n")
		}
		for _, e := range s.Entries {
			fmt.Fprintf(&b, "- %s\n", e.markdown())
		}
		if s.More > 0 {
			fmt.Fprintf(&b, "- and %d more, in `ralph-box report --json`\n", s.More)
		}
		if s.Block != "" {
			fence := backticks(s.Block, 3)
			fmt.Fprintf(&b, "\n%s\n%s\n%s\n", fence, s.Block, fence)
		}
	}
	return b.String()
}

func (e entry) markdown() string {
	if last := len(e) - 1; last > 0 && e[last].Quote {
		return e[:last].markdown() + "\n  > " + entry{{Text: e[last].Text}}.markdown()
	}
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
