package preflight

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/prompt"
)

// Doctor checks what any run needs of the machine: git, the engine, the image
// and the credential. It builds nothing, and needs no repository. It spends nothing
// either, unless ask has it make one small request of each agent's model.
func Doctor(ctx context.Context, h Host, ask bool) []term.Row {
	in := &inspection{Host: h, label: record.NewID()}
	version, err := git.Version(ctx, in.Env)
	in.table.check("git", version, err)
	err = in.openStore()
	if err == nil {
		_, err = in.store.Owner()
	}
	haveStore := in.table.check("records", in.store.Dir, err)
	project, err := in.openProject(ctx, in.Dir, "")
	if err != nil {
		in.table.warn("repository", hint.Fix(err), "%v", err)
	} else {
		in.table.pass("repository", project.checkout.Root())
	}
	team := in.checkAgents(ctx, project, boundForBoxes{})
	if team != nil {
		in.checkSettings(ctx, team, surroundings{project: project})
	}
	in.checkKillSwitch()
	if ask {
		in.askModels(ctx, team, haveStore)
	}

	var m *machine
	if haveStore {
		m = in.checkEngine(ctx, team, consents{inspection: in, project: project})
	}
	engineIsFit := m != nil && !in.table.failed("engine") && m.checkEnforcement()
	if !engineIsFit || team == nil {
		in.table.skip("image", needsTheRowsAbove)
		return in.table.rows
	}
	m.chooseImage(ctx)
	if m.image != nil {
		m.lookAtImage(ctx)
		m.checkRegistries(ctx)
		m.checkSupply(ctx, false)
	}
	return in.table.rows
}

// Supply fetches the configured agents that an image lacks, and returns the rows that say where each comes from.
func Supply(ctx context.Context, h Host, image string) ([]term.Row, error) {
	in := &inspection{Host: h}
	set, err := agents.Choose(in.Config, in.Env)
	if err != nil {
		return nil, err
	}
	team := &team{agents: set}
	if len(team.wanted()) == 0 {
		return nil, nil
	}
	if err := in.openStore(); err != nil {
		return nil, err
	}
	if err := in.beginVisit("supply"); err != nil {
		return nil, err
	}
	if m := in.checkEngine(ctx, team, consents{inspection: in}); m != nil && in.table.passed() {
		m.imageRef = image
		m.checkSupply(ctx, true)
	}
	rows := slices.DeleteFunc(slices.Clone(in.table.rows), func(row term.Row) bool { return row.Name != supplyRow })
	if failures := in.table.failures(); len(failures) > 0 {
		return rows, hint.Errorf(failures[0].Fix, "%s", failures[0].Detail)
	}
	return rows, nil
}

// Visited is a run's work, ready for a box that is not the run's.
type Visited struct {
	State    record.State
	Inputs   brief.HostInputs
	Operator prompt.Text
	Offline  []string // the variables of a box with no route
	Boxes    *boxes.Pool
}

// Visit reads a run's record without holding it, and finds or remakes its base.
// withAgents has the boxes hold the run's agents too.
func Visit(ctx context.Context, h Host, runID string, withAgents bool) (*Visited, error) {
	in := &inspection{Host: h}
	in.Config.Guard.HiddenTests = "" // a visitor's box never has them
	site, err := in.openSite(ctx, runID)
	if err != nil {
		return nil, err
	}
	m, err := in.machineWithoutModel(ctx, site)
	if err != nil {
		return nil, err
	}
	if withAgents {
		m.checkSupply(ctx, true)
	}
	if err := in.table.refusal(); err != nil {
		return nil, err
	}
	live, err := m.startGateway(ledgerEntry{})
	if err != nil {
		return nil, err
	}
	pool, err := baseMaker{machine: m, site: site, gateway: live, visiting: true}.find(ctx)
	if err != nil {
		return nil, err
	}
	operator, _ := prompt.SourceOf(site.project.checkout, in.Config, site.state).Read() // only a copy to look at
	return &Visited{
		State: *site.state, Inputs: site.inputs, Operator: operator, Offline: live.Offline(), Boxes: pool,
	}, nil
}

func (in *inspection) openSite(ctx context.Context, runID string) (s site, err error) {
	if err := in.openStore(); err != nil {
		return s, err
	}
	run := in.store.Run(runID)
	status, err := run.Status()
	if err != nil {
		return s, err
	}
	if err := in.beginVisit("shell"); err != nil {
		return s, err
	}
	state, err := run.State()
	if err != nil {
		return s, err
	}
	s.state = &state
	s.project, err = in.openProject(ctx, status.Repository, runID)
	if err != nil {
		return s, err
	}
	s.private, err = git.OpenPrivate(ctx, run.Path(record.PrivateRepo), in.Env)
	if err != nil {
		return s, err
	}
	head, err := s.project.checkout.Tree(ctx, s.project.head)
	if err != nil {
		return s, err
	}
	defer head.Close()
	s.inputs, err = in.gatherInputs(s.project, head)
	return s, err
}

// machineWithoutModel settles the history, the engine and the image for boxes in which no
// agent runs. It returns the machine even with an error, once it has an engine.
func (in *inspection) machineWithoutModel(ctx context.Context, s site) (*machine, error) {
	set, err := agents.Choose(in.Config, in.Env)
	if err != nil {
		return nil, err
	}
	set.Repository = s.project.root()
	team := &team{agents: set}
	team.tokens, err = set.RegistryTokens(ctx)
	if err != nil {
		return nil, err
	}
	in.hideSecrets(team, s.inputs)
	if !s.state.Approved { // else it has passed the scan
		// This scan lacks the model's keys, so what an earlier one withheld for them stays withheld.
		earlier := s.state.Cut
		in.checkTracked(ctx, s.project, s.private, s.state, team.keysOutside())
		s.state.Cut = slices.Compact(slices.Sorted(slices.Values(slices.Concat(earlier, s.state.Cut))))
	}
	if err := in.table.refusal(); err != nil {
		return nil, err
	}
	m := in.checkEngine(ctx, team, consents{inspection: in, project: s.project, settingsApproved: s.state.Approved})
	if in.table.passed() {
		m.chooseImage(ctx)
	}
	if in.table.passed() {
		m.fetchImage(ctx)
		s.state.Image = m.imageRef
	}
	return m, in.table.refusal()
}
