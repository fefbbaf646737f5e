package record

import (
	"errors"
	"os"
	"testing"
	"time"
)

func TestAMendedStatusKeepsWhatTheRunHasUsed(t *testing.T) {
	now := time.Now()
	w, err := Store{t.TempDir()}.Create(Status{RunID: NewID()}, State{Branch: "ralph/plan", Booked: 1})
	if err != nil {
		t.Fatal(err)
	}
	pass := Pass{Iteration: 1, StartedAt: now, EndedAt: now.Add(time.Minute)}
	if err := errors.Join(w.Append(pass), w.SaveCost(2.5), os.Truncate(w.Path(StatusFile), 40), w.Close()); err != nil {
		t.Fatal(err)
	}
	if err := w.MendStatus("/repo", "/repo/.git"); err != nil {
		t.Fatal(err)
	}
	s, err := w.Status()
	if err != nil || s.Status != Crashed || s.CostUSD != 2.5 || s.ElapsedSeconds != 60 ||
		s.GitDir != "/repo/.git" || s.StartedAt.Sub(now).Abs() > time.Minute {
		t.Errorf("status %+v, %v", s, err)
	}

	if err := w.Save(StatusFile, []byte(`{"version":2}`)); err != nil {
		t.Fatal(err)
	}
	if err := w.MendStatus("/repo", "/repo/.git"); err == nil {
		t.Error("a later format was written over")
	}
}

func TestPassesThatOverlapUseTheirHoursOnce(t *testing.T) {
	pass := func(from, to int64) Pass { return Pass{StartedAt: time.Unix(from, 0), EndedAt: time.Unix(to, 0)} }
	if got := timeCovered([]Pass{pass(2, 3), pass(20, 21), pass(0, 5), pass(4, 8)}); got != 9*time.Second {
		t.Errorf("got %v", got)
	}
}
