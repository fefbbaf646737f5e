package runner

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Limits on what is kept of a command's output.
const (
	maxTests    = 200_000
	maxName     = 1000     // bytes of a test's or a suite's name
	maxHeld     = 96 << 20 // bytes of names, in all
	maxLine     = 64 << 10
	maxFile     = 32 << 20 // one file of results
	maxDepth    = 32       // of XML, and of nested tests
	maxFailures = 6 << 10  // Results.Failures
	maxExcerpts = 20       // failures that share it
)

// A collector gathers what the parsers find.
type collector struct {
	root    string            // the workspace, as the box sees it
	modules map[string]string // the folder of each Go module
	verbose bool              // the line asked go test for -v

	tests    map[Test]Outcome
	broken   map[Test]bool
	runners  map[Name]bool
	excerpts map[Test]string
	held     int
	cut      bool
	terse    bool
}

func newCollector() *collector {
	return &collector{
		modules: map[string]string{}, tests: map[Test]Outcome{}, broken: map[Test]bool{},
		runners: map[Name]bool{}, excerpts: map[Test]string{},
	}
}

// hold reports whether there is room to remember this text. Parsers ask before they keep anything that can pile up.
func (c *collector) hold(text string) bool {
	const overhead = 64
	if c.held+len(text)+overhead > maxHeld {
		c.cut = true
		return false
	}
	c.held += len(text) + overhead
	return true
}

// clip returns valid text of at most limit bytes that shares no memory with s.
func clip(s string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), limit)], ""))
}

func (c *collector) add(t Test, outcome Outcome, text string) {
	t = Test{t.Runner, clip(t.Suite, maxName), clip(t.Name, maxName)}
	c.runners[t.Runner] = true
	if t.Name == "" {
		return
	}
	if c.tests[t] == Absent && (len(c.tests) >= maxTests || !c.hold(t.Suite+t.Name)) {
		c.cut = true
		return
	}
	c.tests[t] = c.tests[t].and(outcome)
	if outcome == Failed {
		c.explain(t, text)
	}
}

func (c *collector) addBroken(runner Name, suite, text string) {
	t := Test{Runner: runner, Suite: clip(suite, maxName)}
	c.runners[runner] = true
	if !c.broken[t] && (len(c.broken) >= maxTests || !c.hold(t.Suite)) {
		c.cut = true
		return
	}
	c.broken[t] = true
	c.explain(t, text)
}

func (c *collector) explain(t Test, text string) {
	earlier, known := c.excerpts[t]
	if earlier == "" && (known || len(c.excerpts) < maxExcerpts) {
		c.excerpts[t] = shorten(strings.TrimRight(strings.TrimLeft(text, "\n"), " \n"), maxFailures)
	}
}

// relative gives a path in the box from the workspace.
func (c *collector) relative(file string) string {
	if file == "" {
		return ""
	}
	rest := strings.TrimPrefix(path.Clean(file)+"/", strings.TrimSuffix(c.root, "/")+"/")
	return strings.TrimSuffix(rest, "/")
}

func (c *collector) results() Results {
	r := Results{
		Tests:   c.tests,
		Broken:  slices.SortedFunc(maps.Keys(c.broken), compare),
		Runners: slices.Sorted(maps.Keys(c.runners)),
		Cut:     c.cut,
		Terse:   c.terse,
	}
	r.Failures = c.failures(len(r.With(Failed)) + len(r.Broken))
	return r
}

// failures shares the space evenly. What a short excerpt leaves goes to the longer ones.
func (c *collector) failures(total int) string {
	tests := slices.SortedFunc(maps.Keys(c.excerpts), compare)
	more := ""
	if total > len(tests) {
		more = fmt.Sprintf("and %d more\n", total-len(tests))
	}
	bySize := slices.Clone(tests)
	slices.SortStableFunc(bySize, func(a, b Test) int { return len(c.excerpts[a]) - len(c.excerpts[b]) })
	room := maxFailures - len(more)
	parts := map[Test]string{}
	for i, test := range bySize {
		share := room / (len(bySize) - i)
		part := "--- " + clip(test.String(), 200) + "\n"
		if text := c.excerpts[test]; text != "" {
			part += shorten(text, share-len(part)-1) + "\n"
		}
		parts[test] = part
		room -= len(part)
	}
	var text strings.Builder
	for _, test := range tests {
		text.WriteString(parts[test])
	}
	return text.String() + more
}

// shorten keeps both ends of a text: some runners give the cause first, and some last.
func shorten(text string, limit int) string {
	const gap = "\n[...]\n"
	if len(text) > limit {
		half := (limit - len(gap)) / 2
		text = text[:half] + gap + text[len(text)-half:]
	}
	return clip(text, limit)
}

// An excerpt is the start and the end of some lines of output.
type excerpt struct{ text []byte }

func (e *excerpt) add(line string) {
	e.text = append(append(e.text, line[:min(len(line), maxName)]...), '\n')
	if len(e.text) > 2*maxFailures {
		e.text = []byte(shorten(string(e.text), maxFailures))
	}
}

func (e *excerpt) String() string {
	if e == nil {
		return ""
	}
	return string(e.text)
}
