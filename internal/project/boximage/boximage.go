// Package boximage picks the image that a run's boxes start from: the one that
// the configuration names, else the devcontainer's, else the default one with
// the project's toolchains.
package boximage

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/consent"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/internal/project/stack"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

// NewBuilder returns a builder on an engine. With RALPH_BOX_NO_PULL set, it never asks a registry for an image.
func NewBuilder(where endpoint.Endpoint, env environ.List, progress io.Writer) (*images.Builder, error) {
	return images.New(where.Dial, images.Options{
		Progress: progress,
		Environ:  where.Environ(env),
		NoPull:   env.Get("RALPH_BOX_NO_PULL") != "",
	})
}

// Request is what the choice depends on.
type Request struct {
	Config    policy.Config
	Checkout  *git.Checkout // nil outside a repository
	Commit    git.ID        // the operator's, never an agent's
	Base      string
	Bootstrap bool
	// Tokens gives the user's registry tokens by origin, for an npm mirror that wants one. It may be nil.
	Tokens func(context.Context) (map[string]string, error)
}

// Choice is an image that may not exist yet.
type Choice struct {
	Source string   // where the image comes from, for the operator to read
	Ref    string   // "" until Ensure, unless it is known beforehand
	Build  []string // a stranger's build that Ensure would run, for approval
	// From a devcontainer; complete after Ensure.
	Setup   [][]string
	Skipped []string
	// Registries are those that the project's manifests call for, unless the configuration sets them.
	Registries []string

	// Of the default image: what it holds, and where the configuration has left a pin of the project's behind.
	Toolchains []images.Toolchain
	Overruled  []string

	// Named is the image that the project's own files chose, or the file that builds it; "" if they chose none.
	Named string

	// Group is the services of the configuration, and those of a devcontainer's Compose files.
	Group service.Group

	composed []service.Spec // the latter
	builder  *images.Builder
	ensure   func(context.Context) (string, error)
	machine  policy.Machine
}

// Choose builds, pulls and runs nothing. The Choice works until ctx ends.
// builder is nil for an engine that builds nothing, and pulls by itself.
func Choose(ctx context.Context, builder *images.Builder, r Request) (*Choice, error) {
	c := &Choice{machine: r.Config.Machine, builder: builder}
	var files fs.FS // nil outside a repository
	if r.Checkout != nil {
		tree, err := r.Checkout.Tree(ctx, r.Commit)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { tree.Close() })
		files = tree.FS()
	}
	if err := c.chooseImage(ctx, r, files); err != nil {
		return nil, err
	}
	return c, c.addServices(r.Config, files)
}

func (c *Choice) chooseImage(ctx context.Context, r Request, files fs.FS) error {
	builder := c.builder
	if ref := r.Config.Box.Image; ref != "" {
		c.Source = "named in " + r.Config.OriginOf(policy.KeyImage).String()
		c.Ref = ref
		if r.Config.LayerOf(policy.KeyImage) == policy.FromProject {
			c.Named = ref
		}
		c.ensure = func(ctx context.Context) (string, error) { return ref, c.pull(ctx, ref) }
		return c.machine.CheckImage(ref)
	}
	if builder == nil {
		return hint.Errorf("build one on Docker with `ralph-box image build`, push it, and name it with --image",
			"a cluster builds no image, and none is named")
	}
	recipe := images.Recipe{Base: r.Base, Bootstrap: r.Bootstrap, Packages: r.Config.Box.Packages, Tokens: r.Tokens}
	var found []stack.Toolchain
	if files != nil {
		detected := stack.Detect(files)
		if r.Base == "" && !r.Bootstrap && !r.Config.Box.NoDevcontainer {
			project := images.Project{
				Files: files, OwnSetup: r.Config.Work.Setup != "", OwnServices: namesServices(r.Config),
				Repository: consent.Repository(ctx, r.Checkout),
				Archive:    func(ctx context.Context, w io.Writer) error { return r.Checkout.Tar(ctx, w, r.Commit) },
			}
			dev, err := builder.Devcontainer(ctx, project, recipe)
			if err != nil {
				return err
			}
			if dev != nil {
				if !r.Config.IsSet(policy.KeyRegistries) {
					c.Registries = detected.Registries
				}
				return c.useDevcontainer(dev)
			}
		}
		found = detected.Toolchains
	}
	recipe.Toolchains = toolchains(found, r.Config.Box.Toolchains)
	c.Toolchains = recipe.Toolchains
	c.Overruled = overruled(found, r.Config)
	c.Source = "the default image"
	c.ensure = func(ctx context.Context) (string, error) { return builder.Ensure(ctx, recipe) }
	var err error
	c.Ref, err = builder.Find(ctx, recipe)
	if err != nil {
		return err
	}
	return c.checkMade("ralph-box-agent", strings.Fields(r.Base)...)
}

func (c *Choice) pull(ctx context.Context, ref string) error {
	if c.builder == nil {
		return nil
	}
	return c.builder.Named(ctx, ref)
}

// checkMade holds an image that ralph-box makes to the machine's list before
// anything is built, since a build is not sealed: both its name and its bases.
func (c *Choice) checkMade(repository string, bases ...string) error {
	for _, ref := range bases {
		if err := c.machine.CheckImage(ref); err != nil {
			return fmt.Errorf("the base of the image (%s): %w", c.Source, err)
		}
	}
	if c.machine.CheckImage(cmp.Or(c.Ref, repository+":unbuilt")) != nil {
		fix := fmt.Sprintf("name one of %q with --image, or have the machine's policy list %q",
			c.machine.Images, repository+":*")
		return hint.Errorf(fix,
			"the machine's policy does not allow the image that ralph-box would make (%s)", c.Source)
	}
	return nil
}

func (c *Choice) useDevcontainer(dev *images.Devcontainer) error {
	c.Source = "from " + dev.Path
	c.Ref = dev.Ref
	c.Build = dev.Build
	c.Setup = dev.Setup
	c.Skipped = dev.Skipped
	c.Group = dev.Group
	c.composed = dev.Group.Services
	c.Named = cmp.Or(dev.Image, "built "+c.Source)
	c.ensure = func(ctx context.Context) (string, error) {
		ref, err := dev.Ensure(ctx)
		c.Setup = dev.Setup
		c.Skipped = dev.Skipped
		return ref, err
	}
	if c.machine.Images == nil {
		return nil
	}
	if err := c.checkComposed(); err != nil {
		return err
	}
	bases, err := dev.Bases()
	if err != nil {
		return hint.Errorf("name each image plainly in the Dockerfile, or name one with --image",
			"the machine's policy lists the images allowed, and %w", err)
	}
	return c.checkMade("ralph-box-devcontainer", bases...)
}

// Origin is the project's choice of image, if it made one.
func (c *Choice) Origin() []consent.Choice {
	if c.Named == "" {
		return nil
	}
	return []consent.Choice{{Name: "image", Value: c.Named}}
}

// CreateRegistries lists the registries that are opened for a devcontainer's create commands.
// Those are written to download, by people who never saw a `registries` list.
func (c *Choice) CreateRegistries() []string {
	if len(c.Setup) == 0 {
		return nil
	}
	return c.Registries
}

// Choices is Origin, and a devcontainer's create commands, their registries and its services.
func (c *Choice) Choices() []consent.Choice {
	choices := c.Origin()
	for _, argv := range c.Setup {
		choices = append(choices, consent.Choice{Name: "create", Value: service.Line(argv)})
	}
	if kinds := c.CreateRegistries(); len(kinds) > 0 {
		choices = append(choices, consent.Choice{Name: "registries", Value: strings.Join(kinds, ", ")})
	}
	for _, s := range c.composed {
		choices = append(choices, consent.Choice{Name: "service", Value: s.Describe()})
	}
	return choices
}

// Approve has a stranger's build approved, if Ensure would run one. ask may be nil.
func (c *Choice) Approve(
	ctx context.Context, out *term.Printer, yes bool, ask func(context.Context, string) (string, error),
) error {
	if len(c.Build) == 0 {
		return nil
	}
	out.Printf(term.Bold,
		"The image must be built first. A build is not sealed: it runs as root, with the engine's network.")
	out.Quote(strings.Join(c.Build, "\n"))
	if !yes && ask != nil {
		answer, _ := ask(ctx, "Build it? [y/N]") // no answer is no
		yes = slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
	}
	if !yes {
		return hint.Errorf("approve it at a terminal or with --yes, or name another image",
			"the image's build was not approved")
	}
	return nil
}

// Ensure pulls or builds the image if the engine lacks it, and sets Ref.
func (c *Choice) Ensure(ctx context.Context) error {
	ref, err := c.ensure(ctx)
	if err != nil {
		return err
	}
	c.Ref = ref
	return c.machine.CheckImage(ref)
}
