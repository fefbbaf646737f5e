//go:build linux

package guest

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

const cgroupRoot = "/sys/fs/cgroup"

// hits counts how often the box has run into its limits. Where the engine shows
// a box no cgroup files, as gVisor may not, the counts stay 0.
type hits struct{ memory, processes int64 }

// readHits adds up the files of cgroup v2 and v1, of which a box has one kind.
func readHits(root string) hits {
	count := func(key string, files ...string) (total int64) {
		for _, name := range files {
			total += readCount(filepath.Join(root, name), key)
		}
		return total
	}
	return hits{
		memory:    count("oom_kill ", "memory.events", "memory/memory.oom_control"),
		processes: count("max ", "pids.events", "pids/pids.events"),
	}
}

// readCount returns the number on the first line that starts with key, or 0.
func readCount(path, key string) int64 {
	data, _ := os.ReadFile(path) // a file that cannot be read counts as 0
	for line := range strings.Lines(string(data)) {
		if value, ok := strings.CutPrefix(line, key); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			return n
		}
	}
	return 0
}

// When memory runs out, the kernel kills the process with the most memory, after
// adding these thousandths of the limit. The guest's own is the lowest, so it goes last.
const toolOOMScore = 1000

var commandOOMScore = sync.OnceValue(func() int64 {
	own := max(0, readCount("/proc/self/oom_score_adj", "")) // a pod's is not 0
	return (own + toolOOMScore) / 2
})

func setOOMScore(pid int, by int64) {
	score := strconv.AppendInt(nil, by, 10)
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", score, 0) // it may have ended
}

// reserveThreads starts the threads that the guest may need later. Go dies if it
// cannot start one, as when a command has filled the process table, and it keeps
// those that are idle.
func reserveThreads() {
	const (
		running  = 2  // at once
		spare    = 12 // those, and the ones that wait in a system call
		tooSmall = 4 * spare
	)
	runtime.GOMAXPROCS(running)
	for _, name := range []string{"pids.max", "pids/pids.max"} {
		if limit := readCount(filepath.Join(cgroupRoot, name), ""); limit > 0 && limit < tooSmall {
			return
		}
	}
	var locked sync.WaitGroup
	locked.Add(spare)
	for range spare {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}
