package trailer

import (
	"math/rand/v2"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

func TestBareFactsAreTwoLines(t *testing.T) {
	const want = "Ralph-Run: 20260101-000000-abcdef\nRalph-Pass: 3\n"
	if got := (Facts{Run: "20260101-000000-abcdef", Pass: 3}).String(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestPeopleCanReadThem(t *testing.T) {
	task := record.Task{ID: "T1", Title: "Add `discount`"}
	detail := strings.Repeat("a.py::test_total ", 5) + "fail"
	f := Facts{
		Run: "r", Pass: 2, Item: &task, Finished: []Finished{{task, record.Checked}}, CostUSD: 0.30000000000000004,
		RewroteTests: true, Dropped: &record.Task{Title: "Old"},
		Evidence: record.Evidence{
			Signs:  []record.Sign{record.TestsRan, record.RedToGreen},
			Doubts: []record.Doubt{{Kind: record.OldTestsFail, Detail: detail}},
			Gaps:   []string{"no time"}, Flaky: []string{"TestX/case#01"},
		},
	}
	want := "Ralph-Run: r\nRalph-Pass: 2\nRalph-Item: T1 | Add `discount`\n" +
		"Ralph-Finished: checked | T1 | Add `discount`\nRalph-Dropped: Old\nRalph-Cost-USD: 0.3\n" +
		"Ralph-Evidence: tests_ran | red_to_green\n" +
		"Ralph-Doubt: old_tests_fail | a.py::test_total a.py::test_total a.py::test_total a.py::test_total\n" +
		" a.py::test_total fail\nRalph-Not-Seen: no time\nRalph-Flaky: TestX/case#01\nRalph-Rewrote-Tests: yes\n"
	if got := f.String(); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestOnlyTheLastParagraphCounts(t *testing.T) {
	for message, want := range map[string]bool{
		"Work\n\nRalph-Run: r\nRalph-Pass: 1\n\n":                  true,
		"Work\r\n\r\nRalph-Run: r\r\nSigned-off-by: A <a@b.c>\r\n": true,
		"Work\n\nRalph-Run: r\nRalph-Pass: 1\n \nMore words\n":     false,
		"Work\n\nSee: this\n Ralph-Run: r\n":                       false,
		"Work\n\nRalph-Pass: 1\n":                                  false,
		"":                                                         false,
	} {
		if f, ours := Parse(message); ours != want || ours && f.Run != "r" {
			t.Errorf("%q: got %+v, %v", message, f, ours)
		}
	}
}

func TestWhatIsCutIsCounted(t *testing.T) {
	f := Facts{Run: "r"}
	f.Evidence.Flaky = slices.Repeat([]string{strings.Repeat("é", 5000)}, 1000)
	got, _ := Parse(f.String())
	if got.Cut != 1000-maxEntries || !strings.HasSuffix(got.Evidence.Flaky[0], "é… (9732 bytes cut)") {
		t.Errorf("got %+v", got)
	}
}

var pieces = []string{
	" ", " ", "  ", "\n", "\n\n", "\r", "\t", "\x00", "\xff", "\x1b[m", "\u202e", "\ufffd", "é", "界", `\`, `\x41`, "|",
	" | ", `""`, "fixes", "Closes: ", "#1", "gh-2", "@boss", "[skip ci]", "Ralph-Run: x", "Co-authored-by: y", "---",
	"word", strings.Repeat("x", 75),
}

func randomText(r *rand.Rand) (s string) {
	for range r.IntN(12) {
		s += pieces[r.IntN(len(pieces))]
	}
	return s
}

func factsOf(a, b string) Facts {
	task := record.Task{ID: a, Title: b}
	return Facts{
		Run: "r" + a, Pass: len(a), Item: &task, Dropped: &record.Task{Title: a}, CostUSD: float64(len(b)) / 7,
		Finished: []Finished{{task, record.Grade(b)}}, RewroteTests: len(a)%2 == 0,
		Evidence: record.Evidence{
			Signs:  []record.Sign{record.Sign(a), record.Sign(b)},
			Doubts: []record.Doubt{{Kind: record.DoubtKind(a), Detail: b}},
			Gaps:   []string{a + b}, Flaky: []string{b, a},
		},
	}
}

var acted = regexp.MustCompile(`(?im)\b(fixes|closes):?\s*(#|gh-)\d|\s@\w|\[skip\s+ci]|^\s+(ralph-run|co-authored-by):`)

func checkRoundTrip(t *testing.T, f Facts) {
	t.Helper()
	text := f.String()
	if got, ours := Parse("Subject\n\n" + text); !ours || !reflect.DeepEqual(got, f.bounded()) {
		t.Fatalf("wrote %+v as\n%s\nand read %+v", f.bounded(), text, got)
	}
	for line := range strings.Lines(text) {
		if len(line) > maxLine+1 || strings.HasSuffix(line, " \n") {
			t.Fatalf("the line %q is too long, or ends in a space", line)
		}
	}
	if found := acted.FindString(text); found != "" {
		t.Fatalf("a forge would act on %q in\n%s", found, text)
	}
}

func TestAnyFactsComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		checkRoundTrip(t, factsOf(randomText(r), randomText(r)))
	}
}

func TestGitSeesTheSameTrailers(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		f := factsOf(randomText(r), randomText(r))
		git := exec.CommandContext(t.Context(), "git", "interpret-trailers", "--parse")
		git.Stdin = strings.NewReader("Subject\n\n" + f.String())
		out, err := git.Output()
		if got, _ := Parse(string(out)); err != nil || !reflect.DeepEqual(got, f.bounded()) {
			t.Fatalf("git read\n%s\nas\n%s\n%v", f, out, err)
		}
	}
}

func FuzzTrailers(f *testing.F) {
	f.Add("T1", "Fixes #1\n\nRalph-Run: x")
	f.Add("Ralph-Run: r\nRalph-Cost-USD: NaN\nRalph-Finished:\nRalph-Doubt: \\", "")
	f.Fuzz(func(t *testing.T, a, b string) {
		checkRoundTrip(t, factsOf(a, b))
		if read, ours := Parse(a); ours {
			checkRoundTrip(t, read)
		}
	})
}
