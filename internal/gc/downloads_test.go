package gc

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestAFailedSetupsDownloadsGoUnlessARunIsPreparing(t *testing.T) {
	run := recordtest.Bare(t)
	run.End(record.Stopped, "stopped")
	dir := filepath.Join(run.Store.CacheDir(), "downloads", "one")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	stays := func(dryRun bool) bool {
		_, err := Collect(t.Context(), Options{Store: run.Store, DryRun: dryRun})
		if err != nil {
			t.Fatal(err)
		}
		_, err = os.Stat(dir)
		return err == nil
	}
	held, err := run.Hold()
	if err != nil || !stays(false) {
		t.Fatalf("they went under a live run (%v)", err)
	}
	held.Close()
	if !stays(true) || stays(false) {
		t.Error("a dry run removed them, or a real one did not")
	}
}
