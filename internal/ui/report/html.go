package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

const maxPageEntries = 2000 // in one list

type page struct {
	Title, Tone, Policy string
	Style               template.CSS
	Overview            section
	Above, Below        []section // the timeline
	Passes              []passView
	Unverified          []diffView
	Lanes               []lane
	Took                string
	Egress              *egressView // nil if there is no run
}

type passView struct {
	record.Pass
	Outcome, Tone, Item, Started, Took, Cost, Tokens string
	Time, CostBar, TokenBar                          bar
	Remarks                                          []string
	Checks                                           []checkView
	Pictures                                         []picture
	Diff                                             *diffView
}

type checkView struct {
	record.Check
	Verdict string
}

// contentPolicy lets the page use its own style sheet and inline pictures, and nothing else.
func contentPolicy() string {
	sum := sha256.Sum256([]byte(pageStyle))
	style := "style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	return "default-src 'none'; img-src data:; " + style + "; base-uri 'none'; form-action 'none'"
}

// HTML writes the report as one page that loads nothing and runs no script. A
// diff, a picture or a log that cannot be read is noted on the page.
func (r Record) HTML(ctx context.Context, w io.Writer, run record.Run, env environ.List) error {
	layout, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	a := r.account()
	scrub, sections := a.scrub, a.sections(maxPageEntries)
	r.Passes = slices.SortedStableFunc(slices.Values(r.Passes), func(a, b record.Pass) int {
		return cmp.Compare(a.Iteration, b.Iteration) // lanes finish out of order
	})
	fold := 1
	for i, s := range sections {
		if s.Alert || s.Rows {
			fold = i + 1
		}
	}
	p := page{
		Title: r.title(), Tone: "warn", Overview: sections[0], Above: sections[1:fold], Below: sections[fold:],
		Style: template.CSS(pageStyle), Policy: contentPolicy(),
		Passes: r.passViews(scrub),
	}
	switch {
	case r.branch.unrecorded:
		return layout.Execute(w, p)
	case r.Status.Status == record.Complete && len(a.doubts()) == 0:
		p.Tone = "good"
	case r.Status.Status == record.Crashed:
		p.Tone = "bad"
	}
	_, took := stretchOf(r.Passes)
	p.Took = seconds(took)
	p.Lanes = lanesOf(p.Passes)
	p.Egress = new(readEgress(run, scrub))
	files := &attachments{run: run, scrub: scrub, diffRoom: maxDiffs, pictureRoom: maxPictures}
	files.repo, files.repoErr = git.OpenPrivate(ctx, run.Path(record.PrivateRepo), env)
	p.Unverified = files.unverified(ctx, r.State)
	for i, pass := range r.Passes {
		p.Passes[i].Pictures = files.pictures(pass.Screenshots)
		if pass.Commit != "" && pass.Commit != pass.Parent {
			p.Passes[i].Diff = new(files.diff(ctx, Change{"Diff", pass.Parent, pass.Commit}))
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return layout.Execute(w, p)
}

func allTokens(t prices.Tokens) int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

func (r Record) passViews(scrub scrubber) []passView {
	start, whole := stretchOf(r.Passes)
	var highestCost, mostTokens float64
	for _, p := range r.Passes {
		highestCost = max(highestCost, p.CostUSD)
		mostTokens = max(mostTokens, float64(allTokens(p.Tokens)))
	}
	var views []passView
	for _, p := range r.Passes {
		took := max(0, p.EndedAt.Sub(p.StartedAt).Seconds())
		tokens := allTokens(p.Tokens)
		v := passView{
			Pass:     p,
			Outcome:  scrub.line(PassOutcome(p), 40),
			Tone:     tone(p.ExitReason),
			Item:     scrub.line(p.Step, 40),
			Started:  p.StartedAt.UTC().Format(time.DateTime) + " UTC",
			Took:     seconds(took),
			Cost:     term.Dollars(p.CostUSD),
			Tokens:   grouped(tokens),
			Time:     barOf(max(0, p.StartedAt.Sub(start).Seconds()), took, whole),
			CostBar:  barOf(0, p.CostUSD, highestCost),
			TokenBar: barOf(0, float64(tokens), mostTokens),
			Remarks:  remarksOn(p, scrub),
		}
		if p.Task != nil {
			v.Item = scrub.line(ItemName(p.Task.ID, p.Task.Title), 200)
		}
		if p.Task != nil && p.Step != "build" {
			v.Item = scrub.line(p.Step, 40) + " · " + v.Item
		}
		v.Summary = lastLines(scrub.text(p.Summary), maxOutput)
		for _, c := range p.Checks {
			c = public(c)
			c.Name = scrub.line(c.Name, 40)
			c.Command = scrub.line(c.Command, maxSpan)
			c.Output = lastLines(scrub.text(c.Output), maxOutput)
			v.Checks = append(v.Checks, checkView{c, scrub.line(verdict(c), 200)})
		}
		views = append(views, v)
	}
	return views
}

// remarksOn lists the lesser facts of a pass, a line each.
func remarksOn(p record.Pass, scrub scrubber) (remarks []string) {
	remark := func(label, value string) {
		if value != "" {
			remarks = append(remarks, scrub.line(label+": "+value, 1000))
		}
	}
	remark("Tokens", tokenCounts(p.Tokens))
	if p.WaitSeconds > 0 {
		remark("Waited", seconds(p.WaitSeconds))
	}
	remark("Grade", string(p.Grade))
	remark("Evidence", seenWords(p.Evidence))
	for _, d := range p.Doubts {
		remark("Doubt", doubtWords(d.Kind)+": "+d.Detail)
	}
	remark("Not seen", strings.Join(p.Gaps, "; "))
	remark("Flaky", strings.Join(p.Flaky, ", "))
	remark("Question", p.Question)
	remark("Agent error", p.AgentError)
	for _, refusal := range p.Refusals {
		remark(strings.TrimSpace("Refused "+refusal.Path), refusal.Reason)
	}
	for _, note := range p.Notes {
		remark("Note", note)
	}
	for _, finding := range p.Findings {
		remark("Finding", finding)
	}
	const most = 100
	if more := len(remarks) - most; more > 0 {
		return append(remarks[:most], fmt.Sprintf("and %d more", more))
	}
	return remarks
}

func tone(o record.Outcome) string {
	switch o {
	case record.Landed:
		return "good"
	case record.CheckFailed, record.Refused, record.Wrecked, record.AgentFailed:
		return "bad"
	case record.SentBack, record.Asked:
		return "warn"
	}
	return "quiet"
}
