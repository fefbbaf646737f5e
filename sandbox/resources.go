package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/volume"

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

func labelled(labels ...string) filters.Args {
	f := filters.NewArgs()
	for _, l := range labels {
		f.Add("label", l)
	}
	return f
}

// Owned lists what this owner's runs have on the engine, in an order fit for removal.
func (e *Engine) Owned(ctx context.Context) ([]Resource, error) {
	return e.list(ctx, []string{labelOwner + "=" + e.cfg.Owner}, labelKey)
}

func (e *Engine) list(ctx context.Context, labels []string, imageLabel string) (found []Resource, err error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	containers, err := e.docker.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled(labels...)})
	if err != nil {
		return nil, failed(ctx, "listing boxes", err)
	}
	// Podman will not remove a box while a service shares its network.
	rank := map[string]int{string(roleService): -1}
	slices.SortStableFunc(containers, func(a, b container.Summary) int {
		return rank[a.Labels[labelRole]] - rank[b.Labels[labelRole]]
	})
	for _, c := range containers {
		if c.Labels[labelOwner] == e.cfg.Owner { // some engines match any one of a filter's labels
			running := c.State == container.StateRunning || c.State == container.StatePaused
			found = append(found, Resource{Kind: Container, ID: c.ID, Run: c.Labels[labelRun], Running: running})
		}
	}
	volumes, err := e.docker.VolumeList(ctx, volume.ListOptions{Filters: labelled(labels...)})
	if err != nil {
		return nil, failed(ctx, "listing worktrees", err)
	}
	for _, v := range volumes.Volumes {
		if v.Labels[labelOwner] == e.cfg.Owner {
			found = append(found, Resource{Kind: Volume, ID: v.Name, Run: v.Labels[labelRun]})
		}
	}
	images, err := e.bases(ctx, append(labels, imageLabel)...)
	if err != nil {
		return nil, err
	}
	for _, i := range images {
		found = append(found, baseResource(i))
	}
	return found, nil
}

func baseResource(i image.Summary) Resource {
	return Resource{Kind: BaseImage, ID: i.ID, Run: i.Labels[labelRun], Shared: i.Labels[labelKey] != unshared}
}

// bases lists the images that have all the labels, each a name or name=value.
// A base comes before the one that it was built on. Podman heeds only one label of a filter.
func (e *Engine) bases(ctx context.Context, labels ...string) ([]image.Summary, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	filter := labelled(labels...)
	images, err := e.docker.ImageList(ctx, image.ListOptions{All: true, Filters: filter})
	if err != nil {
		return nil, failed(ctx, "listing bases", err)
	}
	slices.SortFunc(images, func(a, b image.Summary) int { return snapshotOf(b).depth - snapshotOf(a).depth })
	return slices.DeleteFunc(images, func(i image.Summary) bool { return !filter.MatchKVList("label", i.Labels) }), nil
}

// ActiveRuns counts the other runs, of any owner, that have a box running.
func (e *Engine) ActiveRuns(ctx context.Context) (int, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	containers, err := e.docker.ContainerList(ctx, container.ListOptions{Filters: labelled(labelRun)})
	if err != nil {
		return 0, failed(ctx, "listing boxes", err)
	}
	runs := map[string]bool{e.cfg.Run: true}
	for _, c := range containers {
		runs[c.Labels[labelRun]] = true
	}
	return len(runs) - 1, nil
}

// Remove removes a resource, killing a container first. One that is already
// gone is no error; an image or a volume in use is.
func (e *Engine) Remove(r Resource) error { return e.RemoveWithin(context.Background(), r) }

// RemoveWithin is Remove, but stops waiting when ctx ends.
func (e *Engine) RemoveWithin(ctx context.Context, r Resource) error {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// The engine refuses a container that it is already removing, and that container's volume.
	for tries := 1; ; tries++ {
		var err error
		switch r.Kind {
		case Container:
			err = e.docker.ContainerRemove(ctx, r.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
		case Volume:
			err = e.docker.VolumeRemove(ctx, r.ID, false)
		default:
			_, err = e.docker.ImageRemove(ctx, r.ID, image.RemoveOptions{})
		}
		switch {
		case err == nil || cerrdefs.IsNotFound(err):
			e.mu.Lock()
			defer e.mu.Unlock()
			delete(e.abandoned, r.ID)
			return nil
		case r.Kind == BaseImage || !cerrdefs.IsConflict(err) || tries == 50:
			return failed(ctx, "removing a "+string(r.Kind), err)
		}
		time.Sleep(100 * time.Millisecond)
	}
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
