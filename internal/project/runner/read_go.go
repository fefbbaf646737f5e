package runner

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxLogs bounds the tests and packages whose output is kept while they run.
const maxLogs = 2000

var (
	// Either may follow output that did not end its line.
	goStatus = regexp.MustCompile(`^(?:\S.*)?=== (RUN|PAUSE|CONT|NAME) +(\S*)$`)
	goResult = regexp.MustCompile(`^(.*)--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$`)

	goPackageEnd = regexp.MustCompile(`^(ok  |FAIL|\?   )\t(\S+)(?:\t| \[(build|setup) failed\]$)`)
	goMissing    = regexp.MustCompile(`^(stat |no Go files in |no required module provides |malformed import path |` +
		`pattern \S+: |directory \S+ |package \S+ is not in |package \S+: build constraints |cannot find )`)
	goOutcomes = map[string]Outcome{"PASS": Passed, "FAIL": Failed, "SKIP": Skipped}
)

// A goParser reads go test -v, and the same text inside go test -json.
type goParser struct {
	found *collector
	runs  map[string]*goRun // by package under -json; plain text names a package only at its end

	unbuilt  map[string]bool     // packages that failed before their tests ran
	errors   map[string]*excerpt // the compiler's words, by package
	building *excerpt
}

// A goRun is the output of one package so far.
type goRun struct {
	results  []result
	running  map[string]bool
	logs     map[string]*excerpt
	current  string // the test that is printing
	all      excerpt
	started  bool // a test was announced, so the output is verbose
	finished bool // the test binary gave its verdict
	timedOut bool
}

func newGoParser(found *collector) *goParser {
	return &goParser{found: found, runs: map[string]*goRun{}, unbuilt: map[string]bool{}, errors: map[string]*excerpt{}}
}

// line reports whether only -v has caused the line.
func (p *goParser) line(line string) (noise bool) {
	var event struct{ Action, Package, Output string }
	if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &event) != nil || event.Action == "" {
		p.diagnosticOnStdout(line)
		return p.text("", line)
	}
	output := strings.TrimSuffix(event.Output, "\n")
	switch event.Action {
	case "output":
		p.text(event.Package, output)
	case "build-output":
		p.diagnostic(output)
	}
	return false
}

// diagnosticOnStdout serves a line that ends in 2>&1.
func (p *goParser) diagnosticOnStdout(line string) {
	if run := p.runs[""]; run == nil || !run.started {
		p.diagnostic(line)
	}
}

// diagnostic reads what the compiler prints, under "# package".
func (p *goParser) diagnostic(line string) {
	heading, isHeading := strings.CutPrefix(line, "# ")
	switch {
	case isHeading:
		name, _, _ := strings.Cut(clip(heading, maxName), " ")
		name = strings.TrimSuffix(strings.Trim(name, "[]"), "_test")
		p.building = logOf(p.errors, name)
	case goPackageEnd.MatchString(line):
		p.building = nil
	case p.building != nil:
		p.building.add(line)
	}
}

// logOf returns the named excerpt. Past the limit it is one that is not kept.
func logOf(logs map[string]*excerpt, name string) *excerpt {
	log := logs[name]
	if log == nil {
		log = &excerpt{}
	}
	if len(logs) < maxLogs {
		logs[name] = log
	}
	return log
}

func (p *goParser) text(key, line string) (noise bool) {
	run := p.runs[key]
	if run == nil {
		if len(p.runs) >= maxLogs/10 {
			p.found.cut = true
			return false
		}
		run = &goRun{running: map[string]bool{}, logs: map[string]*excerpt{}}
		p.runs[key] = run
	}
	if m := goPackageEnd.FindStringSubmatch(line); m != nil {
		delete(p.runs, key)
		p.endPackage(run, m[2], m[1] == "FAIL", m[3] != "")
		return false
	}
	if m := matchIfHas(goStatus, line, "=== "); m != nil {
		run.current = clip(m[2], maxName)
		if m[1] == "RUN" && p.found.hold(run.current) {
			run.running[run.current] = true
			run.started = true
			run.finished = false
		}
		return true
	}
	if m := matchIfHas(goResult, line, "--- "); m != nil {
		return p.result(run, m[1], clip(m[3], maxName), goOutcomes[m[2]])
	}
	if line == "PASS" || line == "FAIL" {
		run.finished = true
		run.current = ""
		return run.started && line == "PASS"
	}
	run.timedOut = run.timedOut || strings.HasPrefix(line, "panic: test timed out")
	run.all.add(line)
	if run.current != "" && (key == "" || len(run.logs) < maxLogs/100 || run.logs[run.current] != nil) {
		logOf(run.logs, run.current).add(line)
	}
	return false
}

// matchIfHas spares most lines a pattern that is slow to fail.
func matchIfHas(pattern *regexp.Regexp, line, part string) []string {
	if !strings.Contains(line, part) {
		return nil
	}
	return pattern.FindStringSubmatch(line)
}

// result takes a test's verdict, unless a test has only logged another run's.
func (p *goParser) result(run *goRun, before, name string, outcome Outcome) (noise bool) {
	inPlace := before == strings.Repeat("    ", strings.Count(name, "/"))
	quietFailure := !run.started && outcome == Failed && inPlace
	if !run.running[name] && !quietFailure || !p.found.hold(name) {
		return false
	}
	p.found.terse = p.found.terse || quietFailure
	delete(run.running, name)
	run.results = append(run.results, result{test: Test{Name: name}, outcome: outcome})
	run.current = name
	if outcome != Failed {
		delete(run.logs, name)
		run.current = ""
	}
	return outcome != Failed
}

func (p *goParser) endPackage(run *goRun, importPath string, failed, unbuilt bool) {
	p.found.runners[Go] = true
	if unbuilt {
		if p.found.hold(importPath) {
			p.unbuilt[strings.Clone(importPath)] = true
		}
		return
	}
	suite := p.suite(importPath)
	anyFailed := false
	for _, r := range run.results {
		anyFailed = anyFailed || r.outcome == Failed
		p.found.add(Test{Go, suite, r.test.Name}, r.outcome, run.logs[r.test.Name].String())
	}
	// A test that ends the process, as with log.Fatal, gets no verdict.
	if failed && run.running[run.current] && !run.timedOut {
		test := Test{Go, suite, run.current}
		p.found.add(test, Failed, run.logs[run.current].String())
		p.found.add(test.Family(), Failed, "")
	}
	if len(run.running) > 0 || failed && (!run.finished || !anyFailed) {
		p.found.addBroken(Go, suite, run.all.String())
	}
}

// suite names a package by its folder where it can, since that is what a file's path can be matched with.
func (p *goParser) suite(importPath string) string {
	importPath = clip(importPath, maxName)
	for module := importPath; module != "." && module != "/"; module = path.Dir(module) {
		if dir, known := p.found.modules[module]; known {
			return strings.TrimSuffix("./"+path.Join(dir, "."+strings.TrimPrefix(importPath, module)), "/.")
		}
	}
	return importPath
}

func (p *goParser) close() {
	for _, key := range slices.Sorted(maps.Keys(p.runs)) {
		if run := p.runs[key]; run.started {
			run.timedOut = true
			p.endPackage(run, key, !run.finished, false)
		}
	}
	// A package may have failed for one that it imports.
	var others excerpt
	for _, name := range slices.Sorted(maps.Keys(p.errors)) {
		if text := p.errors[name].String(); strings.Contains(text, ".go:") {
			others.add(text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.unbuilt)) {
		text := p.errors[name].String()
		if text == "" {
			text = others.String()
		}
		if !strings.HasPrefix(name, ".") && !goMissing.MatchString(text) || strings.Contains(text, ".go:") {
			p.found.addBroken(Go, p.suite(name), text)
		}
	}
}
