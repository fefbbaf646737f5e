package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const (
	gitTimeout = 10 * time.Minute
	diskFloor  = 512 << 20 // a box that takes the disk below this is ended
)

// boundedGit limits the guest's own work on files that an agent made, which can
// block git for ever or have it copy them until the disk is full. Passing a
// limit is a refusal, and leaves the box unusable.
func (b *box) boundedGit(ctx context.Context, work func(context.Context) error) error {
	free, err := b.freeDisk(ctx)
	if err != nil {
		return err
	}
	timeout := b.engine.gitTimeout
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tooSlow := refusal(fmt.Sprintf("git did not finish in %v", timeout))
	limited, cancel := awake.WithTimeoutCause(limited, timeout, tooSlow)
	defer cancel()
	go func() {
		if b.fillsDisk(ctx, free, limited.Done()) {
			stop(refusal("git " + DiskFull))
		}
	}()
	err = work(limited)
	if limited.Err() != nil && ctx.Err() == nil {
		return context.Cause(limited)
	}
	return err
}

// freeDisk is 0 if the disk is not to be watched.
func (b *box) freeDisk(ctx context.Context) (int64, error) {
	if b.engine.cfg.Disk == 0 {
		return 0, nil
	}
	reply, err := b.ask(ctx, link.Request{Disk: true})
	return reply.Free, err
}

// fillsDisk watches until finished. It asks the guest, which a command cannot stop
// or alter. No engine offers a portable quota, so growth from anything on that disk counts,
// and jobs that run side by side pool their limits.
func (b *box) fillsDisk(ctx context.Context, freeAtStart int64, finished <-chan struct{}) bool {
	jobs := 1
	for freeAtStart > 0 {
		jobs = max(jobs, b.engine.crowd.size())
		select {
		case <-finished:
			return false
		case <-time.After(watchEvery):
		}
		reply, err := b.ask(ctx, link.Request{Disk: true})
		if err != nil {
			break
		}
		each := min(b.engine.cfg.Disk, freeAtStart) // so that the product cannot overflow
		if fillingDisk(freeAtStart, reply.Free, each*int64(jobs)) {
			return true
		}
	}
	return false
}

func fillingDisk(freeAtStart, free, limit int64) bool {
	return freeAtStart-free > limit || free < min(diskFloor, freeAtStart/2)
}
