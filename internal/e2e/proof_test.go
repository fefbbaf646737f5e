package e2e

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// proofUser stands outside any repository, with a temporary folder of their own.
func proofUser(t *testing.T) (p *project, tmp string) {
	p, tmp = newProject(t, "one"), t.TempDir()
	p.Dir = t.TempDir()
	// One program of their own gives them a demo image that no other test shares.
	bin := t.TempDir()
	p.must(os.WriteFile(filepath.Join(bin, "whoami"), []byte("#!/bin/sh\necho "+rand.Text()+"\n"), 0o755))
	p.env = append(p.env, "TMPDIR="+tmp, "PATH="+bin+":"+os.Getenv("PATH"))
	return p, tmp
}

// proofLeftNothing looks for what a demo's output names, and in the temporary folder.
func proofLeftNothing(t *testing.T, r result, tmp string) {
	t.Helper()
	entries, err := os.ReadDir(tmp)
	r.p.must(err)
	for _, e := range entries {
		if e.IsDir() {
			t.Errorf("%s was left", e.Name())
		}
	}
	run := regexp.MustCompile(`\d{8}-\d{6}-\w{6}`).FindString(r.stderr)
	ref := regexp.MustCompile(`ralph-box-demo:\w+`).FindString(r.stderr)
	if run == "" || ref == "" {
		t.Fatalf("no run or no image is named in %s", r)
	}
	engine, ofRun := testimage.Client(t), filters.NewArgs(filters.Arg("label", "ralph-box.run="+run))
	boxes, err := engine.ContainerList(t.Context(), container.ListOptions{All: true, Filters: ofRun})
	r.p.must(err)
	bases, err := engine.ImageList(t.Context(), image.ListOptions{Filters: ofRun})
	r.p.must(err)
	made, err := engine.ImageList(t.Context(),
		image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", ref))})
	r.p.must(err)
	if len(boxes)+len(bases)+len(made) > 0 {
		t.Errorf("left on the engine: %d boxes, %d bases, %d demo images", len(boxes), len(bases), len(made))
	}
}

// oneDemo keeps demos apart. Two at once share an image, which neither may then remove.
var oneDemo sync.Mutex

func TestTheDemoLandsOnlyTheFixAndUsesNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	oneDemo.Lock()
	defer oneDemo.Unlock()
	p, tmp := proofUser(t)
	theirs := p.model(scripted.Sequence(scripted.Reply{Text: "never"}))
	p.configure("this is not TOML")
	p.env = append(p.env, "CHECK_CMD=false", "MAX_ITER=1", "GIT_DIR=/nonexistent")
	r := p.do("demo")
	if r.code != 0 {
		t.Fatal(r)
	}
	r.says("The model is scripted", "'Web2' became 'web'", "not landed", "Pass 2 failed its check", "ralph-box init")
	contains(t, r.stdout, "Ralph-Pass: 1", "Ralph-Pass: 3")
	lacks(t, r.stdout, "Ralph-Pass: 2")
	if runs, _ := p.store.Runs(); len(runs) > 0 || len(theirs.Requests()) > 0 {
		t.Errorf("the user has %d records, and their provider had %d requests", len(runs), len(theirs.Requests()))
	}
	proofLeftNothing(t, r, tmp)
}

func TestAnInterruptedDemoLeavesNothing(t *testing.T) {
	t.Parallel()
	oneDemo.Lock()
	defer oneDemo.Unlock()
	p, tmp := proofUser(t)
	proc := p.start([]string{"demo"})
	proc.await("Pass 1 of")
	proc.signal(syscall.SIGINT)
	r := proc.wait()
	if r.code != 4 {
		t.Fatal(r)
	}
	proofLeftNothing(t, r, tmp)
}

func TestTheKillSwitchStopsTheSelftestAndRefusesTheDemo(t *testing.T) {
	t.Parallel()
	p, tmp := proofUser(t)
	proc := p.start([]string{"selftest", "--image", p.image})
	proc.await("Testing")
	p.must(os.WriteFile(p.store.HaltFile(), nil, 0o600))
	for _, r := range []result{proc.wait(), p.do("demo")} {
		r.says("the kill switch is on", "halt --clear")
		if r.code != 4 || r.stdout != "" {
			t.Error(r)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(tmp, "*")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

type proofDocument struct {
	OK    bool
	Image string
	Rows  []struct{ Promise, Attempt, Result, Detail string }
}

func proofRows(r result) (doc proofDocument) {
	r.p.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &doc); err != nil || len(doc.Rows) < 30 {
		r.p.t.Fatalf("%d rows, %v: %s", len(doc.Rows), err, r)
	}
	return doc
}

func TestEveryRowOfTheSelftestHoldsOnTheConfiguredImage(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	p.configure("image = \"" + p.image + "\"\n")
	r := p.do("selftest", "--json")
	doc := proofRows(r)
	covered := map[string]bool{}
	for _, row := range doc.Rows {
		if row.Result != "held" {
			t.Errorf("%+v", row)
		}
		covered[row.Promise] = true
		if row.Promise == "exit codes" {
			covered["exit "+row.Attempt[:1]] = true
		}
	}
	if r.code != 0 || !doc.OK || doc.Image != p.image || len(covered) != 10+1+7 {
		t.Errorf("exit %d, ok %v, image %s, covering %v", r.code, doc.OK, doc.Image, covered)
	}
}

func TestARowThatCannotBeTriedFails(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	r := p.do("selftest", "--image", p.image, "--runtime", "no-such-runtime").says("NOT TRIED", "no-such-runtime")
	const needNoBox = 2 // the rows on committed credentials, which pre-flight decides
	if r.code != 1 || strings.Count(r.stdout, " held\n") != needNoBox {
		t.Error(r)
	}
}
