package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/tail"
	"github.com/ralph-box/ralph-box/policy"
)

const serviceTail = 2 << 10

var readyWithin = 2 * time.Minute

func shell(line string) []string { return []string{"sh", "-c", line} }

func (b *box) startServices(ctx context.Context) error {
	services := b.engine.cfg.Services
	errs := make([]error, len(services))
	var starting sync.WaitGroup
	for i, s := range services {
		starting.Go(func() {
			if err := b.startService(ctx, s); err != nil {
				errs[i] = fmt.Errorf("service %s: %w", s.Alias, err)
			}
		})
	}
	starting.Wait()
	return errors.Join(errs...)
}

func (b *box) startService(ctx context.Context, s policy.Service) error {
	e := b.engine
	image, err := e.inspectImage(ctx, s.Image)
	if err != nil {
		return err
	}
	u, err := e.findUser(ctx, image.id, cmp.Or(s.User, image.user))
	if err != nil {
		return err
	}
	spec := boxSpec{role: roleService, image: image.id, user: u, bare: true, beside: b.id, alone: true}
	server, err := e.startBox(ctx, spec)
	if err != nil {
		return err
	}
	b.mu.Lock()
	b.services = append(b.services, server)
	b.mu.Unlock()

	argv := image.command
	if s.Command != "" {
		argv = shell(s.Command)
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	run := func(ctx context.Context, argv []string, output *tail.Buffer) (int, error) {
		reply, err := server.call(ctx, exchange{
			request: link.Request{Run: &link.Run{Argv: argv, Env: env, Dir: cmp.Or(image.dir, "/"), Shared: true}},
			take:    func(_ link.Kind, data []byte) { _, _ = output.Write(data) },
		})
		return reply.Status, err
	}
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer awake.AfterFunc(readyWithin, func() { giveUp(fmt.Errorf("it was not ready after %v", readyWithin)) }).Stop()
	output := tail.New(serviceTail)
	answer := tail.New(0) // of the last ready command that failed
	go func() {
		status, err := run(e.life, argv, output)
		giveUp(cmp.Or(err, fmt.Errorf("it exited %d before it was ready", status)))
		server.link.Close() // so that the box lives no longer than its server
	}()
	if s.Ready == "" {
		return nil
	}
	for pause := 10 * time.Millisecond; waiting.Err() == nil; pause = min(pause*3/2, 250*time.Millisecond) {
		latest := tail.New(serviceTail)
		status, err := run(waiting, shell(s.Ready), latest)
		switch {
		case err != nil:
			giveUp(err)
		case status == 0:
			return nil
		default:
			answer = latest
		}
		select {
		case <-waiting.Done():
		case <-time.After(pause):
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	const fix = "check the service's user, command and ready line: " +
		"it must stay in the foreground, and runs as a non-root user with no network"
	return hint.Errorf(fix, "%w%s%s", context.Cause(waiting),
		quoted("it printed", output), quoted("its ready command printed", answer))
}

func quoted(title string, output *tail.Buffer) string {
	if text := strings.TrimSpace(output.String()); text != "" {
		return "\n" + title + ":\n" + text
	}
	return ""
}

// reviveServices starts them all afresh if one has ended: a box that was
// started ahead may have waited for as long as a pass takes.
func (b *box) reviveServices(ctx context.Context, notes io.Writer) error {
	b.mu.Lock()
	services := b.services
	b.mu.Unlock()
	ended := func(s *box) bool {
		_, err := s.ask(ctx, link.Request{Disk: true})
		return err != nil
	}
	if !slices.ContainsFunc(services, ended) {
		return nil
	}
	for _, s := range services {
		s.discard()
	}
	for _, s := range services {
		if err := await(ctx, s.gone); err != nil { // and its port is free
			return err
		}
	}
	b.mu.Lock()
	b.services = nil
	b.mu.Unlock()
	if notes != nil {
		fmt.Fprintln(notes, "ralph-box: a service had ended, so the services start afresh")
	}
	return b.startServices(ctx)
}

// initServices runs each service's init command in the workspace, under c's
// limits, and stops at the first that fails.
func (b *box) initServices(ctx context.Context, c Command) (Result, error) {
	setup := c
	setup.Route = nil
	setup.Stdin = nil
	setup.Terminal = nil
	setup.Stdout = c.Stderr
	if err := b.reviveServices(ctx, c.Stderr); err != nil {
		return Result{}, err
	}
	for _, s := range b.engine.cfg.Services {
		if s.Init == "" {
			continue
		}
		setup.Argv = shell(s.Init)
		if r, err := b.run(ctx, setup, false); err != nil || !r.succeeded() {
			if c.Stderr != nil {
				fmt.Fprintf(c.Stderr, "ralph-box: the init command of service %s failed\n", s.Alias)
			}
			return r, err
		}
	}
	return Result{Ending: Exited}, nil
}
