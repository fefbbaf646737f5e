// Package supply gives an agent's program to an image that lacks it.
//
// The host downloads the agent's npm package, checks its digest, and fills a
// volume of the engine with its files: a kit, which agent boxes mount read-only.
// Nothing of a package is run on the host, and no install script is run at all.
// An archive is not opened until its digest is right.
//
// [Supplier.Plan] decides, and changes nothing. [Supplier.Provide] carries a plan
// out. Once it has, doing both again costs two calls to the engine, and no
// container, hashing or network.
package supply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Want is an agent that a run needs.
type Want struct {
	Program string // claude, codex, gemini or opencode
	Version string // "" is the image's own, or else the pinned release
}

// Supplies reports whether program is an agent that can be supplied.
func Supplies(program string) bool { return releases[program] != "" }

// Supplier supplies one run. It is for one goroutine, and must be closed.
type Supplier struct {
	Engine *sandbox.Engine
	Cache  Cache
	Getenv func(string) string // the host's proxy, CA and mirror settings
	// Tokens gives registries' tokens by origin. It is called only before a download, and may be nil.
	Tokens   func(context.Context) (map[string]string, error)
	Progress func(line string)

	patience time.Duration // how long a download may be silent; 0 means a minute
	client   *http.Client
	held     []*flock.Flock
}

func (s *Supplier) say(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

// Close lets gc have the kits.
func (s *Supplier) Close() (err error) {
	for _, lock := range s.held {
		err = errors.Join(err, lock.Close())
	}
	s.held = nil
	return err
}

// Plan is where each agent of a run comes from.
type Plan struct {
	Sources []Source
	image   image
	volumes []sandbox.KitVolume
}

// Source is where one program comes from.
type Source struct {
	Program string
	Warning error // what will not work, with its fix

	recipe *recipe // nil for the image's own
	first  bool    // the image has its own too, so the kit must come first on PATH
	ready  bool    // the engine has its volume
}

// String says where the program comes from, for pre-flight.
func (s Source) String() string {
	r := s.recipe
	if r == nil {
		return s.Program + " is the image's own"
	}
	text := r.String() + " is supplied"
	if !s.ready {
		text = r.String() + " will be supplied, fetched once as " + r.archives[0].String()
	}
	if s.first {
		text += ", in place of the image's"
	}
	switch r.node {
	case "":
	case imageNode:
		text += ", on the image's Node"
	default:
		text += ", with a Node of its own from conda-forge"
	}
	if registry, err := url.Parse(r.registry); !r.pinned() && err == nil {
		return text + "; it is not pinned, so it is checked only against the digest that " + registry.Host + " gives"
	}
	return text + "; its digest is pinned"
}

// Unbuilt says what can be said of an agent before its image exists.
func Unbuilt(w Want) (string, error) {
	if w.Version != "" {
		return fmt.Sprintf("%s %s will be supplied, fetched once from npm", w.Program, w.Version), checkVersion(w)
	}
	return fmt.Sprintf("%s %s will be supplied, fetched once from npm, unless the image has its own",
		w.Program, releases[w.Program]), nil
}

// Plan looks at an image, and refuses one that an agent is known not to run on.
// need names programs that the image itself must have; only sh, git and bash are looked for.
func (s *Supplier) Plan(ctx context.Context, ref string, wants []Want, need []string) (*Plan, error) {
	img, err := s.inspect(ctx, ref)
	if err != nil {
		return nil, err
	}
	if lacks := slices.DeleteFunc(slices.Clone(need), img.has); len(lacks) > 0 {
		return nil, &sandbox.MissingError{Programs: lacks}
	}
	plan := &Plan{image: img}
	for _, w := range wants {
		sources, err := s.choose(w, img)
		if err != nil {
			return nil, err
		}
		plan.Sources = append(plan.Sources, sources...)
	}
	plan.volumes, err = s.Cache.volumes(ctx, s.Engine)
	if err != nil {
		return nil, err
	}
	for i, source := range plan.Sources {
		if source.recipe != nil {
			_, plan.Sources[i].ready = s.Cache.find(plan.volumes, source.recipe.id())
		}
	}
	return plan, nil
}

// choose returns an agent's source, and that of any tool which it needs.
func (s *Supplier) choose(w Want, img image) ([]Source, error) {
	if w.Version == "" && img.has(w.Program) {
		return []Source{{Program: w.Program}}, nil
	}
	if err := checkVersion(w); err != nil {
		return nil, err
	}
	on := platform{s.Engine.Info().Arch, img.Libc}
	r, err := recipeFor(w, on)
	if err != nil {
		return nil, err
	}
	if r.node == imageNode && !img.has("node") {
		return nil, hint.Errorf(nodeFix,
			"%s needs Node 20 or later: the image has none, and none can be supplied for %s", r.name, on)
	}
	if !r.pinned() {
		r.registry, err = s.npmRegistry()
		if err != nil {
			return nil, err
		}
	}
	agent := Source{Program: r.name, recipe: &r, first: img.has(r.name)}
	if r.name != "opencode" || img.has("rg") {
		return []Source{agent}, nil
	}
	if rg, ok := ripgrepFor(on); ok {
		return []Source{agent, {Program: rg.name, recipe: &rg}}, nil
	}
	agent.Warning = hint.Errorf("add ripgrep to the image, or to `packages`",
		"opencode's search tools need rg: the image has none, and none can be supplied for %s", on)
	return []Source{agent}, nil
}

const nodeFix = `use an image that has it; for the default image, put toolchains = { node = "22" } in box.toml`

// find returns a whole volume of a kit.
func (c Cache) find(volumes []sandbox.KitVolume, id string) (sandbox.KitVolume, bool) {
	for _, v := range volumes {
		if v.Content == id && c.whole(v) {
			return v, true
		}
	}
	return sandbox.KitVolume{}, false
}

// Provide fetches what the plan lacks, sees each program start in the image,
// and has the engine mount the kits in every agent box from now on.
func (s *Supplier) Provide(ctx context.Context, plan *Plan) error {
	if err := s.Cache.create(ctx); err != nil {
		return s.cannotWrite(err)
	}
	if err := s.Cache.remember(plan.image); err != nil {
		return s.cannotWrite(err)
	}
	s.Cache.sweep(s.Engine, plan.volumes)
	var kits []sandbox.Kit
	for i, source := range plan.Sources {
		if source.recipe == nil {
			continue
		}
		volume, err := s.obtain(ctx, *source.recipe, plan)
		if err != nil {
			return err
		}
		plan.Sources[i].ready = true
		kits = append(kits, sandbox.Kit{Name: source.Program, Volume: volume.Name, First: source.first})
		s.Engine.Supply(kits)
		if err := s.try(ctx, *source.recipe, plan.image); err != nil {
			return err
		}
	}
	return nil
}
