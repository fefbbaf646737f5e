package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// inFakeTime runs a test with the usual pace, over pipes, on a clock that costs nothing.
func inFakeTime(t *testing.T, script func(scripted.Request) scripted.Reply, p Provider, test func(*box)) {
	synctest.Test(t, func(t *testing.T) {
		route := Route{Provider: p, Upstream: "http://localhost", Credential: NewCredential(APIKey, realKey, "")}
		g, err := New(Config{Routes: []Route{route}, MaxCost: 20, StateDir: t.TempDir(), RunID: "run",
			Prices: map[string]prices.Rates{"m": {Input: 8, Output: 40, CacheWrite: 10}}})
		if err != nil {
			t.Fatal(err)
		}
		defer g.Close()
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		provider := &listener{ctx, make(chan net.Conn)}
		go func() { _ = http.Serve(provider, &scripted.Server{Script: script}) }()
		g.transport.DialContext = pipeTo(func(c net.Conn) { provider.conns <- c })
		s := g.Open(Access{Model: true})
		test(&box{s, t, &http.Transport{DialContext: pipeTo(s.ServeConn)}})
	})
}

func pipeTo(serve func(net.Conn)) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go serve(far)
		return near, nil
	}
}

// impatient asks as an agent does that gives up after a minute without a byte.
func (b *box) impatient(c call) reply {
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	timer := time.AfterFunc(time.Minute, giveUp)
	resp, err := b.transport.RoundTrip(c.request().WithContext(ctx))
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	got := reply{status: resp.StatusCode, header: resp.Header}
	for buf := make([]byte, 4096); ; timer.Reset(time.Minute) {
		n, err := resp.Body.Read(buf)
		got.body += string(buf[:n])
		if err == io.EOF {
			return got
		} else if err != nil {
			got.err = err
			return got
		}
	}
}

func TestABoxIsKeptWaitingThroughLongSilences(t *testing.T) {
	const silence = 9 * time.Minute
	for name, c := range calls {
		inFakeTime(t, func(scripted.Request) scripted.Reply {
			hold := make(chan struct{})
			time.AfterFunc(2*silence, func() { close(hold) })
			return scripted.Reply{Text: "at last", Delay: silence, Hold: hold}
		}, c.provider, func(b *box) {
			got := b.impatient(c)
			streams := got.header.Get("Content-Type") == "text/event-stream"
			o := b.Close()
			if got.err != nil || !strings.Contains(got.body, "at last") ||
				streams != strings.HasSuffix(name, "stream") ||
				o.Estimated != 0 || o.Wait.Trouble != NoTrouble {
				t.Errorf("%s: reply %+v, outcome %+v", name, got, o)
			}
		})
	}
}

func TestAnErrorAfterTheKeepAlivesStillCounts(t *testing.T) {
	for name, c := range calls {
		for status, want := range map[int]Outcome{
			400: {}, 429: {Wait: Wait{Trouble: RateLimit}}, 503: {Wait: Wait{Trouble: Outage}},
			401: {Limit: CredentialRefused},
		} {
			inFakeTime(t, always(scripted.Reply{Status: status, Text: "their words", Delay: 6 * time.Minute}),
				c.provider, func(b *box) {
					got, o := b.impatient(c), b.Close()
					told := got.err != nil
					if strings.HasSuffix(name, "stream") {
						told = strings.Contains(got.body, `"error":{`) &&
							strings.Contains(got.body, "their words") == (status != 401)
					}
					if !told || o.Limit != want.Limit || o.Wait.Trouble != want.Wait.Trouble || o.Cost != 0 {
						t.Errorf("%s, %d: reply %+v, outcome %+v", name, status, got, o)
					}
				})
		}
	}
}

func TestAProviderThatStaysSilentIsGivenUpOn(t *testing.T) {
	for want, silent := range map[Trouble]scripted.Reply{
		Outage: {Delay: 24 * time.Hour}, CutStream: {Hold: make(chan struct{})},
	} {
		inFakeTime(t, func(scripted.Request) scripted.Reply {
			if silent.Hold != nil {
				return scripted.Reply{Hold: make(chan struct{})} // made inside the bubble
			}
			return silent
		}, Anthropic, func(b *box) {
			start := time.Now()
			b.impatient(stream)
			if o := b.Close(); o.Wait.Trouble != want || time.Since(start) != usualPace.silence || o.Estimated == 0 {
				t.Errorf("after %v: outcome %+v", time.Since(start), o)
			}
		})
	}
}

func TestAKeepAliveNeverSplitsAnEvent(t *testing.T) {
	for written, want := range map[string]bool{
		"data: {}\n\n": true, "data: {}\r\n\r\n": true, "data: {": false, "event: a\n": false,
	} {
		p := newPatientWriter(httptest.NewRecorder())
		p.stream = true
		p.WriteHeader(200)
		for i := range written {
			_, _ = io.WriteString(p, written[i:i+1])
		}
		if p.betweenEvents() != want {
			t.Errorf("after %q: want %v", written, want)
		}
	}
}

func TestACutReplyIsChargedForTheTimeThatItRan(t *testing.T) {
	for ran, want := range map[time.Duration]float64{0: 0.1, 25 * time.Second: 0.6, 9 * time.Minute: 128_000 * 40e-6} {
		inFakeTime(t, always(scripted.Reply{Cut: true, Delay: ran, Usage: scripted.Usage{Input: 1}}), Anthropic,
			func(b *box) {
				b.post(stream)
				if o := b.Close(); o.Estimated < want || o.Estimated > want+0.001 {
					t.Errorf("after %v: outcome %+v", ran, o)
				}
			})
	}
}

func TestAMinuteOfCutsIsAFewRequests(t *testing.T) {
	c := call{OpenAI, "/v1/responses", `{"model":"m","stream":true,"input":"` + strings.Repeat("word", 12_000) + `"}`}
	var start time.Time
	inFakeTime(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{Text: "x", Cut: time.Since(start) < time.Minute}
	}, OpenAI, func(b *box) {
		start = time.Now()
		for tries := 0; b.impatient(c).err != nil && tries < 100; tries++ {
			time.Sleep(200 * time.Millisecond)
		}
		recovered := time.Now()
		b.expect(c, 200)
		if o := b.Close(); o.Requests != 6 || o.Cost > 1.5 || time.Since(recovered) > 0 {
			t.Errorf("outcome %+v", o)
		}
	})
}

func TestAModelThatIsOnlySlowGetsThroughOnTheSecondTry(t *testing.T) {
	inFakeTime(t, always(scripted.Reply{Text: "at last", Delay: 15 * time.Minute}), Anthropic, func(b *box) {
		for _, want := range []bool{false, true} {
			if got := b.impatient(stream); strings.Contains(got.body, "at last") != want {
				t.Errorf("want a reply %v, got %+v", want, got)
			}
		}
	})
}

func TestAStreamThatTimesOutAtARelayIsChargedForTheTimeThatItRan(t *testing.T) {
	inFakeTime(t, always(scripted.Reply{Status: http.StatusGatewayTimeout, Delay: 20 * time.Second}), Anthropic,
		func(b *box) {
			b.post(stream)
			if o := b.Close(); o.Estimated < 0.5 || o.Estimated > 0.6 {
				t.Errorf("outcome %+v", o)
			}
		})
}
