package sandbox

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// A testEngine is what the fixtures need to know of a backend. Docker is the default,
// and the build tag kubernetes puts a cluster in its place.
type testEngine struct {
	connect func(*testing.T, *Config)
	offer   func(t *testing.T, image string) // makes an image of the Docker engine's available
}

var underTest = testEngine{
	connect: func(t *testing.T, cfg *Config) {
		where, err := endpoint.Resolve(os.Getenv)
		must(t, err)
		cfg.Dial = where.Dial
	},
	offer: func(*testing.T, string) {},
}

func TestABoxIsSealedAndGreenOnlyIfItsCheckIs(t *testing.T) {
	t.Parallel()
	const sealed = `test "$(/ralph-box/guest interfaces)" = lo; test "$(id -u)" != 0
		test "$(grep -c . /proc/net/route)" -le 1
		grep -Ex 'CapBnd:\s0+' /proc/self/status; grep -Ex 'NoNewPrivs:\s1' /proc/self/status
		grep -Ex 'Seccomp:\s2' /proc/self/status
		test ! -e /var/run/secrets; test -z "$(env | grep KUBERNETES)"
		test "$(grep -w ralph-box /etc/hosts | cut -c1-9)" = 127.0.0.1`
	f := newFixture(t, testimage.Shell(t))
	f.spec.Setup = []Command{{Argv: []string{"sh", "-ec", sealed}}}
	base := f.prepare()
	f.agent(base, sealed)
	f.check(base, sealed)
	for line, want := range map[string]Ending{
		"exit 3": Exited,
		`awk 'BEGIN { for (s = "x"; ; s = s s); }'; exit 0`: OutOfMemory,
	} {
		r, err := base.Check(t.Context(), Job{Commit: f.spec.Commit, Command: Command{Argv: shell(line)}, Last: true})
		if err != nil || r.Green || r.Ending != want {
			t.Errorf("%s: %+v, %v", line, r, err)
		}
	}
}

func TestABaseHoldsAllThatSetupDid(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testimage.With(t, testimage.Spec{Files: map[string]testimage.File{
		"/srv/shared": {Data: "old\n", Mode: 0o666},
	}}))
	setup, _ := script(`echo new > /srv/shared; mkdir -p ~/cache/locked ignored; echo x > ~/cache/locked/f
		ln ~/cache/locked/f ~/hard; ln -s nowhere ~/soft; mkfifo ~/pipe; echo t > /tmp/t; echo hidden > ~/hidden
		chmod 0 ~/hidden; chmod 500 ~/cache/locked; echo dep > ignored/dep; chmod 751 ignored/dep
		touch -d 2001-02-03 ignored/dep ignored`)
	f.spec.Setup = []Command{setup}
	const asLeft = `test "$(cat /srv/shared /tmp/t ignored/dep ~/hard | tr -d '\n')" = newtdepx
		test ~/hard -ef ~/cache/locked/f; test "$(readlink ~/soft)" = nowhere; test -p ~/pipe
		test "$(stat -c %a ~/hidden ~/cache/locked ignored/dep | tr '\n' ' ')" = "0 500 751 "
		test "$(date -r ignored/dep +%F)$(date -r ignored +%F)" = 2001-02-032001-02-03
		chmod 400 ~/hidden; grep hidden ~/hidden`
	base := f.prepare()
	f.check(base, asLeft)
	removal, _ := script("rm ~/soft; rm -r ignored; touch ~/later")
	derived, err := base.Derive(t.Context(), f.spec.Commit, nil, []Command{removal})
	must(t, err)
	f.check(derived, "test ! -L ~/soft; test ! -e ignored; test -e ~/later; test -p ~/pipe")
}

func TestAKitAndAServiceAreThereForTheAgent(t *testing.T) {
	t.Parallel()
	image := testimage.Shell(t)
	f := newFixture(t, image)
	var content bytes.Buffer
	w := tar.NewWriter(&content)
	must(t, w.AddFS(fstest.MapFS{
		"bin": {Mode: fs.ModeDir | 0o755}, "bin/tool": {Data: []byte("#!/bin/sh\necho supplied\n"), Mode: 0o755},
		KitMarker: {Mode: 0o644},
	}))
	must(t, w.Close())
	kit := KitVolume{Name: f.engine.uniqueName("kit"), Keeper: f.engine.cfg.Owner, Content: "tool"}
	must(t, f.engine.FillKit(t.Context(), kit, image, &content))
	t.Cleanup(func() {
		must(t, f.engine.Close())
		must(t, f.engine.RemoveKit(kit))
	})
	f.engine.Supply([]Kit{{Name: "tool", Volume: kit.Name}})
	f.engine.SetServices(service.Group{Services: []service.Spec{{
		Name: "db", Hosts: []string{"db"}, Image: image, User: "70", Env: []string{"WORD=up"},
		Files:      []service.File{{Path: "/conf", Folder: true}, {Path: "/conf/word", Data: []byte("up")}},
		Entrypoint: shell(`test "$(id -u) $WORD" = "70 $(cat /conf/word)" && touch /conf/up && sleep 1000`),
		Ready:      shell("test -e /conf/up"), Init: "touch /tmp/initialised",
	}}})
	f.agent(f.prepare(), `test "$(tool)" = supplied; if touch `+KitsDir+`/tool/x; then exit 1; fi
		grep -w db /etc/hosts; test -e /tmp/initialised; test ! -e /conf`)
}
