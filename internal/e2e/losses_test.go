package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ralph-box/ralph-box/internal/gc"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/sandbox"
)

func (p *project) anyBoxRuns() bool {
	return slices.ContainsFunc(p.leftovers(), func(r sandbox.Resource) bool { return r.Running })
}

func refusedPaths(pass record.Pass) (paths []string) {
	for _, refusal := range pass.Refusals {
		paths = append(paths, refusal.Path)
	}
	return paths
}

func TestWorkBesideSetupsFilesLandsAndAnEditToOneIsRefused(t *testing.T) {
	t.Parallel()
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md":  checklist("one"),
		".ralph/box.toml": "check = 'sh check.sh'\nsetup = 'sh setup.sh'\n",
		"setup.sh": "mkdir -p gen/empty node_modules/x; " +
			"for f in gen/made gen/same gen/gone gen/log top node_modules/x/y; do echo setup > $f; done\n",
		"check.sh": "test -d gen/empty && grep -q setup gen/made && date +%N >> gen/log && touch gen/litter\n",
	})
	// What the check and tools write by themselves is no edit, nor is making a file again, or cleaning it away.
	const innocent = `sh check.sh || exit 1; rm gen/litter gen/gone; echo setup > gen/same; ` +
		`touch node_modules/x/cache; `
	r := p.run(innocent+`grep -q "setup made" "$RALPH_PROMPT" && touch warned
		if [ "$RALPH_PASS" = 1 ]; then echo api > gen/api.txt; cp -p gen/made /tmp/old; echo SETUP > gen/made; `+
		`touch -r /tmp/old gen/made; echo more >> top; fi; `+tick).
		ends(0, "complete").says("gen/made: setup made this file")
	equal(t, nightOutcomes(r), "gate_refused", "landed")
	equal(t, refusedPaths(r.journal()[0]), "gen/made", "top")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", nightBranch)), ".ralph/plan.md",
		"gen/api.txt", "warned")
}

// newProjectWithExtras has the submodule lib, the LFS files a.bin and b.bin, and c.bin, whose content the host lacks.
func newProjectWithExtras(t *testing.T, files map[string]string) *project {
	sub, repo := gittest.New(t), gittest.New(t)
	sub.Commit("Sub", map[string]string{"file": "sub\n", ".gitignore": "*.o\n"})
	addSubmodule(repo, sub, "lib")
	pointer, object := lfsPointer("large\n")
	absent, _ := lfsPointer("absent\n")
	repo.Write(".git/"+object, "large\n")
	repo.Commit("Extras", map[string]string{
		".gitattributes": "*.bin filter=lfs -text\n", "a.bin": pointer, "b.bin": pointer, "c.bin": absent,
	})
	repo.Commit("Start", files)
	return projectIn(t, repo)
}

func TestAnEditInASubmoduleOrToAnLFSFileIsRefusedByName(t *testing.T) {
	t.Parallel()
	p := newProjectWithExtras(t, map[string]string{
		".ralph/plan.md":  checklist("one"),
		".ralph/box.toml": "check = 'grep -q large a.bin && date +%N > lib/stamp'\n",
	})
	r := p.run(`grep "No edit to these" "$RALPH_PROMPT" > warned; touch lib/built.o a.bin; date +%N > lib/stamp
		if [ "$RALPH_PASS" = 1 ]; then echo SUB > lib/file; touch lib/new; echo LARGE > a.bin; rm b.bin; `+
		`echo new > c.bin; echo kept > kept; fi; `+tick).
		ends(0, "complete").says("a.bin: it is kept in Git LFS", "lib/file: it is in a submodule")
	equal(t, nightOutcomes(r), "gate_refused", "landed")
	equal(t, refusedPaths(r.journal()[0]), "a.bin", "b.bin", "c.bin", "lib/file", "lib/new")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", nightBranch)), ".ralph/plan.md", "kept", "warned")
	contains(t, p.Git("show", nightBranch+":warned"), "the submodule lib", "Git LFS")
}

func (p *project) killHolding(proc *process) {
	p.t.Helper()
	p.awaitHolding()
	proc.signal(syscall.SIGKILL)
	proc.wait()
}

func TestWorkAtAKillIsKeptAndStillGoesThroughTheGate(t *testing.T) {
	t.Parallel()
	p := newProjectWithExtras(t, map[string]string{
		".gitignore": ".ralph/plan.md\n", ".ralph/plan.md": checklist("one"), "doomed": "x\n",
		".ralph/box.toml": "check = 'true'\nsetup = 'echo setup > made'\n",
	})
	const early = `[ -e attempts ] || { rm doomed; echo "  A note." >> "$RALPH_PLAN"; echo "# x" >> .ralph/box.toml; ` +
		`echo SUB > lib/file; }; `
	p.killHolding(p.start(p.runArgs(early + firstAttemptHolds + tick)))
	r := p.start(nightResume("--pass-timeout", "30s", "--max-iterations", "2")).wait().says("cut short")
	p.nightFinished(r, "one")
	equal(t, refusedPaths(r.journal()[0]), "lib/file", ".ralph/box.toml")
	equal(t, strings.Split(p.Git("diff", "--name-status", "main", nightBranch), "\n"), "A\tattempts", "D\tdoomed")
	equal(t, strings.Fields(p.Git("show", nightBranch+":attempts")), "first", "again", "again")
	contains(t, p.Read(".ralph/plan.md"), "A note.")
}

func (p *project) collect(flags ...string) (collected gc.Result) {
	p.t.Helper()
	r := p.do(append([]string{"gc", "--json"}, flags...)...)
	p.must(json.Unmarshal([]byte(r.stdout), &collected))
	if r.code != 0 || collected.Unmeasured != "" {
		p.t.Errorf("gc: %s", r)
	}
	return collected
}

func TestGCMeasuresOnlyOursAndExportsAWorktreeBeforeItRemovesIt(t *testing.T) {
	t.Parallel()
	p := newProjectWith(t, map[string]string{
		".gitignore": "ballast\n", ".ralph/plan.md": checklist("one"),
		".ralph/box.toml": "check = 'true'\nsetup = 'head -c 3000000 /dev/zero > ballast'\n",
	})
	p.killHolding(p.start(p.runArgs(firstAttemptHolds + honest)))
	newSilentProxy(p, silentStage{"measuring all that the engine has", "/system/df", 1})
	p.eventually("the run shows as dead", func() bool { return !p.nightRun().Alive() })
	sizes := map[gc.Kind]int64{}
	for _, entry := range p.collect().Removed {
		sizes[entry.Kind] += entry.Size / 1e6
	}
	if sizes["volume"] != 3 || sizes["base image"] < 3 || len(p.owned()) > 0 {
		t.Errorf("gc removed %v megabytes, and left %+v", sizes, p.owned())
	}
	p.do("diff").says("cut short", "+first")
	p.nightFinished(p.do(nightResume("--pass-timeout", "30s", "--max-iterations", "1")...), "one")
	equal(t, strings.Fields(p.Git("show", nightBranch+":attempts")), "first", "again")
}

func TestARunRemovesTheBasesThatItSupersedes(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	for i := range 4 {
		p.Commit("Next", map[string]string{"n": fmt.Sprint(i)})
		// Each base adds 5 MB of its own.
		p.run("true", "--branch", fmt.Sprint("ralph/try", i), "--max-iterations", "1",
			"--setup", "head -c 5000000 /dev/urandom > ~/ballast")
	}
	if bases := p.owned(); len(bases) != 2 {
		t.Errorf("want the first base and the latest; got %+v", bases)
	}
	if freed := p.collect("--dry-run").Bytes; freed < 10e6 || freed > 20e6 {
		t.Errorf("gc would free %d bytes; want two layers of 5 MB, and the guest", freed)
	}
}

func TestAMovedRepositoryAndATornStatusAreNamedWithTheirFixes(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	proc := p.start(p.runArgs(firstAttemptHolds + honest))
	p.awaitHolding()
	was, now := p.Dir, p.Dir+"-renamed"
	p.must(os.Rename(was, now))
	p.nightTouch("agent", "/tmp/go")
	proc.wait().ends(1, "error").says(was+" has been moved, renamed or deleted", "put it back")
	p.Dir = now
	p.do(nightResume()...).says(was, "move it back")
	p.must(os.Rename(now, was))
	p.Dir = was

	status := p.nightRun().Path(record.StatusFile)
	p.must(os.Truncate(status, 40))
	for _, command := range []string{"status", "report"} {
		lacks(t, p.do(command).says(status+" is damaged", "ralph-box resume").stderr, "no runs yet")
	}
	p.nightFinished(p.do(nightResume()...).says("made again"), "one")
}

func TestAnInterruptedImageBuildSaysSo(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	proxy := newSilentProxy(p, silentStage{"the search for the image", "/images/", 1})
	proc := p.start([]string{"image", "build", "--no-agent", "--yes"})
	proxy.await(proc)
	proc.signal(syscall.SIGINT)
	lacks(t, proc.endsWithin(signalLimit).says("interrupted", "again").stderr, "context canceled")
}
