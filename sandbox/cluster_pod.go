package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
	"github.com/ralph-box/ralph-box/sandbox/internal/shelf"
)

// startsWithin is for a pod that has a node. It may have images to pull and disks to attach.
const startsWithin = 10 * time.Minute

// pod is a box on a cluster, with its services.
type pod struct {
	cluster *cluster
	spec    boxSpec

	image    string
	base     shelf.Item // the zero value for a bare box
	accounts *link.Accounts
	node     string // "" for any
	stocks   []stockMount
	services []*podService

	layout   link.Layout
	made     kube.Pod // as it was stored
	latest   kube.Pod // as start last saw it
	arch     string
	captured string
}

type stockMount struct{ claim, at string }

func (c *cluster) create(ctx context.Context, s boxSpec) (instance, error) {
	if s.beside != nil {
		return s.beside.(*pod).service(s.service)
	}
	p := &pod{cluster: c, spec: s, image: s.image}
	for _, step := range []func(context.Context) error{p.findImage, p.findServices, p.findVolumes, p.submit} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *pod) findImage(ctx context.Context) (err error) {
	c := p.cluster
	if baseID.MatchString(p.spec.image) {
		p.base, err = c.shelved(p.spec.image)
		p.image = p.base.Labels[labelImage]
	}
	if err != nil || p.spec.nameless {
		return err
	}
	look, err := c.look(ctx, p.image, p.spec.user)
	p.accounts = look.accounts
	return err
}

// findVolumes settles on a node, if the pod needs any claim, and sees that the base and the kits are there.
func (p *pod) findVolumes(ctx context.Context) error {
	c := p.cluster
	wanted := map[string]shelf.Item{}
	if p.base.Name != "" {
		wanted[link.BaseDir] = p.base
	}
	if p.spec.role == roleAgent {
		for _, kit := range c.kits {
			item, err := c.shelved(kit.Volume)
			if err != nil {
				return errKitGone
			}
			wanted[path.Join(KitsDir, kit.Name)] = item
		}
	}
	if err := p.findNode(ctx, len(wanted) > 0); err != nil {
		return err
	}
	for at, item := range wanted {
		claim, err := c.stock(ctx, p.node, item)
		if err != nil {
			return p.moveOn(err)
		}
		p.stocks = append(p.stocks, stockMount{claim, at})
	}
	return nil
}

func (p *pod) findNode(ctx context.Context, needed bool) (err error) {
	c := p.cluster
	if p.spec.volume != "" {
		claim, err := c.findClaim(ctx, p.spec.volume)
		p.node = claim.Metadata.Annotations[annotationNode]
		return mishap(errors.Is(err, errNoVolume), err)
	}
	if needed {
		p.node, err = c.nodeFor(ctx, p.spec)
	}
	return err
}

var errNoRoom = errors.New("no node takes the box")

// moveOn lets a lane leave a node that takes no more pods, as when it is drained.
func (p *pod) moveOn(err error) error {
	if !errors.Is(err, errNoRoom) || p.node == "" || p.spec.stocks {
		return err
	}
	p.cluster.homeOf(p.spec).leave(p.node)
	rescues := p.spec.unseeded // the worktree cannot follow, so trying again is no use
	return mishap(!rescues, err)
}

// submit creates the pod, and refuses one that the cluster has changed. Nothing
// of ours, the seal included, runs in a pod until start has sent it the guest.
func (p *pod) submit(ctx context.Context) error {
	c := p.cluster
	owner, err := c.leases.ofRun(ctx)
	if err != nil {
		return err
	}
	drawn := p.draw()
	p.layout = drawn.layout
	asked := kube.Pod{Spec: drawn.spec, Metadata: kube.Meta{
		Name: c.objectName(string(p.spec.role)), Labels: c.labels(p.spec.role), OwnerReferences: []kube.Owner{owner},
	}}
	type creation struct {
		pod     kube.Pod
		altered []string
	}
	made, err := callToCompletion(ctx, c.Engine, apiTimeout, func(ctx context.Context) (made creation, err error) {
		made.pod, made.altered, err = c.api.CreatePod(ctx, asked)
		return made, err
	})
	if err != nil {
		return c.failed(ctx, "creating a box", err)
	}
	p.made = made.pod
	p.latest = made.pod
	if len(made.altered) > 0 {
		const fix = "have the cluster's administrator exempt the namespace from the webhook or policy that does this"
		refusal := hint.Errorf(fix, "the cluster changed the box's pod, in: %s", strings.Join(made.altered, ", "))
		return errors.Join(refusal, p.discard())
	}
	return nil
}

func (p *pod) start(ctx context.Context, connect func(io.ReadWriteCloser)) error {
	if err := p.awaitNode(ctx); err != nil {
		return p.moveOn(err)
	}
	ctx, cancel := awake.WithTimeout(ctx, startsWithin)
	defer cancel()
	if err := p.awaitRunning(ctx, layContainer); err != nil {
		return err
	}
	if err := p.lay(ctx); err != nil {
		return err
	}
	if err := p.awaitRunning(ctx, boxContainer, relayContainer); err != nil {
		return err
	}
	for _, started := range p.made.Spec.Containers {
		p.cluster.pulled.Store(started.Image, true)
	}
	return p.connect(ctx, boxContainer, connect)
}

func (p *pod) awaitNode(ctx context.Context) (err error) {
	c := p.cluster
	waiting, cancel := awake.WithTimeout(ctx, c.scheduleWithin)
	defer cancel()
	p.latest, err = c.api.Await(waiting, p.latest, func(now kube.Pod) bool { return now.Spec.NodeName != "" })
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil || !timedOut(waiting):
		return c.failed(ctx, "waiting for a node", err)
	}
	why := cmp.Or(p.latest.Status.Condition("PodScheduled").Message, "the scheduler gives no reason")
	if p.spec.volume != "" {
		claim, err := c.findClaim(ctx, p.spec.volume)
		if errors.Is(err, ErrLost) {
			return err
		}
		if err == nil && claim.Status.Phase != "Bound" {
			const fix = "give the cluster a default StorageClass with volumeBindingMode WaitForFirstConsumer, " +
				"and see that a node has room"
			return hint.Errorf(fix, "%w: the claim %s was not bound after %v: %s",
				errNoRoom, p.spec.volume, c.scheduleWithin, why)
		}
	}
	return hint.Errorf("lower --memory or --parallel, or add a node",
		"%w after %v: %s", errNoRoom, c.scheduleWithin, why)
}

func (p *pod) awaitRunning(ctx context.Context, containers ...string) (err error) {
	c := p.cluster
	p.latest, err = c.api.Await(ctx, p.latest, func(now kube.Pod) bool {
		notYet := func(name string) bool { return now.Status.Container(name).State.Running == nil }
		return c.startFailure(now) != nil || !slices.ContainsFunc(containers, notYet)
	})
	if err != nil {
		return c.failed(ctx, "starting a box", err)
	}
	return c.startFailure(p.latest)
}

func (p *pod) exec(ctx context.Context, container string, argv ...string) (*kube.Stream, error) {
	c := p.cluster
	ctx, cancel := awake.WithTimeout(ctx, apiTimeout)
	defer cancel()
	stream, err := c.api.Exec(ctx, p.made.Metadata.Name, container, argv...)
	if err == nil {
		return stream, nil
	}
	err = failed(ctx, "running a program in a pod", err)
	if errors.Is(err, ErrLost) && !c.proved.Load() {
		err = hint.Errorf("use Kubernetes 1.30 or later, through no proxy that refuses WebSockets", "%w", err)
	}
	return nil, err
}

// lay sends the guest, sees that it arrived whole, and has it make the pod's files.
func (p *pod) lay(ctx context.Context) error {
	c := p.cluster
	stream, err := p.exec(ctx, layContainer, "sh", "-c", takeGuest)
	if err != nil {
		return err
	}
	defer stream.Close()
	sending, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(sending, func() { stream.Close() })()
	answers := bufio.NewScanner(stream)
	broke := func(err error) error {
		for answers.Scan() { // stderr may follow
		}
		if complaint := stream.Stderr(); complaint != "" {
			return mishap(c.proved.Load(), hint.Errorf(helperFix, "the guest could not be put in a pod: %s", complaint))
		}
		return failed(sending, "putting the guest in a pod", cmp.Or(err, io.ErrUnexpectedEOF))
	}
	if !answers.Scan() {
		return broke(answers.Err())
	}
	p.arch = goArch(answers.Text())
	if p.arch != "amd64" && p.arch != "arm64" {
		return hint.Errorf("use nodes of amd64 or arm64", "the node's processor is %.20q", p.arch)
	}
	guest, err := guestbin.Load(ctx, p.arch, c.cfg.CacheDir)
	if err != nil {
		return err
	}
	if _, err := stream.Write(append(fmt.Appendln(nil, len(guest)), guest...)); err != nil {
		return broke(err)
	}
	if !answers.Scan() {
		return broke(answers.Err())
	}
	if answers.Text() != fmt.Sprintf("%x", sha256.Sum256(guest)) {
		return mishap(c.proved.Load(), hint.Errorf(helperFix, "the guest was changed on its way into a pod"))
	}
	if err := json.NewEncoder(stream).Encode(p.layout); err != nil {
		return broke(err)
	}
	// The container ends as soon as the layout is made, so only a complaint counts. Its status follows.
	if err := broke(nil); stream.Stderr() != "" {
		return err
	}
	return nil
}

func (p *pod) connect(ctx context.Context, container string, connect func(io.ReadWriteCloser)) error {
	stream, err := p.exec(ctx, relayContainer, guestCommand(link.VerbRelay, container)...)
	if err == nil {
		connect(stream)
	}
	return err
}

func (p *pod) exit(ctx context.Context) (exitState, error) { return p.exitOf(ctx, boxContainer) }

func (p *pod) exitOf(ctx context.Context, container string) (exitState, error) {
	c := p.cluster
	last, err := c.api.Await(ctx, p.made, func(now kube.Pod) bool {
		_, err := exitOf(now, container)
		return !errors.Is(err, errStillRuns)
	})
	if err != nil {
		return exitState{}, failed(ctx, "waiting for a box", err)
	}
	return exitOf(last, container)
}

// discard waits only for a box that has a worktree, which the next is about to use.
func (p *pod) discard() error {
	c := p.cluster
	if err := c.remove(context.Background(), Resource{Kind: Container, ID: p.made.Metadata.Name}); err != nil {
		return err
	}
	if p.spec.volume == "" || p.spec.stocks {
		return nil
	}
	return c.awaitStop(c.life, p.made)
}
