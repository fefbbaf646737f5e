package runner

import (
	"regexp"
	"strings"
)

var specPoint = regexp.MustCompile(`^( *)(✔|✖|﹣|⚠|▶) (.*?)(?: \([\d.]+ms\))?( # .*)?$`)

// A specParser reads node:test's spec reporter, which is its default from Node.js 23. Other programs print such
// ticks too, so they count only once Node's closing lines follow.
type specParser struct {
	found   *collector
	tree    tree
	printed excerpt // since the last test

	recap   bool // in the list of failing tests, after the totals
	failing Test
	byTitle map[string]Test // the failed tests, which that list names by their last title
}

func (p *specParser) line(line string) {
	m := specPoint.FindStringSubmatch(line)
	switch {
	case strings.HasPrefix(line, "ℹ duration_ms "):
		p.byTitle = p.tree.report(p.found, Node, "")
		p.tree = tree{}
	case line == "✖ failing tests:":
		p.recap = true
	case p.recap && p.inRecap(line, m):
	case m == nil:
		p.printed.add(line)
		if strings.HasPrefix(line, "  ") {
			p.tree.explain(line)
		}
	case m[2] == "▶" && !strings.HasSuffix(line, "ms)"): // a group begins
	default:
		p.point(m)
	}
}

// inRecap reports whether the line belongs to the list of failing tests, and takes their errors from it.
func (p *specParser) inRecap(line string, m []string) bool {
	if strings.HasPrefix(line, "  ") {
		p.printed.add(line)
		if _, shown := p.found.excerpts[p.failing]; shown && p.failing.Name != "" {
			p.found.excerpts[p.failing] = shorten(strings.TrimRight(p.printed.String(), "\n"), maxFailures)
		}
		return true
	}
	p.printed = excerpt{}
	if m != nil && (m[2] == "✖" || m[2] == "⚠") {
		p.failing = p.byTitle[m[3]]
		return true
	}
	p.recap = line == "" || strings.HasPrefix(line, "test at ")
	return p.recap
}

func (p *specParser) point(m []string) {
	outcome := Passed
	switch {
	case m[4] != "" || m[2] == "﹣":
		outcome = Skipped
	case m[2] == "✖":
		outcome = Failed
	}
	p.tree.add(p.found, len(m[1]), m[3], outcome)
	if scriptFile.MatchString(m[3]) {
		p.tree.explain(p.printed.String()) // why a file did not load
	}
	p.printed = excerpt{}
}
