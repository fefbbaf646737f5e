package loop

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// turn is one start of an agent.
type turn struct {
	result sandbox.Result
	work   sandbox.Work
	said   agents.Result
	spent  egress.Outcome
	wait   egress.Wait // set if the provider is why it failed
}

// boxFunc runs a job in a box.
type boxFunc func(context.Context, sandbox.Job) (sandbox.Result, sandbox.Work, error)

// work has the step's agent work in the worktree.
func (r *run) work(ctx context.Context, p *pass) (turn, error) {
	prompt, err := r.composePrompt(ctx, p)
	if err != nil {
		return turn{}, err
	}
	job := sandbox.Job{
		Commit: r.state.Work.Commit, Landed: r.state.Landed.Commit, Exclude: r.neverLands(),
		Files:   append(r.besideFiles(r.state.Work), sandbox.File{Path: donePath, Remove: true}),
		Collect: append(slices.Sorted(maps.Keys(r.state.Files.Untracked)), donePath),
	}
	// An earlier pass's copies of the project would be found by test runners.
	if p.cutShort.id == "" && slices.Contains(job.Exclude, agents.SubagentWorktrees) {
		job.Files = append(job.Files, sandbox.File{Path: agents.SubagentWorktrees, Remove: true})
	}
	if r.cfg.Agent.Screenshots {
		job.Collect = append(job.Collect, screenshotDir)
		job.Files = append(job.Files, sandbox.File{Path: screenshotDir + "/.keep"})
	}
	return r.converse(ctx, p, prompt, job, func(ctx context.Context, job sandbox.Job) (sandbox.Result, sandbox.Work, error) {
		base, err := r.agentBase(ctx, p.log, job.Commit)
		if err != nil {
			return sandbox.Result{}, sandbox.Work{}, err
		}
		result, work, err := r.attempt(p).Agent(ctx, base, job)
		if errors.Is(err, git.ErrRefused) {
			return result, sandbox.Work{Failure: err.Error()}, nil
		}
		return result, work, err
	})
}

func (r *run) attempt(p *pass) rescue.Attempt {
	return rescue.Attempt{
		Run: r.rec.Run, Engine: r.engine, Environ: r.env, Task: p.step.Name + " " + r.state.Cycle.Key,
		Keep: slices.DeleteFunc(r.writableLoopFiles(), func(name string) bool { return !r.beside(name) }),
		Say:  func(text string) { r.note(p, "%s", text) },
	}
}

// turn starts the step's agent behind the gateway, and accounts for it.
func (r *run) turn(ctx context.Context, p *pass, prompt prompt, from session, job sandbox.Job, inBox boxFunc) (t turn, err error) {
	agent := r.crew.For(p.step)
	launch, err := agent.Launch(agents.Pass{
		BaseURL: "http://" + sandbox.RouteAddr, Workspace: sandbox.Workspace, Dir: boxDir,
		Prompt: prompt.text, Standing: prompt.standing, Session: from.id,
	})
	if err != nil {
		return t, err
	}
	own := r.agentFiles[agent]
	job.Hide = own.hide
	job.Files = slices.Concat(job.Files, own.setup, r.gifts.files, from.files)
	for _, name := range slices.Sorted(maps.Keys(launch.Files)) {
		job.Files = append(job.Files, sandbox.File{Path: name, Data: []byte(launch.Files[name])})
	}
	err = r.persist(ctx, func() (err error) {
		route := r.gateway.Open(r.access(p, agent))
		halt, unwatch := either(route.Halted(), r.control.halt)
		defer unwatch()
		if len(r.cfg.Network.Registries) > 0 {
			job.Files = append(job.Files, sandbox.File{Path: caFile, Data: route.CA()})
		}
		p.log.Section("agent: " + agents.Describe(agent))
		listener := r.listen(p, agent)
		job.Done = listener.done
		job.AlsoCollect = func() []string { return r.sessionPaths(p, listener.answered()) }
		job.Command = sandbox.Command{
			Argv: launch.Argv, Stdin: []byte(launch.Stdin), Stdout: listener, Stderr: listener.errs.stderr,
			Env:   slices.Concat(noHooks, r.gifts.env, route.Env(sandbox.RouteAddr, caFile), launch.Env, r.keys.own[agent], r.passEnv(p)),
			Route: route, Halt: halt, IdleTimeout: r.cfg.Limits.IdleTimeout,
			Timeout: max(time.Millisecond, min(r.cfg.Limits.PassTimeout, r.timeLeft())),
		}
		started := time.Now()
		t = turn{}
		t.result, t.work, err = inBox(ctx, job)
		if t.result.Ending == sandbox.Silent && listener.awaiting() { // it had answered, and what it left in the background never ended
			t.result.Ending, t.result.Status = sandbox.Exited, 0
		}
		t.said = listener.close(t.result.Status)
		t.spent = route.Close()
		r.verbose("the agent %s after %s", t.result, term.Span(time.Since(started)))
		r.account(p, &t, from)
		p.AgentError, p.failed, p.starved, p.capped = "", false, false, false
		if err == nil && !closed(r.control.halt) {
			r.blame(p, &t)
		}
		return err
	})
	return t, err
}

func (r *run) access(p *pass, agent *agents.Agent) egress.Access {
	access := egress.Access{
		Pass: p.Iteration, Role: "agent", Model: agent.Provider != string(egress.None), Provider: egress.Provider(agent.Provider),
		Registries: r.cfg.Network.AllowRegistries && p.step.Kind != policy.KindReview, Hosts: r.cfg.Network.AllowHosts,
	}
	if limit := r.cfg.Limits.MaxPassCost; limit > 0 {
		access.MaxCost = max(limit-p.CostUSD, 1e-9) // 0 would be no cap
	}
	return access
}

func (r *run) passEnv(p *pass) []string {
	title := ""
	if p.item != nil {
		title = strings.ReplaceAll(p.item.Title[:min(len(p.item.Title), 8<<10)], "\x00", "")
	}
	return []string{"RALPH_PASS=" + strconv.Itoa(p.Iteration), "RALPH_PLAN=" + r.state.Files.Plan, "RALPH_ITEM=" + title, "RALPH_STEP=" + string(p.step.Kind)}
}

// either is closed when a or b is, until stop is called.
func either(a, b <-chan struct{}) (first <-chan struct{}, stop func()) {
	out, done := make(chan struct{}), make(chan struct{})
	go func() {
		select {
		case <-a:
		case <-b:
		case <-done:
			return
		}
		close(out)
	}()
	return out, func() { close(done) }
}

// neverLands lists the paths that are kept out of every commit.
func (r *run) neverLands() []string {
	return slices.Concat(slices.Sorted(maps.Keys(r.state.Files.Untracked)), []string{donePath, stopPath}, r.gifts.paths, r.byProducts())
}

// besideFiles are a snapshot's loop files that its commit does not hold.
func (r *run) besideFiles(s record.Snapshot) (files []sandbox.File) {
	for _, name := range slices.Sorted(maps.Keys(r.state.Files.Untracked)) {
		data, ok := s.Untracked[name]
		if name == r.state.Files.Prompt {
			data, ok = r.promptFile, true
		}
		files = append(files, sandbox.File{Path: name, Data: data, Remove: !ok})
	}
	return files
}

// noHooks keeps the repository's hooks out of the agent's commits, even if it installs them itself.
var noHooks = []string{"GIT_CONFIG_PARAMETERS='core.hookspath=/dev/null'"}
