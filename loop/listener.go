package loop

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

// lingering is how long an agent that has answered may stay before its pass is ended.
const lingering = 5 * time.Second

// listener follows an agent's output: live, in the log, and for its result.
type listener struct {
	run        *run
	pass       *pass
	structured bool // the agent prints events
	raw, errs  *output
	feed       io.WriteCloser

	mu      sync.Mutex // Write and done are called side by side
	decoder *agents.Decoder
	heardAt time.Time
}

func (r *run) listen(p *pass, agent *agents.Agent) *listener {
	verbose := r.cfg.Invocation.Verbose
	l := &listener{run: r, pass: p, structured: agent.Format != agents.Plain, feed: r.out.Feed(false)}
	l.raw = r.newOutput(p.log, verbose)
	// An agent that prints events says there what matters. Its stderr is the same warnings in every pass.
	l.errs = r.newOutput(p.log, verbose || !l.structured)
	l.decoder = agents.NewDecoder(agent.Format, l.show)
	return l
}

// logsRaw reports whether stdout is logged as it came, and not as its events are shown.
func (l *listener) logsRaw() bool { return !l.structured || l.run.cfg.Invocation.Verbose }

func (l *listener) show(e agents.Event) {
	indent := ""
	if e.Subagent != "" {
		indent = "  "
	}
	if !l.logsRaw() {
		fmt.Fprintln(l.pass.log, indent+l.run.cleaner.Text(e.String()))
	}
	if !l.run.cfg.Invocation.Verbose {
		fmt.Fprintln(l.feed, indent+l.run.cleaner.Line(e.String(), 200))
	}
}

// Write takes the agent's stdout.
func (l *listener) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heardAt = time.Now()
	if l.logsRaw() {
		_, _ = l.raw.stdout.Write(p) // a broken log must not cost the pass
	}
	return l.decoder.Write(p)
}

// done reports an agent that has answered and stays only for what it left in
// the background, such as a server. One whose work is open may be awaiting its tests.
func (l *listener) done(read func(path string) []byte) bool {
	l.mu.Lock()
	stage, text, quiet := l.decoder.Stage(), l.decoder.Text(), time.Since(l.heardAt)
	l.mu.Unlock()
	if stage == agents.Working || quiet < lingering {
		return false
	}
	return stage == agents.Over || l.run.claimsDone(l.pass, text, read)
}

// claimsDone reports whether an agent has given its step's sign that the work is finished.
func (r *run) claimsDone(p *pass, message string, read func(path string) []byte) bool {
	switch {
	case p.step.Kind == policy.KindReview:
		return findingLine.MatchString(message) || noFindings.MatchString(message)
	case p.step.Kind == policy.KindBuild && p.item != nil:
		now, err := plan.Parse(r.state.Files.Plan, read(r.state.Files.Plan))
		if err != nil {
			return false
		}
		item, ok := now.Item(p.item.Key)
		return ok && !item.State.Workable()
	}
	return agents.Promised(message, r.cfg.Work.Promise)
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
	l.raw.close()
	l.errs.close()
	l.feed.Close()
	if result.Failed && (!l.structured || !result.Explained) {
		result.Reason = strings.TrimSpace(result.Reason + " " + lastLines(l.errs.tail.String(), 1))
	}
	return result
}
