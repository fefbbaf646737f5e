package preflight

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
	"github.com/ralph-box/ralph-box/internal/project/diagnose"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/sandbox"
)

var browsers = []string{"chromium", "chromium-browser", "google-chrome", "firefox", "firefox-esr", "playwright"}

// site is the work that a base is made for.
type site struct {
	project *project
	state   *record.State
	private *git.Private
	inputs  brief.HostInputs
}

// continues reports a baseline that holds earlier runs' work. Its check must
// leave nothing in the base, whose warm caches then come from an ancestor's.
func (s site) continues() bool { return s.state.Baseline != s.state.Fork }

// baseMaker makes the base that a run's boxes start from.
type baseMaker struct {
	*machine
	site
	gateway  *gateway.Live
	visiting bool // for a shell, and not for the run

	downloads *downloads.Folder // may be nil
}

// prepared is what the prepare box came to.
type prepared struct {
	base  boxes.Base    // nil if the check did not end by itself
	check check.Verdict // zero if the box ran none
}

func (b baseMaker) setup() boxes.Setup {
	return boxes.Setup{Create: b.image.Setup, Config: b.Config, Gateway: b.gateway, Stop: b.Stop}
}

func (b baseMaker) pool(root boxes.Base) *boxes.Pool {
	return &boxes.Pool{
		Root: root, Baseline: b.state.Baseline, Derived: new(boxes.Derived),
		Setup: b.setup(), Private: repo.PrivateOf(b.private),
		Drafts: boxes.RecordedDrafts{Run: b.store.Run(b.label), Engine: b.engine, Env: b.Env},
		Ping:   b.engine.Ping, Report: b.Report, Stop: b.Stop,
	}
}

func (b baseMaker) checker(pool *boxes.Pool) check.Checker {
	return check.Checker{
		Config: b.Config, Inputs: b.inputs, Offline: b.gateway.Offline(), Plain: b.state.PlainCheck,
		Memory: &b.verdicts, Boxes: pool, Report: b.Report, Stop: b.Stop,
	}
}

// find returns a pool on the baseline's base, which it makes again if that is gone. It asks for no verdict.
func (b baseMaker) find(ctx context.Context) (*boxes.Pool, error) {
	b.downloads = b.openDownloads()
	made, err := b.prepare(ctx, progress.NoLog{}, false)
	b.closeDownloads(err == nil)
	if err != nil {
		return nil, err
	}
	return b.pool(made.base), nil
}

// prepare makes or finds the base. With needsVerdict, the prepare box runs even if there is one already.
func (b baseMaker) prepare(ctx context.Context, log progress.Log, needsVerdict bool) (prepared, error) {
	spec, err := b.spec(ctx)
	if err != nil {
		return prepared{}, err
	}
	spec.Cached = !needsVerdict
	spec.KeepRed = true // a red check gets one more try
	ready := false
	defer func() { ready = true }()
	watch := diagnose.NewWatch(b.Config.Work.Setup)
	spec.Progress = func(step string) {
		watch.Restart()                            // setup may be about to run a second time
		if ready && b.Config.Limits.Parallel > 1 { // a lane says itself that it makes a base
			return
		}
		b.Report.Say("  %s", step)
		log.Section(step)
	}
	attempt := b.checker(nil).Begin(b.baselineJob(), log)
	if !b.visiting && !b.continues() {
		// Without what the operator passes in, its verdict may be wrong, but it still warms the caches.
		attempt.Command.Env = b.gateway.Offline()
		spec.Check = &attempt.Command
	}
	setupOut := b.Report.NewOutput(log, true)
	var route gateway.Session
	setupOut.Stdout = io.MultiWriter(watch, setupOut.Stdout)
	setupOut.Stderr = io.MultiWriter(watch, setupOut.Stderr)
	setup := b.setup()
	setup.Downloads = b.downloads
	spec.SetupFiles, spec.Setup, route = setup.Open(setupOut, 0)
	base, result, err := b.engine.Prepare(ctx, spec)
	route.Close()
	setupOut.Close()
	verdict := attempt.End(result)
	if failed, ok := errors.AsType[*sandbox.SetupError](err); ok {
		return prepared{}, b.setupFailure(failed, watch.Last(), setupOut.End())
	}
	return prepared{base, verdict}, b.explainMissing(err)
}

func (b baseMaker) baselineJob() check.Job {
	return check.Job{Name: "check", Command: b.Config.Work.Check, Commit: b.state.Baseline, Once: true, Last: true}
}

// spec describes the baseline's base, all but its commands.
func (b baseMaker) spec(ctx context.Context) (sandbox.Spec, error) {
	s, checkout := b.state, b.project.checkout
	spec := sandbox.Spec{
		Image: b.imageRef, Need: b.team.ownPrograms(), Want: browsers,
		Source: rescue.Source{Private: b.private, Cut: s.Cut}, Format: checkout.ObjectFormat(),
		Commit: s.Baseline, Branch: s.Branch, Repository: checkout.CommonDir(),
		// A base holds all the history that it was ever given, so what is withheld is part of its key.
		Key: fmt.Sprintf("%q %q %q %q %q",
			checkout.CommonDir(), b.gateway.Offline(), b.Config.Network.SetupHosts, s.Cut, b.Config.Guard.AllowSecrets),
		Private: b.visiting, // a base without warm caches would slow later runs
	}
	if b.continues() && !b.setup().IsEmpty() {
		// Setup sees the operator's last commit, unless an agent's install scripts are allowed to run.
		spec.Private = true
		spec.SetupAt = s.Fork
		if b.Config.Network.AllowRegistries {
			spec.SetupAt = s.Baseline
		}
		if err := fetchIfMissing(ctx, b.private, checkout, spec.SetupAt); err != nil {
			return spec, err
		}
	}
	extras, err := checkout.Extras(ctx, s.Baseline)
	if err != nil {
		return spec, err
	}
	for _, sub := range extras.Submodules {
		spec.Submodules = append(spec.Submodules, sandbox.Submodule{Path: sub.Path, Commit: sub.Commit, Pack: sub.Pack})
	}
	for _, f := range extras.LFS {
		spec.Large = append(spec.Large, sandbox.File{Path: f.Path, Open: f.Open})
		spec.Key += " " + f.Path + " " + f.OID
	}
	for _, f := range extras.MissingLFS {
		spec.Pointers = append(spec.Pointers, f.Path)
		spec.Key += " " + f.Path + " lacks " + f.OID
	}
	if missing := extras.MissingLFS; len(missing) > 0 {
		b.table.warn("LFS", "`git lfs pull` fetches them", "the host lacks %s, such as %s; boxes get the pointers",
			term.Count(len(missing), "LFS file", "LFS files"), missing[0].Path)
	}
	return spec, nil
}
