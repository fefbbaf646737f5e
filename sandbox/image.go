package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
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
	img, err := e.backend.inspectImage(ctx, ref)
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
	img, err := e.backend.inspectImage(ctx, ref)
	return img.id, err
}

// snapshot is a base image.
type snapshot struct {
	id     string
	commit git.ID
	depth  int
	files  int // tracked
}

func snapshotOf(i savedBase) *snapshot {
	depth, _ := strconv.Atoi(i.labels[labelDepth])
	files, _ := strconv.Atoi(i.labels[labelFiles])
	return &snapshot{id: i.id, commit: git.ID(i.labels[labelCommit]), depth: depth, files: files}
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
	slices.SortFunc(images, func(a, b savedBase) int { return int(b.created - a.created) })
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
