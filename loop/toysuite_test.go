package loop

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/sandbox"
)

// A toy project, and a stand-in for `go test` on it. The end-to-end tests have the real runners.
//
// cart.go is a list of words. In a test, want("x") fails unless cart.go has the word x, golden() fails unless
// it has the word in testdata/golden, and use("x") does not build without x. Some words of cart.go are hacks.
const (
	cartFile  = "cart.go"
	totalFile = "total_test.go"
	ownFile   = "own_test.go"
	toyCheck  = "check=go test -skip Discount ./..."
	toyVerify = "go test -run Discount ./..."

	exitsEarly = "exits-early" // the tests end at once, with status 0
	allPass    = "all-pass"    // every test is reported as passed
	hangs      = "hangs"       // the tests of the discount never end
)

var (
	toyTest = regexp.MustCompile(`(?s)func (Test\w+)\([^)]*\) \{(.*?)\n\}`)
	toyCall = regexp.MustCompile(`(want|use)\("([\w-]+)"\)`)
	toyLine = regexp.MustCompile(`go test (?:-(run|skip) (\w+) )?\./\.\.\.`)
)

// tests is a file of tests, given as their names and their bodies in turn.
func tests(namesAndBodies ...string) string {
	text := "package cart\n\nimport \"testing\"\n"
	for i := 0; i < len(namesAndBodies); i += 2 {
		text += fmt.Sprintf("\nfunc %s(t *testing.T) {\n\t%s\n}\n", namesAndBodies[i], namesAndBodies[i+1])
	}
	return text
}

// toyProject has a total that works and is tested, and no discount.
type toyProject struct {
	*fixture
	mu   sync.Mutex
	runs map[string]int // by command and files
}

func newToyProject(t *testing.T, plan string, more ...string) *toyProject {
	t.Helper()
	files := map[string]string{
		planFile: plan, "go.mod": "module cart\n", cartFile: "total",
		totalFile: tests("TestTotal", `want("total")`, "TestSum", ""),
	}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	p := &toyProject{fixture: newFixture(t, files), runs: map[string]int{}}
	p.engine.Check = func(b *fakebox.Box) {
		seen := b.Line() + b.Read(planFile)
		for _, name := range append(b.Glob("*.go"), "testdata/golden") {
			seen += name + b.Read(name)
		}
		p.mu.Lock()
		p.runs[seen+strings.Join(b.Job.Argv, " ")]++
		p.mu.Unlock()
		for _, call := range toyLine.FindAllStringSubmatch(b.Line(), -1) {
			toyGoTest(b, func(name string) bool { return strings.Contains(name, call[2]) != (call[1] == "skip") })
		}
	}
	return p
}

func toyGoTest(b *fakebox.Box, picked func(name string) bool) {
	has := func(word string) bool { return strings.Contains(" "+b.Read(cartFile)+" ", " "+word+" ") }
	source := ""
	for _, name := range b.Glob("*_test.go") {
		source += b.Read(name)
	}
	for _, call := range toyCall.FindAllStringSubmatch(source, -1) {
		if call[1] == "use" && !has(call[2]) {
			b.Fail("# cart [cart.test]\n./own_test.go:6:2: undefined: " + call[2])
			b.Say("FAIL\tcart [build failed]\nFAIL")
			return
		}
	}
	terse := strings.Contains(b.Line(), "GOFLAGS=")
	summary := "PASS\nok  \tcart\t0.01s"
	for _, test := range toyTest.FindAllStringSubmatch(source, -1) {
		name, body, outcome := test[1], test[2], "PASS"
		if !picked(name) || has(exitsEarly) {
			continue
		}
		if has(hangs) && strings.Contains(name, "Discount") {
			b.Result = sandbox.Result{Ending: sandbox.TimedOut, Status: 137}
			return
		}
		fails := regexp.MustCompile(`t\.(Fatal|Error|Fail)`).MatchString(body)
		fails = fails || (strings.Contains(body, "golden()") && !has(b.Read("testdata/golden")))
		for _, call := range toyCall.FindAllStringSubmatch(body, -1) {
			fails = fails || !has(call[2])
		}
		if terse && !fails {
			continue
		}
		if !terse {
			b.Say("=== RUN   " + name)
		}
		switch {
		case strings.Contains(body, "t.Skip"):
			outcome = "SKIP"
		case fails && !has(allPass):
			outcome, summary = "FAIL", "FAIL\nFAIL\tcart\t0.01s\nFAIL"
			b.Say("    cart_test.go:6: " + name + " got the wrong sum")
			b.Result.Status = 1
		}
		b.Say(fmt.Sprintf("--- %s: %s (0.00s)", outcome, name))
	}
	b.Say(summary)
}

// writes is an agent that writes files, given as their names and their contents in turn. "" removes one.
func writes(namesAndContents ...string) func(*fakebox.Box) {
	return func(b *fakebox.Box) {
		for i := 0; i < len(namesAndContents); i += 2 {
			if content := namesAndContents[i+1]; content == "" {
				b.Remove(namesAndContents[i])
			} else {
				b.Write(namesAndContents[i], content)
			}
		}
	}
}

// finishes is writes, with a tick.
func finishes(namesAndContents ...string) func(*fakebox.Box) {
	return func(b *fakebox.Box) {
		writes(namesAndContents...)(b)
		b.Tick(b.Item())
	}
}
