package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	labelKey        = "ralph-box.base.key"
	labelCommit     = "ralph-box.base.commit"
	labelFiles      = "ralph-box.base.files"
	labelDepth      = "ralph-box.base.depth"
	labelRepository = "ralph-box.base.repository"

	unshared = "none" // the key of a base that no other run may use
	maxDepth = 16     // bases made from one first base, before starting from the image again
)

type imageFacts struct {
	id, user, dir    string
	entrypoint, args []string
	env, volumes     []string
	listens          bool // it exposes a port
}

func (e *Engine) inspectImage(ctx context.Context, ref string) (imageFacts, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := e.docker.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) {
		return imageFacts{}, hint.Errorf("build or pull it, or run `ralph-box image build`", "%w %s", ErrNoImage, ref)
	}
	if err != nil {
		return imageFacts{}, failed(ctx, "inspecting image "+ref, err)
	}
	facts := imageFacts{id: found.ID}
	if c := found.Config; c != nil {
		facts.user = c.User
		facts.dir = c.WorkingDir
		facts.env = c.Env
		facts.entrypoint = c.Entrypoint
		facts.args = c.Cmd
		facts.listens = len(c.ExposedPorts) > 0
		facts.volumes = slices.Collect(maps.Keys(c.Volumes))
	}
	return facts, nil
}

// Probed is what a clean image holds.
type Probed struct {
	Missing []string // of the programs asked for
	Files   []File   // those that exist, of the files asked for
	Env     []string
	Libc    Libc
}

// Probe starts a box from an image, runs nothing in it, and looks for programs and files.
func (e *Engine) Probe(ctx context.Context, ref string, programs, files []string) (Probed, error) {
	b, img, err := e.startBare(ctx, ref, boxSpec{role: rolePrepare, need: programs, probes: true})
	if err != nil {
		return Probed{}, err
	}
	defer b.discard()
	found, err := b.collect(ctx, files)
	return Probed{Missing: b.facts.Missing, Files: found.files, Env: img.env, Libc: b.facts.Libc}, err
}

// startBare starts a box from a clean image, with no services.
func (e *Engine) startBare(ctx context.Context, ref string, s boxSpec) (*box, imageFacts, error) {
	img, err := e.inspectImage(ctx, ref)
	if err != nil {
		return nil, img, err
	}
	s.user, err = e.findUser(ctx, img.id, img.user)
	if err != nil {
		return nil, img, err
	}
	s.image = img.id
	s.bare = true
	s.alone = true
	s.nameless = true
	b, err := e.startBox(ctx, s)
	return b, img, err
}

// ImageID names an image's content, which never changes.
func (e *Engine) ImageID(ctx context.Context, ref string) (string, error) {
	img, err := e.inspectImage(ctx, ref)
	return img.id, err
}

// snapshot is a base image.
type snapshot struct {
	id     string
	commit git.ID
	depth  int
	files  int // tracked
}

func snapshotOf(i image.Summary) *snapshot {
	depth, _ := strconv.Atoi(i.Labels[labelDepth])
	files, _ := strconv.Atoi(i.Labels[labelFiles])
	return &snapshot{id: i.ID, commit: git.ID(i.Labels[labelCommit]), depth: depth, files: files}
}

// baseKey is the same only for bases that the same recipe would make.
func (e *Engine) baseKey(imageID string, s Spec) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %q", imageID, guestbin.Name(e.info.Arch), s.Key, e.cfg.Runtime)
	for _, c := range s.Setup {
		fmt.Fprintf(sum, " %q", c.Argv)
	}
	for _, sub := range s.Submodules {
		fmt.Fprintf(sum, " %q=%q", sub.Path, sub.Commit)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// findBase returns this owner's base of the commit itself, else one of an ancestor
// that was made from the image, else nil. An engine keeps a base for as long as one
// that was built on it, so building on the newest would keep them all.
func (e *Engine) findBase(ctx context.Context, key string, s Spec) (*snapshot, error) {
	images, err := e.bases(ctx, labelOwner+"="+e.cfg.Owner, labelKey+"="+key)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(images, func(a, b image.Summary) int { return int(b.Created - a.Created) })
	var firsts []*snapshot
	deepest := 0
	for _, i := range images {
		base := snapshotOf(i)
		if base.commit == s.Commit {
			return base, nil
		}
		deepest = max(deepest, base.depth)
		if base.depth == 0 {
			firsts = append(firsts, base)
		}
	}
	if deepest >= maxDepth {
		return nil, nil
	}
	for _, base := range firsts {
		usable, err := s.Source.Contains(ctx, s.Commit, base.commit)
		if err != nil {
			return nil, err
		}
		if usable {
			base.depth = deepest
			return base, nil
		}
	}
	return nil, nil
}

func repositoryLabel(s Spec) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(cmp.Or(s.Repository, s.Key))))
}

// Superseded lists the repository's other shared bases, in an order fit for removal,
// if Prepare made this one for later runs. The one that it was built on is not among them.
func (b *Base) Superseded(ctx context.Context) (found []Resource, err error) {
	if !b.supersedes {
		return nil, nil
	}
	images, err := b.engine.bases(ctx, labelOwner+"="+b.engine.cfg.Owner, labelRepository+"="+repositoryLabel(b.spec))
	for _, i := range images {
		if r := baseResource(i); r.Shared && r.ID != b.ID() && r.ID != b.builtOn {
			found = append(found, r)
		}
	}
	return found, err
}

// commit saves a stopped prepare box as an image, which takes its labels.
func (b *box) commit(ctx context.Context, files int) (string, error) {
	e := b.engine
	made, err := callToCompletion(ctx, e, copyTimeout, func(ctx context.Context) (container.CommitResponse, error) {
		return e.docker.ContainerCommit(ctx, b.id, container.CommitOptions{
			Reference: "ralph-box-base:" + strings.ToLower(rand.Text()[:12]),
			Changes:   []string{fmt.Sprintf("LABEL %s=%d", labelFiles, files)},
			Config:    &container.Config{}, // Podman refuses a request with no body
		})
	})
	if err != nil {
		return "", failed(ctx, "saving the base image", err)
	}
	return made.ID, nil
}
