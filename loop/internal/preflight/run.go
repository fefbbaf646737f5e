package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
	"github.com/ralph-box/ralph-box/loop/internal/queue"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
)

// Findings are what pre-flight found and opened. If it ends early, the fields that it did not reach are zero.
type Findings struct {
	// Unless Run fails, exactly one of these three is set.
	Ready  *Ready
	Ending *ending.Ending
	Edited bool // the operator changed a file at approval, so what was checked is not what would run

	Rows     []term.Row
	State    *record.State  // never nil
	Status   record.Status  // of a resumed run, as its record had it
	Record   *record.Writer // the caller must close it
	Engine   boxes.Engine
	Checkout *git.Checkout
	Store    record.Store
	Earlier  []record.Status // the repository's other runs, newest first
}

// Ready is an approved run, with all that it works with.
type Ready struct {
	Brief    brief.Brief
	Board    *schedule.Board
	Operator prompt.Text

	Record   queue.Record
	Private  repo.Private
	Checkout repo.Checkout
	Writer   repo.Writer
	Gateway  gateway.Gateway
	Boxes    *boxes.Pool
	Verdicts *check.Memory // has the baseline's
	Inbox    Commands
	// SpentBefore is what earlier processes spent on the passes that a crash cut short, by their numbers.
	SpentBefore map[int]float64
	// NewGate makes the gate again, for the verify commands that the state then trusts, as a commit defines them.
	NewGate func(ctx context.Context, at git.ID) (*policy.Gate, error)
}

// Commands is where the operator's commands wait.
type Commands interface {
	Commands() ([]record.Command, error)
}

// runCheck is the pre-flight of a run. It fills in its parts from top to bottom.
type runCheck struct {
	*inspection
	resumed bool
	state   record.State
	journal []record.Pass
	found   record.Status // of a resumed run

	project *project       // nil outside a repository
	work    *work          // likewise
	team    *team          // nil if no agent can be chosen
	machine *machine       // nil with no engine
	record  *record.Writer // nil in a dry run, and in a new one that is refused early
	private *git.Private   // nil unless boxes may start
	gateway *gateway.Live
	pool    *boxes.Pool

	answer answer
}

// Run is the pre-flight and the approval of a new run or, if resumed, of the one that has this id.
func Run(ctx context.Context, h Host, id string, resumed bool) (Findings, error) {
	r := &runCheck{inspection: &inspection{Host: h, label: id}, resumed: resumed}
	end, err := r.run(ctx)
	found := r.findings()
	found.Ending = end
	switch {
	case err != nil:
		return found, err
	case end != nil:
	case r.answer == edited:
		found.Edited = true
	case r.answer == declined:
		found.Ending = ending.New(ending.Stopped, "cancelled at approval; nothing was spent")
	default:
		found.Ready = r.ready()
	}
	return found, nil
}

func (r *runCheck) findings() Findings {
	found := Findings{Rows: r.table.rows, State: &r.state, Status: r.found, Record: r.record, Store: r.store}
	if r.project != nil {
		found.Checkout = r.project.checkout
		found.Earlier = r.project.earlier
	}
	if r.machine != nil {
		found.Engine = r.machine.engine
	}
	return found
}

// run returns neither an ending nor an error once it has the operator's answer.
func (r *runCheck) run(ctx context.Context) (*ending.Ending, error) {
	err := r.openStore()
	if err == nil && r.resumed {
		err = r.reopenRecord()
	}
	if err != nil {
		return ending.From(ending.Refused, err), nil
	}
	end, err := r.inspect(ctx)
	if asked := r.Stop.Requested(); asked != nil {
		return asked, nil
	}
	r.showTable()
	dry := r.Config.Invocation.DryRun
	if dry {
		r.showDryRun(ctx)
	}
	switch refusal := r.table.refusal(); {
	case refusal != nil:
		return ending.From(ending.Refused, refusal), nil
	case end != nil || err != nil:
		return end, err
	case dry:
		return ending.New(ending.DryRun, "nothing was run, spent or changed"), nil
	case r.answer == notAsked:
		r.answer = r.approve(ctx)
	}
	return nil, nil
}

// inspect fills in the table. A fault of the operator's is a failed row, and no error.
func (r *runCheck) inspect(ctx context.Context) (*ending.Ending, error) {
	dry := r.Config.Invocation.DryRun
	haveWork := r.checkRepository(ctx) && r.work.check(ctx)
	if haveWork && r.table.passed() && !dry && r.work.nothingToDo() {
		r.table.pass("work", "nothing is open")
		return r.finishedAlready(ctx)
	}
	if haveWork && r.project.who.Sign {
		r.table.check("signing", "commits are signed, as your git configuration asks", r.project.who.TrySigning(ctx))
	}
	r.checkTeam(ctx)
	if !dry && !r.Config.Invocation.Yes && r.Ask == nil {
		const fix = "look the run over with --dry-run, then add --yes"
		r.table.fail("approval", hint.Errorf(fix, "there is no terminal to ask for approval at"))
	}
	r.checkKillSwitch()
	r.checkBudget()
	r.machine = r.checkEngine(ctx, r.team, r.consents())
	if haveWork {
		r.checkLanes()
	}
	if haveWork && !dry && r.table.passed() {
		if end, err := r.openRecord(ctx); end != nil || err != nil {
			return end, err
		}
		if err := r.fetchBaseline(ctx); err != nil {
			return nil, err
		}
		if !r.resumed {
			if err := r.work.inheritCommits(ctx, r.private); err != nil {
				return nil, err
			}
		}
		if err := r.fetchEarlierTests(ctx); err != nil {
			return nil, err
		}
		r.Stop.Poll()
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	if r.canHaveImage() { // before the scan, since a devcontainer can bring registry tokens into the run
		r.machine.chooseImage(ctx)
	}
	if haveWork {
		r.checkTracked(ctx, r.project, r.private, &r.state, r.team.keysOutside())
	}
	if err := r.checkImage(ctx); err != nil || r.turnedDown() {
		return nil, err
	}
	switch {
	case dry:
		r.table.skip("baseline", "setup and the check are not run in a dry run")
		r.foreseeEvidence()
	case !r.table.passed():
		r.table.skip("baseline", needsTheRowsAbove)
	default:
		return nil, r.checkBaseline(ctx)
	}
	return nil, nil
}

func (r *runCheck) checkRepository(ctx context.Context) bool {
	dir := r.Dir
	if r.resumed {
		dir = r.Report.Status.Get().Repository
	}
	p, err := r.openProject(ctx, dir, r.label)
	if err != nil {
		r.table.fail("repository", err)
		return false
	}
	r.project = p
	r.work = &work{inspection: r.inspection, project: p, state: &r.state, resumed: r.resumed}
	if !r.resumed {
		r.state.Origin = p.branch
		r.state.Interactive = r.Interactive
		err = p.unfinishedOperation()
	}
	if r.table.check("repository", p.checkout.Root(), err) && p.who.Fallback {
		r.table.warn("identity", "set user.name and user.email with git config",
			"git has no identity, so commits are by %s <%s>", p.who.Name, p.who.Email)
	}
	return true
}

func (r *runCheck) checkTeam(ctx context.Context) {
	bound := boundForBoxes{}
	around := surroundings{project: r.project, commit: r.state.Baseline, told: r.resumed}
	if r.work != nil {
		bound = boundForBoxes{inputs: r.work.inputs, texts: r.work.texts}
		around.gate = r.work.gate
	}
	r.team = r.checkAgents(ctx, r.project, bound)
	if r.team == nil {
		return
	}
	if err := r.team.agents.Main.CanInteract(); err != nil && r.Interactive {
		r.table.fail("agent", err)
	}
	r.keepClouds()
	r.checkSettings(ctx, r.team, around)
	r.state.Agent = agents.Describe(r.team.agents.Main)
	for _, e := range r.team.exceptions {
		if !slices.Contains(r.state.Exceptions, e) {
			r.state.Exceptions = append(r.state.Exceptions, e)
		}
	}
}

// recordedCost is the run's spend by its own record, which outlasts a lost ledger.
func (r *runCheck) recordedCost() float64 { return max(r.Report.Status.Get().CostUSD, r.state.Booked) }

func (r *runCheck) checkBudget() {
	limits := r.Config.Limits
	spend, err := egress.ReadSpend(r.store.Dir, r.label)
	detail := "up to " + term.Dollars(limits.MaxCost-max(spend.Run, r.recordedCost()))
	if limits.DailyCap > 0 {
		daily := term.Dollars(limits.DailyCap)
		detail += fmt.Sprintf("; %s of today's %s is left", term.Dollars(limits.DailyCap-spend.Today), daily)
		if err == nil && spend.Today >= limits.DailyCap {
			err = hint.Errorf("wait for midnight UTC, or raise --daily-cap",
				"%s has been spent today, and the daily cap is %s", term.Dollars(spend.Today), daily)
		}
	}
	r.table.check("budget", detail, err)
}

func (r *runCheck) consents() consents {
	return consents{inspection: r.inspection, project: r.project, settingsApproved: r.state.Approved}
}

func (r *runCheck) canHaveImage() bool {
	return r.machine != nil && r.team != nil && !r.table.failed("engine")
}

// checkImage fetches the image and the agents if boxes may start, and otherwise only looks.
func (r *runCheck) checkImage(ctx context.Context) error {
	m := r.machine
	if !r.canHaveImage() {
		r.table.skip("image", needsTheRowsAbove)
		return nil
	}
	willRun := r.private != nil && r.table.passed()
	if m.image == nil {
		return nil
	}
	if willRun {
		if err := r.approveNewChoices(ctx); err != nil || r.turnedDown() {
			return err
		}
		m.fetchImage(ctx)
	} else {
		m.lookAtImage(ctx)
	}
	r.state.Image = m.imageRef
	m.checkRegistries(ctx)
	m.checkSupply(ctx, willRun)
	return nil
}

func (r *runCheck) board() *schedule.Board {
	return schedule.New(r.Config, &r.state, r.work.plan, r.journal, r.Report.Filter())
}

// brief is what would run. Its Agents are nil if the team is.
func (r *runCheck) brief() brief.Brief {
	b := brief.Brief{
		RunID: r.label, Resumed: r.resumed, Interactive: r.state.Interactive, Config: r.Config, Who: r.project.who,
		Files: loopfile.Of(r.state.Files), Specs: r.work.specs, Gate: r.work.gate, Inputs: r.work.inputs,
		SharesPlan: r.work.sharesPlan, Keys: r.team.keysOutside,
	}
	if r.team != nil {
		b.Agents = r.team.agents
		b.Setups = r.team.setups
	}
	return b
}

func (r *runCheck) ready() *Ready {
	checkout, approved := r.project.checkout, r.brief()
	approved.NeverLands = brief.LeftOut(approved)
	if r.work.baseItems != nil {
		r.state.Items = r.work.baseItems
	}
	board := schedule.New(r.Config, &r.state, r.work.basePlan, r.journal, r.Report.Filter())
	return &Ready{
		Brief: approved, Board: board, Operator: r.work.prompt,
		Record: r.record, Private: repo.PrivateOf(r.private), Checkout: checkout,
		Writer: repo.WriterOf(checkout, r.private), Gateway: r.gateway, Boxes: r.pool,
		SpentBefore: r.record.SpentOn(r.state.InHand),
		Verdicts:    &r.verdicts, Inbox: r.work.inbox(), NewGate: r.gateAt,
	}
}

func (r *runCheck) gateAt(ctx context.Context, commit git.ID) (*policy.Gate, error) {
	tree, err := r.private.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	return newGate(ctx, r.Config, r.project, &r.state, tree)
}
