package egress

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestProvidersLastWordIsReported(t *testing.T) {
	r := newRig(t, scripted.Sequence(
		scripted.Reply{Status: 429, Header: http.Header{"Retry-After": {"30"}}},
		scripted.Reply{Status: 429, Header: http.Header{"Retry-After": {"3600"}}},
		scripted.Reply{Status: 529}, scripted.Reply{Status: 529},
		scripted.Reply{Text: "You have hit your usage limit"}))
	for _, c := range []struct {
		statuses []int
		trouble  Trouble
		wait     time.Duration
		halted   bool
	}{
		{[]int{429}, RateLimit, 30 * time.Second, false}, {[]int{402, 402}, RateLimit, time.Hour, true},
		{[]int{529}, Outage, 0, false}, {[]int{529, 200}, NoTrouble, 0, false},
	} {
		b, start := r.agent(Anthropic), time.Now()
		for _, status := range c.statuses {
			if got := b.expect(plain, status); got.header.Get("Retry-After") == "3600" {
				t.Error("the box was told to sleep for an hour")
			}
		}
		o, halted := b.ended()
		if o.Wait.Trouble != c.trouble || halted != c.halted || o.Limit != NoLimit ||
			(o.Cost > 0) != (c.trouble == NoTrouble) ||
			o.Wait.Until.IsZero() != (c.wait == 0) || (c.wait > 0 && o.Wait.Until.Before(start.Add(c.wait))) {
			t.Errorf("%+v: halted %v, outcome %+v", c, halted, o)
		}
	}
}

func TestSubscriptionDoesNotSlideIntoOverage(t *testing.T) {
	reset := time.Now().Add(time.Hour).Unix()
	for _, allow := range []bool{false, true} {
		r := newRig(t, always(scripted.Reply{Header: http.Header{
			"Anthropic-Ratelimit-Unified-Status": {"rejected"},
			"Anthropic-Ratelimit-Unified-Reset":  {fmt.Sprint(reset)},
		}}), func(cfg *Config) {
			cfg.AllowOverage, cfg.Routes = allow, cfg.Routes[:1]
			cfg.Routes[0].Credential.Kind = Subscription
		})
		for range 2 {
			b := r.agent("")
			b.post(plain)
			o, halted := b.ended()
			if halted == allow || (!allow && (o.Wait.Trouble != UsageWindow || o.Wait.Until.Unix() != reset)) {
				t.Errorf("allow %v: halted %v, outcome %+v", allow, halted, o)
			}
		}
		sent := r.model.Requests()
		if (len(sent) == 2) != allow || r.Notional() == allow || sent[0].Header.Get("Anthropic-Beta") != "" {
			t.Errorf("allow %v: %d requests, notional %v", allow, len(sent), r.Notional())
		}
	}
}

func TestRefusedCredentialStopsAtOnce(t *testing.T) {
	r := newRig(t, always(scripted.Reply{Status: 401, Text: "wrong key " + realKey[:8] + "***"}))
	b := r.agent(Anthropic)
	got := b.expect(plain, 402)
	b.expect(plain, 402)
	o, halted := b.ended()
	if o.Limit != CredentialRefused || !halted || o.Requests != 1 || o.Cost != 0 ||
		!strings.Contains(o.Detail, "A_VARIABLE") || strings.Contains(got.body, realKey[:8]) {
		t.Errorf("outcome %+v, reply %s", o, got.body)
	}
}

func TestUnreachableUpstreamIsAFreeOutage(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	b := newRig(t, nil, func(cfg *Config) { cfg.Routes[0].Upstream = gone.URL }).agent(Anthropic)
	b.expect(plain, 502)
	if o := b.Close(); o.Wait.Trouble != Outage || o.Cost != 0 {
		t.Errorf("outcome %+v", o)
	}
}

func TestRequestLostAfterSendingIsChargedInFull(t *testing.T) {
	b := newRig(t, nil, upstream(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))).agent(Anthropic)
	b.expect(plain, 502)
	if o := b.Close(); o.Wait.Trouble != Outage || o.Cost < 1.92 {
		t.Errorf("outcome %+v", o)
	}
}

func TestRequestCountIsCapped(t *testing.T) {
	b := newRig(t, nil).agent(Anthropic)
	for i := range maxRequests {
		b.expect(call{Anthropic, fmt.Sprint("/", i), ""}, 403)
	}
	b.expect(plain, 402)
	if o, halted := b.ended(); o.Limit != RequestCap || !halted || len(o.Blocked) != maxBlocked {
		t.Errorf("limit %q, %d blocked", o.Limit, len(o.Blocked))
	}
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	r := newRig(t, nil)
	for want, head := range map[string]string{
		"413": fmt.Sprintf("Content-Length: %d\r\n\r\n", maxBody+1),
		"431": "X: " + strings.Repeat("x", 2*maxHeaderBytes) + "\r\n\r\n",
		"413 R": fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n",
			maxChunked+1, strings.Repeat("x", maxChunked+1)),
		"415": "Content-Encoding: gzip\r\n\r\n",
	} {
		inside, outside := net.Pipe()
		go r.agent(Anthropic).ServeConn(outside)
		//nolint:errcheck // the server stops reading
		go io.WriteString(inside, "POST /v1/messages HTTP/1.1\r\nHost: x\r\n"+head)
		status := make([]byte, len("HTTP/1.1 "+want))
		_, _ = io.ReadFull(inside, status)
		if string(status) != "HTTP/1.1 "+want {
			t.Errorf("got %q, want %s", status, want)
		}
		inside.Close()
	}
}

func TestBodyOfUnknownLengthPassesAndReturnsItsQuota(t *testing.T) {
	r := newRig(t, nil)
	b, req := r.agent(Anthropic), plain.request()
	req.ContentLength = -1
	got := b.do(req)
	b.Close()
	if got.status != 200 || r.bodies.free != maxBuffered {
		t.Errorf("reply %+v, %d bytes free", got, r.bodies.free)
	}
}

func TestConnectionsAreCappedAndEndWithTheSession(t *testing.T) {
	s := newRig(t, nil).Open(Access{})
	ended := make(chan bool, maxConns+1)
	for range maxConns + 1 {
		_, outside := net.Pipe()
		go func() { s.ServeConn(outside); ended <- true }()
	}
	select {
	case <-ended:
	case <-time.After(20 * time.Second):
		t.Fatal("no connection was turned away")
	}
	if o := s.Close(); len(o.Blocked) != 1 {
		t.Errorf("blocked %+v", o.Blocked)
	}
	for range maxConns {
		<-ended
	}
}

func TestModelsThatServedAreReportedInOrder(t *testing.T) {
	for name, c := range calls {
		b := newRig(t, scripted.Sequence(scripted.Reply{Model: "cut", Cut: true}, scripted.Reply{Model: "b\x1b"},
			scripted.Reply{Model: "failed", Status: 500}, scripted.Reply{},
			scripted.Reply{Model: "b\x1b"})).agent(c.provider)
		for range 5 {
			b.post(c)
		}
		if got := strings.Join(b.Close().Models, " "); got != "b? m" {
			t.Errorf("%s: models %q", name, got)
		}
	}
}
