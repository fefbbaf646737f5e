package sandbox

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/client"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// docker is the backend for Docker, and for engines that speak its API.
type docker struct {
	*Engine
	api *client.Client
	// The engine was set up with seccomp off by default, so ask for it by name.
	unconfined bool
	podman     bool
}

func (e *Engine) openDocker(ctx context.Context) error {
	ctx, cancel := awake.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// The client would replace a dial error with advice about its own default socket.
	conn, err := e.cfg.Dial(ctx)
	if err != nil {
		return err
	}
	conn.Close()
	transport := &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return e.cfg.Dial(ctx) },
		MaxIdleConnsPerHost: 4,
		IdleConnTimeout:     30 * time.Second,
	}
	api, err := client.NewClientWithOpts(client.WithHost("unix:///engine"),
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
		client.WithAPIVersionNegotiation())
	if err != nil {
		return err
	}
	d := &docker{Engine: e, api: api}
	if err := d.describe(ctx); err != nil {
		api.Close()
		if timedOut(ctx) {
			err = errors.New("it did not answer in time")
		}
		return err
	}
	e.backend = d
	e.starting = make(slots, max(minStarting, e.info.CPUs))
	return nil
}

func (d *docker) describe(ctx context.Context) error {
	info, err := d.api.Info(ctx)
	if err != nil {
		return err
	}
	if info.OSType != "linux" {
		return hint.Errorf("switch the engine to Linux containers", "the engine runs %s containers", info.OSType)
	}
	version, err := d.api.ServerVersion(ctx)
	if err != nil {
		return err
	}
	d.podman = slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool {
		return strings.HasPrefix(c.Name, "Podman")
	})
	security := strings.Join(info.SecurityOptions, " ")
	d.unconfined = strings.Contains(security, "profile=unconfined")
	d.info = Info{
		Name: info.OperatingSystem, Version: info.ServerVersion, API: d.api.ClientVersion(),
		Arch: goArch(info.Architecture),
		CPUs: info.NCPU, Memory: info.MemTotal, Runtimes: slices.Sorted(maps.Keys(info.Runtimes)),
		Rootless:    strings.Contains(security, "name=rootless"),
		Snap:        strings.HasPrefix(info.DockerRootDir, "/var/snap/") && strings.Contains(security, "name=apparmor"),
		Seccomp:     strings.Contains(security, "name=seccomp"),
		MemoryLimit: info.MemoryLimit, PidsLimit: info.PidsLimit, CPULimit: info.CPUCfsQuota,
	}
	if r := d.cfg.Runtime; r != "" && !slices.Contains(d.info.Runtimes, r) {
		return hint.Errorf("register it with the engine, or name one of: "+strings.Join(d.info.Runtimes, ", "),
			"the engine has no runtime %q", r)
	}
	return nil
}

func (d *docker) ping(ctx context.Context) error {
	_, err := d.api.Ping(ctx)
	return err
}

func (d *docker) disconnect() error { return d.api.Close() }

func (d *docker) inspectImage(ctx context.Context, ref string) (imageFacts, error) {
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := d.api.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) {
		return imageFacts{}, hint.Errorf("build or pull it, or run `ralph-box image build`", "%w %s", ErrNoImage, ref)
	}
	if err != nil {
		return imageFacts{}, failed(ctx, "inspecting image "+ref, err)
	}
	facts := imageFacts{id: found.ID}
	if c := found.Config; c != nil {
		facts.user = c.User
		facts.dir = c.WorkingDir
		facts.env = c.Env
		facts.entrypoint = c.Entrypoint
		facts.args = c.Cmd
		facts.listens = len(c.ExposedPorts) > 0
		facts.volumes = slices.Collect(maps.Keys(c.Volumes))
	}
	return facts, nil
}

// lookUpUser starts a box: only the image knows what a name stands for, and its files are not the host's to read.
func (d *docker) lookUpUser(ctx context.Context, image, name string) (user, error) {
	b, err := d.startAlone(ctx, boxSpec{role: rolePrepare, image: image, user: user{name: name}, bare: true})
	if err != nil && strings.Contains(err.Error(), "unable to find") {
		return user{}, errNoUser
	} else if err != nil {
		return user{}, err
	}
	b.discard()
	return user{name, b.facts.UID, b.facts.GID}, nil
}
