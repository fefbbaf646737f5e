// Package scratch sets up real runs that leave no trace, for the demo and the
// selftest.
//
// A run here uses the user's engine, and is bound by the machine's policy and
// by the kill switches. It sees none of the user's keys, configuration, git
// settings or records. [Stage.Close] removes all that was made, on the engine too.
package scratch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/boximage"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Options is what a Stage takes from the user's process.
type Options struct {
	Environ  environ.List
	Machine  policy.File // the machine's policy
	Engine   policy.Box  // only its choice of engine counts
	Progress io.Writer   // of image pulls
}

// Stage is a temporary folder and the user's engine. It is safe for concurrent use.
type Stage struct {
	Machine policy.Machine
	Builder *images.Builder // nil on a cluster

	opts       Options
	dir, cache string
	where      endpoint.Endpoint
	cluster    *sandbox.Cluster // nil on Docker
	engine     *sandbox.Engine

	mu       sync.Mutex
	cleanups []func() error
}

// Open checks git and the engine. The context that it returns also ends, with
// [record.ErrHalted], when a kill switch is thrown.
func Open(ctx context.Context, opts Options) (*Stage, context.Context, error) {
	s := &Stage{opts: opts}
	ctx, cancel := context.WithCancelCause(ctx)
	s.onClose(func() error {
		cancel(nil)
		return nil
	})
	if err := s.open(ctx); err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	go func() {
		for ctx.Err() == nil {
			if err := s.killSwitch(); err != nil {
				cancel(err)
			}
			time.Sleep(250 * time.Millisecond)
		}
	}()
	return s, ctx, nil
}

func (s *Stage) open(ctx context.Context) (err error) {
	env := s.opts.Environ
	s.Machine, err = policy.LoadMachine(s.opts.Machine)
	if err != nil {
		return err
	}
	if err := s.killSwitch(); err != nil {
		return err
	}
	if s.Machine.Upstreams != nil {
		return hint.Errorf("ask the machine's administrator, or use another machine",
			"%s lists the upstreams allowed, and the scripted model, on a random loopback port, is not one of them",
			s.Machine.File)
	}
	if _, err := git.Version(ctx, env); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(env.Get("TMPDIR"), "ralph-box-")
	if err != nil {
		return hint.Errorf("point TMPDIR at a folder that you can write to", "%w", err)
	}
	s.onClose(func() error { return os.RemoveAll(dir) })
	s.dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	s.cluster = sandbox.ClusterOf(s.opts.Engine, env.Get)
	connect := s.openDocker
	if s.OnCluster() {
		connect = s.openCluster
	}
	if err := connect(ctx); err != nil {
		return err
	}
	return s.findGuest(ctx)
}

func (s *Stage) openDocker(ctx context.Context) (err error) {
	env := s.opts.Environ
	s.where, err = endpoint.Resolve(env.Get)
	if err != nil {
		return err
	}
	s.where = s.where.Watched(ctx, nil)
	s.engine, err = sandbox.Open(ctx, sandbox.Config{Dial: s.where.Dial, Owner: "scratch", Run: record.NewID()})
	if err != nil {
		return s.where.Explain(err)
	}
	s.onClose(s.engine.Close)
	s.Builder, err = boximage.NewBuilder(s.where, env, s.opts.Progress)
	if err != nil {
		return err
	}
	s.onClose(s.Builder.Close)
	return nil
}

// findGuest compiles the guest at most once, and not at all if the user has it.
func (s *Stage) findGuest(ctx context.Context) error {
	arch := s.engine.Info().Arch
	store, err := record.DefaultStore(s.opts.Environ.Get)
	if err == nil && exists(filepath.Join(store.CacheDir(), guestbin.Name(arch))) {
		s.cache = store.CacheDir()
		return nil
	}
	s.cache = filepath.Join(s.dir, "cache")
	if err := os.MkdirAll(s.cache, 0o700); err != nil {
		return err
	}
	_, err = guestbin.Load(ctx, arch, s.cache)
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// killSwitch checks the real user's kill switches, which a run with a scratch HOME cannot see, and the machine's.
func (s *Stage) killSwitch() error {
	if err := record.UserKillSwitch(s.opts.Environ.Get); err != nil {
		return err
	}
	if s.Machine.Halt {
		return hint.Errorf("ask the machine's administrator", "%w in %s", record.ErrHalted, s.Machine.File)
	}
	return nil
}

func (s *Stage) onClose(cleanup func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// Close removes everything, last made first. No run may still be going.
func (s *Stage) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	s.cleanups = nil
	return err
}

// DemoImage returns an image with sh and git. Close removes it, unless the engine had it before.
func (s *Stage) DemoImage(ctx context.Context) (string, error) {
	if s.Builder == nil {
		return "", hint.Errorf("name one with --image", "a cluster cannot be given the demo's image")
	}
	var before []struct {
		ID string `json:"Id"`
	}
	if err := s.Inspect(ctx, "/images/json", &before); err != nil {
		return "", err
	}
	ref, err := s.Builder.Demo(ctx)
	if err != nil {
		return "", err
	}
	var now struct {
		ID string `json:"Id"`
	}
	if err := s.Inspect(context.WithoutCancel(ctx), "/images/"+ref+"/json", &now); err != nil {
		return "", err
	}
	if !slices.Contains(before, now) {
		s.onClose(func() error {
			// A failure is no error: someone else may be using the image by now.
			_ = s.engine.Remove(sandbox.Resource{Kind: sandbox.BaseImage, ID: ref})
			return nil
		})
	}
	return ref, nil
}

// Inspect decodes the engine's own answer to a GET, with none of package sandbox in between.
func (s *Stage) Inspect(ctx context.Context, path string, into any) error {
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return s.where.Dial(ctx) },
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://engine"+path, nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Client{Transport: transport, Timeout: time.Minute}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the engine answered %s to GET %s", resp.Status, path)
	}
	return json.NewDecoder(resp.Body).Decode(into)
}

// Serve serves on a free loopback port until Close, and returns its host:port.
func (s *Stage) Serve(handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // until Close
	s.onClose(server.Close)
	return listener.Addr().String(), nil
}
