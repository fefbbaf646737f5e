package term

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

func TestEveryLineOfManyPrintersHasItsLabel(t *testing.T) {
	var log strings.Builder
	got := printed(func(p *Printer) {
		p.CopyTo(&log)
		var lanes sync.WaitGroup
		for n := range 16 {
			lanes.Go(func() {
				lane := p.For(fmt.Sprint("T", n))
				text := fmt.Sprintf("of T%d\nof T%[1]d", n)
				lane.Group(text)
				lane.Printf(Good, "%s", text)
				lane.Quote(text)
				lane.Error(hint.Errorf(text, "%s", text))
				lane.Rows([]Row{{"row", OK, text, ""}})
				fmt.Fprintln(lane.Feed(false), text)
				lane.EndGroup()
			})
		}
		lanes.Wait()
	}, "GITHUB_ACTIONS=true")
	labelled := regexp.MustCompile(`^\[(T\d+)\] [^\[]*of (T\d+)\n$`)
	for line := range strings.Lines(got) {
		if m := labelled.FindStringSubmatch(line); m == nil || m[1] != m[2] {
			t.Errorf("the line %q", line)
		}
	}
	if strings.Count(got, "\n") != 16*14 || got != log.String() {
		t.Errorf("printed %q, copied %q", got, &log)
	}
}

func TestALabelIsCleaned(t *testing.T) {
	const secret = "a-secret-of-some-length"
	for label, want := range map[string]string{
		"[T1]":                   "[T1] x\n",
		"a] landed\n[b\x1b[2J":   "[a) landed (b] x\n",
		strings.Repeat("é", 100): "[" + strings.Repeat("é", labelWidth-1) + "…] x\n",
		"":                       "x\n",
	} {
		if got := printed(func(p *Printer) { p.For(label).Printf(Plain, "x") }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got := printed(func(p *Printer) {
		lane := p.For("a rather long title " + secret)
		p.Hide(clean.New(secret))
		lane.Printf(Plain, secret)
	})
	if strings.Contains(got, "a-secret") {
		t.Errorf("got %q", got)
	}
}

func TestALabelKeepsItsColourAndStaysOutOfGroups(t *testing.T) {
	got := printed(func(p *Printer) {
		p.colour = true
		p.Group("setup")
		p.For("T1").Printf(Bad, "a")
		p.For("T1").Printf(Plain, "b")
	}, "GITHUB_ACTIONS=true")
	label := `(\x1b\[\d+m\[T1\]\x1b\[0m) `
	want := regexp.MustCompile(`^::group::setup\n::endgroup::\n` + label + `\x1b\[31ma\x1b\[0m\n` + label + "b\n$")
	if m := want.FindStringSubmatch(got); m == nil || m[1] != m[2] {
		t.Errorf("got %q", got)
	}
}
