package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const askEvery = time.Second

// hide removes tracked files from the workspace, in a way that git status there does not show.
func (b *box) hide(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	if _, err := b.ask(ctx, link.Request{Settle: &link.Settle{Freeze: paths}}); err != nil {
		return err
	}
	var removals []File
	for _, path := range paths {
		removals = append(removals, File{Path: path, Remove: true})
	}
	return b.put(ctx, removals)
}

// collect reads the files and folders at some paths, within limits.
func (b *box) collect(ctx context.Context, paths []string) (collector, error) {
	files := collector{asked: paths}
	_, err := b.call(ctx, exchange{request: link.Request{Get: &link.Get{Paths: paths}}, take: files.take})
	return files, err
}

// collects lists what is to come back, once the job's command has ended.
func (j Job) collects() []string {
	if j.AlsoCollect == nil {
		return j.Collect
	}
	return slices.Concat(j.Collect, j.AlsoCollect())
}

// attend runs a job's command, and ends it early if Job.Done says that its work is over.
func (b *box) attend(ctx context.Context, job Job) (Result, error) {
	if job.Done == nil {
		return b.run(ctx, job.Command, false)
	}
	asking, stop := context.WithCancel(ctx)
	halt := make(chan struct{})
	dismissed := false
	var attending sync.WaitGroup
	attending.Go(func() {
		dismissed = b.awaitDone(asking, job)
		close(halt)
	})
	command := job.Command
	command.Halt = halt
	r, err := b.run(ctx, command, false)
	stop()
	attending.Wait()
	if dismissed && r.Ending == Halted {
		r.Ending = Exited
		r.Status = 0
	}
	return r, err
}

// awaitDone returns true when Job.Done does, and false when the job is halted or ctx ends.
func (b *box) awaitDone(ctx context.Context, job Job) bool {
	read := func(path string) []byte {
		got, err := b.collect(ctx, []string{path})
		if err != nil || len(got.files) != 1 {
			return nil
		}
		return got.files[0].Data
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-job.Halt:
			return false
		case <-time.After(askEvery):
		}
		if job.Done(read) {
			return true
		}
	}
}
