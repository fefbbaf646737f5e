package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	cerrdefs "github.com/containerd/errdefs"

	"github.com/ralph-box/ralph-box/internal/awake"
)

// Kind is a kind of Resource.
type Kind string

// The kinds, in the order in which they can be removed.
const (
	Container Kind = "container"
	Volume    Kind = "volume"
	BaseImage Kind = "base image"
)

// Resource is something that a run made on the engine.
type Resource struct {
	Kind Kind
	ID   string
	Run  string
	Size int64 // bytes; set by Measure

	Running bool // a container that has started and not ended
	Shared  bool // a base that later runs may use
}

// Owned lists what this owner's runs have on the engine, in an order fit for removal.
func (e *Engine) Owned(ctx context.Context) ([]Resource, error) {
	return e.list(ctx, []string{labelOwner + "=" + e.cfg.Owner}, labelKey)
}

func (e *Engine) list(ctx context.Context, labels []string, imageLabel string) ([]Resource, error) {
	found, err := e.backend.boxesAndVolumes(ctx, labels...)
	if err != nil {
		return nil, err
	}
	bases, err := e.bases(ctx, append(labels, imageLabel)...)
	if err != nil {
		return nil, err
	}
	for _, b := range bases {
		found = append(found, baseResource(b))
	}
	return found, nil
}

func baseResource(b savedBase) Resource {
	return Resource{Kind: BaseImage, ID: b.id, Run: b.labels[labelRun], Shared: b.labels[labelKey] != unshared}
}

// bases lists those that have all the labels. A base comes before the one that it was built on.
func (e *Engine) bases(ctx context.Context, labels ...string) ([]savedBase, error) {
	found, err := e.backend.savedBases(ctx, labels...)
	slices.SortFunc(found, func(a, b savedBase) int { return snapshotOf(b).depth - snapshotOf(a).depth })
	return found, err
}

// ActiveRuns counts the other runs, of any owner, that have a box running.
func (e *Engine) ActiveRuns(ctx context.Context) (int, error) {
	boxes, err := e.backend.runningBoxes(ctx)
	runs := map[string]bool{e.cfg.Run: true}
	for _, b := range boxes {
		runs[b.Run] = true
	}
	return len(runs) - 1, err
}

// Measure fills in the sizes of resources, and asks the engine about nothing else.
// A base's size is that of its own layer, which is what removing it frees.
func (e *Engine) Measure(ctx context.Context, resources []Resource) error {
	var problem error
	for i, r := range resources {
		size, err := e.backend.measure(ctx, r, resources)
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

// Remove removes a resource, killing a container first. One that is already
// gone is no error; an image or a volume in use is.
func (e *Engine) Remove(r Resource) error { return e.RemoveWithin(context.Background(), r) }

// RemoveWithin is Remove, but stops waiting when ctx ends.
func (e *Engine) RemoveWithin(ctx context.Context, r Resource) error {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := e.backend.remove(ctx, r); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.abandoned, r.ID)
	return nil
}

// sweep removes what is left of this run, by label.
func (e *Engine) sweep() error {
	ctx, cancel := awake.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	labels := []string{labelOwner + "=" + e.cfg.Owner, labelRun + "=" + e.cfg.Run}
	left, err := e.list(ctx, labels, labelKey+"="+unshared)
	for _, r := range left {
		if r.Run == e.cfg.Run && !e.spares(r) {
			err = errors.Join(err, e.Remove(r))
		}
	}
	return err
}
