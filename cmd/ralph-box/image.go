package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/project/consent"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
)

type imageDocument struct {
	Image string `json:"image"`
}

func (h *host) imageCommand() *cli.Command {
	var flags typedFlags
	var request boximage.Request
	var noAgent bool
	build := &cli.Command{
		Name:  "build",
		Usage: "build the image that a run here would use, fetch its agent, and print its name",
		Flags: append(flags.flags("agent", "packages", "yes", "json"),
			switchFlag(&noAgent, "no-agent", "do not fetch the agent"),
			&cli.StringFlag{Name: "base", Usage: "start from the Debian-like image `REF`", Destination: &request.Base},
			switchFlag(&request.Bootstrap, "bootstrap",
				"make the base from Debian's packages, with no image registry")),
		Action: func(c *cli.Context) (err error) {
			ctx, done := untilSignal(c.Context)
			defer done()
			defer func() { err = blameSignal(ctx, err) }()
			request.Config, err = h.loadConfig(ctx, flags, nil)
			if err != nil {
				return err
			}
			request.Config.Box.Image = ""
			ref, err := h.buildImage(ctx, request)
			if err != nil {
				return err
			}
			if !noAgent && request.Config.Agent.Name != "none" {
				if err := loop.Supply(ctx, h.options(request.Config), ref); err != nil {
					return refused(err)
				}
			}
			if request.Config.Invocation.JSON {
				return h.printJSON(imageDocument{ref})
			}
			h.out.Printf(term.Plain, "%s", ref)
			return nil
		},
	}
	return &cli.Command{
		Name:        "image",
		Usage:       "build the image that boxes start from",
		Subcommands: []*cli.Command{build},
	}
}

// builder connects to the engine for making images.
func (h *host) builder(ctx context.Context) (*images.Builder, error) {
	where, err := endpoint.Resolve(h.env.Get)
	if err != nil {
		return nil, refused(err)
	}
	conn, err := where.Dial(ctx)
	if err != nil {
		return nil, refused(where.Explain(err))
	}
	conn.Close()
	return boximage.NewBuilder(where.Watched(ctx, nil), h.env, h.log.Feed(true))
}

func (h *host) buildImage(ctx context.Context, request boximage.Request) (string, error) {
	builder, err := h.builder(ctx)
	if err != nil {
		return "", err
	}
	defer builder.Close()
	here := login.Host{Env: h.env}
	if checkout, err := h.checkout(ctx); err == nil {
		here.Repository = checkout.Root()
		request.Checkout = checkout
		request.Commit, _, err = checkout.Head(ctx)
		if err != nil {
			return "", err
		}
	}
	request.Tokens = func(ctx context.Context) (map[string]string, error) {
		return agents.MirrorTokens(ctx, request.Config, here, nil)
	}
	choice, err := boximage.Choose(ctx, builder, request)
	if err != nil {
		return "", refused(err)
	}
	if err := h.agreeToImage(ctx, request, choice); err != nil {
		return "", refused(err)
	}
	err = choice.Ensure(ctx)
	return choice.Ref, err
}

// agreeToImage asks about the image and the packages that the project chose, if they are new.
func (h *host) agreeToImage(ctx context.Context, request boximage.Request, choice *boximage.Choice) error {
	store, err := h.store()
	if err != nil || request.Checkout == nil {
		return err
	}
	op := consent.Operator{Out: h.log, Yes: request.Config.Invocation.Yes, Ask: h.options(request.Config).Ask}
	packages := slices.DeleteFunc(consent.OfConfig(request.Config), func(c consent.Choice) bool {
		return c.Name != "packages"
	})
	choices := slices.Concat(choice.Origin(), packages)
	book := consent.Open(ctx, store.Dir, request.Checkout)
	if len(choice.Build) == 0 {
		return book.Obtain(ctx, op, choices)
	}
	consent.Show(op.Out, book.Unseen(choices)) // the build's own question covers them
	if err := choice.Approve(ctx, op.Out, op.Yes, op.Ask); err != nil {
		return err
	}
	return book.Agree(choices)
}
