package loop

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"slices"
	"sync"
	"syscall"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// mishap is what goes wrong in a simulated run. Writes count from 1, over all of its processes.
type mishap struct {
	crashAt []int // the process dies just before each of these writes
	failAt  int   // this write finds the disk full
}

// errDead is all that a process which has died gets from the host.
var errDead = errors.New("the process is dead")

// simHost is all that outlasts a simulated process: the record, the ledger, and the operator's repository.
type simHost struct {
	mu     sync.Mutex
	mishap mishap
	writes int
	dead   bool   // the process is, though its goroutines have yet to end
	die    func() // ends them

	state      []byte
	landedPlan []byte // of the state, if it is untracked
	journal    []record.Pass
	spent      float64

	git      *memoryGit
	tip      git.ID            // of the branch
	landings []git.ID          // each commit that the run moved it to
	checkout map[string][]byte // the operator's loop files
	inbox    []record.Command
}

func (h *simHost) lock() (unlock func()) {
	h.mu.Lock()
	return h.mu.Unlock
}

// write is called, with the lock, before each durable write.
func (h *simHost) write() error {
	if h.dead {
		return errDead
	}
	h.writes++
	if slices.Contains(h.mishap.crashAt, h.writes) {
		h.dead = true
		h.die()
		return errDead
	}
	if h.writes == h.mishap.failAt {
		return syscall.ENOSPC
	}
	return nil
}

func (h *simHost) SaveState(s record.State) (err error) {
	defer h.lock()()
	if err := h.write(); err != nil {
		return err
	}
	s.Config = policy.Config{} // it never changes, and is most of the bytes
	if s.Landing == nil {
		h.landedPlan = s.Landed.Untracked[planFile]
	}
	h.state, err = json.Marshal(s)
	return err
}

// Append replaces a pass that comes again, as the real journal does.
func (h *simHost) Append(p record.Pass) error {
	defer h.lock()()
	if err := h.write(); err != nil {
		return err
	}
	h.journal = slices.DeleteFunc(h.journal, func(old record.Pass) bool { return old.Iteration == p.Iteration })
	h.journal = append(h.journal, p)
	return nil
}

// Commands gives each command once.
func (h *simHost) Commands() ([]record.Command, error) {
	defer h.lock()()
	if h.dead {
		return nil, nil
	}
	commands := h.inbox
	h.inbox = nil
	return commands, nil
}

func (h *simHost) Save(string, []byte) error {
	defer h.lock()()
	return h.write()
}

func (h *simHost) CreateBranch(_ context.Context, _ string, at git.ID) error {
	defer h.lock()()
	if err := h.write(); err != nil {
		return err
	}
	if h.tip != "" && h.tip != at {
		return git.ErrBranchMoved
	}
	h.tip = at
	return nil
}

func (h *simHost) Land(_ context.Context, _ string, from, to git.ID) error {
	defer h.lock()()
	if err := h.write(); err != nil || h.tip == to {
		return err
	}
	if h.tip != from {
		return git.ErrBranchMoved
	}
	h.tip = to
	h.landings = append(h.landings, to)
	return nil
}

func (h *simHost) WriteFile(name string, data []byte) error {
	defer h.lock()()
	if err := h.write(); err != nil {
		return err
	}
	h.checkout[name] = data
	return nil
}

func (h *simHost) ReadFile(name string, _ int64) ([]byte, error) {
	defer h.lock()()
	data, ok := h.checkout[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return data, nil
}

func (h *simHost) Keep(context.Context, string, git.ID) error                { return h.Save("", nil) }
func (h *simHost) Fetch(context.Context, git.ID) error                       { return nil }
func (h *simHost) RemoveDrafts(map[string][]byte)                            {}
func (h *simHost) Stashed(context.Context, string) (bool, error)             { return false, nil }
func (h *simHost) IgnoredByUser(context.Context, []string) ([]string, error) { return nil, nil }
func (h *simHost) Root() string                                              { return "/nowhere" }
func (h *simHost) Head(context.Context) (git.ID, string, error)              { return "", "main", nil }
func (h *simHost) Operation() string                                         { return "" }
func (h *simHost) Resolve(name string) (string, error)                       { return name, nil }
func (h *simHost) WouldReplace(context.Context, []string) ([]string, error)  { return nil, nil }

func (h *simHost) Open(egress.Access) gateway.Session { return &simRoute{} }
func (h *simHost) Notional() bool                     { return false }
func (h *simHost) Offline() []string                  { return nil }

func (h *simHost) Total() float64 {
	defer h.lock()()
	return h.spent
}

// simRoute is a session whose outcome the simulated agent fills in.
type simRoute struct{ outcome egress.Outcome }

func (r *simRoute) ServeConn(net.Conn)                  {}
func (r *simRoute) Env(string, string) []string         { return nil }
func (r *simRoute) TrustFiles(string) map[string][]byte { return nil }
func (r *simRoute) Halted() <-chan struct{}             { return nil }
func (r *simRoute) Close() egress.Outcome               { return r.outcome }

// noDrafts loses the work of a pass that is cut short.
type noDrafts struct{}

func (noDrafts) Agent(
	ctx context.Context, base boxes.Base, _ boxes.Attempt, job sandbox.Job,
) (sandbox.Result, sandbox.Work, error) {
	return base.Agent(ctx, job)
}

func (noDrafts) Forget() error { return nil }

func (d noDrafts) Lane(int) boxes.Drafts { return d }
