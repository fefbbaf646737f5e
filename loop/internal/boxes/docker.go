package boxes

import (
	"context"
	"errors"
	"sync"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/gc"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Docker connects to the engine that the user's Docker settings name.
func Docker(ctx context.Context, cfg Config) (Engine, error) {
	where, err := endpoint.Resolve(cfg.Env.Get)
	if err != nil {
		return nil, err
	}
	owner, err := cfg.Store.Owner()
	if err != nil {
		return nil, err
	}
	where = where.Watched(cfg.Doomed, cfg.OutOfTime)
	engine, err := sandbox.Open(ctx, sandbox.Config{
		Dial: where.Dial, Owner: owner, Run: cfg.Label, CacheDir: cfg.Store.CacheDir(),
		Memory: cfg.Box.Memory, CPUs: cfg.Box.CPUs, Pids: int64(cfg.Box.Pids), Disk: cfg.Box.MaxDisk,
		Runtime: cfg.Box.Runtime,
	})
	if err != nil {
		return nil, where.Explain(err)
	}
	builder, err := boximage.NewBuilder(where, cfg.Env, cfg.Builds)
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	d := &docker{Engine: engine, cfg: cfg, address: where.Host, builder: builder}
	d.supplier = &supply.Supplier{Engine: engine, Cache: supply.CacheIn(cfg.Store.CacheDir()), Getenv: cfg.Env.Get}
	d.close = sync.OnceValue(func() error { return errors.Join(engine.Close(), d.supplier.Close(), builder.Close()) })
	return d, nil
}

type docker struct {
	*sandbox.Engine
	cfg      Config
	address  string
	builder  *images.Builder
	supplier *supply.Supplier
	close    func() error
}

func (d *docker) Address() string { return d.address }

func (d *docker) Close() error { return d.close() }

func (d *docker) Sweep(ctx context.Context, own string) {
	gc.Sweep(ctx, d.cfg.Store, d.Engine, d.cfg.Env, own)
}

func (d *docker) ChooseImage(ctx context.Context, request boximage.Request) (*boximage.Choice, error) {
	return boximage.Choose(ctx, d.builder, request)
}

func (d *docker) FetchImage(ctx context.Context, choice *boximage.Choice) error {
	if err := choice.Ensure(ctx); err != nil {
		return err
	}
	d.SetServices(choice.Group)
	return choice.EnsureServices(ctx)
}

func (d *docker) Supply(ctx context.Context, request SupplyRequest) (*supply.Plan, error) {
	d.supplier.Tokens = request.Tokens
	d.supplier.Progress = request.Progress
	plan, err := d.supplier.Plan(ctx, request.Image, request.Wants, request.Programs)
	if err != nil || !request.Fetch {
		return plan, err
	}
	return plan, d.supplier.Provide(ctx, plan)
}

func (d *docker) Prepare(ctx context.Context, spec sandbox.Spec) (Base, sandbox.Result, error) {
	base, result, err := d.Engine.Prepare(ctx, spec)
	if base == nil {
		return nil, result, err
	}
	return dockerBase{base, d}, result, err
}

type dockerBase struct {
	*sandbox.Base
	engine *docker
}

func (b dockerBase) Derive(
	ctx context.Context, commit git.ID, files []sandbox.File, setup []sandbox.Command,
) (Base, error) {
	derived, err := b.Base.Derive(ctx, commit, files, setup)
	if err != nil {
		return nil, err
	}
	return dockerBase{derived, b.engine}, nil
}

func (b dockerBase) Lane() Base { return dockerBase{b.Base.Lane(), b.engine} }

func (b dockerBase) Supersede(ctx context.Context, own string) {
	gc.Supersede(ctx, b.engine.cfg.Store, b.engine.Engine, own, b.Base)
}
