package worker

import (
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/policy"
)

// lingering is how long an agent that has answered may stay before its pass is ended.
const lingering = 5 * time.Second

// readFunc reads a file of a running box.
type readFunc = func(path string) []byte

// listener follows an agent's output, for the view and for its result.
type listener struct {
	view       *progress.AgentView
	structured bool // the agent prints events
	claimsDone func(message string, read readFunc) bool

	mu      sync.Mutex // Write and done are called side by side
	decoder *agents.Decoder
	heardAt time.Time
	offline atomic.Bool // a package manager failed for want of a registry
}

func listen(agent *agents.Agent, view *progress.AgentView, claimsDone func(string, readFunc) bool) *listener {
	return &listener{
		view: view, structured: agent.Format != agents.Plain, claimsDone: claimsDone,
		decoder: agents.NewDecoder(agent.Format, view.Event),
	}
}

// Write takes the agent's stdout.
func (l *listener) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heardAt = time.Now()
	l.view.Stdout(p)
	l.notice(p)
	return l.decoder.Write(p)
}

// stderr takes the agent's errors.
func (l *listener) stderr() io.Writer { return io.MultiWriter(noticer{l}, l.view.Stderr()) }

type noticer struct{ *listener }

func (n noticer) Write(p []byte) (int, error) {
	n.notice(p)
	return len(p), nil
}

// done reports an agent that has answered and stays only for what it left in
// the background, such as a server. One whose work is open may be awaiting its tests.
func (l *listener) done(read readFunc) bool {
	l.mu.Lock()
	stage := l.decoder.Stage()
	text := l.decoder.Text()
	quiet := time.Since(l.heardAt)
	l.mu.Unlock()
	if stage == agents.Working || quiet < lingering {
		return false
	}
	return stage == agents.Over || l.claimsDone(text, read)
}

// answered reports whether the agent's events have ended in a success.
func (l *listener) answered() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.decoder.Succeeded()
}

// awaiting reports an agent that has answered, and stayed for its commands in the background.
func (l *listener) awaiting() bool { return l.decoder.Stage() == agents.Awaiting }

// close ends the output, and returns how the agent says that it ended.
func (l *listener) close(status int) agents.Result {
	result := l.decoder.Result(status)
	lastError := l.view.Close()
	explained := l.structured && result.Explained
	if result.Failed && !explained {
		result.Reason = strings.TrimSpace(result.Reason + " " + lastError)
	}
	return result
}

// claimsDone reports whether an agent has given its step's sign that the work is finished.
func (p *pass) claimsDone(message string, read readFunc) bool {
	switch {
	case p.Task.Step.Kind == policy.KindReview:
		return findingLine.MatchString(message) || noFindings.MatchString(message)
	case read(loopfile.Blocked) != nil:
		return true
	case p.Task.BuildsItem():
		name := p.Brief.Files.Plan
		now, err := plan.Parse(name, read(name))
		if err != nil {
			return false
		}
		item, ok := now.Item(p.Task.Item.Key)
		return ok && !item.State.Workable()
	}
	return agents.Promised(message, p.Brief.Config.Work.Promise)
}
