package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// SetServices says what starts beside every box. Call it before any box with services is started.
func (e *Engine) SetServices(group service.Group) { e.group = group }

func shell(line string) []string { return service.Shell(line) }

// startServices starts them side by side, each once those that it comes after are ready.
func (b *box) startServices(ctx context.Context) error {
	services := b.engine.group.Services
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	settled := map[string]chan struct{}{}
	for _, s := range services {
		settled[s.Name] = make(chan struct{})
	}
	var first error
	var failing sync.Once
	var starting sync.WaitGroup
	for _, s := range services {
		starting.Go(func() {
			defer close(settled[s.Name])
			for _, name := range s.After {
				if earlier, ok := settled[name]; ok {
					<-earlier
				}
			}
			if err := b.startService(ctx, s); err != nil {
				failing.Do(func() { first = fmt.Errorf("service %s: %w", s.Name, err) })
				abandon()
			}
		})
	}
	starting.Wait()
	return first
}

func (b *box) startService(ctx context.Context, s service.Spec) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	started, err := b.startServer(ctx, s)
	if err != nil {
		return err
	}
	return started.awaitReady(ctx)
}

// reviveServices starts them all afresh if one has ended: a box that was
// started ahead may have waited for as long as a pass takes.
func (b *box) reviveServices(ctx context.Context, notes io.Writer) error {
	b.mu.Lock()
	services := b.services
	b.mu.Unlock()
	ended := slices.DeleteFunc(slices.Clone(services), func(s *server) bool {
		_, err := s.ask(ctx, link.Request{Disk: true})
		return err == nil
	})
	if !slices.ContainsFunc(ended, func(s *server) bool { return !s.spec.MayEnd }) {
		for _, s := range ended {
			fmt.Fprintf(notes, "ralph-box: the service %s has ended%s\n", s.spec.Name, quoted("it printed", s.output))
		}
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
	fmt.Fprintln(notes, "ralph-box: a service had ended, so the services start afresh")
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
	notes := cmp.Or(c.Stderr, io.Discard)
	if err := b.reviveServices(ctx, notes); err != nil {
		return Result{}, err
	}
	for _, s := range b.engine.group.Services {
		if s.Init == "" {
			continue
		}
		setup.Argv = shell(s.Init)
		if r, err := b.run(ctx, setup, false); err != nil || !r.succeeded() {
			fmt.Fprintf(notes, "ralph-box: the init command of service %s failed\n", s.Name)
			return r, err
		}
	}
	return Result{Ending: Exited}, nil
}
