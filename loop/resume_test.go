package loop

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestAResumeRemovesOnlyItsOwnHalfWrittenFiles(t *testing.T) {
	dir := t.TempDir()
	files := []struct {
		name, text string
		stays      bool
	}{{".tmp-" + rand.Text(), "- [x] o", false}, {".tmp-" + rand.Text(), "another's", true}, {".tmp-notes", "", true}, {"plan.md", "", true}}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(dir, f.name), []byte(f.text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	removeHalfWritten(dir, map[string][]byte{"plan.md": []byte("- [x] one\n")})
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(dir, f.name)); (err == nil) != f.stays {
			t.Errorf("%+v: %v", f, err)
		}
	}
}

// An edit at approval closes the record without finishing the run.
func TestAResumeThatIsSentBackToPreflightKeepsHowTheRunEnded(t *testing.T) {
	run := recordtest.Bare(t)
	run.End(record.Stopped, "max_cost")
	r := newRun(Options{Resume: run.ID})
	r.store = run.Store
	if err := r.reopen(); err != nil {
		t.Fatal(err)
	}
	r.status.phase(record.Preparing)
	r.closeRecord()
	if got, err := run.Run.Status(); err != nil || got.Status != record.Stopped {
		t.Errorf("%+v, %v", got, err)
	}
}
