package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// waitsWindow is the headers of a subscription whose window is used up.
func waitsWindow(reset time.Time) http.Header {
	return http.Header{
		"Anthropic-Ratelimit-Unified-Status": {"rejected"},
		"Anthropic-Ratelimit-Unified-Reset":  {fmt.Sprint(reset.Unix())},
	}
}

func TestARateLimitAnOutageAndACutStreamAreWaitedOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	asked := make(chan time.Time, 10)
	replies := scripted.Sequence(
		scripted.Reply{Status: 429, Header: http.Header{"Retry-After": {"2"}}},
		scripted.Reply{Status: 529, Header: http.Header{"Retry-After": {"1"}}},
		scripted.Reply{Text: "half", Cut: true, Usage: nightDollar.Usage},
		nightDollar)
	model := p.nightModel(func(r scripted.Request) scripted.Reply { asked <- time.Now(); return replies(r) })
	// One failure, or one pass, too many would end the run.
	r := p.start(p.nightArgs(honest, "--max-agent-failures", "1", "--max-iterations", "1")).wait()
	p.nightFinished(r, "one")
	r.says("rate limit was reached", "status 529", "cut short", "until ")
	if first, second := <-asked, <-asked; second.Sub(first) < 2*time.Second {
		t.Errorf("the provider was asked again after %v, before its reset", second.Sub(first))
	}
	if pass := r.journal()[0]; pass.WaitSeconds < 3 || !nightSame(r.CostUSD, nightBill(model)) {
		t.Errorf("waited %g s and spent $%g; the bill is $%g", pass.WaitSeconds, r.CostUSD, nightBill(model))
	}
}

func TestAUsageWindowIsShownToldOfAndBoundedByTheHours(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	reset := time.Now().Add(3 * time.Hour).Truncate(time.Second)
	usedUp := scripted.Reply{Status: 429, Header: waitsWindow(reset)}
	p.nightModel(scripted.Sequence(usedUp, usedUp, nightDollar))
	var posts buffer
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		_, _ = io.WriteString(&posts, message.Text+"\n")
	}))
	defer webhook.Close()
	events := filepath.Join(p.home, "events")
	p.configure(fmt.Sprintf("%s[notify]\nwebhook = %q\nshape = \"slack\"\npass_cost = 0.5\n"+
		"command = 'echo $RALPH_EVENT >> %s'\n", nightPrices, webhook.URL+"/secret-topic", events))

	p.start(p.nightArgs(honest, "--max-hours", "2")).wait().ends(6, "max_hours").
		says("usage window", "past the limit of 2 hours")

	proc := p.start(nightResume("--max-hours", "4"))
	p.eventually("the wait is told of", func() bool {
		return nightEnded(proc) || strings.Contains(posts.String(), "waits until")
	})
	s := p.do("status", "--json")
	if s.Status.Status != record.Waiting || s.WaitingUntil.Sub(reset).Abs() > time.Minute {
		t.Errorf("want a wait until %v: %s", reset, s)
	}
	p.do("status").says("usage window")
	p.do("stop")
	proc.wait().ends(4, "stopped")

	r := p.do(nightResume()...)
	p.nightFinished(r, "one")
	told, err := os.ReadFile(events)
	p.must(err)
	equal(t, strings.Fields(string(told)), "end", "wait", "end", "pass_cost", "end")
	contains(t, posts.String(), "max_hours", "a pass cost $1.00", nightBranch+": complete")
	lacks(t, r.file(record.StateFile)+r.file(record.RunLog)+r.file(record.ReportFile), "secret-topic")
}

func TestASubscriptionSlidesIntoOverageOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two")
	paid := nightDollar
	paid.Header = waitsWindow(time.Now().Add(3 * time.Hour))
	paid.Header.Set("Anthropic-Ratelimit-Unified-Overage-In-Use", "true")
	model := p.nightModel(scripted.Sequence(paid))
	p.env = append(slices.DeleteFunc(p.env, func(v string) bool { return strings.HasPrefix(v, "ANTHROPIC_API_KEY=") }),
		"CLAUDE_CODE_OAUTH_TOKEN="+realKey)
	agent := p.asClaude() + honest
	p.start(p.nightArgs(agent, "--max-hours", "2")).wait().ends(6, "max_hours").says("--allow-overage")
	if n := len(model.Requests()); n != 1 {
		t.Errorf("%d requests reached the provider, want only the one that told of the overage", n)
	}
	p.nightFinished(p.do(nightResume("--allow-overage")...).says("paid overage"), "one", "two")
}

func TestASilentAgentTimesOutAndItsTalkOfLimitsIsNoWait(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	r := p.run(`echo "429: usage limit reached, resets at 5am"; sleep 3000`, "--idle-timeout", "1s",
		"--max-agent-failures", "1").ends(1, "agent_failed")
	contains(t, r.journal()[0].AgentError, "silent")
	lacks(t, r.stderr, "waiting ")
}
