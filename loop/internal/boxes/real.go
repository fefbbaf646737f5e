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

// Real connects to the cluster that the configuration asks for, or else to the engine that the user's
// Docker settings name.
func Real(ctx context.Context, cfg Config) (Engine, error) {
	owner, err := cfg.Store.Owner()
	if err != nil {
		return nil, err
	}
	settings := sandbox.Config{
		Cluster: sandbox.ClusterOf(cfg.Box, cfg.Env.Get), Owner: owner, Run: cfg.Label, CacheDir: cfg.Store.CacheDir(),
		Memory: cfg.Box.Memory, CPUs: cfg.Box.CPUs, Pids: int64(cfg.Box.Pids), Disk: cfg.Box.MaxDisk,
		Runtime: cfg.Box.Runtime,
	}
	e := &realEngine{cfg: cfg}
	open := e.openDocker
	if settings.Cluster != nil {
		open = e.openCluster
	}
	if err := open(ctx, settings); err != nil {
		return nil, err
	}
	e.supplier = &supply.Supplier{Engine: e.Engine, Cache: supply.CacheIn(cfg.Store.CacheDir()), Getenv: cfg.Env.Get}
	e.close = sync.OnceValue(func() error {
		err := errors.Join(e.Engine.Close(), e.supplier.Close())
		if e.builder != nil {
			err = errors.Join(err, e.builder.Close())
		}
		return err
	})
	return e, nil
}

type realEngine struct {
	*sandbox.Engine
	cfg      Config
	address  string
	builder  *images.Builder // nil on a cluster
	supplier *supply.Supplier
	close    func() error
}

func (e *realEngine) openDocker(ctx context.Context, settings sandbox.Config) error {
	where, err := endpoint.Resolve(e.cfg.Env.Get)
	if err != nil {
		return err
	}
	where = where.Watched(e.cfg.Doomed, e.cfg.OutOfTime)
	e.address = where.Host
	settings.Dial = where.Dial
	e.Engine, err = sandbox.Open(ctx, settings)
	if err != nil {
		return where.Explain(err)
	}
	e.builder, err = boximage.NewBuilder(where, e.cfg.Env, e.cfg.Builds)
	if err != nil {
		return errors.Join(err, e.Engine.Close())
	}
	return nil
}

func (e *realEngine) openCluster(ctx context.Context, settings sandbox.Config) (err error) {
	settings.Cluster.Prove = true
	e.Engine, err = sandbox.Open(ctx, settings)
	if err == nil {
		e.address = e.Info().Cluster
	}
	return err
}

func (e *realEngine) Address() string { return e.address }

func (e *realEngine) Close() error { return e.close() }

func (e *realEngine) Sweep(ctx context.Context, own string) {
	gc.Sweep(ctx, e.cfg.Store, e.Engine, e.cfg.Env, own)
}

func (e *realEngine) ChooseImage(ctx context.Context, request boximage.Request) (*boximage.Choice, error) {
	return boximage.Choose(ctx, e.builder, request)
}

func (e *realEngine) FetchImage(ctx context.Context, choice *boximage.Choice) error {
	if err := choice.Ensure(ctx); err != nil {
		return err
	}
	e.SetServices(choice.Group)
	return choice.EnsureServices(ctx)
}

func (e *realEngine) Supply(ctx context.Context, request SupplyRequest) (*supply.Plan, error) {
	e.supplier.Tokens = request.Tokens
	e.supplier.Progress = request.Progress
	plan, err := e.supplier.Plan(ctx, request.Image, request.Wants, request.Programs)
	if err != nil || !request.Fetch {
		return plan, err
	}
	return plan, e.supplier.Provide(ctx, plan)
}

func (e *realEngine) Prepare(ctx context.Context, spec sandbox.Spec) (Base, sandbox.Result, error) {
	base, result, err := e.Engine.Prepare(ctx, spec)
	if base == nil {
		return nil, result, err
	}
	return realBase{base, e}, result, err
}

type realBase struct {
	*sandbox.Base
	engine *realEngine
}

func (b realBase) Derive(
	ctx context.Context, commit git.ID, files []sandbox.File, setup []sandbox.Command,
) (Base, error) {
	derived, err := b.Base.Derive(ctx, commit, files, setup)
	if err != nil {
		return nil, err
	}
	return realBase{derived, b.engine}, nil
}

func (b realBase) Lane() Base { return realBase{b.Base.Lane(), b.engine} }

func (b realBase) Supersede(ctx context.Context, own string) {
	gc.Supersede(ctx, b.engine.cfg.Store, b.engine.Engine, own, b.Base)
}
