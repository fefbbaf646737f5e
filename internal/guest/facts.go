//go:build linux

package guest

import (
	"math"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const writable = 0x2 // W_OK

// findHome keeps the image's HOME when this user can write to it.
func findHome() string {
	home := os.Getenv("HOME")
	if len(home) > 1 && syscall.Access(home, writable) == nil {
		return home
	}
	return link.VarDir + "/home"
}

// hello answers the first request, which no other runs beside.
func (g *guest) hello(h *link.Hello) (*link.Facts, error) {
	f, err := facts(h.Need)
	if err != nil {
		return nil, err
	}
	if h.Env {
		f.Env = os.Environ()
	}
	f.Accounts, err = g.nameUser()
	if err != nil {
		return nil, err
	}
	if h.Libc {
		f.Libc = findLibc("/")
	}
	return f, g.offer(h.Kits, f)
}

func facts(need []string) (*link.Facts, error) {
	f := &link.Facts{UID: os.Getuid(), GID: os.Getgid()}
	for _, name := range need {
		if _, err := exec.LookPath(name); err != nil {
			f.Missing = append(f.Missing, name)
		}
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			f.Interfaces = append(f.Interfaces, i.Name)
		}
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return nil, err
	}
	f.Capabilities = math.MaxUint64
	for line := range strings.Lines(string(status)) {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch key {
		case "CapBnd":
			f.Capabilities, err = strconv.ParseUint(value, 16, 64)
			if err != nil {
				return nil, err
			}
		case "Seccomp":
			f.Seccomp = value != "0"
		}
	}
	const getNoNewPrivs = 39
	set, _, _ := syscall.RawSyscall6(syscall.SYS_PRCTL, getNoNewPrivs, 0, 0, 0, 0, 0)
	f.NoNewPrivs = set == 1
	return f, nil
}

// freeDisk looks at the box's own layer and at the worktree's volume, which
// an engine may keep on different disks.
func freeDisk() (int64, error) {
	free := int64(math.MaxInt64)
	for _, dir := range []string{"/", link.Workspace} {
		var fs syscall.Statfs_t
		if err := syscall.Statfs(dir, &fs); err != nil {
			return 0, err
		}
		free = min(free, room(fs))
	}
	return free, nil
}

// room is the bytes that can still be written. Empty files use up inodes and no
// blocks, so the last few inodes count as a block each.
func room(fs syscall.Statfs_t) int64 {
	const fewInodes = 1 << 16
	blocks := fs.Bavail
	if fs.Files > 0 && fs.Ffree < fewInodes {
		blocks = min(blocks, fs.Ffree)
	}
	return int64(blocks) * fs.Bsize
}
