//go:build linux

package guest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func (g *guest) environ(extra ...string) []string {
	env := append(os.Environ(), "HOME="+g.home)
	for _, pair := range extra {
		if own, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			pair = "PATH=" + g.searchPath(own)
		}
		env = append(env, pair)
	}
	return env
}

// run runs the host's command, and then kills whatever it left behind.
func (g *guest) run(call *link.Call, r *link.Run) (status int, err error) {
	if r.Verdict {
		g.green.Store(false)
		defer func() { g.green.Store(err == nil && status == 0) }()
	}
	if r.Route {
		stop, err := relay(g.link)
		if err != nil {
			return 0, err
		}
		defer stop()
	}
	s := spec{argv: r.Argv, env: g.environ(r.Env...), dir: cmp.Or(r.Dir, link.Workspace), terminal: r.Terminal != nil}
	kill := killAll
	if r.Shared {
		kill = killGroup
	}
	// Once only: the call's end must not kill the next command.
	var once sync.Once
	end := func(c child) { once.Do(func() { kill(c) }) }
	if r.Terminal != nil {
		return g.runOnTerminal(call, s, *r.Terminal, end)
	}
	over := make(chan struct{})
	defer close(over)
	started := func(c child) {
		go func() {
			handleInput(call, nil)
			end(c)
		}()
		if !r.Shared {
			working := func() { _ = call.Send(link.KindWorking, nil) } // handleInput sees a lost link
			go watchTools(c.pid, r.OwnWork, over, working)
		}
	}
	stdout := call.Writer(link.KindData)
	stderr := call.Writer(link.KindStderr)
	return g.processes.piped(s, bytes.NewReader(r.Stdin), stdout, stderr, started, end)
}

func (g *guest) runOnTerminal(call *link.Call, s spec, size link.Size, end func(child)) (int, error) {
	master, slave, err := openTerminal()
	if err != nil {
		return 0, err
	}
	defer master.Close()
	resize(master, size)
	c, err := g.processes.start(s, slave, slave, slave)
	slave.Close()
	if err != nil {
		return 0, err
	}
	go func() {
		handleInput(call, master)
		end(c)
	}()
	var copying sync.WaitGroup
	copying.Go(func() { drain(call.Writer(link.KindData), master) })
	status := <-c.status
	end(c)
	copying.Wait()
	return status, nil
}

// handleInput acts on what the host sends during a command, and returns when the
// command is to be killed.
func handleInput(call *link.Call, terminal *os.File) {
	for {
		kind, data, err := call.Receive()
		var size link.Size
		switch {
		case err != nil || kind == link.KindKill:
			return
		case terminal == nil:
		case kind == link.KindData:
			_, _ = terminal.Write(data) // fails only once the command is over
		case kind == link.KindResize && json.Unmarshal(data, &size) == nil:
			resize(terminal, size)
		}
	}
}
