package sandbox

import (
	"context"
	"errors"
	"io"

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

func (e *Engine) hello(s boxSpec) *link.Hello {
	hello := &link.Hello{Need: s.need, Libc: s.probes, Env: s.probes && !e.info.Has(ReadsImageConfig)}
	if s.role == roleAgent {
		for _, kit := range e.kits {
			hello.Kits = append(hello.Kits, link.Kit{Name: kit.Name, First: kit.First})
		}
	}
	return hello
}

// KitVolumes lists a keeper's volumes.
func (e *Engine) KitVolumes(ctx context.Context, keeper string) ([]KitVolume, error) {
	return e.backend.kitVolumes(ctx, keeper)
}

// FillKit makes a new volume of a tar stream, or leaves none. image is any that the engine has.
func (e *Engine) FillKit(ctx context.Context, v KitVolume, image string, content io.Reader) error {
	if err := e.backend.fillKit(ctx, v, image, content); err != nil {
		return errors.Join(err, e.RemoveKit(v))
	}
	return nil
}

// RemoveKit removes a volume, whole or not.
func (e *Engine) RemoveKit(v KitVolume) error { return e.backend.removeKit(v) }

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
