package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/gc"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// gcDocument is what gc --json prints.
type gcDocument struct {
	gc.Result
	Error string `json:"error,omitempty"` // what it could not do
	Fix   string `json:"fix,omitempty"`
}

func (h *host) gcCommand() *cli.Command {
	opts := gc.Options{Env: h.env}
	var asJSON bool
	return &cli.Command{
		Name:  "gc",
		Usage: "remove your dead runs' boxes, volumes and base images, and records and agents unused for 30 days",
		Flags: []cli.Flag{
			switchFlag(&opts.DryRun, "dry-run", "only say what would be removed"),
			switchFlag(&opts.Force, "force",
				"also remove old records and worktrees that hold work which is saved nowhere else"),
			jsonFlag(&asJSON),
		},
		Action: func(c *cli.Context) (err error) {
			opts.Store, err = h.store()
			if err != nil {
				return err
			}
			clusters, usesDocker := h.enginesUsed(c.Context, opts.Store)
			engine, noEngine := h.gcEngine(c.Context, opts.Store)
			switch {
			case noEngine == nil:
				defer engine.Close()
				opts.Engine = engine
				opts.Kits = engine
			case usesDocker:
				noEngine = hint.Errorf(hint.Fix(noEngine),
					"containers, volumes and base images were not looked at: %w", noEngine)
			default:
				noEngine = nil
			}
			for namespace, cluster := range clusters {
				other, err := openForGC(c.Context, opts.Store, sandbox.Config{Cluster: cluster})
				if err != nil {
					noEngine = errors.Join(noEngine,
						hint.Errorf(hint.Fix(err), "the namespace %s was not looked at: %w", namespace, err))
					continue
				}
				defer other.Close()
				opts.Others = append(opts.Others, other)
			}
			result, err := gc.Collect(c.Context, opts)
			err = errors.Join(noEngine, err)
			if !asJSON {
				h.showCollected(result)
				return err
			}
			document := gcDocument{Result: result}
			if err != nil {
				document.Error, document.Fix = err.Error(), hint.Fix(err)
			}
			return errors.Join(err, h.printJSON(document))
		},
	}
}

func (h *host) gcEngine(ctx context.Context, store record.Store) (*sandbox.Engine, error) {
	at, err := endpoint.Resolve(h.env.Get)
	if err != nil {
		return nil, err
	}
	at = at.Watched(ctx, nil)
	engine, err := openForGC(ctx, store, sandbox.Config{Dial: at.Dial})
	return engine, at.Explain(err)
}

func openForGC(ctx context.Context, store record.Store, cfg sandbox.Config) (_ *sandbox.Engine, err error) {
	cfg.Owner, err = store.Owner()
	if err != nil {
		return nil, err
	}
	cfg.Run = "gc"
	cfg.CacheDir = store.CacheDir()
	// For the boxes that measure and export worktrees.
	cfg.Memory = 2 << 30
	cfg.Pids = 256
	return sandbox.Open(ctx, cfg)
}

// enginesUsed finds the clusters of the recorded runs and of the configuration, by namespace.
// Docker counts as used unless all of those are on clusters.
func (h *host) enginesUsed(ctx context.Context, store record.Store) (map[string]*sandbox.Cluster, bool) {
	var boxes []policy.Box
	runs, _ := store.Runs() // Collect reports what cannot be read
	for _, run := range runs {
		if state, err := run.State(); err == nil {
			boxes = append(boxes, state.Config.Box)
		}
	}
	if cfg, err := h.loadConfig(ctx, nil, nil); err == nil && cfg.Box.OnCluster() {
		boxes = append(boxes, cfg.Box)
	}
	clusters := map[string]*sandbox.Cluster{}
	usesDocker := len(boxes) == 0
	for _, box := range boxes {
		if box.OnCluster() {
			clusters[box.Namespace] = sandbox.ClusterOf(box, h.env.Get)
		} else {
			usesDocker = true
		}
	}
	return clusters, usesDocker
}

func (h *host) showCollected(r gc.Result) {
	verb, total := "removed", "Removed"
	if r.DryRun {
		verb, total = "would remove", "Would remove"
	}
	show := func(style term.Style, did string, entries []gc.Entry) {
		for _, e := range entries {
			name := e.ID
			isPod := strings.HasPrefix(name, "ralph-box-")
			if e.Kind == gc.Kind(sandbox.BaseImage) || (e.Kind == gc.Kind(sandbox.Container) && !isPod) {
				name = fmt.Sprintf("%.12s", strings.TrimPrefix(name, "sha256:"))
			}
			if e.Run != "" && e.ID != e.Run {
				name += " of run " + e.Run
			}
			h.out.Printf(style, "%-*s  %9s  %s %s: %s", len(verb), did, roundedSize(e.Size), e.Kind, name, e.Reason)
		}
	}
	show(term.Dim, "kept", r.Kept)
	show(term.Plain, verb, r.Removed)
	if r.Unmeasured != "" {
		h.log.Printf(term.Warn, "Some sizes on the engine are shown as 0: %s", r.Unmeasured)
	}
	if len(r.Removed) == 0 {
		h.out.Printf(term.Plain, "Nothing to remove.")
		return
	}
	h.out.Printf(term.Bold, "%s %s, %s.", total, term.Count(len(r.Removed), "thing", "things"), roundedSize(r.Bytes))
}

func roundedSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size := float64(n) / 1024
	unit := 0
	for ; size >= 1024 && unit < 3; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGT"[unit])
}
