package term

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

func printed(write func(*Printer), env ...string) string {
	var out strings.Builder
	write(New(&out, environ.List(env).Get))
	return out.String()
}

func TestLayout(t *testing.T) {
	for want, write := range map[string]func(*Printer){
		"ralph-box: a\n  b\n  fix: c\n       d\n": func(p *Printer) { p.Error(hint.Errorf("c\nd", "a\nb")) },
		"  | a\n  | ralph-box: b\n":               func(p *Printer) { p.Quote("a\nralph-box: b\n") },
		"  ok    a    b\n  FAIL  ccc  d\n             e\n             fix: f\n": func(p *Printer) {
			p.Rows([]Row{{"a", OK, "b", ""}, {"ccc", Failed, "d\ne", "f"}})
		},
		"  | ab\n  | c\n": func(p *Printer) {
			f := p.Feed(false)
			fmt.Fprint(f, "a")
			fmt.Fprint(f, "b\nc")
			f.Close()
		},
		"  | " + strings.Repeat("x", feedWidth) + "…\n": func(p *Printer) {
			fmt.Fprintln(p.Feed(false), strings.Repeat("x", 9000))
		},
	} {
		if got := printed(write); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryLineIsCleaned(t *testing.T) {
	const secret = "a-secret-of-some-length"
	var log strings.Builder
	text := "\x1b]0;title\a" + secret
	got := printed(func(p *Printer) {
		p.Hide(clean.New(secret))
		p.CopyTo(&log)
		p.Printf(Bad, "%s", text)
		p.Quote(text)
		p.Group(text)
		p.Error(hint.Errorf(text, "%s", text))
		p.Rows([]Row{{"row", Failed, text, text}})
	})
	leaked := strings.Contains(got, secret) || strings.Contains(got, "\x1b")
	if leaked || got != log.String() || strings.Count(got, "\n") != 7 {
		t.Errorf("printed %q, copied %q", got, &log)
	}
}

func TestGroupsFoldInCI(t *testing.T) {
	got := printed(func(p *Printer) {
		p.Group("5%0A\n::error::x")
		p.Group("b")
		p.EndGroup()
		p.EndGroup()
	}, "GITHUB_ACTIONS=true")
	closed := strings.HasSuffix(got, "\n::endgroup::\n::group::b\n::endgroup::\n")
	if !strings.HasPrefix(got, "::group::5%250A") || !closed || strings.Count(got, "\n") != 4 {
		t.Errorf("got %q", got)
	}
}

func TestAFloodIsCountedNotShown(t *testing.T) {
	flood := func(all bool) string {
		return printed(func(p *Printer) { f := p.Feed(all); fmt.Fprint(f, strings.Repeat("x\n", 1000)); f.Close() })
	}
	if got := flood(false); got != strings.Repeat("  | x\n", feedBurst)+"  (800 lines not shown)\n" {
		t.Errorf("got %q", got)
	}
	if got := flood(true); got != strings.Repeat("  | x\n", 1000) {
		t.Errorf("with all, got %q", got)
	}
}

func TestAmounts(t *testing.T) {
	got := fmt.Sprintln(Dollars(0), Dollars(0.0012), Dollars(12.3),
		Span(1500*time.Millisecond), Span(59600*time.Millisecond), Span(61*time.Minute),
		Count(1, "pass", "passes"), Count(0, "pass", "passes"))
	if want := "$0.00 $0.0012 $12.30 1.5s 1m00s 1h01m 1 pass 0 passes\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
