package sandbox

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/client"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// Config says which engine to use and what every box gets.
type Config struct {
	Dial     func(context.Context) (net.Conn, error) // a connection ready for plain HTTP
	Owner    string                                  // labels what is this user's
	Run      string                                  // labels what Close removes
	CacheDir string                                  // for a guest that had to be compiled
	Memory   int64                                   // bytes
	CPUs     float64                                 // lowered to the engine's; 0 is all of them
	Pids     int64
	Disk     int64  // bytes that each job under way may add to the engine's disk; 0 is any
	Runtime  string // "" for the engine's default
}

// Info is what the engine says of itself.
type Info struct {
	Name, Version, API, Arch string
	CPUs                     int
	Memory                   int64 // bytes, in all
	Rootless                 bool
	Snap                     bool // it is Ubuntu's snap, and AppArmor confines it
	Runtimes                 []string
	// What it can enforce.
	MemoryLimit, PidsLimit, CPULimit, Seccomp bool
}

// What is wrong with an engine whose Info has Snap set, and what to do about it.
const (
	SnapFault = "this Docker is Ubuntu's snap, whose AppArmor profile lets no program start under no-new-privileges"
	SnapFix   = "replace the snap with Docker from a package (`sudo apt-get install docker.io`), " +
		"or name another engine in DOCKER_HOST"
)

// Engine is a connection to a container engine, for one run.
type Engine struct {
	cfg    Config
	docker *client.Client
	info   Info
	// The engine was set up with seccomp off by default, so ask for it by name.
	unconfined bool
	podman     bool
	kits       []Kit
	group      service.Group

	gitTimeout time.Duration
	starting   slots // one for each box that is being started
	crowd      crowd

	life       context.Context // of boxes started ahead
	end        context.CancelFunc
	background sync.WaitGroup
	closing    sync.Once
	closeErr   error

	mu    sync.Mutex
	boxes map[*box]struct{}
	users map[string]user // by image and user name

	accounts sync.Map // *link.Accounts by accountKey, for the users that their images do not name

	abandoned map[string]bool // the volumes that await Rescue
	sparing   bool            // set by Spare
}

// Open connects to the engine.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if cfg.Dial == nil || cfg.Owner == "" || cfg.Run == "" {
		return nil, errors.New("sandbox: Config needs Dial, Owner and Run")
	}
	ctx, cancel := awake.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// The client would replace a dial error with advice about its own default socket.
	conn, err := cfg.Dial(ctx)
	if err != nil {
		return nil, err
	}
	conn.Close()
	transport := &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return cfg.Dial(ctx) },
		MaxIdleConnsPerHost: 4,
		IdleConnTimeout:     30 * time.Second,
	}
	docker, err := client.NewClientWithOpts(client.WithHost("unix:///engine"),
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
		client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, err
	}
	e := &Engine{
		cfg: cfg, docker: docker, gitTimeout: gitTimeout,
		boxes: map[*box]struct{}{}, users: map[string]user{}, abandoned: map[string]bool{},
	}
	if err := e.describe(ctx); err != nil {
		docker.Close()
		if timedOut(ctx) {
			err = errors.New("it did not answer in time")
		}
		return nil, err
	}
	e.starting = make(slots, max(minStarting, e.info.CPUs))
	e.life, e.end = context.WithCancel(context.Background())
	return e, nil
}

func (e *Engine) describe(ctx context.Context) error {
	info, err := e.docker.Info(ctx)
	if err != nil {
		return err
	}
	if info.OSType != "linux" {
		return hint.Errorf("switch the engine to Linux containers", "the engine runs %s containers", info.OSType)
	}
	version, err := e.docker.ServerVersion(ctx)
	if err != nil {
		return err
	}
	e.podman = slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool {
		return strings.HasPrefix(c.Name, "Podman")
	})
	security := strings.Join(info.SecurityOptions, " ")
	e.unconfined = strings.Contains(security, "profile=unconfined")
	e.info = Info{
		Name: info.OperatingSystem, Version: info.ServerVersion, API: e.docker.ClientVersion(),
		Arch: strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(info.Architecture),
		CPUs: info.NCPU, Memory: info.MemTotal, Runtimes: slices.Sorted(maps.Keys(info.Runtimes)),
		Rootless:    strings.Contains(security, "name=rootless"),
		Snap:        strings.HasPrefix(info.DockerRootDir, "/var/snap/") && strings.Contains(security, "name=apparmor"),
		Seccomp:     strings.Contains(security, "name=seccomp"),
		MemoryLimit: info.MemoryLimit, PidsLimit: info.PidsLimit, CPULimit: info.CPUCfsQuota,
	}
	if r := e.cfg.Runtime; r != "" && !slices.Contains(e.info.Runtimes, r) {
		return hint.Errorf("register it with the engine, or name one of: "+strings.Join(e.info.Runtimes, ", "),
			"the engine has no runtime %q", r)
	}
	return nil
}

// Info describes the engine as it was at Open.
func (e *Engine) Info() Info { return e.info }

// Ping reports whether the engine answers now.
func (e *Engine) Ping(ctx context.Context) error {
	ctx, cancel := awake.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := e.docker.Ping(ctx)
	return err
}

// Close removes every container and volume of the run, and the bases that no
// later run may use. A second call waits for the first.
func (e *Engine) Close() error {
	e.closing.Do(func() { e.closeErr = e.close() })
	return e.closeErr
}

func (e *Engine) close() error {
	defer e.docker.Close()
	e.end()
	e.mu.Lock()
	boxes := slices.Collect(maps.Keys(e.boxes))
	e.mu.Unlock()
	for _, b := range boxes {
		b.discard()
	}
	e.background.Wait()
	return e.sweep()
}
