// Package recordtest writes realistic records for tests, with a real repository behind them.
package recordtest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/policy"
)

// Run is a record that is live until it is closed, and then crashed unless it was ended.
type Run struct {
	*record.Writer
	Store  record.Store
	Status record.Status
	State  record.State
	Passes []record.Pass
	Repo   *gittest.Repo // nil unless it came from Busy
	Env    environ.List  // leads to Store

	t testing.TB
}

func (r *Run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Bare makes a run that is preparing, in a state folder of its own.
func Bare(t testing.TB) *Run {
	dir := t.TempDir()
	first := &Run{
		t:     t,
		Store: record.Store{Dir: filepath.Join(dir, "ralph-box")},
		Env:   environ.List{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "XDG_STATE_HOME=" + dir},
	}
	return first.Another(0)
}

// Another makes a run that is preparing, in the same state folder and repository, last heard of some time ago.
func (r *Run) Another(ago time.Duration) *Run {
	r.t.Helper()
	at := time.Now().Add(-ago).UTC()
	id := at.Format("20060102-150405") + record.NewID()[15:]
	next := &Run{t: r.t, Store: r.Store, Env: r.Env, Repo: r.Repo}
	next.State = record.State{Config: policy.Config{Version: 1}}
	next.Status = record.Status{
		RunID: id, Status: record.Preparing, StartedAt: at, UpdatedAt: at,
		MaxIterations: 50, MaxCostUSD: 20, MaxHours: 8,
		RunDir: r.Store.Run(id).Dir, Repository: r.Status.Repository, GitDir: r.Status.GitDir,
	}
	var err error
	next.Writer, err = r.Store.Create(next.Status, next.State)
	r.must(err)
	r.t.Cleanup(func() { next.Close() })
	return next
}

// Write stores Status and State.
func (r *Run) Write() {
	r.t.Helper()
	r.must(r.SaveState(r.State))
	r.must(r.SaveStatus(r.Status))
}

// End stores a last status, and lets go of the record.
func (r *Run) End(phase record.Phase, reason string) {
	r.t.Helper()
	r.Status.Status = phase
	r.Status.ExitReason = reason
	r.Write()
	r.must(r.Close())
}

// Log appends to a log, and makes it the current one.
func (r *Run) Log(name, text string) {
	r.t.Helper()
	f, err := r.OpenAppend(name)
	r.must(err)
	defer f.Close()
	_, err = f.Write([]byte(text))
	r.must(err)
	r.must(r.PointAt(name))
}
