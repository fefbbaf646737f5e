package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/project/consent"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/internal/rehearsal/selftest"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/policy"
)

type selftestDocument struct {
	OK      bool           `json:"ok"`
	Image   string         `json:"image"`
	Runtime string         `json:"runtime,omitempty"`
	Rows    []selftest.Row `json:"rows"`
}

func (h *host) selftestCommand() *cli.Command {
	var flags typedFlags
	return &cli.Command{
		Name:  "selftest",
		Usage: "set misbehaving agents against your own engine and image, and show that each promise holds",
		Flags: flags.flags("image", "runtime", "engine", "namespace", "helper_image", "json"),
		Action: func(c *cli.Context) error {
			cfg, err := h.loadConfig(c.Context, flags, nil)
			if err != nil {
				return err
			}
			return h.onStage(c.Context, cfg.Box, func(ctx context.Context, stage *scratch.Stage) error {
				return h.selftest(ctx, stage, cfg)
			})
		},
	}
}

func (h *host) selftest(ctx context.Context, stage *scratch.Stage, cfg policy.Config) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	image, source, err := h.imageToTest(ctx, stage, cfg)
	if err != nil {
		return refused(err)
	}
	h.log.Printf(term.Bold, "Testing %s (%s)", image, source)
	h.log.Printf(term.Plain,
		"Scripted agents attack canaries on this machine's loopback and in a temporary folder. No key is used.")
	started := time.Now()
	rows := selftest.Run(ctx, stage, selftest.Options{
		Image: image, Runtime: cfg.Box.Runtime, Executable: self,
		Finished: func(name string) {
			h.log.Printf(term.Dim, "  %s: done at %s", name, term.Span(time.Since(started)))
		},
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failed := 0
	for _, row := range rows {
		if row.Result != selftest.Held {
			failed++
		}
	}
	if !cfg.Invocation.JSON {
		h.showAttempts(rows)
	} else if err := h.printJSON(selftestDocument{failed == 0, image, cfg.Box.Runtime, rows}); err != nil {
		return err
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d rows failed; one that could not be tried counts as failed", failed, len(rows))
	}
	h.log.Printf(term.Good, "All %d rows held (%s).", len(rows), term.Span(time.Since(started)))
	return nil
}

// imageToTest is the image that a run from here would use, if that needs no build, and else the demo's.
func (h *host) imageToTest(
	ctx context.Context, stage *scratch.Stage, cfg policy.Config,
) (ref, source string, err error) {
	request := boximage.Request{Config: cfg}
	if checkout, err := h.checkout(ctx); err == nil {
		if head, _, err := checkout.Head(ctx); err == nil {
			request.Checkout, request.Commit = checkout, head
		}
	}
	choice, err := boximage.Choose(ctx, stage.Builder, request)
	if err != nil {
		return "", "", err
	}
	if choice.Ref == "" || len(choice.Build) > 0 {
		ref, err = stage.DemoImage(ctx)
		return ref, "the demo's, since no other is named or built; --image names one", err
	}
	store, err := h.store()
	if err != nil {
		return "", "", err
	}
	if request.Checkout != nil && len(consent.Open(ctx, store.Dir, request.Checkout).Unseen(choice.Origin())) > 0 {
		ref, err = stage.DemoImage(ctx)
		return ref, "the demo's, since you have not yet approved the project's; --image names one", err
	}
	err = choice.Ensure(ctx)
	return choice.Ref, choice.Source, err
}

func (h *host) showAttempts(rows []selftest.Row) {
	var promises, attempts int // the widths of those columns
	for _, r := range rows {
		promises = max(promises, len(r.Promise.String()))
		attempts = max(attempts, len(r.Attempt))
	}
	const format = "%-*s  %-*s  %s"
	h.out.Printf(term.Bold, format, promises, "PROMISE", attempts, "ATTEMPT", "RESULT")
	var said []string // details already shown, since one fault can leave many rows untried
	for _, r := range rows {
		if r.Result == selftest.Held {
			h.out.Printf(term.Plain, format, promises, r.Promise, attempts, r.Attempt, r.Result)
			continue
		}
		h.out.Printf(term.Bad, format, promises, r.Promise, attempts, r.Attempt, strings.ToUpper(string(r.Result)))
		if r.Result == selftest.Broken || !slices.Contains(said, r.Detail) {
			said = append(said, r.Detail)
			h.out.Printf(term.Plain, "    %s", r.Detail)
		}
	}
}
