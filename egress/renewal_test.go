package egress

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/egress/login"
)

func refusing(status int, exception, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amzn-Errortype", exception)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// withCommand gives a Wish a key_command, in which $n is how often it has run.
func withCommand(t *testing.T, w Wish, script string) (_ Wish, runs func() string) {
	file := t.TempDir() + "/n"
	command := fmt.Sprintf(`read n <%s; n=$((n+1)); echo $n >%[1]s; %s`, file, script)
	if err := os.WriteFile(file, []byte("0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	w.Stored = map[Service]login.Stored{w.Choose().Service: {Command: command}}
	return w, func() string {
		data, _ := os.ReadFile(file)
		return strings.TrimSpace(string(data))
	}
}

var sonnet = asking(Anthropic, "claude-sonnet-4-6")

const awsKeys = `printf '{"AccessKeyId":"access-id-%s","SecretAccessKey":"signs-with-%s",` +
	`"SessionToken":"secret-no-%s"}' $n $n $n`

func TestARefusedCredentialIsRenewedOnceForAllLanesAndEveryValueStaysHidden(t *testing.T) {
	for env, c := range map[string]struct {
		script string
		refuse http.HandlerFunc
	}{
		"": {"echo secret-no-$n", refusing(401, "", "")},
		"CLAUDE_CODE_USE_BEDROCK=1": {awsKeys,
			refusing(403, "ExpiredTokenException:http://internal/", `{"message":"It has expired"}`)},
	} {
		w, runs := withCommand(t, shell(t, Anthropic, env), c.script)
		cloud := newCloud(t, w, func(w http.ResponseWriter, r *http.Request) {
			if sent := fmt.Sprint(r.Header); !strings.Contains(sent, "secret-no-2") || strings.Contains(sent, "id-1") {
				c.refuse(w, r)
				return
			}
			w.Header().Set("Request-Id", "secret-no-2")
			aMillion("secret-no-1 secret-no-2")(w, r)
		})
		var heard []string
		cloud.route.Credential.OnRenewal(func(secrets []string) { heard = append(heard, secrets...) })
		var lanes sync.WaitGroup
		for range 8 {
			b := cloud.agent(Anthropic)
			lanes.Go(func() {
				got := b.post(sonnet)
				o := b.Close()
				if got.status != 200 || o.Requests != 1 || strings.Contains(fmt.Sprint(got, o), "secret-no") {
					t.Errorf("%q: got %+v, %+v", env, got, o)
				}
			})
		}
		lanes.Wait()
		keys := cloud.route.Keys()
		if runs() != "2" || !slices.Contains(heard, "secret-no-2") ||
			!slices.Contains(keys, "secret-no-1") || !slices.Contains(keys, "secret-no-2") {
			t.Errorf("%q: after %s runs, heard %q of %q", env, runs(), heard, keys)
		}
	}
}

func TestALoginThatCannotBeRenewedStopsEveryLane(t *testing.T) {
	const expired = `{"message":"The security token included in the request is expired: secret-n****"}`
	for script, want := range map[string]struct {
		words string
		sent  int
	}{
		"echo secret-no-1":  {"token included in the request is expired: [redacted]", 1},
		"echo secret-no-$n": {"token included in the request is expired: [redacted]", 2},
		"[ $n = 1 ] && echo secret-no-1 || { echo SSO is over for secret-no-1 >&2; false; }": {
			"exit status 1: SSO is over for [redacted]", 1},
	} {
		w, runs := withCommand(t, shell(t, Anthropic, "CLAUDE_CODE_USE_BEDROCK=1"), script)
		c := newCloud(t, w, refusing(403, "", expired))
		for range 2 {
			b := c.agent(Anthropic)
			told := b.expect(sonnet, 402)
			o, halted := b.ended()
			if !halted || o.Limit != CredentialRefused || !strings.Contains(o.Detail, want.words) || o.Cost != 0 ||
				!strings.Contains(o.Fix, "sign in again") || strings.Contains(told.body, "expired") {
				t.Errorf("%s: %+v", script, o)
			}
		}
		if runs() != "2" || len(c.seen) != want.sent || strings.Contains(c.lines.String(), "secret-n") {
			t.Errorf("%s: %s runs, %d requests, and the log %s", script, runs(), len(c.seen), &c.lines)
		}
	}
}

func TestARenewalWithNoNetworkIsAnOutage(t *testing.T) {
	w, _ := withCommand(t, shell(t, Anthropic, ""),
		"[ $n != 2 ] && echo secret-no-$n || { echo Max retries exceeded >&2; false; }")
	c := newCloud(t, w, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") == "secret-no-1" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		aMillion("")(w, r)
	})
	b := c.agent(Anthropic)
	b.expect(sonnet, 502)
	if o := b.Close(); o.Limit != NoLimit || o.Wait.Trouble != Outage || o.Cost != 0 {
		t.Errorf("%+v", o)
	}
	c.agent(Anthropic).expect(sonnet, 200)
}

func TestAModelOrARegionThatTheAccountLacksStopsTheRun(t *testing.T) {
	for _, c := range []struct {
		env        string
		answer     http.HandlerFunc
		words, fix string
	}{
		{onBedrock, refusing(400, "ValidationException", `{"message":"The provided model identifier is invalid."}`),
			"eu.anthropic.claude-sonnet-4-6 in eu-west-1 (status 400): The provided model", "list-inference-profiles"},
		{onBedrock, refusing(403, "AccessDeniedException", `{"Message":"User is not authorized"}`),
			"User is not authorized", "AWS_REGION"},
		{onVertex, refusing(400, "", `[{"error":{"message":"Publisher Model x is not servable in region global."}}]`),
			"not servable", "CLOUD_ML_REGION"},
		{onVertex, refusing(404, "", "<html>"), "in global (status 404)", "gcloud services enable"},
		{onFoundry, refusing(404, "", `{"error":{"code":"DeploymentNotFound","message":"No such one"}}`),
			"No such one", "deployment list"},
		{"provider=ollama", refusing(404, "", `{"error":"model 'x' not found"}`), "not found", "ollama pull"},
		{"provider=ollama", refusing(400, "", `{"error":"x:latest does not support tools"}`), "tools", "--model"},
		{"ANTHROPIC_API_KEY=key", refusing(404, "", `{"error":{"message":"model: x"}}`), "model: x", "--model"},

		{onBedrock, refusing(400, "ValidationException", `{"message":"Input is too long."}`), "", ""},
		{onVertex, refusing(400, "", `{"error":{"message":"no tool named Publisher Model x"}}`), "", ""},
		{"ANTHROPIC_API_KEY=key", refusing(403, "", "<html>"), "", ""},
	} {
		cloud := newCloud(t, shell(t, Anthropic, c.env), c.answer,
			func(cfg *Config) { cfg.Routes[0].Models = []string{"claude-sonnet-4-6"} })
		b := cloud.agent(Anthropic)
		if got := b.post(asking(Anthropic, "claude-opus-5")); got.status == http.StatusPaymentRequired {
			t.Errorf("%s: a model that only the box wanted stopped the run", c.env)
		}
		b.post(sonnet)
		o, halted := b.ended()
		if halted != (c.fix != "") || !strings.Contains(o.Detail, c.words) || !strings.Contains(o.Fix, c.fix) {
			t.Errorf("%s: %+v", c.env, o)
		}
	}
}

func TestOneRequestThatAWorkingModelCannotTakeDoesNotStopTheRun(t *testing.T) {
	for words, stops := range map[string]bool{"that support image input": false, "for anthropic/x.": true} {
		answer := aMillion("")
		c := newCloud(t, shell(t, Anthropic, "provider=openrouter OPENROUTER_API_KEY="+realKey),
			func(w http.ResponseWriter, r *http.Request) { answer(w, r) },
			func(cfg *Config) { cfg.Routes[0].Models = []string{"claude-sonnet-4-6"} })
		b := c.agent(Anthropic)
		b.expect(sonnet, 200)
		c.mu.Lock()
		answer = refusing(404, "", `{"error":{"code":404,"message":"No endpoints found `+words+`"}}`)
		c.mu.Unlock()
		b.post(sonnet)
		if o, halted := b.ended(); halted != stops {
			t.Errorf("%s: %+v", words, o)
		}
	}
}

func TestARegionWithNoHostStopsTheRunUnlessItHasAnswered(t *testing.T) {
	for _, answered := range []bool{false, true} {
		c := newCloud(t, shell(t, Anthropic, onBedrock), aMillion(""))
		c.transport.DisableKeepAlives = true
		b := c.agent(Anthropic)
		if answered {
			b.expect(sonnet, 200)
		}
		c.transport.DialTLSContext = func(_ context.Context, _, address string) (net.Conn, error) {
			return nil, &net.DNSError{Name: address, IsNotFound: true}
		}
		b.post(sonnet)
		if o := b.Close(); (o.Wait.Trouble == Outage) != answered || strings.Contains(o.Fix, "AWS_REGION") == answered {
			t.Errorf("%+v", o)
		}
	}
}
