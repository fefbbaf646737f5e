package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	labelKeeper = "ralph-box.kit.keeper"
	labelKit    = "ralph-box.kit"
)

// Places in a box that has kits.
const (
	KitsDir   = link.KitsDir   // a Kit is mounted at its name, in here
	KitMarker = link.KitMarker // the last file of a Kit's content
)

// Libc is an image's C library.
type Libc = link.Libc

var errKitGone = hint.Errorf("`ralph-box resume` supplies it again",
	"the volume that held the agent has been removed from the engine")

// Kit is a volume that holds one program, as bin/NAME, with all that it needs.
type Kit struct {
	Name   string
	Volume string
	First  bool // it goes before the image's program of that name
}

// KitVolume is a Kit's volume, whole or not. It is no run's, so no run's sweep takes it.
type KitVolume struct {
	Name    string
	Keeper  string // who may use and remove it
	Content string // names what it holds
}

// Supply has every later agent box mount the kits, read-only. Call it before Prepare.
func (e *Engine) Supply(kits []Kit) { e.kits = kits }

// mountKits adds the kits to an agent box's mounts.
func (e *Engine) mountKits(host *container.HostConfig) {
	for _, kit := range e.kits {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeVolume, Source: kit.Volume, Target: path.Join(KitsDir, kit.Name), ReadOnly: true,
			// If the volume has gone, the engine makes an empty one, which the sweep must find.
			VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: e.labels(roleAgent)},
		})
	}
}

func (e *Engine) hello(s boxSpec) *link.Hello {
	hello := &link.Hello{Need: s.need, Libc: s.probes}
	if s.role == roleAgent {
		for _, kit := range e.kits {
			hello.Kits = append(hello.Kits, link.Kit{Name: kit.Name, First: kit.First})
		}
	}
	return hello
}

// KitVolumes lists a keeper's volumes.
func (e *Engine) KitVolumes(ctx context.Context, keeper string) ([]KitVolume, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	listed, err := e.docker.VolumeList(ctx, volume.ListOptions{Filters: labelled(labelKeeper + "=" + keeper)})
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

// FillKit makes a new volume of a tar stream, or leaves none. The engine writes
// to a volume only through a container, so one is made of image, and never started.
func (e *Engine) FillKit(ctx context.Context, v KitVolume, image string, content io.Reader) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, e.RemoveKit(v))
		}
	}()
	// Not cancelled, so that the removal comes after it.
	creating, cancel := awake.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	labels := map[string]string{labelKeeper: v.Keeper, labelKit: v.Content}
	if _, err := e.docker.VolumeCreate(creating, volume.CreateOptions{Name: v.Name, Labels: labels}); err != nil {
		return failed(ctx, "creating a volume", err)
	}
	// The image cannot know this path, so it has no link there, and nothing to seed the volume with.
	target := "/" + strings.ToLower(rand.Text())
	cfg, host := e.configure(boxSpec{role: rolePrepare, image: image, user: defaultUser})
	host.Mounts = []mount.Mount{{Type: mount.TypeVolume, Source: v.Name, Target: target}}
	made, err := e.docker.ContainerCreate(creating, cfg, host, nil, nil, v.filler())
	if err != nil {
		return failed(ctx, "creating a box", err)
	}
	ctx, cancel = awake.WithTimeout(ctx, copyTimeout)
	defer cancel()
	if err := e.docker.CopyToContainer(ctx, made.ID, target, content, container.CopyToContainerOptions{}); err != nil {
		return failed(ctx, "filling a volume", err)
	}
	return e.Remove(Resource{Kind: Container, ID: made.ID})
}

func (v KitVolume) filler() string { return v.Name + "-filler" }

// RemoveKit removes a volume, and the container that a crash left filling it.
func (e *Engine) RemoveKit(v KitVolume) error {
	if err := e.Remove(Resource{Kind: Container, ID: v.filler()}); err != nil {
		return err
	}
	return e.Remove(Resource{Kind: Volume, ID: v.Name})
}

// Try runs a command in an agent box that is made of a clean image, and holds no project.
func (e *Engine) Try(ctx context.Context, ref string, c Command) (Result, error) {
	b, _, err := e.startBare(ctx, ref, boxSpec{role: roleAgent})
	if err != nil {
		return Result{}, err
	}
	defer b.discard()
	c.Route = nil
	return b.run(ctx, c, false)
}
