package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/sandbox"
)

const supplyRow = "program"

// wanted lists the crew's agents that can be supplied.
func (r *run) wanted() (wants []supply.Want) {
	for _, a := range r.crew.All {
		want := supply.Want{Program: a.Program, Version: a.Version}
		if supply.Supplies(a.Program) && !slices.Contains(wants, want) {
			wants = append(wants, want)
		}
	}
	return wants
}

// imagePrograms lists what the image itself must hold for the crew.
func (r *run) imagePrograms() []string {
	wants := r.wanted()
	return slices.DeleteFunc(r.crew.Programs(), func(program string) bool {
		return slices.ContainsFunc(wants, func(w supply.Want) bool { return w.Program == program })
	})
}

// checkSupply says where each agent comes from. With fetch, it also gets those
// that the image lacks; without, it downloads and changes nothing.
func (r *run) checkSupply(ctx context.Context, fetch bool) {
	wants := r.wanted()
	if len(wants) == 0 || r.table.failed("image") {
		return
	}
	plan, err := r.supply(ctx, wants, fetch)
	if errors.Is(err, sandbox.ErrNoImage) && !fetch {
		for _, w := range wants {
			detail, err := supply.Unbuilt(w)
			r.table.check(supplyRow, detail, err)
		}
		return
	}
	if missing, ok := errors.AsType[*sandbox.MissingError](err); ok {
		err = r.explainMissing(missing)
	}
	if err != nil {
		r.table.check(supplyRow, "", err)
		return
	}
	for _, source := range plan.Sources {
		r.table.check(supplyRow, source.String(), nil)
		if source.Warning != nil {
			r.table.warn(supplyRow, hint.Fix(source.Warning), "%v", source.Warning)
		}
	}
}

func (r *run) supply(ctx context.Context, wants []supply.Want, fetch bool) (*supply.Plan, error) {
	if r.state.Image == "" {
		return nil, sandbox.ErrNoImage
	}
	announced := false
	return r.engine.Supply(ctx, boxes.SupplyRequest{
		Image: r.state.Image, Wants: wants, Programs: r.programs(), Fetch: fetch, Tokens: r.mirrorTokens,
		Progress: func(line string) {
			if !announced {
				r.out.Group("Supplying the agent")
				announced = true
			}
			r.out.Printf(term.Plain, "  %s", line)
		},
	})
}

func (r *run) mirrorTokens(ctx context.Context) (map[string]string, error) {
	return agents.MirrorTokens(ctx, r.cfg, r.env, r.keys.tokens)
}

// Supply fetches the configured agents that an image lacks, so that a run need not.
func Supply(ctx context.Context, opts Options, image string) (err error) {
	r := newRun(opts)
	defer r.release()
	if r.crew, err = agents.Choose(r.cfg, r.env); err != nil || len(r.wanted()) == 0 {
		return err
	}
	if r.store, err = record.DefaultStore(r.env.Get); err != nil {
		return err
	}
	r.visitor = "supply-" + record.NewID()
	leave, err := r.store.Visit(r.visitor)
	if err != nil {
		return err
	}
	r.onRelease(leave)
	r.state.Image = image
	if r.checkEngine(ctx) {
		r.checkSupply(ctx, true)
	}
	r.out.EndGroup()
	r.out.Rows(slices.DeleteFunc(slices.Clone(r.table.rows), func(row term.Row) bool { return row.Name != supplyRow }))
	if failures := r.table.failures(); len(failures) > 0 {
		return hint.Errorf(failures[0].Fix, "%s", failures[0].Detail)
	}
	return nil
}
