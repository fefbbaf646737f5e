package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/project/manifest"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/rescue"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/sandbox"
)

const caFile = boxDir + "/ca.pem"

var browsers = []string{"chromium", "chromium-browser", "google-chrome", "firefox", "firefox-esr", "playwright"}

// boxes is what the run's boxes are made from.
type bases struct {
	image  *boximage.Choice
	probed sandbox.Probed

	root    boxes.Base
	derived map[string]boxes.Base // by the manifests that differ from the baseline's
	current boxes.Base

	advancedAt int    // the pass after which the base last moved to the landed commit
	broken     git.ID // the last commit on which setup failed
}

func (b *bases) release() {
	if b.current != nil {
		b.current.Release()
	}
}

func shell(line string) []string { return []string{"sh", "-c", line} }

// setup returns the setup commands with their route, and a function that closes it.
func (r *run) setup(out *output, pass int) (files []sandbox.File, commands []sandbox.Command, done func()) {
	lines := r.boxes.image.Setup
	if line := r.cfg.Work.Setup; line != "" {
		lines = append(lines[:len(lines):len(lines)], shell(line))
	}
	session := r.gateway.Open(egress.Access{Pass: pass, Role: "setup", Registries: len(r.cfg.Network.Registries) > 0, Hosts: r.cfg.Network.SetupHosts})
	for _, argv := range lines {
		commands = append(commands, sandbox.Command{
			Argv: argv, Env: session.Env(sandbox.RouteAddr, caFile), Route: session,
			Stdout: out.stdout, Stderr: out.stderr, Halt: r.control.halt, IdleTimeout: r.cfg.Limits.IdleTimeout,
		})
	}
	return []sandbox.File{{Path: caFile, Data: session.CA()}}, commands, func() { r.noteSession(session.Close().Blocked) }
}

// baseSpec describes the baseline's base, all but its commands.
func (r *run) baseSpec(ctx context.Context) (sandbox.Spec, error) {
	spec := sandbox.Spec{
		Image: r.state.Image, Source: rescue.Source{Private: r.private, Cut: r.state.Cut}, Format: r.checkout.ObjectFormat(),
		Commit: r.state.Baseline, Branch: r.state.Branch, Need: r.imagePrograms(), Want: browsers,
		Repository: r.checkout.CommonDir(),
		Key:        fmt.Sprintf("%q %q %q", r.checkout.CommonDir(), r.offline, r.cfg.Network.SetupHosts),
	}
	// A base holds all the history that it was ever given.
	spec.Key += fmt.Sprintf(" %q %q", r.state.Cut, r.cfg.Guard.AllowSecrets)
	extras, err := r.checkout.Extras(ctx, r.state.Baseline)
	for _, s := range extras.Submodules {
		spec.Submodules = append(spec.Submodules, sandbox.Submodule{Path: s.Path, Commit: s.Commit, Pack: s.Pack})
	}
	for _, f := range extras.LFS {
		spec.Large = append(spec.Large, sandbox.File{Path: f.Path, Open: f.Open})
		spec.Key += " " + f.Path + " " + f.OID
	}
	for _, f := range extras.MissingLFS {
		spec.Pointers = append(spec.Pointers, f.Path)
		spec.Key += " " + f.Path + " lacks " + f.OID
	}
	if n := len(extras.MissingLFS); n > 0 {
		r.table.warn("LFS", "`git lfs pull` fetches them", "the host lacks %s, such as %s; boxes get the pointers", term.Count(n, "LFS file", "LFS files"), extras.MissingLFS[0].Path)
	}
	return spec, err
}

// prepare makes or finds the base. With check, it also runs the baseline check.
func (r *run) prepare(ctx context.Context, log *record.Log, check bool) (result sandbox.Result, checked *output, err error) {
	spec, err := r.baseSpec(ctx)
	if err != nil {
		return result, nil, err
	}
	setupOut, checkOut := r.newOutput(log, true), r.newOutput(log, r.cfg.Invocation.Verbose)
	defer setupOut.close()
	defer checkOut.close()
	var done func()
	spec.SetupFiles, spec.Setup, done = r.setup(setupOut, 0)
	if len(spec.Setup) > 0 && r.continuing() {
		spec.Private = true
		if spec.SetupAt, err = r.setupCommit(ctx); err != nil {
			done()
			return result, nil, err
		}
	}
	spec.Progress = func(step string) {
		r.out.Printf(term.Plain, "  %s", step)
		if log != nil {
			log.Section(step)
		}
	}
	// Without what the operator passes in, its verdict may be wrong, but it still warms the caches.
	command := r.checkCommandFor(r.cfg.Work.Check, checkOut)
	command.Env = r.offline
	spec.Cached, spec.KeepRed = !check, !check || r.cfg.Mode.UntilGreen || r.gifts.any()
	if r.visitor != "" {
		spec.Private = true // a base without warm caches would slow later runs
	} else if !r.continuing() {
		spec.Check = &command
	}
	r.boxes.root, result, err = r.engine.Prepare(ctx, spec)
	r.boxes.current = r.boxes.root
	done()
	if failed, ok := errors.AsType[*sandbox.SetupError](err); ok {
		setupOut.close()
		fix := "correct `setup`; it runs as a non-root user, and reaches only the `registries` that " + projectConfig + " lists"
		if i := slices.IndexFunc(r.state.Blocked, func(b record.Blocked) bool { return b.Allow != "" }); i >= 0 {
			fix = "the gateway refused " + r.state.Blocked[i].What + "; " + r.state.Blocked[i].AllowIn.HowToAllow(r.state.Blocked[i].Allow)
		}
		if failed.Result.Ending == sandbox.Silent {
			fix = "it printed, fetched and computed nothing for " + term.Span(r.cfg.Limits.IdleTimeout) + "; if that is right, raise --idle-timeout"
		}
		err = hint.Errorf(fix, "%w\n%s", failed, lastLines(setupOut.tail.String(), 10))
	} else if missing, ok := errors.AsType[*sandbox.MissingError](err); ok {
		err = r.explainMissing(missing)
	}
	return result, checkOut, err
}

// continuing reports a baseline that holds earlier runs' work. Its check must
// leave nothing in the base, whose warm caches then come from an ancestor's.
func (r *run) continuing() bool { return r.state.Baseline != r.state.Fork }

// setupCommit is what setup sees on a continued branch: the operator's last
// commit, unless an agent's install scripts are allowed to run.
func (r *run) setupCommit(ctx context.Context) (git.ID, error) {
	if r.cfg.Network.AllowRegistries {
		return r.state.Baseline, nil
	}
	return r.state.Fork, r.fetchFork(ctx)
}

// checkBaseline makes the base, and sees the check pass before any agent has run.
func (r *run) checkBaseline(ctx context.Context) error {
	requests, err := r.rec.OpenAppend(record.EgressFile)
	if err != nil {
		return err
	}
	r.onRelease(requests.Close)
	if err := r.openGateway(requests); err != nil {
		r.table.check("gateway", "", err)
		return nil
	}
	log, err := r.openLog(record.PrepareLog)
	if err != nil {
		return err
	}
	defer log.Close()
	r.sweep(ctx)
	r.out.Group("Preparing run " + r.id)
	fresh := !r.state.Approved
	result, out, err := r.prepare(ctx, log, fresh)
	if err != nil {
		r.table.check("baseline", "", err)
		return nil
	}
	check := record.Check{Green: result.Green, Result: result.String(), Output: out.tail.String()}
	if r.boxes.root != nil && fresh && (r.gifts.any() || r.continuing()) {
		if check, err = r.check(ctx, log, checkJob{name: "check", command: r.cfg.Work.Check, commit: r.state.Baseline, last: true}); err != nil {
			return err
		}
	}
	if fresh {
		r.state.BaselineFailing, r.state.Checked = !check.Green, r.state.Baseline
		if !check.Green {
			r.state.Feedback = "The check " + check.Result + " before any work. The end of its output:\n\n" + fenced(lastBytes(check.Output, journalTail))
		}
	}
	short := r.state.Baseline.Short()
	switch {
	case r.boxes.root == nil || r.state.BaselineFailing && !r.cfg.Mode.UntilGreen:
		fix := "make it pass first (`ralph-box shell --check` opens a box like the check's), or have the agent do so with --until-green"
		if r.continuing() && !r.cfg.Network.AllowRegistries && len(r.cfg.Network.Registries) > 0 {
			fix += "; if the branch has added dependencies, setup fetches them only with --allow-registries"
		}
		r.table.check("baseline", "", hint.Errorf(fix, "the baseline is red: at %s, the check %s\n%s", short, check.Result, lastLines(check.Output, 15)))
		return nil
	case r.state.BaselineFailing && r.state.Tip != "" && r.state.Tip != r.state.Baseline:
		r.table.check("baseline", "", hint.Errorf("run without --update", "the check fails on the merge %s, so it cannot land", short))
		return nil
	case r.state.BaselineFailing:
		r.table.warn("baseline", "", "the check fails at %s; nothing lands until it passes", short)
	default:
		r.table.check("baseline", "the check passes at "+short, nil)
	}
	r.state.BaseImage = r.boxes.root.ID()
	r.boxes.root.Supersede(ctx, r.id)
	if r.cfg.Agent.Screenshots && !r.hasBrowser() {
		r.table.warn("screenshots", "add chromium to `packages`", "the image has no browser on its PATH")
	}
	return r.save()
}

func (r *run) hasBrowser() bool {
	for _, name := range browsers {
		if r.boxes.root.Has(name) {
			return true
		}
	}
	return false
}

// advanceEvery is how many passes' work may pile up on the base. Each box is
// sent all of it, so passes would otherwise get slower as the run goes on.
const advanceEvery = 25

// advanceBase only saves time, so a failure leaves the base as it was.
func (r *run) advanceBase(ctx context.Context) {
	b := &r.boxes
	if r.state.Iteration-b.advancedAt < advanceEvery || r.state.Landed.Commit == r.state.Baseline || b.current == nil {
		return
	}
	b.advancedAt = r.state.Iteration
	if err := b.current.Advance(ctx, r.state.Landed.Commit); err != nil {
		r.verbose("the base stays at its commit: %v", err)
	}
}

// baseFor returns the base for a commit. If the agent may add dependencies,
// that is one in which setup has seen the commit's manifests.
func (r *run) baseFor(ctx context.Context, log *record.Log, commit git.ID) (boxes.Base, error) {
	b := &r.boxes
	if !r.cfg.Network.AllowRegistries || r.cfg.Work.Setup == "" && len(b.image.Setup) == 0 {
		return b.root, nil
	}
	changes, err := r.private.Changes(ctx, r.state.Baseline, commit)
	if err != nil {
		return nil, err
	}
	var manifests strings.Builder
	for _, c := range changes {
		if manifest.IsManifest(c.Path) {
			fmt.Fprintf(&manifests, "%q %s\n", c.Path, c.New.ID)
		}
	}
	if b.derived == nil {
		b.derived = map[string]boxes.Base{"": b.root}
	}
	base := b.derived[manifests.String()]
	if base == nil {
		if base, err = r.derive(ctx, log, commit); err != nil {
			return nil, err
		}
		b.derived[manifests.String()] = base
	}
	if base != b.current {
		b.release()
		b.current = base
	}
	return base, nil
}

// agentBase is baseFor, but where setup fails it is the base in use, in which the agent can mend its manifests.
func (r *run) agentBase(ctx context.Context, log *record.Log, commit git.ID) (boxes.Base, error) {
	if commit == r.boxes.broken {
		return r.boxes.current, nil
	}
	base, err := r.baseFor(ctx, log, commit)
	if _, failed := errors.AsType[*setupFailure](err); failed {
		return r.boxes.current, nil
	}
	return base, err
}

// setupFailure is a setup that failed on the agent's manifests.
type setupFailure struct{ check record.Check }

func (f *setupFailure) Error() string { return "setup " + f.check.Result }

func (r *run) derive(ctx context.Context, log *record.Log, commit git.ID) (boxes.Base, error) {
	r.out.Printf(term.Plain, "  dependencies changed, so setup runs again")
	out := r.newOutput(log, true)
	files, commands, done := r.setup(out, r.state.Iteration+1)
	defer done()
	for i := range commands {
		commands[i].Timeout = r.cfg.Limits.CheckTimeout // the agent wrote what it now runs
	}
	base, err := r.boxes.root.Derive(ctx, commit, files, commands)
	out.close()
	if failed, ok := errors.AsType[*sandbox.SetupError](err); ok {
		r.boxes.broken = commit
		return nil, &setupFailure{record.Check{Name: "setup", Command: r.cfg.Work.Setup, Result: failed.Result.String(), Output: out.end(journalTail)}}
	}
	return base, err
}
