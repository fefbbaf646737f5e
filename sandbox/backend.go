package sandbox

import (
	"context"
	"errors"
	"io"
)

// A backend is what differs from one kind of engine to another. The link, the crossing and the verdict
// are not its business. An error that is not the engine's own answer must be ErrLost.
type backend interface {
	ping(context.Context) error
	// disconnect comes after the last sweep.
	disconnect() error

	inspectImage(ctx context.Context, ref string) (imageFacts, error)
	// lookUpUser returns errNoUser for a name that the image lacks, and errRoot for one of root's.
	lookUpUser(ctx context.Context, image, name string) (user, error)
	// create makes a box in which nothing has run yet.
	create(context.Context, boxSpec) (instance, error)

	// createVolume makes an empty worktree. The first box to mount it finds the base's workspace there.
	createVolume(ctx context.Context, name string, s boxSpec) error
	// vacate removes the owner's boxes that have a volume. It returns errNoVolume if that is gone.
	vacate(ctx context.Context, volume string) error

	kitVolumes(ctx context.Context, keeper string) ([]KitVolume, error)
	fillKit(ctx context.Context, v KitVolume, image string, content io.Reader) error
	removeKit(KitVolume) error

	// A label is a name, or name=value. These two list what has all that are given.
	boxesAndVolumes(ctx context.Context, labels ...string) ([]Resource, error)
	savedBases(ctx context.Context, labels ...string) ([]savedBase, error)
	// runningBoxes lists every owner's.
	runningBoxes(context.Context) ([]Resource, error)
	measure(ctx context.Context, r Resource, all []Resource) (int64, error)
	remove(context.Context, Resource) error
}

// An instance is a box as its engine sees it.
type instance interface {
	// start refuses a box that is not as it was asked for. It calls connect with the way to the guest.
	start(ctx context.Context, connect func(io.ReadWriteCloser)) error
	// restore gives a box whose seals have been verified the files of its base, if it does not have them yet.
	restore(context.Context, *box) error
	// exit waits for the guest to end, and returns the engine's account of that.
	exit(context.Context) (exitState, error)

	// capture and commit save a prepare box as a base, with its labels. The guest exits between them.
	capture(context.Context, *box) error
	commit(ctx context.Context, files int) (id string, err error)

	// discard returns once nothing runs in the box.
	discard() error
}

var errNoVolume = errors.New("the volume is gone")

// exitState is how a box ended.
type exitState struct {
	code        int
	outOfMemory bool
	complaint   string // the guest's, or the runtime's
}

// savedBase is a base as its engine lists it.
type savedBase struct {
	id      string
	created int64 // in Unix seconds
	labels  map[string]string
}
