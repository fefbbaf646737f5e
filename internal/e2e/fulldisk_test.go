//go:build extra && linux

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

// smallDisk moves a folder onto a small file system of its own, and returns
// functions that fill that and make room again.
func smallDisk(p *project, dir string) (fill, free func()) {
	aside := dir + ".aside"
	p.must(os.MkdirAll(dir, 0o700))
	p.must(os.Rename(dir, aside))
	p.must(os.Mkdir(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		p.t.Fatalf("mounting a tmpfs (this test needs root): %v", err)
	}
	p.t.Cleanup(func() { p.must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
	p.must(os.CopyFS(dir, os.DirFS(aside)))
	p.must(os.RemoveAll(aside))
	ballast := filepath.Join(dir, "ballast")
	fill = func() {
		f, err := os.Create(ballast)
		p.must(err)
		defer f.Close()
		for err == nil {
			_, err = f.Write(make([]byte, 4096))
		}
		if !errors.Is(err, syscall.ENOSPC) {
			p.t.Fatal(err)
		}
	}
	return fill, func() { p.must(os.Remove(ballast)) }
}

func TestAFullDiskEndsARunCleanlyAndItResumes(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]func(*project) string{
		"state folder": func(p *project) string { return p.store.Dir },
		"repository":   func(p *project) string { return p.Path(".git") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one", "two")
			gate := p.nightGate()
			fill, free := smallDisk(p, dir(p))
			proc := p.start(p.nightArgs(`seq 100000 > "$RALPH_ITEM.big"; ` + honest))
			gate.next() <- nightDollar
			answer := gate.next()
			fill()
			answer <- nightDollar
			r := proc.wait().ends(1, "error")
			contains(t, r.Fix, "free some", "resume")
			equal(t, p.landed(nightBranch), "one")
			equal(t, []int{strings.Count(r.stderr, "  landed ")}, 1)
			worktrees := 1 // which holds the work that could not be stored
			if name == "repository" {
				worktrees = 0
				r.says("verified, but not landed", "is kept in "+r.RunDir)
			}
			s := p.nightStatus()
			if s.Status != record.Stopped || !nightSame(s.CostUSD, 2) || len(p.leftovers()) != worktrees {
				t.Errorf("the record has %+v, and the run left %+v", s, p.leftovers())
			}
			contains(t, strings.ToLower(r.file(record.ReportFile)), "no space left")

			free()
			fill()
			if r := p.do(nightResume()...); r.code == 0 || !strings.Contains(r.stderr, "free some") {
				t.Errorf("a resume on the full disk: %s", r)
			}
			free()
			gate.open()
			r = p.do(nightResume()...)
			p.nightFinished(r, "one", "two")
			if worktrees > 0 {
				r.says("the agent starts from what that had done")
			}
		})
	}
}
