package runner

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	tapPlan  = regexp.MustCompile(`^1\.\.(\d{1,9})(?: *#.*)?$`)
	tapPoint = regexp.MustCompile(`^( *)(not )?ok(?: (\d{1,9})\b)?(?: -)?(?: ([^\t]*))?$`)
	// The directive or comment starts at the first # that is not escaped.
	tapTitle     = regexp.MustCompile(`^((?:[^\\#]|\\.?)*)(?:#\s*(.*))?$`)
	tapDirective = regexp.MustCompile(`(?i)(^|# *)(skip|todo)`)
	tapDuration  = regexp.MustCompile(` (in \d+ ?m?s|\(\d[\d.]* ?m?s\))$`)
	tapUnescape  = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

// A tapParser reads TAP, which is also what node:test prints up to Node.js 22. Lines that start with "ok" count only
// under a version line or with a plan.
type tapParser struct {
	found *collector
	suite string // the file that is read, if any

	tree     tree
	declared bool // a version line or a plan was seen
	planned  bool
	plan     int
	count    int // points at the top level
	numbered bool
	bailed   bool
	node     bool
	subtests bool    // "# Subtest:" was seen
	inYAML   bool    // in the block under a point
	comments excerpt // since the last point
}

func (p *tapParser) line(line string) {
	text := strings.TrimSpace(line)
	switch {
	case p.inYAML && (text == "" || line[0] == ' '):
		p.yaml(line, text)
		return
	case text == "---" && line[0] == ' ' && p.tree.last() != nil:
		p.inYAML = true
		return
	case strings.HasPrefix(line, "TAP version "):
		p.close()
		p.declared = true
	case strings.HasPrefix(line, "Bail out!") && p.declared:
		p.bailed = true
		p.comments.add(line)
	case strings.HasPrefix(text, "# Subtest: "):
		p.subtests = true
	case strings.HasPrefix(line, "# duration_ms ") && p.planned:
		p.node = true
		p.close()
	case strings.HasPrefix(text, "#"):
		p.comments.add(text)
		if !p.node {
			p.tree.explain(text)
		}
	case tapPlan.MatchString(line):
		p.takePlan(tapPlan.FindStringSubmatch(line)[1])
	case strings.HasPrefix(text, "ok") || strings.HasPrefix(text, "not ok"):
		p.point(tapPoint.FindStringSubmatch(strings.TrimRight(line, " ")))
	}
	p.inYAML = false
}

func (p *tapParser) yaml(line, text string) {
	point := p.tree.last()
	if own := strings.Repeat(" ", point.indent+2) + text; line != own {
		p.tree.explain(line)
		return
	}
	switch {
	case text == "...":
		p.inYAML = false
	case strings.HasPrefix(text, "duration_ms: "):
		p.node = p.node || p.subtests
	case text == "type: 'suite'":
		point.group = true
	default:
		p.tree.explain(line)
	}
}

func (p *tapParser) takePlan(digits string) {
	plan, _ := strconv.Atoi(digits) // at most nine digits
	if p.planned || !p.declared && p.count != plan {
		p.close()
	}
	p.declared = true
	p.planned = true
	p.plan = plan
}

func (p *tapParser) point(m []string) {
	if m == nil {
		return
	}
	if m[1] == "" {
		complete := p.planned && p.count >= p.plan
		if complete || m[3] == "1" && !p.declared {
			p.close()
		}
		if m[3] == "" && (p.numbered || !p.declared && p.suite == "") {
			return
		}
		p.numbered = m[3] != ""
		p.count++
	}
	title := tapTitle.FindStringSubmatch(m[4])
	outcome := Passed
	switch {
	case tapDirective.MatchString(title[2]):
		outcome = Skipped
	case m[2] != "":
		outcome = Failed
	}
	name := tapDuration.ReplaceAllString(tapUnescape.Replace(strings.TrimSpace(title[1])), "")
	p.tree.add(p.found, len(m[1]), cmp.Or(name, "(no name)"), outcome)
	if scriptFile.MatchString(name) {
		p.tree.explain(p.comments.String()) // why a file did not load
	}
	p.comments = excerpt{}
}

// close ends a document.
func (p *tapParser) close() {
	if p.declared {
		runner := TAP
		if p.node {
			runner = Node
		}
		p.tree.report(p.found, runner, p.suite)
		if p.bailed || !p.planned || p.count < p.plan {
			p.found.addBroken(runner, p.suite, p.comments.String()+"The results end before their plan does.")
		}
	}
	*p = tapParser{found: p.found, suite: p.suite}
}
