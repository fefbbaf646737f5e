package sandbox

import (
	"context"
	"slices"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/volume"

	"github.com/ralph-box/ralph-box/internal/awake"
)

func labelled(labels ...string) filters.Args {
	f := filters.NewArgs()
	for _, l := range labels {
		f.Add("label", l)
	}
	return f
}

func (d *docker) boxesAndVolumes(ctx context.Context, labels ...string) (found []Resource, err error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	containers, err := d.api.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled(labels...)})
	if err != nil {
		return nil, failed(ctx, "listing boxes", err)
	}
	// Podman will not remove a box while a service shares its network.
	rank := map[string]int{string(roleService): -1}
	slices.SortStableFunc(containers, func(a, b container.Summary) int {
		return rank[a.Labels[labelRole]] - rank[b.Labels[labelRole]]
	})
	for _, c := range containers {
		if c.Labels[labelOwner] == d.cfg.Owner { // some engines match any one of a filter's labels
			running := c.State == container.StateRunning || c.State == container.StatePaused
			found = append(found, Resource{Kind: Container, ID: c.ID, Run: c.Labels[labelRun], Running: running})
		}
	}
	volumes, err := d.api.VolumeList(ctx, volume.ListOptions{Filters: labelled(labels...)})
	if err != nil {
		return nil, failed(ctx, "listing worktrees", err)
	}
	for _, v := range volumes.Volumes {
		if v.Labels[labelOwner] == d.cfg.Owner {
			found = append(found, Resource{Kind: Volume, ID: v.Name, Run: v.Labels[labelRun]})
		}
	}
	return found, nil
}

// savedBases filters the list again, since Podman heeds only one label of a filter.
func (d *docker) savedBases(ctx context.Context, labels ...string) (found []savedBase, err error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	filter := labelled(labels...)
	images, err := d.api.ImageList(ctx, image.ListOptions{All: true, Filters: filter})
	if err != nil {
		return nil, failed(ctx, "listing bases", err)
	}
	for _, i := range images {
		if filter.MatchKVList("label", i.Labels) {
			found = append(found, savedBase{id: i.ID, created: i.Created, labels: i.Labels})
		}
	}
	return found, nil
}

func (d *docker) runningBoxes(ctx context.Context) (found []Resource, err error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	containers, err := d.api.ContainerList(ctx, container.ListOptions{Filters: labelled(labelRun)})
	if err != nil {
		return nil, failed(ctx, "listing boxes", err)
	}
	for _, c := range containers {
		found = append(found, Resource{Kind: Container, ID: c.ID, Run: c.Labels[labelRun], Running: true})
	}
	return found, nil
}

func (d *docker) remove(ctx context.Context, r Resource) error {
	// The engine refuses a container that it is already removing, and that container's volume.
	for tries := 1; ; tries++ {
		var err error
		switch r.Kind {
		case Container:
			err = d.api.ContainerRemove(ctx, r.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
		case Volume:
			err = d.api.VolumeRemove(ctx, r.ID, false)
		default:
			_, err = d.api.ImageRemove(ctx, r.ID, image.RemoveOptions{})
		}
		switch {
		case err == nil || cerrdefs.IsNotFound(err):
			return nil
		case r.Kind == BaseImage || !cerrdefs.IsConflict(err) || tries == 50:
			return failed(ctx, "removing a "+string(r.Kind), err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (d *docker) createVolume(ctx context.Context, name string, s boxSpec) error {
	_, err := callToCompletion(ctx, d.Engine, requestTimeout, func(ctx context.Context) (volume.Volume, error) {
		return d.api.VolumeCreate(ctx, volume.CreateOptions{Name: name, Labels: d.labels(s.role)})
	})
	if err != nil {
		return failed(ctx, "creating the worktree", err)
	}
	return nil
}

func (d *docker) vacate(ctx context.Context, volume string) error {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := d.api.VolumeInspect(ctx, volume)
	if cerrdefs.IsNotFound(err) {
		return errNoVolume
	} else if err != nil {
		return failed(ctx, "looking for the worktree", err)
	}
	withVolume := filters.NewArgs(filters.Arg("volume", volume))
	users, err := d.api.ContainerList(ctx, container.ListOptions{All: true, Filters: withVolume})
	if err != nil {
		return failed(ctx, "listing boxes", err)
	}
	for _, c := range users {
		if c.Labels[labelOwner] != d.cfg.Owner {
			continue
		}
		if err := d.RemoveWithin(ctx, Resource{Kind: Container, ID: c.ID}); err != nil {
			return err
		}
	}
	return nil
}
