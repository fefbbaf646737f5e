package sandbox

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// Config says which engine to use and what every box gets.
type Config struct {
	Dial     func(context.Context) (net.Conn, error) // a connection ready for plain HTTP
	Cluster  *Cluster                                // in place of Dial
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
	Snap                     bool   // it is Ubuntu's snap, and AppArmor confines it
	Cluster                  string // where it is, if it is one
	Lacks                    []Feature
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
	cfg     Config
	backend backend
	info    Info
	kits    []Kit
	group   service.Group

	gitTimeout   time.Duration
	starting     slots // one for each box that is being started
	crowd        crowd
	startsSlowly bool // a box takes longer to start than a check may to run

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

var goArch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace

// Open connects to the engine.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if (cfg.Dial == nil) == (cfg.Cluster == nil) || cfg.Owner == "" || cfg.Run == "" {
		return nil, errors.New("sandbox: Config needs Owner, Run, and Dial or Cluster")
	}
	e := &Engine{
		cfg: cfg, gitTimeout: gitTimeout,
		boxes: map[*box]struct{}{}, users: map[string]user{}, abandoned: map[string]bool{},
	}
	e.life, e.end = context.WithCancel(context.Background())
	open := e.openDocker
	if cfg.Cluster != nil {
		open = e.openCluster
	}
	if err := open(ctx); err != nil {
		e.end()
		return nil, err
	}
	return e, nil
}

// Info describes the engine as it was at Open.
func (e *Engine) Info() Info { return e.info }

// Ping reports whether the engine answers now.
func (e *Engine) Ping(ctx context.Context) error {
	ctx, cancel := awake.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return e.backend.ping(ctx)
}

// Close removes every container and volume of the run, and the bases that no
// later run may use. A second call waits for the first.
func (e *Engine) Close() error {
	e.closing.Do(func() { e.closeErr = e.close() })
	return e.closeErr
}

func (e *Engine) close() error {
	e.end()
	e.mu.Lock()
	boxes := slices.Collect(maps.Keys(e.boxes))
	e.mu.Unlock()
	for _, b := range boxes {
		b.discard()
	}
	e.background.Wait()
	return errors.Join(e.sweep(), e.backend.disconnect())
}
