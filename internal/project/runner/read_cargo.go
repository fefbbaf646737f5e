package runner

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	cargoTarget   = regexp.MustCompile(`^ +(?:Running (?:unittests )?(\S+) \(.*/(\w+)-[0-9a-f]+\)|Doc-tests (\S+))$`)
	cargoStart    = regexp.MustCompile(`^running \d+ tests?$`)
	cargoTest     = regexp.MustCompile(`^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)$`)
	cargoQuiet    = regexp.MustCompile(`^(.+) --- FAILED$`)
	cargoOutput   = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoVerdict  = regexp.MustCompile(`^(ok|FAILED|ignored)($|, | <)`)
	cargoUnbuilt  = regexp.MustCompile("^error: could not compile `[^`]+`( \\(.*test.*\\))?")
	doctestLine   = regexp.MustCompile(` ?\(line \d+\)`)
	cargoOutcomes = map[string]Outcome{"ok": Passed, "FAILED": Failed, "ignored": Skipped}
)

// A cargoParser reads what Rust's test harness prints. Targets are known only where cargo's own lines come on the
// same stream, since the order between two streams is chance.
type cargoParser struct {
	found   *collector
	testing bool // cargo test was called
	suite   string
	open    bool   // between "running" and "test result"
	waiting string // a test whose verdict comes after its output
	printed string // the failed test whose output is being read
	output  excerpt
	errors  excerpt // from the compiler's first error on
}

func (p *cargoParser) start() {
	p.close()
	p.testing = true
	p.found.runners[Cargo] = true
}

func (p *cargoParser) diagnostic(line string) {
	if len(p.errors.text) > 0 || strings.HasPrefix(line, "error") {
		p.errors.add(line)
	}
	if m := cargoUnbuilt.FindStringSubmatch(line); m != nil && (p.testing || m[1] != "") {
		p.found.addBroken(Cargo, "", p.errors.String())
	}
}

func (p *cargoParser) line(line string) {
	if m := cargoTarget.FindStringSubmatch(line); m != nil {
		p.close()
		p.suite = m[2] + m[3] + ":" + cmp.Or(m[1], "doc")
		return
	}
	switch {
	case p.printed == "" && cargoStart.MatchString(line):
		p.close()
		p.open = true
	case !p.open:
		p.diagnostic(line)
	case strings.HasPrefix(line, "test result: "):
		p.endOutput()
		p.open = false
		p.found.runners[Cargo] = true
	case line == "failures:" || line == "successes:":
		p.endOutput()
	case cargoOutput.MatchString(line):
		p.endOutput()
		p.printed = cargoOutput.FindStringSubmatch(line)[1]
	case p.printed != "":
		p.output.add(line)
	default:
		p.progress(line)
	}
}

func (p *cargoParser) progress(line string) {
	verdict := line
	if m := cargoTest.FindStringSubmatch(line); m != nil {
		p.found.runners[Cargo] = true
		p.waiting = m[1]
		verdict = m[2]
	} else if m := matchIfHas(cargoQuiet, line, " --- "); m != nil {
		p.waiting = m[1]
		verdict = "FAILED"
	}
	m := cargoVerdict.FindStringSubmatch(verdict)
	if m == nil {
		p.output.add(line)
		return
	}
	if p.waiting != "" {
		p.found.add(p.test(p.waiting), cargoOutcomes[m[1]], "")
		p.waiting = ""
	}
}

func (p *cargoParser) test(name string) Test {
	name = strings.TrimSuffix(doctestLine.ReplaceAllString(name, ""), " -")
	return Test{Cargo, clip(p.suite, maxName), clip(name, maxName)}
}

func (p *cargoParser) endOutput() {
	if test := p.test(p.printed); p.found.tests[test] == Failed {
		p.found.explain(test, p.output.String())
	}
	p.printed = ""
	p.output = excerpt{}
}

// close ends a target that printed no result. Other programs print "running 3 tests" too.
func (p *cargoParser) close() {
	if p.open && (p.suite != "" || p.found.runners[Cargo]) {
		p.found.addBroken(Cargo, p.suite, p.output.String())
	}
	p.endOutput()
	p.open = false
	p.waiting = ""
}
