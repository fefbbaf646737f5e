package report

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/policy"
)

func recordOf(run *recordtest.Run) Record {
	return Record{Status: run.Status, State: run.State, Passes: run.Passes}
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.4000s", part, text)
		}
	}
}

func TestReportOfABusyRun(t *testing.T) {
	run := recordtest.Busy(t)
	r := recordOf(run)
	r.Status.Status = record.Stopped
	r.Status.ExitReason = "max_cost"
	r.Status.Notional = true
	r.State.FinalCheck = &record.Check{Name: "final check", Command: "make e2e", Result: "exited 2", Output: "boom\n"}
	wantInOrder(t, r.Markdown(),
		"stopped: it reached the cost cap (max_cost)",
		"8 (1 proved, 1 checked, 1 claimed, 1 set aside, 2 open, 1 skipped, 1 debt)",
		"`make e2e` failed (exited 2)", "boom", "`api/testdata/key.pem`: line 1, private key",
		"`golang.org/x/time` (pass 3)", "`api/orders_test.go`: test edited, TestList",
		"`--allow-registries`", "**proved** · 1: Page", "verify: `go test ./api -run Paging`", "$0.99", "**checked**",
		"the agent's own verify, which proves nothing: `true`", "**claimed**", "(needs a person)",
		"a limit of 0", "## Blockers", "Sign outgoing webhooks (no verified tick", "## Debt", "Tidy", "spreadsheet",
		"ralph-box diff "+run.ID, "5 (3 landed, 1 gate refused, 1 check failed) in 47m00s",
		"$5.12 of $20.00 (notional", "own figure: $4.40", "57,640 in",
		"2 times; to allow it: `--allow-host hooks.example.com`", "git switch main && git merge ralph/orders-api",
		"git branch -D ralph/orders-api")
	wantNone(t, r.Markdown(), "never-landed")
	wantInOrder(t, r.Summary(),
		run.ID, "max_cost", "1 proved", "$5.12", "Final check: failed",
		"1 secret-shaped string, 1 new dependency, 1 change to tests")
}

func TestReportOfARunThatDidNothing(t *testing.T) {
	wantInOrder(t, Record{Status: record.Status{Status: record.Crashed}}.Markdown(),
		"crashed", "Not run.", "Passes:** none", "added no commit")
}

func TestReportFlagsVerifiedWorkWhoseLandingDidNotFinish(t *testing.T) {
	p := record.Pass{Commit: "b", Dependencies: []string{"left-pad"}}
	wantInOrder(t, Record{State: record.State{Landing: &record.Landing{Pass: &p}}}.Markdown(), "left-pad")
	kept := record.State{Kept: "r", Landed: record.Snapshot{Commit: "b"}}
	wantInOrder(t, Record{State: kept, Passes: []record.Pass{p}}.Markdown(), "left-pad", "git merge refs/ralph-box/r")
}

func TestReportKeepsTheFindingsOfARunThatEndedBeforeItsFixes(t *testing.T) {
	reviewed := record.State{Cycle: record.Cycle{Findings: []string{"a leak"}}}
	wantInOrder(t, Record{State: reviewed}.Markdown(), "## Open findings", "fixes unfinished: a leak")
}

func TestReportNamesNoHostPath(t *testing.T) {
	var r Record
	r.Status = record.Status{Repository: "/srv/ann's code/shop", RunDir: "/home/ann/.local/state/ralph-box/runs/1",
		Detail: "open /mnt/ann/key.txt: denied at unix:///run/user/ann/docker.sock",
		Fix:    "see /home/ann/.local/state/ralph-box/runs/1/log"}
	r.State.Warnings = []string{"/srv/ann's code/shop/a.go and /workspace/api/b.go"}
	r.State.Exceptions = []policy.Exception{{Name: "copy_in", Detail: "/opt/ann/one, /opt/ann/two"}}
	r.State.Config.Guard.HiddenTests = "/data/ann/hidden"
	r.State.Items = []record.Item{{Title: "Serve /api/users from /data/ann/hidden/x and /home/ann/notes"}}
	wantNone(t, r.Markdown()+r.Summary(), "/ann")
	wantInOrder(t, r.Markdown(), "…/key.txt", "Serve /api/users", "./a.go and /workspace/api/b.go")
}

func TestHiddenTestsShowOnlyTheirVerdict(t *testing.T) {
	run := recordtest.Bare(t)
	hidden := record.Check{Name: "hidden tests", Command: "SECRET", Result: "SECRET", Output: "SECRET"}
	r := recordOf(run)
	r.State.FinalCheck = &hidden
	r.Passes = []record.Pass{{Checks: []record.Check{hidden}}}
	d := r.Document()
	everyForm := r.Markdown() + pageOf(t, r, run) + r.Summary()
	wantNone(t, everyForm+fmt.Sprint(d.Passes, *d.FinalCheck), "SECRET")
	wantInOrder(t, r.Markdown(), "hidden tests failed")
}

// filled is a record in which a box chose every text, n times over.
func filled(s string, n int) Record {
	var r Record
	r.Status = record.Status{Status: record.Stopped, Detail: s, Fix: s}
	r.State = record.State{
		Branch: "ralph/x", Landed: record.Snapshot{Commit: "b"},
		FinalCheck: &record.Check{Command: s, Result: s, Output: s},
	}
	for i := range n {
		st := &r.State
		st.Items = append(st.Items,
			record.Item{ID: s, Title: s, State: plan.SetAside, Reason: s, Verify: s, Saved: "c", Said: s + "."},
			record.Item{Title: s, AgentAdded: true})
		st.Manual = append(st.Manual, s)
		st.Warnings = append(st.Warnings, s)
		st.Findings = append(st.Findings, record.Finding{Source: s, Item: s, Text: s})
		st.Blocked = append(st.Blocked, record.Blocked{What: s, Allow: s})
		r.Passes = append(r.Passes, record.Pass{
			ExitReason: record.Landed, Dependencies: []string{s + fmt.Sprint(i)},
			Evidence: record.Evidence{
				Doubts: []record.Doubt{{Kind: record.DoubtKind(s), Detail: s}}, Gaps: []string{s},
			},
			Summary: s, Notes: []string{s}, AgentError: s,
			Iteration: 1, Task: &record.Task{ID: s, Title: s},
			Checks: []record.Check{{Name: s, Output: s}}, Screenshots: []string{s},
			Notices: []policy.Notice{{Kind: policy.NoticeSecret, Path: s, Detail: s, Line: i}},
		})
	}
	return r
}

func TestReportIsBounded(t *testing.T) {
	entries := 500
	if testing.Short() {
		entries = 60
	}
	body := filled(strings.Repeat("word [x] ", 20), entries).Markdown()
	if len(body) > maxMarkdown {
		t.Errorf("%d bytes", len(body))
	}
	wantInOrder(t, body, "more, in `ralph-box report --json`", "## Cost", "git branch -D")
}

var (
	tag        = regexp.MustCompile(`</?(\w+|!)`)
	forgeWords = regexp.MustCompile(`(?i)(^|\W)@\w|\bfixes #\d|\[skip ci\]|\x1b`)
)

func checkInert(t *testing.T, s string) {
	body := filled(s, 1).Markdown()
	var page bytes.Buffer
	if err := goldmark.Convert([]byte(body), &page); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, m := range tag.FindAllStringSubmatch(page.String(), -1) {
		counts[m[1]]++
		if !slices.Contains(strings.Fields("h1 h2 p ul li strong code pre blockquote"), m[1]) {
			t.Fatalf("%q made the element %s:\n%s", s, m[1], body)
		}
	}
	if counts["h1"] != 2 || counts["h2"] != 2*17 || counts["blockquote"] > 2*3 || forgeWords.MatchString(body) {
		t.Fatalf("%q is not inert (%v):\n%s", s, counts, body)
	}
}

func TestBoxTextStaysText(t *testing.T) {
	pieces := []string{"`", "```", "~~~", "\n", "\r", " ", "# ", "## x", "- ", "1. ", "> ", "[a](b)", "![a](b)",
		"<img src=x>", "<!--", "<http://a.test>", "*", "_", "\\", "---",
		"@ann", "fixes", " #1", "[skip ci]", "\x1b[2J", "word", "&amp;", "Signed-off-by: x"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		var s strings.Builder
		for range 1 + random.IntN(6) {
			s.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkInert(t, s.String())
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("[a](b) `c` @d")
	f.Fuzz(checkInert)
}

func TestShellWordsSurviveTheCleanerAndTheShell(t *testing.T) {
	for _, name := range []string{
		"ralph/a-b.c", "ralph/it's", "ralph/$(echo);`echo`", "ralph/@ann", "ralph/fix#1", "ralph/<b>%s", "ralph/é```",
	} {
		out, err := exec.Command("sh", "-c", plain.Markdown("printf %s "+shellWord(name))).Output()
		if err != nil || string(out) != name {
			t.Errorf("%q came out as %q, %v", name, out, err)
		}
	}
}

func TestAbandoningUndoesOnlyThisRun(t *testing.T) {
	for want, s := range map[string]record.State{
		"git branch -f ralph/x abc":          {Tip: "abc", Origin: "main"},
		"git reset --keep abc":               {Tip: "abc", Origin: "ralph/x"},
		"git update-ref -d refs/ralph-box/r": {Kept: "refs/ralph-box/r"},
	} {
		s.Branch = "ralph/x"
		s.Landed.Commit = "def"
		wantInOrder(t, Record{State: s}.Markdown(), "## To abandon", want)
		wantNone(t, Record{State: s}.Markdown(), "branch -D")
	}
}

func BenchmarkMarkdown(b *testing.B) {
	r := filled("An item with an ordinary title", 10_000)
	for b.Loop() {
		r.Markdown()
	}
}
