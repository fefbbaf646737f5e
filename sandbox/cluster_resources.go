package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
)

// stopsWithin is the longest that a guest outlives its link. On a node that does not report, waiting longer is no use.
const stopsWithin = 35 * time.Second

func (c *cluster) boxesAndVolumes(ctx context.Context, labels ...string) ([]Resource, error) {
	found, err := c.listPods(ctx, labels...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	claims, err := c.api.Claims.List(ctx, strings.Join(labels, ","))
	if err != nil {
		return nil, c.failed(ctx, "listing worktrees", err)
	}
	for _, claim := range claims {
		meta := claim.Metadata
		if _, isStock := c.own.Load(meta.Name); !isStock && !meta.Deleted() {
			found = append(found, Resource{Kind: Volume, ID: meta.Name, Run: meta.Labels[labelRun]})
		}
	}
	return found, nil
}

// listPods leaves out the pods that the cluster is removing.
func (c *cluster) listPods(ctx context.Context, labels ...string) (found []Resource, err error) {
	ctx, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	pods, err := c.api.Pods.List(ctx, strings.Join(labels, ","))
	if err != nil {
		return nil, c.failed(ctx, "listing boxes", err)
	}
	for _, p := range pods {
		running := !p.Status.Over() && p.Status.Container(boxContainer).State.Terminated == nil
		if meta := p.Metadata; !meta.Deleted() {
			run := meta.Labels[labelRun]
			found = append(found, Resource{Kind: Container, ID: meta.Name, Run: run, Running: running})
		}
	}
	return found, nil
}

func (c *cluster) runningBoxes(ctx context.Context) ([]Resource, error) {
	boxes, err := c.listPods(ctx, labelRun)
	return slices.DeleteFunc(boxes, func(r Resource) bool { return !r.Running }), err
}

// measure knows only the size of what is on the host.
func (c *cluster) measure(_ context.Context, r Resource, _ []Resource) (int64, error) {
	item, _ := c.shelf.Get(r.ID)
	return item.Size, nil
}

func (c *cluster) remove(ctx context.Context, r Resource) (err error) {
	ctx, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	switch r.Kind {
	case Container:
		err = c.api.Pods.Delete(ctx, r.ID)
	case Volume:
		err = errors.Join(c.api.Claims.Delete(ctx, r.ID), c.leases.end(ctx, r.ID))
	default:
		return c.shelf.Remove(r.ID)
	}
	if err != nil {
		return c.failed(ctx, "removing a "+string(r.Kind), err)
	}
	return nil
}

// awaitStop returns once nothing runs in the box of a pod that has been deleted.
func (c *cluster) awaitStop(ctx context.Context, p kube.Pod) error {
	waiting, cancel := awake.WithTimeout(ctx, stopsWithin)
	defer cancel()
	_, err := c.api.Await(waiting, p, func(p kube.Pod) bool {
		return p.Status.Container(boxContainer).State.Running == nil
	})
	if err == nil || errors.Is(err, kube.ErrGone) || (timedOut(waiting) && ctx.Err() == nil) {
		return nil
	}
	return c.failed(ctx, "waiting for a box", err)
}

// DescribePod returns a cluster's own account of a box, as JSON.
func (e *Engine) DescribePod(ctx context.Context, id string) ([]byte, error) {
	c, isCluster := e.backend.(*cluster)
	if !isCluster {
		return nil, errors.ErrUnsupported
	}
	ctx, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	return c.api.Pods.Raw(ctx, id)
}
