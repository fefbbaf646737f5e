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
