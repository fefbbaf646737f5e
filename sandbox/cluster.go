package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
	"github.com/ralph-box/ralph-box/sandbox/internal/shelf"
)

// Cluster says which Kubernetes cluster to use, and how.
type Cluster struct {
	Kubeconfig  []string // files, whose current context is used
	Namespace   string
	HelperImage string // has sh, head, chmod, sleep and uname. It is trusted: the guest reaches each pod through it
	// Prove has Open check the user's rights, and seal a pod that has a volume. Only then does Info have an Arch.
	Prove bool
}

// ClusterOf returns the cluster that a configuration and an environment name, or nil if boxes run on Docker.
func ClusterOf(box policy.Box, getenv func(string) string) *Cluster {
	if !box.OnCluster() {
		return nil
	}
	return &Cluster{Kubeconfig: kube.ConfigFiles(getenv), Namespace: box.Namespace, HelperImage: box.HelperImage}
}

const (
	apiTimeout      = 30 * time.Second // for one request
	scheduleWithin  = 2 * time.Minute  // for a pod to be given a node
	maxStartingPods = 16

	applyFix = "have the cluster's administrator apply packaging/kubernetes.yaml, and bind its Role to you"
)

// rights are those of the Role in packaging/kubernetes.yaml.
var rights = slices.Concat(
	rightsTo(kube.Right{Resource: "pods"}, "create", "get", "list", "watch", "delete"),
	rightsTo(kube.Right{Resource: "pods", Subresource: "exec"}, "create", "get"),
	rightsTo(kube.Right{Resource: "persistentvolumeclaims"}, "create", "get", "list", "delete"),
	rightsTo(kube.Right{Group: "batch", Resource: "jobs"}, "create", "patch", "delete"),
)

func rightsTo(on kube.Right, verbs ...string) (all []kube.Right) {
	for _, on.Verb = range verbs {
		all = append(all, on)
	}
	return all
}

// cluster is the backend for Kubernetes: a bare pod for each box.
type cluster struct {
	*Engine
	api    *kube.Client
	shelf  shelf.Shelf
	leases *leases

	scheduleWithin time.Duration
	proved         atomic.Bool // a pod has been sealed, so a refusal is likelier a mishap than the set-up
	home           home        // of the boxes that are no lane's

	looks  onceEach[accountKey, imageLook]
	stocks onceEach[stockKey, string] // the claims' names
	pulled sync.Map                   // the images that a node has run
	empty  sync.Map                   // the worktrees that no box has mounted yet
	own    sync.Map                   // the claims of stocks, which no sweep may take from under this process
}

func (e *Engine) openCluster(ctx context.Context) error {
	settings := e.cfg.Cluster
	api, err := kube.New(settings.Kubeconfig, settings.Namespace)
	if err != nil {
		return err
	}
	c := &cluster{
		Engine: e, api: api, scheduleWithin: scheduleWithin,
		shelf: shelf.Shelf(filepath.Join(e.cfg.CacheDir, "kubernetes", settings.Namespace)),
	}
	c.leases = &leases{cluster: c, runTerm: runTerm, worktreeTerm: worktreeTerm, held: map[string]*lease{}}
	asking, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	version, err := api.Version(asking)
	if err == nil {
		err = c.checkRights(asking)
	}
	if err != nil {
		api.Close()
		return c.unusable(err)
	}
	e.backend = c
	e.startsSlowly = true
	e.starting = make(slots, maxStartingPods)
	e.info = Info{
		Name: "Kubernetes", Version: version, API: "v1", Cluster: api.Server() + ", namespace " + settings.Namespace,
		MemoryLimit: true, CPULimit: true, Seccomp: true,
		Lacks: []Feature{
			BuildsImages, ReadsImageConfig, LimitsProcesses, KillsToolsFirst, RestartsServices, AdvancesBases,
		},
	}
	go c.leases.keep(e.life)
	if settings.Prove {
		if err := c.prove(ctx); err != nil {
			return errors.Join(err, e.Close())
		}
	}
	return nil
}

func (c *cluster) unusable(err error) error {
	switch {
	case hint.Fix(err) != "":
		return err
	case kube.Code(err) == http.StatusUnauthorized, strings.Contains(err.Error(), "getting credentials"):
		return hint.Errorf("log in to the cluster again", "the kubeconfig's login to %s was not accepted, "+
			"and may have expired: %w", c.api.Server(), err)
	}
	return hint.Errorf("see that `kubectl version` works with this kubeconfig",
		"cannot use the cluster at %s: %w", c.api.Server(), err)
}

func (c *cluster) checkRights(ctx context.Context) error {
	allowed := make([]requirement, len(rights))
	errs := make([]error, len(rights))
	var asking sync.WaitGroup
	for i, right := range rights {
		allowed[i].name = right.String()
		asking.Go(func() { allowed[i].met, errs[i] = c.api.May(ctx, right) })
	}
	asking.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return unmet(applyFix, "in the namespace "+c.cfg.Cluster.Namespace+", you may not", allowed)
}

// prove seals one pod, of the helper image alone.
func (c *cluster) prove(ctx context.Context) error {
	claim, err := c.createClaim(ctx, "trial", "", 0)
	if err != nil {
		return err
	}
	b, err := c.boot(ctx, c.helperSpec(claim))
	if err != nil {
		return err
	}
	b.discard()
	tried := b.instance.(*pod)
	c.info.Arch = tried.arch
	c.home.node = tried.latest.Spec.NodeName
	c.proved.Store(true)
	return c.RemoveWithin(ctx, Resource{Kind: Volume, ID: claim})
}

// helperSpec is a box in which only the guest runs, with a claim to fill.
func (c *cluster) helperSpec(claim string) boxSpec {
	return boxSpec{
		role: rolePrepare, image: c.cfg.Cluster.HelperImage, user: defaultUser, volume: claim,
		stocks: true, bare: true, alone: true, nameless: true,
	}
}

func (c *cluster) ping(ctx context.Context) error {
	_, err := c.api.Pods.List(ctx, labelOwner+"="+c.cfg.Owner+","+labelRole+"=none")
	return err
}

func (c *cluster) disconnect() (err error) {
	defer c.api.Close()
	ctx, cancel := awake.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	for claim := range c.own.Range {
		err = cmp.Or(err, c.api.Claims.Delete(ctx, claim.(string)))
	}
	if err := cmp.Or(err, c.leases.endRun(ctx)); err != nil {
		return c.failed(ctx, "removing the run's volumes", err)
	}
	return nil
}

// failed wraps a request's error. What the server refuses for good is refused before a run's first pass.
// A later refusal, as from a server that is starting or a full quota, is ErrLost too.
func (c *cluster) failed(ctx context.Context, doing string, err error) error {
	fix := "lower --memory, --cpus or --max-disk if it names a quota; else " + applyFix
	what := "the cluster refused"
	switch code := kube.Code(err); {
	case code == http.StatusUnauthorized:
		return hint.Errorf("log in to the cluster again", "%s: %w: the login has expired", doing, ErrLost)
	case code == 0 || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return failed(ctx, doing, err)
	case code == http.StatusNotFound:
		fix = applyFix
	case strings.Contains(err.Error(), "PodSecurity"):
		fix = "use a namespace made by packaging/kubernetes.yaml, which has a policy of its own"
		what = "the namespace " + c.cfg.Cluster.Namespace + " forbids the seal, which needs NET_ADMIN for a moment"
	}
	return mishap(c.proved.Load(), hint.Errorf(fix, "%s: %s: %w", doing, what, err))
}

// mishap marks as ErrLost what is a fault of the set-up only if it has never worked.
func mishap(workedBefore bool, err error) error {
	if workedBefore {
		return fmt.Errorf("%w: %w", ErrLost, err)
	}
	return err
}

// onceEach makes a value for each key, one at a time for that key. A failure is not kept.
type onceEach[K comparable, V any] struct{ entries sync.Map }

type onceEntry[V any] struct {
	turn  slots
	value *V
}

// get has obtain look at the value that was made before, if any, and return the one to keep.
func (o *onceEach[K, V]) get(ctx context.Context, key K, obtain func(known *V) (V, error)) (value V, err error) {
	stored, _ := o.entries.LoadOrStore(key, &onceEntry[V]{turn: make(slots, 1)})
	entry := stored.(*onceEntry[V])
	if err := entry.turn.take(ctx); err != nil {
		return value, err
	}
	defer entry.turn.free()
	value, err = obtain(entry.value)
	if err == nil {
		entry.value = &value
	}
	return value, err
}
