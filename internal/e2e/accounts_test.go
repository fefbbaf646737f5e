//go:build extra && linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

// account is a Unix user id that the machine has no entry for. Its home is
// open to all, so that only ralph-box's own care keeps its records private.
type account struct {
	*project
	uid  uint32
	gate *nightGate
	runs []*process
}

func newAccount(t *testing.T, uid uint32, repo *gittest.Repo) *account {
	a := &account{project: projectIn(t, repo), uid: uid}
	a.must(os.Chmod(filepath.Dir(a.home), 0o755))
	a.must(os.Chmod(a.home, 0o755))
	a.gate = a.nightGate()
	a.must(os.WriteFile(filepath.Join(a.home, ".gitconfig"), []byte("[safe]\ndirectory = "+repo.Dir+"\n"), 0o600))
	// The account reaches the engine through a socket that only it can open.
	newLossProxy(a.project)
	socket := strings.TrimPrefix(a.env[len(a.env)-1], "DOCKER_HOST=unix://")
	for _, dir := range []string{a.home, filepath.Dir(socket)} {
		a.must(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			return os.Lchown(path, int(uid), int(uid))
		}))
	}
	for _, dir := range []string{".local", ".local/state", ".local/state/ralph-box"} {
		a.must(os.Chmod(filepath.Join(a.home, dir), 0o755))
	}
	// A cache of its own, since the shared one is not the account's to read.
	a.must(os.RemoveAll(a.store.CacheDir()))
	a.must(os.CopyFS(a.store.CacheDir(), os.DirFS(guestCache)))
	return a
}

func (a *account) become(c *exec.Cmd) {
	c.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: &syscall.Credential{Uid: a.uid, Gid: a.uid}}
}

func (a *account) do(args ...string) result { a.t.Helper(); return a.start(args, a.become).wait() }

// startFour starts four runs that each ask the model twice.
func (a *account) startFour(name, dailyCap string) {
	a.runs = nil
	for i := range 4 {
		args := a.nightArgs(nightAsk+honest, "--daily-cap", dailyCap, "--name", fmt.Sprintf("%s-%d-%d", name, a.uid, i))
		a.runs = append(a.runs, a.start(args, a.become))
	}
}

// listeningSockets returns those of a process's sockets that accept connections or datagrams.
func listeningSockets(t *testing.T, pid int) (found []string) {
	fds, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	var inodes []string
	for _, fd := range fds {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, "socket:[") {
			inodes = append(inodes, strings.Trim(target, "socket:[]"))
		}
	}
	if len(inodes) == 0 {
		t.Fatalf("process %d shows no socket at all", pid)
	}
	for _, table := range []struct {
		name         string
		state, inode int
		listening    string
	}{
		{"tcp", 3, 9, "0A"}, {"tcp6", 3, 9, "0A"}, {"udp", 3, 9, "07"}, {"udp6", 3, 9, "07"},
		{"unix", 3, 6, "00010000"},
	} {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table.name))
		for line := range strings.Lines(string(data)) {
			f := strings.Fields(line)
			if len(f) > table.inode && f[table.state] == table.listening && slices.Contains(inodes, f[table.inode]) {
				found = append(found, line)
			}
		}
	}
	return found
}

func TestEightRunsUnderTwoAccountsShareOneEngineAndOneRepository(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, "--shared=0666")
	repo.Commit("Start", map[string]string{".ralph/plan.md": checklist("one"), ".ralph/box.toml": "check = \"true\"\n"})
	one, two := newAccount(t, 61001, repo), newAccount(t, 61002, repo)
	both := []*account{one, two}
	for _, a := range both {
		a.startFour("first", "8")
	}
	for _, a := range both {
		for range a.runs {
			a.eventually("a run asks the model", func() bool {
				if i := slices.IndexFunc(a.runs, nightEnded); i >= 0 {
					t.Fatal(a.runs[i].wait())
				}
				a.gate.mu.Lock()
				defer a.gate.mu.Unlock()
				return len(a.gate.waiting) > 0
			})
			a.gate.next()
		}
	}

	// All eight are now in their agents' boxes.
	if len(listeningSockets(t, os.Getpid())) == 0 {
		t.Fatal("the test cannot see its own listeners")
	}
	for _, proc := range slices.Concat(one.runs, two.runs) {
		equal(t, listeningSockets(t, proc.cmd.Process.Pid))
		arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", proc.cmd.Process.Pid))
		lacks(t, string(arguments), realKey)
	}
	two.do(two.nightArgs(honest, "--name", "first-61001-0")...).ends(5, "refused").says("another run is working on")
	theirs, err := one.store.Runs()
	one.must(err)
	read := func(a *account, path string) error {
		cat := exec.Command("cat", path)
		a.become(cat)
		return cat.Run()
	}
	for _, path := range []string{
		theirs[0].Path("status.json"), theirs[0].Path("log/run.txt"), filepath.Join(one.store.Dir, "owner"),
	} {
		if own, others := read(one, path), read(two, path); own != nil || others == nil {
			t.Errorf("reading %s: its owner got %v, and the other account %v", path, own, others)
		}
	}
	lacks(t, two.do("list").stdout, theirs[0].ID)
	two.do("stop", "--force", theirs[0].ID).says("0 runs match")

	// The second account finishes, cleans up and halts, while the first still works.
	for _, a := range []*account{two, one} {
		a.gate.open()
		for _, proc := range a.runs {
			equal(t, a.landed(proc.wait().ends(0, "complete").Branch), "one")
		}
		if today, bill := a.nightSpend("").Today, nightBill(a.gate.model); !nightSame(today, 8) || !nightSame(bill, 8) {
			t.Errorf("account %d has spent $%g and was billed $%g, want 8", a.uid, today, bill)
		}
		a.do(a.nightArgs(honest, "--daily-cap", "8")...).ends(5, "refused").says("daily cap")
		if a == two {
			two.do("halt")
			two.do("gc")
		}
	}

	// Four runs that want $8 race for the $3 that a raised cap leaves.
	one.startFour("second", "11")
	capped := 0
	for _, proc := range one.runs {
		r := proc.wait()
		if r.ExitReason == "daily_cap" || r.ExitReason == "refused" && strings.Contains(r.Detail, "daily cap") {
			capped++
		} else {
			r.ends(0, "complete")
		}
	}
	if today, bill := one.nightSpend("").Today,
		nightBill(one.gate.model); capped < 3 || !nightSame(today, 11) || !nightSame(bill, 11) {
		t.Errorf("%d runs met the cap of $11; $%g was spent and $%g billed", capped, today, bill)
	}
	one.do("gc")
	for _, a := range both {
		if left := a.owned(); len(left) > 0 {
			t.Errorf("gc left account %d with %+v", a.uid, left)
		}
	}
}
