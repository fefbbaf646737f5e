package runner

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
)

// A record is a line that a hook wrote.
type record struct {
	Runner                   Name
	Event, Suite, Name, Text string
}

// A recordParser reads what the hooks in pytest, Jest and Vitest wrote.
type recordParser struct {
	found   *collector
	running map[Test]bool
	files   map[string]bool // the base names of the files that records came from
}

func newRecordParser(found *collector) *recordParser {
	return &recordParser{found: found, running: map[Test]bool{}, files: map[string]bool{}}
}

func (p *recordParser) line(line []byte) {
	var r record
	if json.Unmarshal(line, &r) != nil || !slices.Contains([]Name{Pytest, Jest, Vitest}, r.Runner) {
		p.found.cut = true
		return
	}
	test := Test{r.Runner, clip(p.found.relative(r.Suite), maxName), clip(r.Name, maxName)}
	p.found.runners[r.Runner] = true
	if file := path.Base(test.Suite); !p.files[file] && p.found.hold(test.Suite) {
		p.files[file] = true
	}
	switch r.Event {
	case "begin":
		if p.found.hold(test.Suite + test.Name) {
			p.running[test] = true
		}
	case "end":
		delete(p.running, test)
	case "broken":
		p.found.addBroken(r.Runner, test.Suite, r.Text)
	case "passed":
		p.found.add(test, Passed, "")
	case "skipped":
		p.found.add(test, Skipped, "")
	case "failed":
		p.found.add(test, Failed, r.Text)
		delete(p.running, test)
	}
}

func (p *recordParser) endFile() {
	for _, test := range slices.SortedFunc(maps.Keys(p.running), compare) {
		p.found.addBroken(test.Runner, test.Suite, "The run ended in the middle of "+test.Name+".")
	}
	clear(p.running)
}
