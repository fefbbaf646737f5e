package sandbox

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
)

// How long after this process was last heard from the cluster removes what it made.
const (
	runTerm      = 5 * time.Minute // its pods, and the volumes that it can fill again
	worktreeTerm = 24 * time.Hour  // a worktree, whose work `resume` would take up
)

// A lease is a job that runs nothing, and owns pods and claims. At its deadline
// the cluster removes it, and them. This process keeps moving the deadline.
type lease struct {
	owner          kube.Owner
	term           time.Duration
	began, renewed time.Time // by the wall clock, which runs on while this machine sleeps
}

type leases struct {
	cluster *cluster

	mu                    sync.Mutex
	runTerm, worktreeTerm time.Duration
	run                   string
	held                  map[string]*lease
}

func wallClock() time.Time { return time.Now().Round(0) }

// ofRun returns the owner of pods. If that has lapsed, it makes another.
func (l *leases) ofRun(ctx context.Context) (kube.Owner, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.renew(ctx, l.run); err != nil {
		return kube.Owner{}, err
	}
	if held := l.held[l.run]; held != nil {
		return held.owner, nil
	}
	l.run = l.cluster.objectName("lease")
	return l.begin(ctx, l.run, l.runTerm)
}

// ofWorktree makes the owner of one claim, under the claim's name.
func (l *leases) ofWorktree(ctx context.Context, name string) (kube.Owner, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.begin(ctx, name, l.worktreeTerm)
}

func (l *leases) begin(ctx context.Context, name string, term time.Duration) (kube.Owner, error) {
	c := l.cluster
	job := kube.Job{Metadata: kube.Meta{Name: name, Labels: c.labels("lease")}}
	job.Spec.ActiveDeadlineSeconds = int64(term.Seconds())
	job.Spec.Template.Spec = kube.PodSpec{
		RestartPolicy: "Never", Containers: []kube.Container{{Name: "none", Image: "none"}},
	}
	now := wallClock()
	made, err := callToCompletion(ctx, c.Engine, apiTimeout, func(ctx context.Context) (kube.Job, error) {
		return c.api.Jobs.Create(ctx, job)
	})
	if err != nil {
		return kube.Owner{}, c.failed(ctx, "creating a job", err)
	}
	owner := kube.Owner{APIVersion: "batch/v1", Kind: "Job", Name: name, UID: made.Metadata.UID}
	l.held[name] = &lease{owner: owner, term: term, began: now, renewed: now}
	return owner, nil
}

// renew moves a lease's deadline if that is due, and forgets one that has lapsed.
func (l *leases) renew(ctx context.Context, name string) error {
	held := l.held[name]
	now := wallClock()
	if held == nil || now.Sub(held.renewed).Abs() < held.term/10 {
		return nil
	}
	ctx, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	job, err := l.cluster.api.SetDeadline(ctx, name, max(0, now.Sub(held.began))+held.term)
	switch {
	case kube.Code(err) == http.StatusNotFound, job.Metadata.Deleted(), len(job.Status.Conditions) > 0:
		delete(l.held, name)
	case err != nil:
		return l.cluster.failed(ctx, "renewing the run's lease", err)
	}
	held.renewed = now
	return nil
}

// keep renews the leases until ctx ends.
func (l *leases) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		l.mu.Lock()
		for name := range l.held {
			if l.renew(ctx, name) != nil { // it is tried again in a second
				break
			}
		}
		l.mu.Unlock()
	}
}

// end removes a lease, this process's or not, and so what it owns.
func (l *leases) end(ctx context.Context, name string) error {
	l.mu.Lock()
	delete(l.held, name)
	l.mu.Unlock()
	return l.cluster.api.Jobs.Delete(ctx, name)
}

func (l *leases) endRun(ctx context.Context) error {
	l.mu.Lock()
	name := l.run
	l.mu.Unlock()
	if name == "" {
		return nil
	}
	return l.end(ctx, name)
}
