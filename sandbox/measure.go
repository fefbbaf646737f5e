package sandbox

import (
	"context"
	"errors"
	"slices"

	cerrdefs "github.com/containerd/errdefs"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Measure fills in the sizes of resources, and asks the engine about nothing else.
// A base's size is that of its own layer, which is what removing it frees.
func (e *Engine) Measure(ctx context.Context, resources []Resource) error {
	var problem error
	for i, r := range resources {
		size, err := e.measure(ctx, r, resources)
		if errors.Is(err, ErrLost) || ctx.Err() != nil {
			return err
		}
		if err != nil && !cerrdefs.IsNotFound(err) {
			problem = err
		}
		resources[i].Size = max(0, size)
	}
	return problem
}

func (e *Engine) measure(ctx context.Context, r Resource, all []Resource) (int64, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch r.Kind {
	case Container:
		made, _, err := e.docker.ContainerInspectWithRaw(ctx, r.ID, true)
		if err != nil {
			return 0, failed(ctx, "measuring a box", err)
		}
		if made.ContainerJSONBase == nil || made.SizeRw == nil {
			return 0, nil
		}
		return *made.SizeRw, nil
	case Volume:
		return e.weigh(ctx, r.ID, all)
	}
	layers, err := e.docker.ImageHistory(ctx, r.ID)
	if err != nil {
		return 0, failed(ctx, "measuring a base", err)
	}
	if len(layers) == 0 {
		return 0, nil
	}
	return layers[0].Size, nil
}

// weigh has a box measure a volume, since the engine measures only all of them
// at once. Nothing runs in it but the guest, so any base will do.
func (e *Engine) weigh(ctx context.Context, volume string, all []Resource) (int64, error) {
	base := slices.IndexFunc(all, func(r Resource) bool { return r.Kind == BaseImage })
	if base < 0 {
		return 0, errors.New("a worktree is measured from a base image, and none is left")
	}
	spec := boxSpec{role: rolePrepare, volume: volume, unseeded: true, weighs: true}
	b, _, err := e.startBare(ctx, all[base].ID, spec)
	if err != nil {
		return 0, err
	}
	reply, err := b.ask(ctx, link.Request{Weigh: true})
	b.discard()
	_ = await(ctx, b.gone) // so that the volume can be removed
	return reply.Bytes, err
}
