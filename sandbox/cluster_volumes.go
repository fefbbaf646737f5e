package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
	"github.com/ralph-box/ralph-box/sandbox/internal/shelf"
)

// annotationNode says which node a claim was made for. Pods can share a claim only on one node.
const annotationNode = "ralph-box.node"

// A home is the node on which one lane's boxes start. The scheduler chooses it.
type home struct {
	mu   sync.Mutex
	node string
}

// leave has the next box choose again, unless another has already.
func (h *home) leave(node string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.node == node {
		h.node = ""
	}
}

func (c *cluster) homeOf(s boxSpec) *home { return cmp.Or(s.home, &c.home) }

// nodeFor returns the node of a box's lane. For a lane that has none, it sees where a pod of that size is put.
func (c *cluster) nodeFor(ctx context.Context, s boxSpec) (string, error) {
	h := c.homeOf(s)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.node != "" {
		return h.node, nil
	}
	spec := c.helperSpec("")
	spec.stocks = false
	scout := &pod{cluster: c, spec: spec, image: spec.image}
	if err := scout.submit(ctx); err != nil {
		return "", err
	}
	err := scout.awaitNode(ctx)
	h.node = scout.latest.Spec.NodeName
	return h.node, errors.Join(err, scout.discard())
}

func (c *cluster) objectName(kind string) string {
	return "ralph-box-" + kind + "-" + strings.ToLower(rand.Text()[:12])
}

// createClaim makes a claim that lasts as long as the run.
func (c *cluster) createClaim(ctx context.Context, kind, node string, size int64) (string, error) {
	owner, err := c.leases.ofRun(ctx)
	if err != nil {
		return "", err
	}
	name := c.objectName(kind)
	return name, c.submitClaim(ctx, name, node, size, owner)
}

func (c *cluster) submitClaim(ctx context.Context, name, node string, size int64, owner kube.Owner) error {
	const gibibyte = 1 << 30
	claim := kube.Claim{Metadata: kube.Meta{
		Name: name, Labels: c.labels(roleAgent), OwnerReferences: []kube.Owner{owner},
		Annotations: map[string]string{annotationNode: node},
	}}
	claim.Spec.AccessModes = []string{"ReadWriteOnce"}
	claim.Spec.Resources.Requests = map[string]string{"storage": fmt.Sprint(size/gibibyte+1, "Gi")}
	_, err := callToCompletion(ctx, c.Engine, apiTimeout, func(ctx context.Context) (kube.Claim, error) {
		return c.api.Claims.Create(ctx, claim)
	})
	if err != nil {
		return c.failed(ctx, "creating a volume", err)
	}
	return nil
}

// findClaim returns errNoVolume for one that is gone, or going.
func (c *cluster) findClaim(ctx context.Context, name string) (kube.Claim, error) {
	ctx, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	claim, err := c.api.Claims.Get(ctx, name)
	switch {
	case kube.Code(err) == http.StatusNotFound || claim.Metadata.Deleted():
		return claim, errNoVolume
	case err != nil:
		return claim, c.failed(ctx, "looking for a volume", err)
	}
	return claim, nil
}

// roomFor is the disk that a box may need: what a job may add, and a pack's files, which may be small ones.
func (c *cluster) roomFor(item shelf.Item) int64 { return c.cfg.Disk + 2*item.Size + diskFloor }

func (c *cluster) createVolume(ctx context.Context, name string, s boxSpec) error {
	base, err := c.shelved(s.image)
	if err != nil {
		return err
	}
	node, err := c.nodeFor(ctx, s)
	if err != nil {
		return err
	}
	owner, err := c.leases.ofWorktree(ctx, name)
	if err != nil {
		return err
	}
	c.empty.Store(name, true)
	if err := c.submitClaim(ctx, name, node, c.roomFor(base), owner); err != nil {
		_ = c.Remove(Resource{Kind: Volume, ID: name}) // or its lease lapses
		return err
	}
	return nil
}

type stockKey struct{ node, item string }

// stock returns a claim that holds an item of the shelf, for a node's boxes to mount read-only.
func (c *cluster) stock(ctx context.Context, node string, item shelf.Item) (string, error) {
	return c.stocks.get(ctx, stockKey{node, item.Name}, func(known *string) (string, error) {
		if known != nil {
			if _, err := c.findClaim(ctx, *known); !errors.Is(err, errNoVolume) {
				return *known, err
			}
		}
		claim, err := c.createClaim(ctx, "stock", node, 2*item.Size)
		if err != nil {
			return "", err
		}
		c.own.Store(claim, true)
		if err := c.fill(ctx, claim, item); err != nil {
			_ = c.Remove(Resource{Kind: Volume, ID: claim}) // Close tries again
			return "", err
		}
		return claim, nil
	})
}

func (c *cluster) fill(ctx context.Context, claim string, item shelf.Item) error {
	b, err := c.boot(ctx, c.helperSpec(claim))
	if err != nil {
		return err
	}
	defer b.discard()
	ctx, cancel := awake.WithTimeout(ctx, copyTimeout)
	defer cancel()
	_, err = b.call(ctx, exchange{
		request: link.Request{Stock: &link.Stock{Unpack: !baseID.MatchString(item.Name)}},
		send:    func(call *link.Call) error { return c.shelf.Copy(call.Writer(link.KindData), item.Name) },
	})
	if boxFailed(err) { // nothing of a project's has run in it, so no commit or worktree is to blame
		return fmt.Errorf("%w: filling a volume: %s", ErrLost, err.Error())
	}
	return err
}

func (c *cluster) vacate(ctx context.Context, volume string) error {
	if _, err := c.findClaim(ctx, volume); err != nil {
		return err
	}
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods, err := c.api.Pods.List(ctx, labelOwner+"="+c.cfg.Owner)
	if err != nil {
		return c.failed(ctx, "listing boxes", err)
	}
	for _, p := range pods {
		if !slices.ContainsFunc(p.Spec.Volumes, func(v kube.Volume) bool { return v.Claim.Name == volume }) {
			continue
		}
		if err := c.remove(ctx, Resource{Kind: Container, ID: p.Metadata.Name}); err != nil {
			return err
		}
		if err := c.awaitStop(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
