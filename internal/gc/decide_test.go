package gc

import (
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/sandbox"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func TestDecideResource(t *testing.T) {
	working, dead, preparing := run{alive: true, base: "used"}, run{base: "it"}, run{alive: true}
	for _, c := range []struct {
		name    string
		kind    sandbox.Kind
		id, run string
		runs    map[string]run
		running string
		remove  bool
	}{
		{"a live run's container", sandbox.Container, "it", "a", map[string]run{"a": working}, "", false},
		{"a live run's volume", sandbox.Volume, "it", "a", map[string]run{"a": working}, "", false},
		{"a base that a live run made", sandbox.BaseImage, "it", "a", map[string]run{"a": working}, "", false},
		{"a dead run's container, still running", sandbox.Container, "it", "a", map[string]run{"a": dead}, "a", true},
		{"a dead run's volume, while another prepares", sandbox.Volume, "it", "a",
			map[string]run{"a": dead, "b": preparing}, "", true},
		{"a dead run's base", sandbox.BaseImage, "it", "a", map[string]run{"a": dead, "b": working}, "b", true},
		{"a dead run's base that a live run uses", sandbox.BaseImage, "used", "a",
			map[string]run{"a": dead, "b": working}, "", false},
		{"a base while a run prepares", sandbox.BaseImage, "it", "a", map[string]run{"b": preparing}, "", false},
		{"a base while a command with no record runs", sandbox.BaseImage, "it", "a", nil, "shell", false},
		{"no record, and a running container", sandbox.Volume, "it", "shell", nil, "shell", false},
		{"no record, and nothing running", sandbox.Container, "it", "shell", nil, "", true},
		{"no record, and begun seconds ago", sandbox.Container, "it", "20300102-030400-abcdef", nil, "", false},
		{"no record, and begun an hour ago", sandbox.Container, "it", "20300102-020400-abcdef", nil, "", true},
	} {
		w := world{now: now, force: true, runs: c.runs, running: map[string]bool{}}
		if c.running != "" {
			w.running[c.running] = true
		}
		got := w.decideResource(sandbox.Resource{Kind: c.kind, ID: c.id, Run: c.run})
		if got.remove != c.remove || got.reason == "" {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
}

func TestDecideRecord(t *testing.T) {
	old, young := now.Add(-MaxAge-time.Second), now.Add(-MaxAge)
	for _, c := range []struct {
		name           string
		run            run
		remove, forced bool
	}{
		{"old", run{touched: old}, true, true},
		{"young", run{touched: young}, false, false},
		{"from the future", run{touched: now.Add(2 * MaxAge)}, false, false},
		{"old and live", run{touched: old, alive: true}, false, false},
		{"old, with work", run{touched: old, holds: "holds work"}, false, true},
		{"a draft", run{touched: now.Add(-time.Hour), draft: true}, true, true},
		{"a draft not yet locked", run{touched: now, draft: true}, false, false},
		{"a locked draft", run{touched: old, draft: true, alive: true}, false, false},
	} {
		got, forced := world{now: now}.decideRecord(c.run), world{now: now, force: true}.decideRecord(c.run)
		if got.remove != c.remove || forced.remove != c.forced {
			t.Errorf("%s: %+v, and forced %+v", c.name, got, forced)
		}
	}
}
