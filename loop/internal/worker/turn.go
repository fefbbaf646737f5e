package worker

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// turn is one start of an agent.
type turn struct {
	result sandbox.Result
	work   sandbox.Work
	said   agents.Result
	spent  egress.Outcome

	troubled bool // the provider's last word was one that time may cure, and no limit came first
	worked   bool // by its end the pass had changed a file
}

// answered reports an agent that ended by itself, and well by its own word.
func (t turn) answered() bool { return t.result.Ending == sandbox.Exited && !t.said.Failed }

// mustWait reports a turn that the provider cut short. One that got its work done all the same was not.
func (t turn) mustWait() bool {
	gotItDone := t.worked && t.answered()
	return t.troubled && !gotItDone
}

// failedAtStart reports an agent that gave up before the model had answered anything, as when
// its conversation is damaged or has outgrown the context window.
func (t turn) failedAtStart() bool {
	gaveUp := t.result.Ending == sandbox.Exited && t.said.Failed
	return gaveUp && len(t.spent.Models) == 0 && t.spent.Limit == egress.NoLimit && !t.troubled
}

// boxFunc runs a job in a box.
type boxFunc func(context.Context, sandbox.Job) (sandbox.Result, sandbox.Work, error)

// noHooks keeps the repository's hooks out of the agent's commits, even if it installs them itself.
var noHooks = []string{"GIT_CONFIG_PARAMETERS='core.hookspath=/dev/null'"}

// takeTurn starts the step's agent behind the gateway, and accounts for it.
func (p *pass) takeTurn(
	ctx context.Context, says prompt.Prompt, from session, job sandbox.Job, inBox boxFunc,
) (turn, error) {
	launch, err := p.agent.Launch(agents.Pass{
		BaseURL: "http://" + sandbox.RouteAddr, Workspace: sandbox.Workspace, Dir: brief.BoxDir,
		Prompt: says.Text, Standing: says.Standing, Session: from.id, Interactive: p.Brief.Interactive,
	})
	if err != nil {
		return turn{}, err
	}
	setup := p.Brief.Setups[p.agent]
	job.Hide = setup.Hide
	job.Files = slices.Concat(job.Files, setup.Files, p.Brief.Inputs.Files, from.files)
	for _, name := range slices.Sorted(maps.Keys(launch.Files)) {
		job.Files = append(job.Files, sandbox.File{Path: name, Data: []byte(launch.Files[name])})
	}
	var t turn
	err = p.Boxes.RetryOnEngineLoss(ctx, func() (err error) {
		t, err = p.startAgent(ctx, launch, job, inBox)
		p.account(t, from)
		p.fault = fault{}
		if err == nil && !p.Stop.Halted() {
			p.blame(&t)
		}
		p.record.AgentError = p.fault.why
		return err
	})
	return t, err
}

// startAgent runs one box, with a route of its own.
func (p *pass) startAgent(
	ctx context.Context, launch agents.Launch, job sandbox.Job, inBox boxFunc,
) (t turn, err error) {
	cfg := p.Brief.Config
	route := p.Gateway.Open(agentAccess(cfg, p.agent, p.Task, p.record.CostUSD))
	halt, unwatch := either(route.Halted(), p.Stop.Halting())
	defer unwatch()
	if len(cfg.Network.Registries) > 0 {
		job.Files = slices.Concat(job.Files, gateway.TrustFiles(route, brief.CAFile))
	}
	job.Command = sandbox.Command{
		Argv: launch.Argv, Stdin: []byte(launch.Stdin),
		Env: slices.Concat(noHooks, p.Brief.Inputs.Env, route.Env(sandbox.RouteAddr, brief.CAFile), launch.Env,
			p.Brief.Setups[p.agent].OwnKey, passEnv(p.Task, p.Brief.Files.Plan)),
		Route: route, Halt: halt,
	}
	started := time.Now()
	if p.Brief.Interactive {
		t, err = p.onScreen(ctx, job, inBox)
	} else {
		t, err = p.unattended(ctx, job, inBox)
	}
	t.spent = route.Close()
	p.Report.Detail("the agent %s after %s", t.result, term.Span(time.Since(started)))
	return t, err
}

// unattended runs an agent's job within the pass's limits, and follows what it prints.
func (p *pass) unattended(ctx context.Context, job sandbox.Job, inBox boxFunc) (t turn, err error) {
	limits := p.Brief.Config.Limits
	listener := listen(p.agent, p.View.Agent(p.agent), p.claimsDone)
	job.Done = listener.done
	job.AlsoCollect = func() []string { return p.sessionPaths(listener.answered()) }
	job.Stdout = listener
	job.Stderr = listener.stderr()
	job.IdleTimeout = limits.IdleTimeout
	job.Timeout = max(time.Millisecond, min(limits.PassTimeout, p.Stop.Clock.Left()))
	t.result, t.work, err = inBox(ctx, job)
	if t.result.Ending == sandbox.Silent && listener.awaiting() {
		// It had answered, and what it left in the background never ended.
		t.result.Ending = sandbox.Exited
		t.result.Status = 0
	}
	p.adviseOnRegistries(listener.offline.Load())
	t.said = listener.close(t.result.Status)
	return t, err
}

// agentAccess is what an agent may reach, in a pass that has spent so much already.
func agentAccess(cfg policy.Config, agent *agents.Agent, t schedule.Task, spent float64) egress.Access {
	provider := egress.Provider(agent.Provider)
	access := egress.Access{
		Pass: t.Pass, Role: "agent", Model: provider != egress.None, Provider: provider,
		Registries: cfg.Network.AllowRegistries && t.Step.Kind != policy.KindReview, Hosts: cfg.Network.AllowHosts,
	}
	if limit := cfg.Limits.MaxPassCost; limit > 0 {
		access.MaxCost = max(limit-spent, 1e-9) // 0 would be no cap
	}
	return access
}

func passEnv(t schedule.Task, planFile string) []string {
	title := ""
	if t.Item != nil {
		title = strings.ReplaceAll(t.Item.Title[:min(len(t.Item.Title), 8<<10)], "\x00", "")
	}
	step := string(t.Step.Kind)
	if t.OrderQuestion != "" {
		step = schedule.OrderStep
	}
	return []string{
		"RALPH_PASS=" + strconv.Itoa(t.Pass), "RALPH_PLAN=" + planFile, "RALPH_ITEM=" + title,
		"RALPH_STEP=" + step,
	}
}

// either is closed when a or b is, until unwatch is called.
func either(a, b <-chan struct{}) (first <-chan struct{}, unwatch func()) {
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
