package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestALostLedgerDoesNotRenewTheCap(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	model := p.model(spendReplies(20_000))
	p.run(spendAsk+`while ask claude-sonnet-5-6; do :; done`, "--provider", "anthropic", "--max-cost", "0.5").
		ends(6, "max_cost")
	emptied := func(name string) error { return os.Truncate(name, 0) }
	for _, lose := range []func(string) error{emptied, os.Remove} {
		days, err := filepath.Glob(filepath.Join(p.store.Dir, "spend", "2*"))
		if err != nil || len(days) == 0 {
			t.Fatalf("the ledger has the days %q: %v", days, err)
		}
		for _, day := range days {
			p.must(lose(day))
		}
		r := p.do("resume", "--yes", "--json").ends(6, "max_cost")
		if bill := model.Bill().Cost(spendSonnet); bill > 0.5 || r.CostUSD < bill-1e-9 || r.EstimatedUSD != 0 {
			t.Fatalf("the bill is $%g\n%s", bill, r)
		}
	}
}

func TestAnItemThatThePassCapStopsIsSetAsideInItsName(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.model(spendReplies(20_000))
	r := p.run(spendAsk+`echo $RALPH_PASS > draft; while ask claude-sonnet-5-6; do :; done; exit 1`,
		"--provider", "anthropic", "--max-pass-cost", "0.5", "--max-no-progress", "1").ends(3, "blocked")
	const reason = "no verified progress in 1 pass; the pass reached --max-pass-cost $0.50"
	r.says(reason)
	contains(t, r.file(record.ReportFile), reason)
}

// streamAsk fails unless the reply is whole.
const streamAsk = `curl -fsS "$ANTHROPIC_BASE_URL/v1/messages" -d '{"model":"claude-sonnet-5-6","max_tokens":128000,` +
	`"stream":true}' |
	grep -q message_stop || exit 1; `

func TestAnErrorInsideAStreamIsWaitedOutAndACutIsShownAsAnEstimate(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.model(scripted.Sequence(
		scripted.Reply{FailEarly: true, ErrorType: "rate_limit_error", Text: "Too many tokens a minute."},
		scripted.Reply{Text: "Half a", Cut: true},
		gatewayThousands))
	r := p.run(streamAsk+honest, "--provider", "anthropic", "--max-agent-failures", "1").ends(0, "complete")
	r.says("rate limit was reached: Too many tokens a minute.")
	pass := r.journal()[0]
	if r.EstimatedUSD <= 0 || r.EstimatedUSD > r.CostUSD-0.012 || r.CostUSD > 0.6 ||
		pass.EstimatedUSD != r.EstimatedUSD {
		t.Errorf("the pass is %+v\n%s", pass, r)
	}
	const shown = "of it estimated"
	r.says(shown)
	p.do("status").says(shown)
	contains(t, r.file(record.ReportFile), shown, "the bill may be lower")
	lacks(t, r.file(record.ReportFile), "Metered")
}

func TestEachKindOfEmptyAccountStopsTheRunInTheProvidersWords(t *testing.T) {
	t.Parallel()
	const ownLimit = "You have reached your specified API usage limits."
	refusal := func(status int, fields string) scripted.Reply {
		return scripted.Reply{Status: status, ErrorBody: `{"error":{` + fields + `}}`}
	}
	for words, reply := range map[string]scripted.Reply{
		"Access resumes on the 1st.": refusal(http.StatusTooManyRequests,
			`"type":"rate_limit_error","message":"Access resumes on the 1st.",`+
				`"details":{"error_code":"enforced_spend_limit_reached"}`),
		ownLimit: refusal(http.StatusBadRequest,
			fmt.Sprintf(`"type":"invalid_request_error","message":%q`, ownLimit)),
		"Please recharge.": refusal(http.StatusTooManyRequests, `"code":"1113","message":"Please recharge."`),
		"Add credit.":      {FailEarly: true, ErrorType: "credit_balance_exhausted", Text: "Add credit."},
	} {
		t.Run(words, func(t *testing.T) {
			p := newProject(t, "one")
			model := p.model(scripted.Sequence(reply))
			r := p.run(streamAsk, "--provider", "anthropic", "--max-hours", "0.02").ends(1, "agent_failed")
			contains(t, r.Detail, words)
			if n := len(model.Requests()); n != 1 {
				t.Errorf("%d requests were sent", n)
			}
		})
	}
}

func TestAHeaderThatIsAKeyStaysOutOfTheBoxAndAWorkspacesIDNeedNot(t *testing.T) {
	t.Parallel()
	const workspace, relayKey = "wrkspc_0123456789", "relay-0123456789"
	p := newProject(t, "one")
	model := p.model(nil)
	p.env = append(p.env, "ANTHROPIC_CUSTOM_HEADERS=anthropic-workspace-id: "+workspace+"\nx-relay-auth: Bearer "+
		relayKey)
	if r := p.run(honest, "--provider", "anthropic", "--env", "RELAY="+relayKey); r.ExitReason != "refused" {
		t.Fatalf("the relay's key was let in: %s", r)
	}
	r := p.run(`echo "$PLACE"; `+streamAsk+honest, "--provider", "anthropic", "--env", "PLACE="+workspace).
		ends(0, "complete")
	equal(t, []string{model.Requests()[0].Header.Get("Anthropic-Workspace-Id")}, workspace)
	lacks(t, r.file(record.PassLog(1)), workspace)
}

func TestABearerTokenGivesTheBoxADummyAPIKeyToo(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.model(nil)
	p.env = append(p.env, "ANTHROPIC_AUTH_TOKEN="+realKey)
	const likeOpenCode = `[ "$ANTHROPIC_API_KEY" = ralph-box-dummy-key ] || exit 1; `
	p.run(likeOpenCode+honest, "--provider", "anthropic", "--max-agent-failures", "1").ends(0, "complete")
}
