package recordtest

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/policy"
)

// Binary is the content of logo.bin in Busy's unverified work.
const Binary = "\x00\x01\x02\x1b[31m\xff"

// Busy makes a run in its sixth pass, with some of everything: items of each
// grade, unverified work, an item set aside, notices, a screenshot and requests.
func Busy(t testing.TB) *Run {
	r := Bare(t)
	r.Repo = gittest.New(t)
	const orders = "package api\n\nfunc List() []Order {\n\treturn store.All()\n}\n"
	base := git.ID(r.Repo.Commit("Start", map[string]string{"api/orders.go": orders}))
	checkout, err := git.Open(t.Context(), r.Repo.Dir, r.Repo.Env)
	r.must(err)
	private, err := git.CreatePrivate(t.Context(), r.Path(record.PrivateRepo), checkout)
	r.must(err)
	r.must(private.Fetch(t.Context(), checkout, base))
	commit := func(parent git.ID, edits ...git.Edit) git.ID {
		tree, err := private.Edit(t.Context(), parent, edits...)
		r.must(err)
		author := git.Identity{Name: "Test", Email: "test@example.com"}
		id, err := private.Commit(t.Context(), tree, parent, "Work\n", author)
		r.must(err)
		return id
	}
	const pagedOrders = "package api\n\nfunc List(after Cursor, limit int) []Order {\n" +
		"\treturn store.After(after, min(limit, 100))\n}\n"
	paged := commit(base, git.Set("api/orders.go", []byte(pagedOrders)))
	aside := commit(paged, git.Set("api/webhook.go", []byte("package api // webhooks, half done\n")))
	limited := commit(paged, git.Set("api/limit.go", []byte("package api\n\nvar limiter = rate.NewLimiter(10, 20)\n")))
	work := commit(limited,
		git.Set("api/export.go", []byte("package api // \x1b[2Jexport <script>alert(1)</script>\r\n")),
		git.Set("logo.bin", []byte(Binary)))

	s := &r.State
	s.Approved = true
	s.Branch = "ralph/orders-api"
	s.Origin = "main"
	s.Fork = base
	s.Baseline = base
	s.Agent = "claude (sonnet)"
	s.Config.Work.Check = "go test ./..."
	s.Landed.Commit = limited
	s.Work.Commit = work
	s.Items = []record.Item{
		{ID: "1", Title: "Page the orders list by cursor", State: plan.Done, Grade: record.Proved,
			Pass: 1, Commit: paged, Verify: "go test ./api -run Paging"},
		{ID: "2", Title: "Sign outgoing webhooks", State: plan.SetAside, Reason: "no verified tick in 3 passes",
			Saved: aside},
		{ID: "3", Title: "Rate-limit each API key", State: plan.Done, Grade: record.Checked,
			Pass: 3, Commit: limited, Verify: "true", OwnVerify: true},
		{ID: "4", Title: "Return 404 for an unknown order", State: plan.Done, Grade: record.Claimed,
			Pass: 4, Commit: limited},
		{ID: "5", Title: "Export orders as CSV", State: plan.Open},
		{ID: "6", Title: "Rotate the production keys", State: plan.Skipped, Reason: "needs a person"},
		{ID: "7", Title: "Filter orders by status", State: plan.Open},
		{ID: "8", Title: "Tidy the store's errors", State: plan.Open, AgentAdded: true},
	}
	s.Manual = []string{"Open an export in a spreadsheet"}
	s.Findings = []record.Finding{{Source: "edge cases", Item: "1", Text: "a limit of 0 returns every order"}}
	s.Exceptions = []policy.Exception{
		{Name: "allow_registries", Risk: "a request's path can carry data out, and install scripts reach the check"},
	}
	s.Blocked = []record.Blocked{
		{What: "CONNECT hooks.example.com:443", Allow: "--allow-host hooks.example.com", Count: 2},
	}

	green := record.Check{
		Name: "check", Command: "go test ./...", Green: true, Result: "exited 0", Seconds: 4,
		Output: "ok  \tshop/api\t0.412s\n",
	}
	red := record.Check{Name: "check", Command: "go test ./...", Result: "exited 1", Seconds: 4,
		Output: "--- FAIL: TestExportQuotesCommas (0.00s)\n    export_test.go:31: got 4 columns, want 3\n" +
			"FAIL\tshop/api\t0.398s\n"}
	r.Passes = []record.Pass{
		{ExitReason: record.Landed, Grade: record.Proved, Parent: base, Commit: paged,
			Checks: []record.Check{green}, Screenshots: []string{"screenshots/orders.png"},
			Summary: "List now takes a cursor and a limit.",
			Notices: []policy.Notice{
				{Kind: policy.NoticeTestEdited, Path: "api/orders_test.go", Detail: "TestList"},
			}},
		{ExitReason: record.Refused, Parent: paged, Commit: aside, Dependencies: []string{"example.com/never-landed"},
			Refusals: []policy.Refusal{{Rule: policy.RuleProtected, Path: "Makefile", Reason: "it defines the check"}}},
		{ExitReason: record.Landed, Grade: record.Checked, Parent: paged, Commit: limited,
			Checks:       []record.Check{green, {Name: "hidden tests", Green: true}},
			Dependencies: []string{"golang.org/x/time"},
			Notices: []policy.Notice{
				{Kind: policy.NoticeSecret, Path: "api/testdata/key.pem", Line: 1, Detail: "private key"},
			}},
		{ExitReason: record.Landed, Grade: record.Claimed, Checks: []record.Check{green}},
		{ExitReason: record.CheckFailed, Parent: limited, Commit: work, Checks: []record.Check{red}},
	}
	began := time.Now().Add(-47 * time.Minute)
	at := began
	for i, minutes := range []int64{9, 13, 8, 3, 11} {
		p := &r.Passes[i]
		p.Iteration = i + 1
		p.Step = "build"
		p.Task = &record.Task{ID: s.Items[i].ID, Title: s.Items[i].Title}
		p.StartedAt = at
		p.EndedAt = at.Add(time.Duration(minutes) * time.Minute)
		p.CostUSD = 0.11 * float64(minutes)
		p.AgentCostUSD = new(0.1 * float64(minutes))
		p.Tokens = prices.Tokens{
			Input: 1310 * minutes, Output: 2470 * minutes, CacheRead: 118_300 * minutes, CacheWrite: 8950 * minutes,
		}
		at = p.EndedAt
		r.must(r.Append(*p))
		r.Log(record.PassLog(i+1), fmt.Sprintf("output of pass %d\n", i+1))
	}
	r.Log(record.PrepareLog, "output of setup\n")
	r.Log(record.RunLog, "output of the run\n")
	r.Log(record.PassLog(6),
		"== agent\nThe last check failed: a field with a comma is not quoted.\nRead api/export.go\n"+
			"Edit api/export.go\nBash go test ./api -run Export\nok  \tshop/api\t0.371s\n")
	r.must(r.Save("screenshots/orders.png", r.picture()))
	const allowed = `{"version":1,"time":%q,"pass":1,"role":"agent","method":"POST","path":"/v1/messages",` +
		`"decision":"allowed","status":200,"model":"claude-sonnet-4-5","cost_usd":0.0412}` + "\n"
	const refused = `{"version":1,"time":%q,"pass":2,"role":"agent","method":"CONNECT",` +
		`"host":"hooks.example.com:443","decision":"refused","reason":"the host is not allowed","status":403}` + "\n"
	r.must(r.Save(record.EgressFile,
		fmt.Appendf(nil, allowed+refused, began.Format(time.RFC3339), at.Format(time.RFC3339))))

	st := &r.Status
	st.Status = record.Running
	st.Iteration = 6
	st.Step = "build"
	st.StepPass = 2
	st.StepBudget = 3
	st.CurrentTask = r.Passes[4].Task
	st.Branch = s.Branch
	st.Baseline = base
	st.Head = limited
	st.Repository = checkout.Root()
	st.GitDir = checkout.CommonDir()
	st.TotalTasks = 8
	st.RemainingTasks = 4
	st.CostUSD = 5.12
	st.ElapsedSeconds = 47 * 60
	r.Write()
	return r
}

func (r *Run) picture() []byte {
	canvas := image.NewRGBA(image.Rect(0, 0, 640, 160))
	draw.Draw(canvas, canvas.Rect, image.NewUniform(color.RGBA{90, 130, 200, 255}), image.Point{}, draw.Src)
	var data bytes.Buffer
	r.must(png.Encode(&data, canvas))
	return data.Bytes()
}
