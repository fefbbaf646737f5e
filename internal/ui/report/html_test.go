package report

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func pageOf(t *testing.T, r Record, run *recordtest.Run) string {
	t.Helper()
	var page strings.Builder
	if err := r.HTML(t.Context(), &page, run.Run, run.Env); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestPageOfABusyRun(t *testing.T) {
	run := recordtest.Busy(t)
	page := pageOf(t, recordOf(run), run)
	wantInOrder(t, page,
		"proved", "<h2>Timeline", "$0.99", `id="pass-1"`, `<span class="del">-func List()`,
		`src="data:image/png;base64,`, "it defines the check", "TestExportQuotesCommas", "&lt;script&gt;",
		"set aside: 2: Sign", "half done", "1 allowed, 1 refused", "hooks.example.com")
	wantNone(t, page, "<script", "\x1b", "ZgotmplZ", run.Store.Dir, run.Repo.Dir)

	_, style, _ := strings.Cut(page, "<style>")
	style, _, _ = strings.Cut(style, "</style>")
	sum := sha256.Sum256([]byte(style))
	digest := base64.StdEncoding.EncodeToString(sum[:])
	wantInOrder(t, html.UnescapeString(page), "default-src 'none'; img-src data:; style-src 'sha256-"+digest+"'")
}

func TestPageKeepsBoxTextAsText(t *testing.T) {
	run := recordtest.Bare(t)
	hostile := filled("\"></pre><iframe src=x>\x1b[2J\u202e", 1)
	wantNone(t, pageOf(t, hostile, run), "<iframe", "\x1b", "\u202e", run.Store.Dir)
}

func TestPageInlinesOnlyPicturesOfTheRun(t *testing.T) {
	run := recordtest.Bare(t)
	const png = "\x89PNG\r\n\x1a\n"
	outside := filepath.Join(run.Store.Dir, "outside.png")
	for _, err := range []error{os.WriteFile(outside, []byte(png), 0o600), os.Symlink(outside, run.Path("link.png")),
		run.Save("drawing.png", []byte("<svg/>")),
		run.Save("huge.png", append([]byte(png), make([]byte, maxPicture)...))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	names := []string{"../../outside.png", "link.png", "drawing.png", "huge.png"}
	page := pageOf(t, Record{Passes: []record.Pass{{Screenshots: names}}}, run)
	wantNone(t, page, "<img")
	wantInOrder(t, page, "outside.png not shown", "link.png not shown", "neither a PNG", "too large")
}

func TestPageBoundsDiffs(t *testing.T) {
	run := recordtest.Busy(t)
	repo, err := git.OpenPrivate(t.Context(), run.Path(record.PrivateRepo), run.Env)
	if err != nil {
		t.Fatal(err)
	}
	big := []byte(strings.Repeat("a long enough line of text\n", 60_000))
	tree, err := repo.Edit(t.Context(), run.State.Baseline, git.Set("big.txt", big))
	if err != nil {
		t.Fatal(err)
	}
	page := pageOf(t, Record{Passes: []record.Pass{{Parent: run.State.Baseline, Commit: tree}}}, run)
	wantInOrder(t, page, "a long enough line", "Cut short here")
	if len(page) > 2*maxDiff {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestTimelineHasARowForEachLane(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	pass := func(n, lane, from, to int, outcome record.Outcome) record.Pass {
		return record.Pass{
			Iteration: n, Lane: lane, ExitReason: outcome, Step: "build",
			Task:      &record.Task{Title: fmt.Sprint("Item ", n)},
			StartedAt: start.Add(time.Duration(from) * time.Minute),
			EndedAt:   start.Add(time.Duration(to) * time.Minute),
		}
	}
	passes := []record.Pass{pass(2, 2, 1, 4, record.Landed), pass(1, 1, 0, 10, record.SentBack), pass(3, 2, 5, 8, "")}
	wantInOrder(t, pageOf(t, Record{Passes: passes}, recordtest.Bare(t)),
		"<td>1</td>", `x="0.00%" width="100.00%"`, "sent back: Item 1",
		"<td>2</td>", `x="10.00%" width="30.00%"`, "Item 2", `x="50.00%"`, "Item 3",
		"<td>Item 1</td>", "<td>Item 2</td>", `id="pass-1"`, `id="pass-2"`)
}
