package runner

import (
	"path"
	"regexp"
	"strings"
)

var (
	pytestSummary = regexp.MustCompile(
		`^(PASSED|FAILED|ERROR|XFAIL|XPASS) ([^\s:]+)(?:::([^\s\[]+(?:\[.*?\])?))?(?: (.*))?$`)
	pytestTotals = regexp.MustCompile(
		`^(=+ )?(no tests ran|\d+ (passed|failed|skipped|deselected|errors?)(, \d+ \w+)*) in [\d.]+s`)
	pytestConftest = regexp.MustCompile(`^ImportError while loading conftest '(.*)'`)
	pytestOutcomes = map[string]Outcome{
		"PASSED": Passed, "FAILED": Failed, "ERROR": Failed, "XFAIL": Skipped, "XPASS": Skipped,
	}
)

// A pytestParser reads pytest's closing summary. That serves where the plugin was not loaded, as under
// PYTHONPATH=src pytest. The summary does not name skipped tests.
type pytestParser struct {
	found     *collector
	inSummary bool
	listed    []result

	conftest string // the folder of a conftest.py that did not load
	why      excerpt
}

// A result is a test that a parser has not yet handed to the collector.
type result struct {
	test    Test
	outcome Outcome
	text    string
}

func (p *pytestParser) line(line string) {
	switch {
	case strings.Contains(line, "= short test summary info ="):
		p.inSummary = true
	case strings.Contains(line, " in ") && pytestTotals.MatchString(line):
		p.inSummary = false
		p.found.runners[Pytest] = true
	case p.inSummary:
		m := pytestSummary.FindStringSubmatch(line)
		if m != nil && p.found.hold(line) {
			text := strings.TrimPrefix(m[4], "- ")
			p.listed = append(p.listed, result{Test{Pytest, m[2], m[3]}, pytestOutcomes[m[1]], text})
		}
	}
}

// diagnostic reads standard error. A conftest.py that does not load stops pytest before any plugin hears of it.
func (p *pytestParser) diagnostic(line string) {
	if m := pytestConftest.FindStringSubmatch(line); m != nil {
		p.conftest = path.Dir(m[1])
	}
	if p.conftest != "" {
		p.why.add(line)
	}
}

// close leaves out the files that the plugin has reported.
func (p *pytestParser) close(reported map[string]bool) {
	if p.conftest != "" {
		p.found.addBroken(Pytest, p.found.relative(p.conftest), p.why.String())
	}
	for _, r := range p.listed {
		switch {
		case reported[path.Base(r.test.Suite)]:
		case r.test.Name != "":
			p.found.add(r.test, r.outcome, r.text)
		case r.outcome == Failed:
			p.found.addBroken(Pytest, r.test.Suite, r.text)
		}
	}
}
