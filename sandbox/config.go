package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

const (
	labelRun   = "ralph-box.run"
	labelRole  = "ralph-box.role"
	labelOwner = "ralph-box.owner"
)

type role string

const (
	rolePrepare role = "prepare"
	roleAgent   role = "agent"
	roleCheck   role = "check"
	roleService role = "service"
)

const shmSize = 1 << 30 // browsers and databases fail in the default 64 MB

// boxSpec is all that differs from one box to the next.
type boxSpec struct {
	base     snapshot // what image holds, for a box that is made from a Base
	role     role
	image    string
	user     user
	bare     bool   // the image is not a base, so it has no guest yet
	volume   string // mounted at the workspace
	seeds    bool   // mount the volume beside the workspace instead, to fill it
	unseeded bool   // the volume is to stay as it is, even if empty
	weighs   bool   // mount the volume read-only beside the workspace instead, to measure it
	runtime  string // in place of the engine's
	beside   string // the container whose network namespace a service joins
	alone    bool   // start no services
	probes   bool   // ask which C library it has
	nameless bool   // nothing of the project's runs in it, so its user needs no name
	need     []string
	files    []service.File // for a service
	labels   map[string]string
}

func (e *Engine) labels(r role) map[string]string {
	return map[string]string{labelRun: e.cfg.Run, labelRole: string(r), labelOwner: e.cfg.Owner}
}

// configure builds the configuration of every box.
func (e *Engine) configure(s boxSpec) (*container.Config, *container.HostConfig) {
	cfg := &container.Config{
		Image:        s.image,
		User:         s.user.name,
		Entrypoint:   []string{link.GuestPath},
		Cmd:          []string{},
		WorkingDir:   "/",
		Hostname:     "ralph-box",
		Labels:       e.labels(s.role),
		Healthcheck:  &container.HealthConfig{Test: []string{"NONE"}},
		OpenStdin:    true,
		StdinOnce:    true, // so the guest sees end of file when this process dies
		AttachStdin:  true,
		AttachStdout: true,
		AttachStderr: true,
	}
	maps.Copy(cfg.Labels, s.labels)
	cpus := float64(e.info.CPUs)
	if e.cfg.CPUs > 0 {
		cpus = min(cpus, e.cfg.CPUs)
	}
	host := &container.HostConfig{
		NetworkMode:   "none",
		IpcMode:       container.IPCModePrivate,
		CapDrop:       []string{"ALL"},
		SecurityOpt:   []string{"no-new-privileges"},
		LogConfig:     container.LogConfig{Type: "none"}, // the link would be written to the engine's log
		RestartPolicy: container.RestartPolicy{Name: container.RestartPolicyDisabled},
		ShmSize:       shmSize,
		Runtime:       cmp.Or(s.runtime, e.cfg.Runtime),
		Init:          new(false),
		Resources: container.Resources{
			Memory:     e.cfg.Memory,
			MemorySwap: e.cfg.Memory,
			NanoCPUs:   int64(cpus * 1e9),
			PidsLimit:  new(e.cfg.Pids),
		},
	}
	if e.unconfined {
		host.SecurityOpt = append(host.SecurityOpt, "seccomp=builtin")
	}
	if s.volume != "" {
		host.Mounts = []mount.Mount{{Type: mount.TypeVolume, Source: s.volume, Target: link.Workspace}}
		if s.seeds {
			host.Mounts[0].Target = link.SeedDir
		}
		if s.weighs {
			host.Mounts[0].Target = link.ScaleDir
			host.Mounts[0].ReadOnly = true
		}
		if s.unseeded { // if the volume has gone, the engine makes an empty one, which the sweep must find
			host.Mounts[0].VolumeOptions = &mount.VolumeOptions{NoCopy: true, Labels: e.labels(roleAgent)}
		}
	}
	if s.role == roleAgent {
		e.mountKits(host)
	}
	if s.beside != "" {
		cfg.Hostname = ""
		host.NetworkMode = container.NetworkMode("container:" + s.beside)
		return cfg, host
	}
	// Without these, Docker would copy in its host's name servers and search domains.
	// Podman may refuse DNS settings for a box that has no network.
	if !e.podman {
		host.DNS = []string{"127.0.0.1"}
		host.DNSSearch = []string{"."}
		host.DNSOptions = []string{"attempts:1"}
	}
	host.ExtraHosts = []string{cfg.Hostname + ":127.0.0.1"}
	for _, name := range e.group.Names() {
		host.ExtraHosts = append(host.ExtraHosts, name+":127.0.0.1")
	}
	return cfg, host
}

type requirement struct {
	name string
	met  bool
}

func unmet(fix, problem string, all []requirement) error {
	var names []string
	for _, r := range all {
		if !r.met {
			names = append(names, r.name)
		}
	}
	if names == nil {
		return nil
	}
	return hint.Errorf(fix, "%s: %s", problem, strings.Join(names, ", "))
}

// verifyCreated compares what the engine made with what was asked. Engines
// drop a limit that they cannot enforce, with no more than a warning.
func verifyCreated(cfg *container.Config, want *container.HostConfig, made container.InspectResponse) error {
	if made.ContainerJSONBase == nil || made.HostConfig == nil || made.Config == nil {
		return hint.Errorf("use Docker Engine 20.10 or later", "the engine does not describe the box that it made")
	}
	got := made.HostConfig
	hostPath := slices.ContainsFunc(made.Mounts, func(m container.MountPoint) bool { return m.Type == mount.TypeBind })
	noNewPrivileges := slices.Contains(got.SecurityOpt, "no-new-privileges") ||
		slices.Contains(got.SecurityOpt, "no-new-privileges:true")
	unconfined := slices.ContainsFunc(got.SecurityOpt, func(o string) bool {
		return strings.HasSuffix(o, "unconfined")
	})
	sharesIPC := got.IpcMode.IsHost() || got.IpcMode.IsContainer()
	health := made.Config.Healthcheck
	const fix = "use an engine that enforces these " +
		"(a rootless one needs cgroup v2 with cpu, memory and pids delegated); see `ralph-box doctor`"
	return unmet(fix, "the engine did not apply part of the box's configuration", []requirement{
		{"no network", got.NetworkMode == want.NetworkMode},
		{"no capabilities", len(got.CapDrop) > 0 && len(got.CapAdd) == 0 && !got.Privileged},
		{"no-new-privileges", noNewPrivileges},
		{"seccomp", !unconfined},
		{"private namespaces", got.PidMode.IsPrivate() && !sharesIPC && !got.UTSMode.IsHost()},
		{"no host path or device", !hostPath && len(got.Devices) == 0},
		{"the agent's volume, read-only", readOnlyAsAsked(want.Mounts, made.Mounts)},
		{"the memory limit", got.Memory > 0 && got.Memory == want.Memory},
		{"the process limit", got.PidsLimit != nil && *got.PidsLimit > 0 && *got.PidsLimit == *want.PidsLimit},
		{"the CPU limit", got.NanoCPUs == want.NanoCPUs},
		{"no log", got.LogConfig.Type == want.LogConfig.Type},
		{"the runtime", want.Runtime == "" || got.Runtime == want.Runtime},
		{"the user", made.Config.User == cfg.User},
		{"no health check", health == nil || slices.Equal(health.Test, cfg.Healthcheck.Test)},
	})
}

func readOnlyAsAsked(asked []mount.Mount, made []container.MountPoint) bool {
	for _, want := range asked {
		same := func(got container.MountPoint) bool {
			return got.Name == want.Source && got.Destination == want.Target && !got.RW
		}
		if want.ReadOnly && !slices.ContainsFunc(made, same) {
			return false
		}
	}
	return true
}

// verifyRunning checks the guest's view, taken before anything else ran. A
// runtime of the operator's choice, such as gVisor, stands in for seccomp.
func verifyRunning(f *link.Facts, runtime string) error {
	const fix = "use an engine that enforces these; see `ralph-box doctor`"
	return unmet(fix, "seen from inside, the box lacks", []requirement{
		{"loopback as its only interface", len(f.Interfaces) == 0},
		{"an empty capability set", f.Capabilities == 0},
		{"no-new-privileges", f.NoNewPrivs},
		{"a seccomp filter", f.Seccomp || runtime != ""},
		{"a read-only mount of the agent", !f.WritableKit},
	})
}
