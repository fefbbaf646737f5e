//go:build linux

package guest

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const (
	lookEvery = time.Second
	busyTicks = 10 // of 100 a second: less is a server's or a watcher's idling
)

// process is what /proc shows of one.
type process struct {
	parent  int
	program string
	running bool  // or waiting for a CPU
	ticks   int64 // of CPU, with those of the children that it has waited for
	written int64 // bytes, to anything, likewise
}

// watchTools follows the processes that a command starts. It has the kernel kill
// them before the command, and calls working whenever one has done some work.
// With ownWork, the command's own work counts too.
func watchTools(command int, ownWork bool, stop <-chan struct{}, working func()) {
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	var before map[int]process
	for {
		select {
		case <-stop:
			return
		case <-tick.C:
		}
		all := readProcesses()
		now := toolsOf(command, all)
		for pid := range now {
			if _, known := before[pid]; !known {
				setOOMScore(pid, toolOOMScore)
			}
		}
		if ownWork {
			delete(all, 1)
			now = all
		}
		if worked(before, now) {
			working()
		}
		before = now
	}
}

func worked(before, now map[int]process) bool {
	var ticks int64
	for pid, p := range now {
		// On a busy machine, one that computes without a pause may still get few ticks.
		if p.written > before[pid].written || (p.running && before[pid].running) {
			return true
		}
		ticks += max(0, p.ticks-before[pid].ticks)
	}
	return ticks >= busyTicks
}

// toolsOf leaves out the guest and the agent itself, whose timers and spinning
// show nothing. The agent is the command, any copy of itself that it starts, and
// whatever runs from a kit.
func toolsOf(command int, all map[int]process) map[int]process {
	tools := map[int]process{}
	for pid, p := range all {
		isCopy := p.parent == command && p.program == all[command].program
		if pid != 1 && pid != command && !isCopy && !strings.HasPrefix(p.program, link.KitsDir+"/") {
			tools[pid] = p
		}
	}
	return tools
}

func readProcesses() map[int]process {
	all := map[int]process{}
	entries, _ := os.ReadDir("/proc") // without /proc, no process counts as working
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		dir := "/proc/" + entry.Name()
		stat, _ := os.ReadFile(dir + "/stat") // it may have ended
		if p, ok := parseStat(string(stat)); ok {
			p.program, _ = os.Readlink(dir + "/exe")
			p.written = readCount(dir+"/io", "wchar:")
			all[pid] = p
		}
	}
	return all
}

// parseStat reads the fields after the name, which may hold anything. See proc_pid_stat(5).
func parseStat(stat string) (p process, ok bool) {
	const parent, firstTime, lastTime = 1, 11, 14
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= lastTime {
		return p, false
	}
	p.running = fields[0] == "R"
	p.parent, _ = strconv.Atoi(fields[parent]) // the kernel writes numbers
	for _, field := range fields[firstTime : lastTime+1] {
		ticks, _ := strconv.ParseInt(field, 10, 64)
		p.ticks += ticks
	}
	return p, true
}
