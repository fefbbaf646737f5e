package preflight

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/sandbox"
)

const supplyRow = "program"

// chooseImage finds out which image the run needs. It pulls, builds and runs nothing.
// If it cannot, it fails the row, and the image stays nil.
func (m *machine) chooseImage(ctx context.Context) {
	request := boximage.Request{Config: m.Config, Tokens: m.mirrorTokens}
	if p := m.consents.project; p != nil {
		request.Checkout = p.checkout
		request.Commit = p.head
	}
	choice, err := m.engine.ChooseImage(ctx, request)
	if err != nil {
		m.table.fail("image", err)
		return
	}
	m.image = choice
	if m.Config.Box.Runtime != "" && len(choice.Group.Services) > 0 {
		m.table.warn("services", "register runsc with --network=host, which in a box is still only loopback",
			"a runtime with a network stack of its own, such as gVisor, keeps a box from reaching its services")
	}
	if err := m.takeImage(ctx); err != nil {
		m.table.fail("registries", err)
	}
}

// takeImage takes up what is known of the chosen image so far.
func (m *machine) takeImage(ctx context.Context) (err error) {
	m.imageRef = m.image.Ref
	kinds := m.image.CreateRegistries()
	if len(kinds) == 0 || len(m.Config.Network.Registries) > 0 {
		return nil
	}
	m.Config.Network.Registries = kinds
	t := m.team
	t.tokens, err = t.agents.ReadTokens(ctx)
	if err != nil {
		return err
	}
	m.Report.Filter().HideToo(t.keys())
	return keepKeysOut(t.keysOutside(), m.Config, t.bound)
}

func (m *machine) mirrorTokens(ctx context.Context) (map[string]string, error) {
	host := login.Host{Env: m.Env, Repository: m.team.agents.Repository}
	return agents.MirrorTokens(ctx, m.Config, host, m.team.tokens)
}

// fetchImage pulls or builds the chosen image, once the operator has agreed to it.
func (m *machine) fetchImage(ctx context.Context) {
	if err := m.pullOrBuild(ctx); err != nil {
		m.table.fail("image", err)
		return
	}
	var err error
	if len(m.Config.Network.Registries) > 0 { // the image may name mirrors; else the prepare box will look inside
		err = m.probe(ctx)
	}
	m.table.check("image", m.describeImage(), err)
	m.showImage()
}

func (m *machine) pullOrBuild(ctx context.Context) error {
	if err := m.consents.obtain(ctx, m.image); err != nil {
		return err
	}
	op := m.operator()
	if err := m.image.Approve(ctx, op.Out, op.Yes, op.Ask); err != nil {
		return err
	}
	if m.image.Ref == "" {
		m.Report.Out.Group("Building the image (" + m.image.Source + ")")
	}
	if err := m.engine.FetchImage(ctx, m.image); err != nil {
		return err
	}
	if err := m.takeImage(ctx); err != nil {
		return err
	}
	return m.consents.obtain(ctx, m.image) // a devcontainer's image can bring commands of its own
}

// lookAtImage builds and pulls nothing. It looks inside the image if that is there, and allowed.
func (m *machine) lookAtImage(ctx context.Context) {
	switch {
	case m.image.Ref == "":
		m.table.warn("image", "`ralph-box image build` does that now", "%s is built on first use", m.image.Source)
	case !m.consents.mayLookInside(ctx, m.image):
		m.table.pass("image", m.describeImage()+"; it is not opened until you approve it")
		m.imageRef = ""
	default:
		if err := m.probe(ctx); errors.Is(err, sandbox.ErrNoImage) {
			m.table.warn("image", hint.Fix(err), "%v; a run will try to pull it", err)
		} else {
			m.table.check("image", m.describeImage(), err)
		}
	}
	if build := m.image.Build; len(build) > 0 {
		m.table.pass("build", "not sealed, so a run asks first:\n"+strings.Join(build, "\n"))
	}
	m.showImage()
}

func (m *machine) describeImage() string { return m.image.Ref + ", " + m.image.Source }

func (m *machine) probe(ctx context.Context) (err error) {
	m.probed, err = m.engine.Probe(ctx, m.imageRef, m.team.programs(), egress.ImageFiles())
	if err == nil && len(m.probed.Missing) > 0 {
		err = &sandbox.MissingError{Programs: m.probed.Missing}
	}
	return m.explainMissing(err)
}

// explainMissing gives a fix to an error that names programs which the image lacks. Any other stays as it is.
func (m *machine) explainMissing(err error) error {
	missing, ok := errors.AsType[*sandbox.MissingError](err)
	if !ok {
		return err
	}
	fix := "install that in the image"
	if named := m.Config.Box.Image; named != "" {
		fix += ", or build one on it that has it: `ralph-box image build --base " + named + "`"
	}
	return hint.Errorf(fix, "image %s has no %s", m.imageRef, strings.Join(missing.Programs, ", no "))
}

// showImage adds the rows for what the image brings.
func (m *machine) showImage() {
	var toolchains []string
	for _, t := range m.image.Toolchains {
		toolchains = append(toolchains, t.Name+" "+t.Version)
	}
	if len(toolchains) > 0 {
		m.table.pass("toolchains", strings.Join(toolchains, ", "))
	}
	for _, line := range m.image.Overruled {
		m.table.warn("toolchains", "remove that entry to follow the file", "%s", m.line(line, 200))
	}
	var commands []string
	for _, argv := range m.image.Setup {
		commands = append(commands, m.line(service.Line(argv), 200))
	}
	if len(commands) > 0 {
		m.table.pass("create", strings.Join(commands, "\n"))
	}
	var services []string
	for _, s := range m.image.Group.Services {
		services = append(services, m.line(s.Name+": "+s.Image, 200))
	}
	if len(services) > 0 {
		m.table.pass("services", strings.Join(services, "\n"))
	}
	if skipped := m.image.Skipped; len(skipped) > 0 {
		m.table.warn("devcontainer", "", "not applied:\n%s", strings.Join(skipped, "\n"))
	}
}

// checkSupply says where each agent comes from. With fetch, it also gets those
// that the image lacks; without, it downloads and changes nothing.
func (m *machine) checkSupply(ctx context.Context, fetch bool) {
	wants := m.team.wanted()
	if len(wants) == 0 || m.table.failed("image") {
		return
	}
	plan, err := m.supply(ctx, wants, fetch)
	if errors.Is(err, sandbox.ErrNoImage) && !fetch {
		for _, w := range wants {
			detail, err := supply.Unbuilt(w)
			m.table.check(supplyRow, detail, err)
		}
		return
	}
	if err != nil {
		m.table.fail(supplyRow, m.explainMissing(err))
		return
	}
	for _, source := range plan.Sources {
		m.table.pass(supplyRow, source.String())
		if source.Warning != nil {
			m.table.warn(supplyRow, hint.Fix(source.Warning), "%v", source.Warning)
		}
	}
}

func (m *machine) supply(ctx context.Context, wants []supply.Want, fetch bool) (*supply.Plan, error) {
	if m.imageRef == "" {
		return nil, sandbox.ErrNoImage
	}
	heading := sync.OnceFunc(func() { m.Report.Out.Group("Supplying the agent") })
	return m.engine.Supply(ctx, boxes.SupplyRequest{
		Image: m.imageRef, Wants: wants, Programs: m.team.programs(), Fetch: fetch, Tokens: m.mirrorTokens,
		Progress: func(line string) {
			heading()
			m.Report.Say("  %s", line)
		},
	})
}
