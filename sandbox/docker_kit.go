package sandbox

import (
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"github.com/ralph-box/ralph-box/internal/awake"
)

func (d *docker) kitVolumes(ctx context.Context, keeper string) ([]KitVolume, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	listed, err := d.api.VolumeList(ctx, volume.ListOptions{Filters: labelled(labelKeeper + "=" + keeper)})
	if err != nil {
		return nil, failed(ctx, "listing the agents' volumes", err)
	}
	var found []KitVolume
	for _, v := range listed.Volumes {
		if v.Labels[labelKeeper] == keeper {
			found = append(found, KitVolume{Name: v.Name, Keeper: keeper, Content: v.Labels[labelKit]})
		}
	}
	return found, nil
}

// fillKit makes a new volume of a tar stream. The engine writes
// to a volume only through a container, so one is made of image, and never started.
func (d *docker) fillKit(ctx context.Context, v KitVolume, image string, content io.Reader) error {
	// Not cancelled, so that the removal comes after it.
	creating, cancel := awake.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	labels := map[string]string{labelKeeper: v.Keeper, labelKit: v.Content}
	if _, err := d.api.VolumeCreate(creating, volume.CreateOptions{Name: v.Name, Labels: labels}); err != nil {
		return failed(ctx, "creating a volume", err)
	}
	// The image cannot know this path, so it has no link there, and nothing to seed the volume with.
	target := "/" + strings.ToLower(rand.Text())
	cfg, host := d.configure(boxSpec{role: rolePrepare, image: image, user: defaultUser})
	host.Mounts = []mount.Mount{{Type: mount.TypeVolume, Source: v.Name, Target: target}}
	made, err := d.api.ContainerCreate(creating, cfg, host, nil, nil, v.filler())
	if err != nil {
		return failed(ctx, "creating a box", err)
	}
	ctx, cancel = awake.WithTimeout(ctx, copyTimeout)
	defer cancel()
	if err := d.api.CopyToContainer(ctx, made.ID, target, content, container.CopyToContainerOptions{}); err != nil {
		return failed(ctx, "filling a volume", err)
	}
	return d.Remove(Resource{Kind: Container, ID: made.ID})
}

func (v KitVolume) filler() string { return v.Name + "-filler" }

// removeKit removes a volume, and the container that a crash left filling it.
func (d *docker) removeKit(v KitVolume) error {
	if err := d.Remove(Resource{Kind: Container, ID: v.filler()}); err != nil {
		return err
	}
	return d.Remove(Resource{Kind: Volume, ID: v.Name})
}
