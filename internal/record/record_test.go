package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T) (Store, *Writer) {
	t.Helper()
	store := Store{filepath.Join(t.TempDir(), "state")}
	w, err := store.Create(Status{RunID: NewID(), Status: Running, PID: os.Getpid()}, State{})
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return store, w
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestOnlyTheLockShowsThatARunIsAlive(t *testing.T) {
	_, w := create(t)
	if s, err := w.Status(); err != nil || s.Status != Running {
		t.Errorf("a held run is %s: %v", s.Status, err)
	}
	if unpin, err := w.Pin(); unpin != nil || err != nil {
		t.Errorf("pinned a live run: %v", err)
	}
	must(t, w.Close())
	unpin, err := w.Pin()
	must(t, err)
	if s, err := w.Status(); err != nil || s.Status != Crashed {
		t.Errorf("a run that let go, with a live pid, is %s: %v", s.Status, err)
	}
	if _, err := w.Hold(); err == nil {
		t.Error("took up a pinned run")
	}
	must(t, unpin())
}

func TestAJournalCutAtAnyByteOpensAndTakesEachPassOnce(t *testing.T) {
	_, w := create(t)
	must(t, w.Append(Pass{Iteration: 1}))
	first := len(read(t, w.Path(JournalFile)))
	must(t, w.Append(Pass{Iteration: 2}))
	must(t, w.Close())
	whole := read(t, w.Path(JournalFile))
	for cut := first; cut <= len(whole); cut++ {
		must(t, os.WriteFile(w.Path(JournalFile), []byte(whole[:cut]), 0o600))
		if passes, err := w.Journal(); err != nil || len(passes) != strings.Count(whole[:cut], "\n") {
			t.Fatalf("cut at %d: %d passes, %v", cut, len(passes), err)
		}
		if cut%40 > 0 && cut < len(whole)-1 { // taking it up waits for the disk
			continue
		}
		again, err := w.Hold()
		must(t, err)
		must(t, again.Append(Pass{Iteration: 1}))
		must(t, again.Append(Pass{Iteration: 2}))
		must(t, again.Close())
		if got := read(t, w.Path(JournalFile)); got != whole {
			t.Fatalf("cut at %d, the journal became %s", cut, got)
		}
	}
}

func TestHoldClearsWhatACrashLeft(t *testing.T) {
	_, w := create(t)
	must(t, w.RequestStop(true))
	draft := ".tmp-" + strings.Repeat("A", 26)
	must(t, w.Save(draft, []byte("half")))
	must(t, w.Save(EgressFile, []byte("{}\n{\"vers")))
	must(t, w.Close())
	w, err := w.Hold()
	must(t, err)
	defer w.Close()
	_, err = os.Stat(w.Path(draft))
	if stop, _ := w.StopRequested(); stop || err == nil || read(t, w.Path(EgressFile)) != "{}\n" {
		t.Errorf("stop is %t, the half-written file gave %v, and the requests are %q",
			stop, err, read(t, w.Path(EgressFile)))
	}
}

func TestAnotherVersionOrDamageIsNamed(t *testing.T) {
	_, w := create(t)
	for content, want := range map[string]string{
		`{"version":2}`:                 "format version 2",
		`{}`:                            "format version 0",
		`{"version":1`:                  "damaged",
		`{"version":1,"iteration":"x"}`: "damaged",
	} {
		for _, name := range []string{StatusFile, StateFile, JournalFile} {
			must(t, os.WriteFile(w.Path(name), []byte(content+"\n"), 0o600))
		}
		_, statusErr := w.Status()
		_, stateErr := w.State()
		_, journalErr := w.Journal()
		for _, err := range []error{statusErr, stateErr, journalErr} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), w.Dir) {
				t.Errorf("%s gave %v, want %q and the file", content, err, want)
			}
		}
	}
}

// testdata/v1 is what a real run left. Never change it: every later release must open it.
func TestAVersion1RecordOpensWithNothingLost(t *testing.T) {
	run := Run{"frozen", filepath.Join("testdata", "v1")}
	status, err := run.Status()
	must(t, err)
	state, err := run.State()
	must(t, err)
	passes, err := run.Journal()
	must(t, err)
	if status.ExitReason != "max_iterations" || state.Work.Commit == state.Landed.Commit ||
		len(passes) != 2 || passes[1].ExitReason != CheckFailed {
		t.Fatalf("read %+v\n%+v\n%+v", status, state, passes)
	}
	lines := strings.Split(read(t, run.Path(JournalFile)), "\n")
	for stored, opened := range map[string]any{
		read(t, run.Path(StatusFile)): status,
		read(t, run.Path(StateFile)):  state,
		lines[0]:                      passes[0],
		lines[1]:                      passes[1],
	} {
		var before, after any
		again, err := json.Marshal(opened)
		must(t, err)
		must(t, json.Unmarshal([]byte(stored), &before))
		must(t, json.Unmarshal(again, &after))
		kept(t, "", before, after)
	}
}

// kept lets a later format gain fields, and drop only those that were empty.
func kept(t *testing.T, path string, before, after any) {
	switch before := before.(type) {
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			kept(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := after.([]any)
		items = append(items, make([]any, len(before))...)
		for i, value := range before {
			kept(t, fmt.Sprint(path, ".", i), value, items[i])
		}
	default:
		if empty := before == nil || before == "" || before == false || before == 0.0; before != after && !empty {
			t.Errorf("%s was %v, and is now %v", path, before, after)
		}
	}
}

func TestARecordIsPrivateEvenInAFolderThatWasNot(t *testing.T) {
	store, _ := create(t)
	must(t, os.Chmod(store.Dir, 0o777))
	w, err := store.Create(Status{RunID: NewID()}, State{})
	must(t, err)
	defer w.Close()
	log, err := w.OpenLog(RunLog)
	must(t, err)
	must(t, log.Close())
	must(t, filepath.Walk(store.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAVisitIsAliveUntilItIsLeft(t *testing.T) {
	store, _ := create(t)
	leave, err := store.Visit("live")
	must(t, err)
	must(t, os.WriteFile(store.visit("killed"), nil, 0o600))
	before := fmt.Sprint(store.Visits())
	store.ForgetVisits()
	after := fmt.Sprint(store.Visits())
	must(t, leave())
	if before != "map[killed:false live:true]" || after != "map[live:true]" || len(store.Visits()) > 0 {
		t.Errorf("%s, then %s, then %v", before, after, store.Visits())
	}
}

func TestPassesAreKeptAsTheyEndAndReplacedWhereTheyStand(t *testing.T) {
	_, w := create(t)
	for _, n := range []int{1, 4, 3} {
		must(t, w.Append(Pass{Iteration: n}))
	}
	must(t, w.Close())
	w, err := w.Hold()
	must(t, err)
	defer w.Close()
	must(t, w.Append(Pass{Iteration: 4, CostUSD: 1}))
	var lanes sync.WaitGroup
	for n := range 16 {
		lanes.Go(func() {
			if err := errors.Join(w.Append(Pass{Iteration: 5 + n/2}), w.PointAt(PassLog(n))); err != nil {
				t.Error(err)
			}
		})
	}
	lanes.Wait()
	passes, err := w.Journal()
	must(t, err)
	if len(passes) != 11 || passes[1].Iteration != 4 || passes[1].CostUSD != 1 || passes[2].Iteration != 3 {
		t.Errorf("the journal holds %+v", passes)
	}
}
