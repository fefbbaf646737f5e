// Package term holds the rules of ralph-box's own output.
//
// Progress and errors go to stderr, results to stdout. An error is a line that
// begins "ralph-box:", in lower case, then a line that begins "fix:". Colour is
// used only at a terminal, and never under NO_COLOR. All text passes through
// the cleaner, whoever wrote it.
package term

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/moby/term"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

// Style is how a line looks.
type Style string

// The styles, as SGR parameters.
const (
	Plain Style = ""
	Bold  Style = "1"
	Dim   Style = "2"
	Bad   Style = "31"
	Good  Style = "32"
	Warn  Style = "33"
)

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(f.Fd())
}

// UseColour reports whether output to w may be styled.
func UseColour(w io.Writer, getenv func(string) string) bool {
	return IsTerminal(w) && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
}

// Printer writes whole lines. It is safe for concurrent use.
type Printer struct {
	*output
	label string
}

// output is what a Printer shares with those that [Printer.For] makes of it.
type output struct {
	out    io.Writer
	colour bool
	ci     string // "github", "gitlab" or ""

	mu      sync.Mutex
	cleaner *clean.Cleaner
	copy    io.Writer
	last    time.Time
	held    bool
	group   int // the open group's number; 0 is none
	groups  int
}

// New returns a Printer on out.
func New(out io.Writer, getenv func(string) string) *Printer {
	p := &Printer{output: &output{out: out, colour: UseColour(out, getenv), last: time.Now()}}
	switch {
	case getenv("GITHUB_ACTIONS") == "true":
		p.ci = "github"
	case getenv("GITLAB_CI") == "true":
		p.ci = "gitlab"
	}
	return p
}

// Hide makes the Printer use a cleaner that knows the run's secrets.
func (p *Printer) Hide(c *clean.Cleaner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleaner = c
}

// CopyTo sends all later lines, unstyled, to w too. nil stops that.
func (p *Printer) CopyTo(w io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.copy = w
}

// Printf writes text and ends its last line.
func (p *Printer) Printf(style Style, format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	plain, shown := p.prefix()
	text := p.line(plain, fmt.Sprintf(format, args...))
	if p.label == "" {
		fmt.Fprintln(p.out, p.styled(style, text))
		return
	}
	p.endGroup() // or it would fold what is no part of it
	var lines strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		lines.WriteString(shown + p.styled(style, line) + "\n")
	}
	fmt.Fprint(p.out, lines.String())
}

func (p *Printer) styled(style Style, text string) string {
	if !p.colour || style == Plain {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// line cleans text, and copies it with a prefix on each line.
func (p *Printer) line(prefix, text string) string {
	p.last = time.Now()
	text = strings.TrimRight(p.cleaner.Text(text), "\n")
	if p.copy != nil {
		fmt.Fprintln(p.copy, prefix+Indent(text, prefix))
	}
	return text
}

// Quote writes text behind a bar, so that it cannot pass for ralph-box's own.
func (p *Printer) Quote(text string) {
	text = strings.Trim(text, "\n")
	if text != "" {
		p.Printf(Dim, "  | %s", strings.ReplaceAll(text, "\n", "\n  | "))
	}
}

// Error writes an error and its fix.
func (p *Printer) Error(err error) {
	p.Printf(Bad, "ralph-box: %s", Indent(err.Error(), "  "))
	if fix := hint.Fix(err); fix != "" {
		p.Printf(Plain, "  fix: %s", Indent(fix, "       "))
	}
}

// Indent puts prefix before each line of text but the first.
func Indent(text, prefix string) string {
	return strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}

// Hold keeps all lines back until release is called, while another program has the terminal.
func (p *Printer) Hold() (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var held bytes.Buffer
	out := p.out
	p.out = &held
	p.held = true
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.out = out
		p.held = false
		_, _ = held.WriteTo(out) // as with any line
	}
}

// Quiet says how long it is since the last line. It is 0 during a Hold.
func (p *Printer) Quiet() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held {
		return 0
	}
	return time.Since(p.last)
}

// Group writes a heading. A CI log folds the lines up to the next Group or EndGroup under it,
// unless the Printer has a label: its lines come among those of others.
func (p *Printer) Group(title string) {
	if p.ci == "" || p.label != "" {
		p.Printf(Bold, "%s", title)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endGroup()
	title = p.line("", p.cleaner.Line(title, 0))
	p.groups++
	p.group = p.groups
	if p.ci == "github" {
		fmt.Fprintf(p.out, "::group::%s\n", strings.ReplaceAll(title, "%", "%25"))
	} else {
		fmt.Fprintf(p.out, "\x1b[0Ksection_start:%d:ralph_box_%d[collapsed=true]\r\x1b[0K%s\n",
			time.Now().Unix(), p.group, title)
	}
}

// EndGroup ends the open group, if there is one.
func (p *Printer) EndGroup() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endGroup()
}

func (p *Printer) endGroup() {
	switch {
	case p.group == 0:
	case p.ci == "github":
		fmt.Fprintln(p.out, "::endgroup::")
	default:
		fmt.Fprintf(p.out, "\x1b[0Ksection_end:%d:ralph_box_%d\r\x1b[0K\n", time.Now().Unix(), p.group)
	}
	p.group = 0
}
