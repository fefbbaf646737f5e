package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/internal/text/tail"
)

const serviceTail = 2 << 10

var (
	readyWithin = 2 * time.Minute
	// listensWithin is the wait for a service that has no test of its own. Missing it is no failure.
	listensWithin = 30 * time.Second
)

// A server is one box's copy of a service.
type server struct {
	*box
	spec   service.Spec
	image  imageFacts
	output *tail.Buffer
	ended  context.Context // its cause says how
}

// startServer starts a service in the box's network namespace.
func (b *box) startServer(ctx context.Context, s service.Spec) (*server, error) {
	e := b.engine
	spec, image, err := e.serviceSpec(ctx, s)
	if err != nil {
		return nil, err
	}
	spec.beside = b.instance
	own, err := e.startBox(ctx, spec)
	if err != nil {
		return nil, err
	}
	ended, end := context.WithCancelCause(context.Background())
	started := &server{box: own, spec: s, image: image, output: tail.New(serviceTail), ended: ended}
	b.mu.Lock()
	b.services = append(b.services, started)
	b.mu.Unlock()
	go func() {
		status, err := started.exec(e.life, s.Command(image.entrypoint, image.args), started.output)
		end(cmp.Or(err, fmt.Errorf("it exited %d", status)))
		own.link.Close() // so that the box lives no longer than its server
	}()
	return started, nil
}

func (e *Engine) serviceSpec(ctx context.Context, s service.Spec) (boxSpec, imageFacts, error) {
	image, err := e.backend.inspectImage(ctx, s.Image)
	if err != nil {
		return boxSpec{}, image, err
	}
	spec := boxSpec{role: roleService, service: s.Name, image: image.id, bare: true, alone: true}
	for _, volume := range image.volumes { // which an image that starts as root would chown
		spec.files = append(spec.files, service.File{Path: volume, Folder: true})
	}
	spec.files = append(spec.files, s.Files...)
	for _, f := range spec.files {
		if name := path.Join("/", f.Path); name == "/" || within(name, link.GuestDir) {
			return spec, image, hint.Errorf("give it another path", "no file of a service can be put at %q", name)
		}
	}
	spec.user, err = e.serviceUser(ctx, s, image)
	return spec, image, err
}

// serviceUser is the one named, else the image's, else the account that the image's server would change to.
func (e *Engine) serviceUser(ctx context.Context, s service.Spec, image imageFacts) (user, error) {
	u, err := e.findUser(ctx, image.id, cmp.Or(s.User, image.user))
	known, recognised := service.Recognise(image.args, image.env)
	if err != nil || s.User != "" || u != defaultUser || !recognised {
		return u, err
	}
	u, err = e.findUser(ctx, image.id, known.Account)
	if errors.Is(err, errNoUser) {
		return defaultUser, nil
	}
	return u, err
}

func (s *server) exec(ctx context.Context, argv []string, output *tail.Buffer) (int, error) {
	run := &link.Run{Argv: argv, Env: s.spec.Env, Dir: cmp.Or(s.spec.Dir, s.image.dir, "/"), Shared: true}
	reply, err := s.call(ctx, exchange{
		request: link.Request{Run: run},
		take:    func(_ link.Kind, data []byte) { _, _ = output.Write(data) },
	})
	return reply.Status, err
}

// awaitReady returns once the service works, as far as there is a way to tell.
func (s *server) awaitReady(ctx context.Context) error {
	var tests [][]string
	known, recognised := service.Recognise(s.image.args, s.image.env)
	seesSockets := s.engine.cfg.Runtime == "" // another runtime's /proc may list none
	if recognised && seesSockets {
		tests = append(tests, known.Ready)
	}
	if s.spec.Ready != nil {
		tests = append(tests, s.spec.Ready)
	}
	s.spec.MayEnd = s.spec.MayEnd && tests == nil // one that was waited for is missed
	if tests == nil && s.image.listens && seesSockets {
		err := s.poll(ctx, listensWithin, [][]string{service.Shell(service.Listening)}, true)
		if s.ended.Err() != nil && !s.spec.MayEnd {
			return err
		}
		return ctx.Err()
	}
	return s.poll(ctx, readyWithin, tests, false)
}

const notFound = 127 // the status of a command that the image lacks

// poll runs the tests until all succeed. If they are optional, it ends at one that the image cannot run.
func (s *server) poll(ctx context.Context, limit time.Duration, tests [][]string, optional bool) error {
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer awake.AfterFunc(limit, func() { giveUp(fmt.Errorf("it was not ready after %v", limit)) }).Stop()
	answer := tail.New(0) // of the last test that failed
	tests = slices.Clone(tests)
	for pause := 10 * time.Millisecond; len(tests) > 0 && waiting.Err() == nil; {
		latest := tail.New(serviceTail)
		status, err := s.exec(waiting, tests[0], latest)
		switch {
		case err != nil:
			giveUp(err)
		case status == 0, optional && status == notFound:
			tests = tests[1:]
			continue
		default:
			answer = latest
		}
		select {
		case <-waiting.Done():
		case <-time.After(pause):
		}
		pause = min(pause*3/2, 250*time.Millisecond)
	}
	if len(tests) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	cause := context.Cause(waiting)
	if s.ended.Err() != nil {
		cause = fmt.Errorf("%w before it was ready", context.Cause(s.ended))
	}
	const fix = "check the service's user, command and ready line: it must stay in the foreground, and runs as " +
		"a non-root user with no network; [[services]] in .ralph/box.toml replace a devcontainer's"
	return hint.Errorf(fix, "%w%s%s", cause,
		quoted("it printed", s.output), quoted("its ready command printed", answer))
}

func quoted(title string, output *tail.Buffer) string {
	if text := strings.TrimSpace(output.String()); text != "" {
		return "\n" + title + ":\n" + text
	}
	return ""
}
