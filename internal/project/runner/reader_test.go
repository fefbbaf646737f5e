package runner

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

func read(stdout string) (Results, string) {
	var shown bytes.Buffer
	r := NewReader(&shown, io.Discard)
	fmt.Fprint(r.Stdout(), stdout)
	return r.Close(), shown.String()
}

func dumped(name, text string) string {
	return marker + "file " + name + "\n" + text + marker + "end\n"
}

const junit = `<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuites><testsuite name="Cart"><testcase name="adds()"/><testcase classname="a.B" name="later"><skipped/></testcase>
<testcase name="throws"><error message="boom &#27;[31m">trace</error></testcase></testsuite></testsuites>`

const junitResults = "passed adds() (Cart)\nfailed throws (Cart)\nskipped later (a.B)"

var samples = map[string]struct{ stdout, want string }{
	"TAP, plan first": {"1..3\nok 1 - a\nok\nnot ok 2 b\nok 3 c # SKIP\nok 4 stray\n", "passed a\nfailed b\nskipped c"},
	"TAP, plan last":  {"ok 1 stray\nok 1 a in 3ms\nnot ok 2 b # TODO x\n1..2\n", "passed a\nskipped b"},
	"TAP, nested": {
		"TAP version 14\n    ok 1 - in\n    1..1\nok 1 - out # time=3ms\nnot ok 2\n1..2\n",
		"failed (no name)\npassed out > in"},
	"TAP, cut short":    {"1..2\nok 1 a\n", "passed a\nbroken TAP"},
	"TAP, twice":        {"1..1\nok 1 a\n1..2\nnot ok 1 a\nok 2 b\n", "failed a\npassed b"},
	"TAP, in a file":    {dumped("a.tap", "\ufeffok 1 a\r\n1..1"), "passed a (a.tap)"},
	"no TAP":            {"ok\nok 200\nok 1 done\nok  \tpkg\t0.1s\n", ""},
	"ticks of mocha":    {"  ✔ adds (3ms)\n  1 passing\n", ""},
	"another's running": {"running 3 tests\n", ""},
	"JUnit":             {"no end of line" + dumped("a.xml", junit), junitResults},
	"JUnit in UTF-16": {
		dumped("a.xml", "\xff\xfe"+strings.Join(strings.Split(junit, ""), "\x00")+"\x00"), junitResults},
	"JUnit, torn":     {dumped("a.xml", `<testsuite><testcase name="a"/><testc`), "passed a\nbroken a.xml"},
	"Go, not verbose": {"--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tm/a\t0.1s\n", "failed TestA (a)"},
	"Go, timed out":   {"=== RUN   TestA\npanic: test timed out after 1s\nFAIL\tm/a\t1.0s\n", "broken m/a"},
	"Go, a module below the root": {
		marker + "module m api/go.mod\n=== RUN   TestA\nx--- PASS: TestA (0.00s)\nPASS\nok  \tm\t0.1s\n",
		"passed TestA (api)"},
	"cargo, not wrapped": {
		"running 2 tests\n. 1/2\nb --- FAILED\ntest a ... ok\ntest result: FAILED. 1 passed\n", "passed a\nfailed b"},
	"a record": {
		marker + "root /w\n" + marker + "records x\n" +
			`{"runner":"Jest","event":"failed","suite":"/w/a.js","name":"a"}` + "\n" + marker + "end\n",
		"failed a (a.js)"},
}

func TestSamplesReadAlikeHoweverTheyAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, sample := range samples {
		whole, shownWhole := read(sample.stdout)
		if got := summary(whole); got != sample.want || whole.Cut || strings.Contains(shownWhole, "<test") {
			t.Errorf("%s: got\n%s\nwant\n%s\nshown %q", name, got, sample.want, shownWhole)
		}
		for range 10 {
			var shown bytes.Buffer
			r := NewReader(&shown, io.Discard)
			for rest := sample.stdout; rest != ""; {
				n := 1 + random.IntN(min(len(rest), 9))
				fmt.Fprint(r.Stdout(), rest[:n])
				rest = rest[n:]
			}
			if got := r.Close(); !reflect.DeepEqual(got, whole) || shown.String() != shownWhole {
				t.Fatalf("%s in pieces: %+v, %q", name, got, &shown)
			}
		}
	}
}

func TestOutputIsPassedOnAsItComes(t *testing.T) {
	var out, errOut bytes.Buffer
	r := NewReader(&out, &errOut)
	long := strings.Repeat("x", 3*maxLine) + "\x1e\n..."
	var writers sync.WaitGroup
	writers.Go(func() { fmt.Fprint(r.Stdout(), long) })
	writers.Go(func() { fmt.Fprint(r.Stderr(), "building") })
	writers.Wait()
	if out.String() != long || errOut.String() != "building" {
		t.Errorf("before the end: %d of %d bytes, and %q", out.Len(), len(long), &errOut)
	}
}

func TestPastALimitTheResultsSayThatTheyAreCut(t *testing.T) {
	deep := ""
	for depth := maxDepth + 2; depth >= 0; depth-- {
		deep += strings.Repeat(" ", depth) + "ok 1 a\n"
	}
	for name, stdout := range map[string]string{
		"deep XML":         dumped("a.xml", strings.Repeat("<a>", maxDepth+1)),
		"deep TAP":         "1..1\n" + deep,
		"a dump that ends": marker + "file a.xml\n<testsuite>",
		"a long record":    marker + "records a\n" + strings.Repeat("x", 2*maxLine) + marker + "end\n",
	} {
		if got, _ := read(stdout); !got.Cut {
			t.Errorf("%s is not cut", name)
		}
	}
	many := newCollector()
	for i := range maxTests + 1 {
		many.add(Test{TAP, "", fmt.Sprint(i)}, Passed, "")
	}
	if !many.cut || len(many.tests) != maxTests {
		t.Errorf("%d tests are kept", len(many.tests))
	}
	large := newCollector()
	if !large.hold(strings.Repeat("x", maxLine)) || large.cut {
		t.Error("no room at the start")
	}
	large.held = maxHeld
	large.add(Test{TAP, "", "a"}, Passed, "")
	if !large.cut || len(large.tests) != 0 {
		t.Error("names are kept without limit")
	}
}

func TestEachFailureGetsAFairShare(t *testing.T) {
	stdout := "1..30\nnot ok 1 loud\n# first\n" + strings.Repeat("# noise\n", 5000) + "# last\n"
	for i := 2; i <= 30; i++ {
		stdout += fmt.Sprintf("not ok %d quiet %d\n# why %d\n", i, i, i)
	}
	got, _ := read(stdout)
	for _, want := range []string{"--- loud\n# first", "# last", "--- quiet 20\n# why 20", "and 10 more"} {
		if !strings.Contains(got.Failures, want) {
			t.Errorf("%q is not in\n%s", want, got.Failures)
		}
	}
	checkSound(t, got)
}

func checkSound(t *testing.T, r Results) {
	t.Helper()
	if len(r.Failures) > maxFailures || !utf8.ValidString(r.Failures) {
		t.Errorf("Failures has %d bytes: %q", len(r.Failures), r.Failures)
	}
	for test, outcome := range r.Tests {
		if test.Name == "" || len(test.Name) > maxName || len(test.Suite) > maxName || outcome == Absent {
			t.Errorf("%#v is %v", test, outcome)
		}
	}
}

func readBoth(t *testing.T, output string) {
	r := NewReader(io.Discard, io.Discard)
	fmt.Fprint(r.Stderr(), output)
	fmt.Fprint(r.Stdout(), output)
	checkSound(t, r.Close())
}

const moreLines = "  ---\n  duration_ms: 1\n  ...\n# Subtest: a\n# duration_ms 1\n▶ a\n  ✖ b (1ms)\n✖ a.js (1ms)\n" +
	"ℹ duration_ms 1\n✖ failing tests:\n= short test summary info =\nFAILED a.py::b[\xff] - c\nERROR a.py\n# m\n" +
	"FAIL\tm [build failed]\n---- b stdout ----\n     Running tests/a.rs (t/a-1f)\n" +
	`{"Action":"output","Package":"m","Output":"=== RUN   TestA\n"}` + "\n"

func TestShuffledOutputGivesSoundResults(t *testing.T) {
	all := moreLines
	for _, sample := range samples {
		all += sample.stdout + "\n"
	}
	lines := strings.SplitAfter(all, "\n")
	slices.Sort(lines)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var output strings.Builder
		for range 40 {
			output.WriteString(lines[random.IntN(len(lines))])
		}
		readBoth(t, output.String())
	}
}

func FuzzReader(f *testing.F) {
	f.Add(moreLines)
	for _, sample := range samples {
		f.Add(sample.stdout)
	}
	f.Fuzz(readBoth)
}
