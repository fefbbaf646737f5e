package runner

import (
	"slices"
	"strings"
)

// A point is the verdict on a test, or on a group of them.
type point struct {
	title    string
	indent   int
	outcome  Outcome
	group    bool
	children []*point
	why      *excerpt
}

// A tree nests verdicts that come after those of their children, and are indented less.
type tree struct {
	points   []*point // those with no parent so far
	failures int
}

func (t *tree) add(found *collector, indent int, title string, outcome Outcome) {
	p := &point{title: clip(title, maxName), indent: indent, outcome: outcome}
	if !found.hold(p.title) {
		return
	}
	if outcome == Failed && t.failures < maxLogs {
		t.failures++
		p.why = &excerpt{}
	}
	first := len(t.points)
	for first > 0 && t.points[first-1].indent > indent {
		first--
	}
	p.children = slices.Clone(t.points[first:])
	t.points = append(t.points[:first], p)
}

func (t *tree) last() *point {
	if len(t.points) == 0 {
		return nil
	}
	return t.points[len(t.points)-1]
}

// explain adds to what is known of the last verdict, if that was a failure.
func (t *tree) explain(text string) {
	if p := t.last(); p != nil && p.why != nil {
		for line := range strings.Lines(text) {
			p.why.add(strings.TrimSuffix(line, "\n"))
		}
	}
}

// report hands over the tests, and returns the failed ones by their own titles. A parent counts as a test only if it
// failed for a reason of its own.
func (t *tree) report(found *collector, runner Name, suite string) map[string]Test {
	failed := map[string]Test{}
	var visit func(p *point, prefix string, depth int)
	visit = func(p *point, prefix string, depth int) {
		if depth > maxDepth {
			found.cut = true
			return
		}
		test := Test{runner, suite, clip(prefix+p.title, maxName)}
		inner := test.Name + nesting
		blamed := slices.ContainsFunc(p.children, func(child *point) bool { return child.outcome == Failed })
		ownFailure := p.outcome == Failed && !blamed
		switch {
		case runner == Node && depth == 0 && namesFile(p.title):
			inner = ""
			if ownFailure {
				found.addBroken(Node, found.relative(p.title), p.why.String())
			}
		case ownFailure:
			found.add(test, Failed, p.why.String())
			failed[p.title] = test
		case len(p.children) == 0 && !p.group:
			found.add(test, p.outcome, "")
		}
		for _, child := range p.children {
			visit(child, inner, depth+1)
		}
	}
	found.runners[runner] = true
	for _, p := range t.points {
		visit(p, "", 0)
	}
	return failed
}

// namesFile reports whether a title is a path. Node reports a file as a test if it has none, or ends the process.
func namesFile(title string) bool {
	return scriptFile.MatchString(title) && (strings.HasPrefix(title, "/") || !strings.Contains(title, " "))
}
