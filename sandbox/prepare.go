package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Spec says how to make a base.
type Spec struct {
	Image      string
	Key        string // the repository, and all else that a reused base must have in common
	Repository string // a new base supersedes those with the same one; "" stands for Key
	Source     Source
	Format     string // of object ids: sha1 or sha256
	Commit     git.ID
	Branch     string

	Need []string // programs that the image must have, beside sh and git
	Want []string // programs that Base.Has can tell of

	Submodules []Submodule
	Large      []File   // stand in for their pointer files, and are never exported
	Pointers   []string // pointer files that nothing stands in for; they are not exported either

	SetupFiles []File // there for Setup alone
	Setup      []Command
	SetupAt    git.ID   // the commit that Setup sees, if not Commit. Set Private with it
	Check      *Command // has no route, whatever it says
	KeepRed    bool     // make the base even if Check fails
	Cached     bool     // if a base of this very commit exists, run nothing
	Private    bool     // a base that is made is not for later runs

	Progress func(step string)
}

// Submodule is a repository inside the workspace, at one commit.
type Submodule struct {
	Path   string
	Commit git.ID
	Pack   func(context.Context, io.Writer) error
}

// MissingError lists the programs that an image lacks.
type MissingError struct{ Programs []string }

func (e *MissingError) Error() string { return "the image has no " + strings.Join(e.Programs, ", no ") }

// SetupError is a setup command that failed.
type SetupError struct {
	Result Result
	Argv   []string
}

func (e *SetupError) Error() string { return "setup " + e.Result.String() }

// Prepare checks the commit out in a box, runs setup, takes the routes away,
// runs the check and saves the box as a base. The Base is nil if the check was
// red, unless KeepRed is set.
func (e *Engine) Prepare(ctx context.Context, s Spec) (*Base, Result, error) {
	img, err := e.backend.inspectImage(ctx, s.Image)
	if err != nil {
		return nil, Result{}, err
	}
	for _, v := range img.volumes {
		if within(v, link.Workspace) || within(link.GuestPath, v) {
			return nil, Result{}, hint.Errorf("use an image without that VOLUME line",
				"the image makes %s a volume, which a base cannot keep", v)
		}
	}
	p := preparation{engine: e, spec: s, key: e.baseKey(img.id, s)}
	p.box = boxSpec{role: rolePrepare, image: img.id, bare: true}
	p.from, err = e.findBase(ctx, p.key, s)
	if err != nil {
		return nil, Result{}, err
	}
	if s.Private {
		p.key = unshared
	}
	p.box.user, err = e.findUser(ctx, img.id, img.user)
	if err != nil {
		return nil, Result{}, err
	}
	base, result, err := p.run(ctx)
	_, failedSetup := errors.AsType[*SetupError](err)
	failedCheck := base == nil && err == nil
	onEarlierBase := p.from != nil && p.from.commit != s.Commit
	if onEarlierBase && (failedSetup || failedCheck) {
		p.step("that failed on the base of an earlier commit; starting again from the image")
		p.from = nil
		return p.run(ctx)
	}
	return base, result, err
}

func within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// Derive makes a base, for this run alone, in which setup has run again at
// another commit.
func (b *Base) Derive(ctx context.Context, commit git.ID, files []File, setup []Command) (*Base, error) {
	return b.derive(ctx, b.current(), b.derivedSpec(commit, files, setup))
}

func (b *Base) derivedSpec(commit git.ID, files []File, setup []Command) Spec {
	s := b.spec
	s.Commit = commit
	s.SetupFiles = files
	s.Setup = setup
	s.SetupAt = ""
	s.Check = nil
	s.Cached = false
	return s
}

func (b *Base) derive(ctx context.Context, from snapshot, s Spec) (*Base, error) {
	defer b.engine.crowd.join()()
	p := preparation{
		engine: b.engine, spec: s, key: unshared, from: &from,
		box:      boxSpec{role: rolePrepare, user: b.user},
		advances: len(s.Setup) == 0,
		renews:   len(s.Setup) > 0,
	}
	base, _, err := p.run(ctx)
	return base, err
}

type preparation struct {
	engine *Engine
	spec   Spec
	key    string
	from   *snapshot // nil starts from the image
	box    boxSpec

	advances bool // it only moves a base, so no setup would put back a file that the commit replaced
	renews   bool // setup is to change the base, even at the commit that it has
}

func (p preparation) step(name string) {
	if p.spec.Progress != nil {
		p.spec.Progress(name)
	}
}

func (p preparation) run(ctx context.Context) (*Base, Result, error) {
	s := p.spec
	shallow, err := s.Source.Shallow(ctx)
	if err != nil {
		return nil, Result{}, err
	}
	base := &Base{lineage: &lineage{
		engine: p.engine, spec: s, user: p.box.user, shallow: shallow,
		first: snapshot{commit: s.Commit}, advancing: make(slots, 1),
	}}
	if p.from != nil {
		p.box.image = p.from.id
		p.box.bare = false
		base.first.depth = p.from.depth + 1
	}
	reused := p.from != nil && p.from.commit == s.Commit && !p.renews
	if reused {
		base.first = *p.from
		if s.Cached {
			return base, Result{}, nil
		}
	}
	need := append([]string{"sh", "git"}, s.Need...)
	p.box.need = slices.Concat(need, s.Want)
	p.box.labels = map[string]string{
		labelKey:        p.key,
		labelCommit:     string(s.Commit),
		labelDepth:      strconv.Itoa(base.first.depth),
		labelRepository: repositoryLabel(s),
	}
	base.builtOn = p.box.image
	base.supersedes = !reused && p.key != unshared
	b, err := p.engine.startBox(ctx, p.box)
	if err != nil {
		return nil, Result{}, err
	}
	defer b.discard()
	base.missing = b.facts.Missing
	if lacks := slices.DeleteFunc(need, base.Has); len(lacks) > 0 {
		return nil, Result{}, &MissingError{lacks}
	}
	if err := p.populate(ctx, b, base); err != nil {
		return nil, Result{}, fmt.Errorf("checking out the project in a box: %w", err)
	}
	counted, err := b.ask(ctx, link.Request{Count: true})
	if err != nil {
		return nil, Result{}, err
	}
	base.first.files = counted.Tracked
	if err := p.setUp(ctx, b, base); err != nil {
		return nil, Result{}, err
	}
	if !reused {
		if _, err := b.ask(ctx, link.Request{Settle: &link.Settle{Seal: true, Large: s.largePaths()}}); err != nil {
			return nil, Result{}, err
		}
	}
	result, err := p.check(ctx, b, !reused)
	red := s.Check != nil && !result.Green
	keptRed := s.KeepRed && result.Ending == Exited
	if err != nil || (red && !keptRed) {
		return nil, result, err
	}
	if !reused {
		p.step("saving the base image")
		base.first.id, err = b.instance.commit(ctx, base.first.files)
		if err != nil {
			return nil, result, err
		}
	}
	return base, result, nil
}

func (p preparation) populate(ctx context.Context, b *box, base *Base) error {
	s := p.spec
	p.step("copying the project into a box")
	if p.from != nil {
		c := link.Checkout{Commit: string(s.Commit), From: string(p.from.commit), Spare: p.advances}
		move := func(ctx context.Context) error { return base.checkout(ctx, b, p.from.commit, c) }
		if p.key == unshared { // the commit may be an agent's
			return b.boundedGit(ctx, move)
		}
		return move(ctx)
	}
	if err := base.checkout(ctx, b, "", link.Checkout{Commit: string(s.Commit)}); err != nil {
		return err
	}
	for _, sub := range s.Submodules {
		if err := b.importPack(ctx, s.Format, func(w io.Writer) error { return sub.Pack(ctx, w) }); err != nil {
			return err
		}
		commit := string(sub.Commit)
		checkout := link.Checkout{
			Dir: sub.Path, Format: s.Format, Commit: commit, Branch: "pinned", Shallow: []string{commit},
		}
		if _, err := b.ask(ctx, link.Request{Checkout: &checkout}); err != nil {
			return err
		}
	}
	if len(s.Large)+len(s.Pointers) == 0 {
		return nil
	}
	if _, err := b.ask(ctx, link.Request{Settle: &link.Settle{Freeze: s.largePaths()}}); err != nil {
		return err
	}
	return b.put(ctx, s.Large)
}

func (s Spec) largePaths() (paths []string) {
	for _, f := range s.Large {
		paths = append(paths, f.Path)
	}
	return append(paths, s.Pointers...)
}

func (p preparation) setUp(ctx context.Context, b *box, base *Base) error {
	s := p.spec
	if len(s.Setup) == 0 {
		return nil
	}
	p.step("running setup")
	at := cmp.Or(s.SetupAt, s.Commit)
	if at == s.Commit {
		return p.runSetup(ctx, b)
	}
	if err := base.checkout(ctx, b, s.Commit, link.Checkout{Commit: string(at), From: string(s.Commit)}); err != nil {
		return err
	}
	if err := p.runSetup(ctx, b); err != nil {
		return err
	}
	return base.checkout(ctx, b, s.Commit, link.Checkout{Commit: string(s.Commit), From: string(at)})
}

func (p preparation) runSetup(ctx context.Context, b *box) error {
	s := p.spec
	if err := b.put(ctx, s.SetupFiles); err != nil {
		return err
	}
	for _, c := range s.Setup {
		c.ownWork = true
		r, err := b.run(ctx, c, false)
		if err != nil {
			return err
		}
		if !r.succeeded() {
			return &SetupError{Result: r, Argv: c.Argv}
		}
	}
	var removals []File
	for _, f := range s.SetupFiles {
		removals = append(removals, File{Path: f.Path, Remove: true})
	}
	if err := b.put(ctx, removals); err != nil {
		return err
	}
	_, err := b.ask(ctx, link.Request{Settle: &link.Settle{Adopt: true}})
	return err
}

// check runs the check, if there is one, and stops the box. With tidy, it
// first undoes what the check did to tracked and untracked files, since the box is to be saved.
func (p preparation) check(ctx context.Context, b *box, tidy bool) (r Result, err error) {
	if p.spec.Check != nil {
		p.step("running the check on the baseline")
		r, err = b.runCheck(ctx, *p.spec.Check)
		if err != nil {
			return r, err
		}
		if tidy && r.Ending == Exited {
			if _, err := b.ask(ctx, link.Request{Settle: &link.Settle{}}); err != nil {
				return settleDeath(r, err)
			}
		}
	}
	keeps := p.spec.Check == nil || r.succeeded() || (p.spec.KeepRed && r.Ending == Exited)
	if tidy && keeps {
		if err := b.instance.capture(ctx, b); err != nil {
			return r, err
		}
	}
	return b.verdict(ctx, r)
}
