package sandbox

import (
	"context"
	"errors"
	"slices"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func (d *docker) measure(ctx context.Context, r Resource, all []Resource) (int64, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch r.Kind {
	case Container:
		made, _, err := d.api.ContainerInspectWithRaw(ctx, r.ID, true)
		if err != nil {
			return 0, failed(ctx, "measuring a box", err)
		}
		if made.ContainerJSONBase == nil || made.SizeRw == nil {
			return 0, nil
		}
		return *made.SizeRw, nil
	case Volume:
		return d.weigh(ctx, r.ID, all)
	}
	layers, err := d.api.ImageHistory(ctx, r.ID)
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
func (d *docker) weigh(ctx context.Context, volume string, all []Resource) (int64, error) {
	base := slices.IndexFunc(all, func(r Resource) bool { return r.Kind == BaseImage })
	if base < 0 {
		return 0, errors.New("a worktree is measured from a base image, and none is left")
	}
	spec := boxSpec{role: rolePrepare, volume: volume, unseeded: true, weighs: true}
	b, _, err := d.startBare(ctx, all[base].ID, spec)
	if err != nil {
		return 0, err
	}
	reply, err := b.ask(ctx, link.Request{Weigh: true})
	b.discard()
	_ = await(ctx, b.gone) // so that the volume can be removed
	return reply.Bytes, err
}
