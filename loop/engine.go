package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

func (r *run) checkEngine(ctx context.Context) bool {
	err := r.connect(ctx)
	if err != nil {
		return r.table.check("engine", "", err)
	}
	if most := r.cfg.Machine.MaxRuns; most > 0 {
		var active int
		if active, err = r.engine.ActiveRuns(ctx); err == nil && active >= most {
			err = hint.Errorf("wait for one to end", "the machine's policy allows %s at once, and the engine has %d", term.Count(most, "run", "runs"), active)
		}
	}
	if box := r.cfg.Box; box.Runtime != "" && len(box.Services) > 0 {
		defer r.table.warn("services", "register runsc with --network=host, which in a box is still only loopback",
			"a runtime with a network stack of its own, such as gVisor, keeps a box from reaching its services")
	}
	info := r.engine.Info()
	return r.table.check("engine", fmt.Sprintf("%s (API %s, %s) at %s", info.Version, info.API, info.Arch, r.engine.Address()), err)
}

func (r *run) connect(ctx context.Context) (err error) {
	unlink := context.AfterFunc(ctx, r.control.end)
	r.onRelease(func() error { unlink(); return nil })
	connect := r.opts.connect
	if connect == nil {
		connect = boxes.Docker
	}
	r.engine, err = connect(ctx, boxes.Config{
		Box: r.cfg.Box, Store: r.store, Label: r.boxLabel(), Env: r.env, Builds: r.out.Feed(r.cfg.Invocation.Verbose),
		Doomed: r.control.ending, OutOfTime: func() bool { return r.control.working.Load() && r.timeLeft() <= 0 },
	})
	if err == nil {
		r.onRelease(r.engine.Close)
	}
	return err
}

// boxLabel is the run's id, unless this process only visits the run.
func (r *run) boxLabel() string { return cmp.Or(r.visitor, r.id) }

// sweep removes the containers and worktrees that this user's dead runs left,
// and those of this run's earlier sittings.
func (r *run) sweep(ctx context.Context) { r.engine.Sweep(ctx, r.id) }

// chooseImage finds out which image the run needs. It pulls, builds and runs nothing.
func (r *run) chooseImage(ctx context.Context) bool {
	request := boximage.Request{Config: r.cfg, Checkout: r.checkout, Commit: r.head, Tokens: r.mirrorTokens}
	choice, err := r.engine.ChooseImage(ctx, request)
	if err != nil {
		return r.table.check("image", "", err)
	}
	r.takeImage(choice)
	return true
}

func (r *run) takeImage(choice *boximage.Choice) {
	r.boxes.image, r.state.Image = choice, choice.Ref
	// Create-time commands are written to download, by people who never saw a `registries` list.
	if len(choice.Setup) > 0 && !r.cfg.IsSet(policy.KeyRegistries) {
		r.cfg.Network.Registries = choice.Registries
	}
}

// checkImage settles the chosen image. Unless prepare is set, it builds and pulls
// nothing, and looks inside the image itself, since no prepare box will.
func (r *run) checkImage(ctx context.Context, prepare bool) {
	choice := r.boxes.image
	var err error
	if prepare {
		err = r.fetchImages(ctx, choice)
	}
	if err != nil {
		r.table.check("image", "", err)
		return
	}
	switch {
	case choice.Ref == "":
		r.table.warn("image", "`ralph-box image build` does that now", "%s is built on first use", choice.Source)
	case !prepare && !r.mayLookInside(ctx):
		r.table.check("image", choice.Ref+", "+choice.Source+"; it is not opened until you approve it", nil)
		r.state.Image = ""
	case !prepare || len(r.cfg.Network.Registries) > 0:
		r.boxes.probed, err = r.engine.Probe(ctx, choice.Ref, r.programs(), egress.ImageFiles())
		if err == nil && len(r.boxes.probed.Missing) > 0 {
			err = r.explainMissing(&sandbox.MissingError{Programs: r.boxes.probed.Missing})
		}
		if errors.Is(err, sandbox.ErrNoImage) && !prepare {
			r.table.warn("image", hint.Fix(err), "%v; a run will try to pull it", err)
			break
		}
		fallthrough
	default:
		r.table.check("image", choice.Ref+", "+choice.Source, err)
	}
	if len(choice.Setup) > 0 {
		var lines []string
		for _, argv := range choice.Setup {
			lines = append(lines, r.cleaner.Line(strings.TrimPrefix(strings.Join(argv, " "), "/bin/sh -c "), 200))
		}
		r.table.check("create", strings.Join(lines, "\n"), nil)
	}
	if len(choice.Skipped) > 0 {
		r.table.warn("devcontainer", "", "not applied:\n%s", strings.Join(choice.Skipped, "\n"))
	}
}

func (r *run) programs() []string { return append([]string{"sh", "git"}, r.imagePrograms()...) }

func (r *run) explainMissing(err *sandbox.MissingError) error {
	fix := "install that in the image"
	if r.cfg.Box.Image != "" {
		fix += ", or build one on it that has it: `ralph-box image build --base " + r.cfg.Box.Image + "`"
	}
	return hint.Errorf(fix, "image %s has no %s", r.state.Image, strings.Join(err.Programs, ", no "))
}

func (r *run) fetchImages(ctx context.Context, choice *boximage.Choice) error {
	if err := r.obtainConsent(ctx); err != nil {
		return err
	}
	op := r.operator()
	if err := choice.Approve(ctx, op.Out, op.Yes, op.Ask); err != nil {
		return err
	}
	if choice.Ref == "" {
		r.out.Group("Building the image (" + choice.Source + ")")
	}
	if err := r.engine.FetchImage(ctx, choice); err != nil {
		return err
	}
	r.takeImage(choice)
	return r.obtainConsent(ctx) // a devcontainer's image can bring commands of its own
}
