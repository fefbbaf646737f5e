package preflight

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/sandbox"
)

// machine is the engine, and what boxes on it are made of.
type machine struct {
	*inspection
	engine   boxes.Engine
	team     *team
	consents consents

	image             *boximage.Choice
	imageRef          string // "" if the image is not there yet, or may not be opened
	probed            sandbox.Probed
	privateRegistries egress.PrivateRegistries
}

// checkEngine connects to the engine. It returns nil if it cannot.
func (in *inspection) checkEngine(ctx context.Context, t *team, c consents) *machine {
	unlink := in.Stop.DoomWith(ctx)
	in.OnRelease(func() error {
		unlink()
		return nil
	})
	box := in.Config.Box
	engine, err := in.Connect(ctx, boxes.Config{
		Box: box, Store: in.store, Label: in.label, Env: in.Env,
		Doomed: in.Stop.Doomed, OutOfTime: func() bool { return in.Stop.Working() && in.Stop.Clock.RanOut() },
		Builds: in.Report.Out.Feed(in.Config.Invocation.Verbose),
	})
	if err != nil {
		in.table.fail("engine", err)
		return nil
	}
	in.OnRelease(engine.Close)
	m := &machine{inspection: in, engine: engine, team: t, consents: c}
	info := engine.Info()
	detail := fmt.Sprintf("%s (API %s, %s) at %s", info.Version, info.API, info.Arch, engine.Address())
	if info.Cluster != "" {
		detail = fmt.Sprintf("Kubernetes %s (%s) at %s; a trial pod was sealed", info.Version, info.Arch, info.Cluster)
	}
	in.table.check("engine", detail, m.checkRoom(ctx))
	m.showLacks(info.Lacks)
	if info.Snap {
		in.table.warn("snap", sandbox.SnapFix, "boxes are not likely to start: %s", sandbox.SnapFault)
	}
	return m
}

// showLacks names what this kind of engine cannot do.
func (m *machine) showLacks(lacks []sandbox.Feature) {
	text := "this engine does not:"
	for _, feature := range lacks {
		text += "\n" + string(feature)
	}
	if len(lacks) > 0 {
		m.table.warn("features", "", "%s", text)
	}
}

// checkRoom applies the machine's limit on runs at once.
func (m *machine) checkRoom(ctx context.Context) error {
	most := m.Config.Machine.MaxRuns
	if most <= 0 {
		return nil
	}
	active, err := m.engine.ActiveRuns(ctx)
	if err != nil || active < most {
		return err
	}
	return hint.Errorf("wait for one to end",
		"the machine's policy allows %s at once, and the engine has %d", term.Count(most, "run", "runs"), active)
}

// checkEnforcement says what the engine can hold a box to.
func (m *machine) checkEnforcement() bool {
	info := m.engine.Info()
	kind := "runs as root, so whoever may use it is root on its machine"
	if info.Rootless {
		kind = "rootless"
	}
	if info.Cluster == "" {
		m.table.pass("engine kind",
			kind+"; "+term.Count(info.CPUs, "CPU", "CPUs")+"; runtimes: "+strings.Join(info.Runtimes, ", "))
	}

	var has, lacks []string
	sort := func(limit string, enforced bool) {
		if enforced {
			has = append(has, limit)
		} else {
			lacks = append(lacks, limit)
		}
	}
	sort("memory", info.MemoryLimit)
	if info.Has(sandbox.LimitsProcesses) {
		sort("processes", info.PidsLimit)
	}
	sort("CPU", info.CPULimit)
	sort("seccomp", info.Seccomp || m.Config.Box.Runtime != "")
	var err error
	if len(lacks) > 0 {
		err = hint.Errorf("a rootless engine needs cgroup v2, with cpu, memory and pids delegated to the user",
			"the engine cannot enforce: %s", strings.Join(lacks, ", "))
	}
	return m.table.check("enforces", strings.Join(has, ", ")+"; no disk quota, so a watchdog stands in", err)
}

func (m *machine) registries() egress.Registries {
	network := m.Config.Network
	registries := egress.Registries{
		Kinds: network.Registries, PrivateHosts: network.PrivateHosts, Home: m.Env.Get("HOME"), Tokens: m.team.tokens,
		ImageEnv: m.probed.Env, ImageFiles: map[string][]byte{}, ImageIsProjects: m.image.Named != "",
	}
	for _, f := range m.probed.Files {
		registries.ImageFiles[f.Path] = f.Data
	}
	return registries
}

// checkRegistries names the registries that the gateway will refuse for their
// address, as on many company networks. It only warns: setup may need none of them.
func (m *machine) checkRegistries(ctx context.Context) {
	found, err := m.registries().FindPrivate(ctx, m.Env.Get, nil)
	switch {
	case err != nil:
		m.table.fail("registries", err)
	case len(found.Hosts) > 0:
		m.privateRegistries = found
		m.table.warn("registries", egress.InUserConfig.HowToAllow(found.Line),
			"setup cannot read %s: on this network, the address is a private one", strings.Join(found.Hosts, ", "))
	}
}

// ledgerEntry is what a gateway goes on from. The zero value is for boxes in which no agent runs.
type ledgerEntry struct {
	spent, estimated float64
	requests         io.Writer // their log
	reserved         io.Writer // a log of what they have set aside, for a run with lanes
}

func (m *machine) startGateway(entry ledgerEntry) (*gateway.Live, error) {
	agent, limits := m.Config.Agent, m.Config.Limits
	live, err := gateway.Start(egress.Config{
		Routes: m.team.routes, Registries: m.registries(), Getenv: m.Env.Get,
		Models: agent.Models, HostedSearch: agent.HostedSearch, AllowOverage: agent.AllowOverage, Prices: agent.Prices,
		MaxCost: limits.MaxCost, DailyCap: limits.DailyCap, Patience: cmp.Or(limits.IdleTimeout, limits.PassTimeout),
		StateDir: m.store.Dir, RunID: m.label, Spent: entry.spent, Estimated: entry.estimated, Log: entry.requests,
		Reservations: entry.reserved,
	}, m.privateRegistries, m.Report)
	if err != nil {
		return nil, err
	}
	m.OnRelease(func() error {
		err := live.Close()
		m.Report.ShowBlocked()
		return err
	})
	return live, nil
}
