package ledger

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
)

func open(t *testing.T, cfg Config) *Ledger {
	t.Helper()
	l, err := Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func reserve(t *testing.T, l *Ledger, want, least prices.Money) *Hold {
	t.Helper()
	h, err := l.Reserve(t.Context(), &Pass{}, Ask{Want: want, Least: least})
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func settle(t *testing.T, h *Hold, cost prices.Money) {
	t.Helper()
	if err := h.Settle(cost); err != nil {
		t.Fatal(err)
	}
}

func TestNoRequestGetsAheadOfOneThatWaitsForACommonCap(t *testing.T) {
	for _, cfg := range []Config{{RunCap: 100}, {RunCap: 1000, DailyCap: 100}} {
		cfg.StateDir, cfg.Run = t.TempDir(), "a"
		l := open(t, cfg)
		gets := func(pass *Pass, ask *Ask) bool {
			hold, _, err := l.try(pass, ask)
			if err != nil {
				t.Fatal(err)
			}
			return hold != nil
		}
		capped := &Pass{Cap: 10}
		if !gets(capped, &Ask{Want: 10}) || gets(capped, &Ask{Want: 10}) || !gets(&Pass{}, &Ask{Want: 1}) {
			t.Fatal("a wait for a pass's own cap held up another pass")
		}
		first := reserve(t, l, 50, 50)
		large, small := &Ask{Want: 60}, &Ask{Want: 1}
		if gets(&Pass{}, large) || gets(&Pass{}, small) {
			t.Fatal("a small request got ahead")
		}
		leaving, leave := context.WithTimeout(t.Context(), time.Millisecond)
		_, _ = l.Reserve(leaving, &Pass{}, Ask{Want: 1})
		leave()
		settle(t, first, 0)
		if gets(&Pass{}, small) || !gets(&Pass{}, large) || !gets(&Pass{}, small) || !gets(&Pass{}, &Ask{Want: 1}) {
			t.Error("they were not served in turn")
		}
	}
}

func TestReserveWaitsThenLowersThenRefuses(t *testing.T) {
	l := open(t, Config{StateDir: t.TempDir(), Run: "a", RunCap: 100})
	first := reserve(t, l, 80, 10)
	ask := &Ask{Want: 80, Least: 10}
	if hold, _, err := l.try(&Pass{}, ask); hold != nil || err != nil {
		t.Fatalf("with a request in flight: %+v, %v", hold, err)
	}
	settle(t, first, 30)
	second, _, _ := l.try(&Pass{}, ask)
	if second == nil || second.Amount != 70 {
		t.Fatalf("lowered to %+v", second)
	}
	settle(t, second, 65)
	_, err := l.Reserve(t.Context(), &Pass{}, Ask{Want: 80, Least: 10})
	if over, ok := errors.AsType[*CapError](err); !ok || *over != (CapError{RunCap, 100, 5, 10}) {
		t.Fatalf("error = %v", err)
	}
}

func TestRunsShareTheDailyCapExactly(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for run := range 8 {
		l := open(t, Config{StateDir: dir, Run: fmt.Sprint("run", run), RunCap: 1000, DailyCap: 101})
		for range 2 {
			wg.Go(func() {
				for {
					h, err := l.Reserve(t.Context(), &Pass{}, Ask{Want: 9, Least: 1})
					if over, ok := errors.AsType[*CapError](err); ok && over.Cap == DailyCap {
						return
					} else if err != nil || h.Settle(min(h.Amount, 5)) != nil {
						t.Error("the ledger failed:", err)
						return
					}
				}
			})
		}
	}
	wg.Wait()
	if _, day, err := Read(dir, "", time.Now()); day != 101 || err != nil {
		t.Errorf("the day's spend is %d, %v", day, err)
	}
}

func TestKilledRunIsChargedItsReservations(t *testing.T) {
	if dir := os.Getenv("LEDGER_TO_HOLD"); dir != "" {
		l := open(t, Config{StateDir: dir, Run: "a", RunCap: 100})
		settle(t, reserve(t, l, 10, 10), 7)
		reserve(t, l, 40, 40)
		fmt.Println("holding")
		time.Sleep(time.Minute)
		return
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"LEDGER_TO_HOLD=" + dir}
	out, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	if said, _ := bufio.NewReader(out).ReadString('\n'); said != "holding\n" {
		t.Fatalf("the child said %q", said)
	}
	if _, err := Open(Config{StateDir: dir, Run: "a"}); err == nil {
		t.Error("a live run was opened twice")
	}
	if run, _, _ := Read(dir, "a", time.Now()); run != 7 {
		t.Errorf("while it lives, the run has spent %d", run)
	}
	_ = child.Process.Kill()
	_ = child.Wait()
	other := open(t, Config{StateDir: dir, Run: "b", RunCap: 100, DailyCap: 50})
	if h, _, err := other.try(&Pass{}, &Ask{Want: 50, Least: 1}); h == nil || h.Amount != 3 {
		t.Errorf("another run got %+v, %v", h, err)
	}
	if got := open(t, Config{StateDir: dir, Run: "a"}).Spent(); got != 47 {
		t.Errorf("resumed with %d", got)
	}
	if run, _, _ := Read(dir, "a", time.Now()); run != 47 {
		t.Errorf("once resumed, the ledger shows %d", run)
	}
}

func TestDaysTurnAtUTCMidnightAndArePruned(t *testing.T) {
	dir, now := t.TempDir(), time.Date(2026, 1, 1, 18, 59, 0, 0, time.FixedZone("", -5*3600))
	l := open(t, Config{StateDir: dir, Run: "a", RunCap: 100, DailyCap: 10, Now: func() time.Time { return now }})
	h := reserve(t, l, 10, 10)
	now = now.Add(2 * time.Minute)
	settle(t, h, 10)
	settle(t, reserve(t, l, 10, 10), 4)
	l.Close()
	for _, c := range []struct {
		days int
		keep bool
		run  prices.Money
	}{{9, true, 14}, {1, false, 4}, {9, false, 0}} {
		err := Prune(dir, now.AddDate(0, 0, c.days), func(string) bool { return c.keep })
		if run, day, _ := Read(dir, "a", now); err != nil || run != c.run || day != min(c.run, 4) {
			t.Errorf("%+v: run %d, day %d, %v", c, run, day, err)
		}
	}
}

func TestDamagedLedgerIsRefused(t *testing.T) {
	dir := t.TempDir()
	l := open(t, Config{StateDir: dir, Run: "a", RunCap: 100})
	h := reserve(t, l, 10, 10)
	settle(t, h, 9)
	path := l.store.path(h.day + daySuffix)
	data, _ := os.ReadFile(path)
	if len(data) != lineSize {
		t.Fatalf("the file is %q", data)
	}
	data[lineSize-31] = '1' // the last digit of the settled amount
	_ = os.WriteFile(path, data, 0o600)
	if _, err := l.Reserve(context.Background(), &Pass{}, Ask{Want: 1, Least: 1}); err == nil {
		t.Error("a reservation was made")
	}
	if _, _, err := Read(dir, "a", time.Now()); err == nil {
		t.Error("the spend was read")
	}
}

func BenchmarkReserveAndSettle(b *testing.B) {
	l, err := Open(Config{StateDir: b.TempDir(), Run: "a", RunCap: 1e15, DailyCap: 1e15})
	if err != nil {
		b.Fatal(err)
	}
	defer l.Close()
	for b.Loop() {
		h, err := l.Reserve(b.Context(), &Pass{}, Ask{Want: 2, Least: 1})
		if err != nil || h.Settle(1) != nil {
			b.Fatal("the ledger failed:", err)
		}
	}
}
