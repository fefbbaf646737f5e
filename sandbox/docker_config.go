package sandbox

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// configure builds the configuration of every box.
func (d *docker) configure(s boxSpec) (*container.Config, *container.HostConfig) {
	cfg := &container.Config{
		Image:        s.image,
		User:         s.user.name,
		Entrypoint:   []string{link.GuestPath},
		Cmd:          []string{},
		WorkingDir:   "/",
		Hostname:     link.Hostname,
		Labels:       d.labels(s.role),
		Healthcheck:  &container.HealthConfig{Test: []string{"NONE"}},
		OpenStdin:    true,
		StdinOnce:    true, // so the guest sees end of file when this process dies
		AttachStdin:  true,
		AttachStdout: true,
		AttachStderr: true,
	}
	maps.Copy(cfg.Labels, s.labels)
	cpus := float64(d.info.CPUs)
	if d.cfg.CPUs > 0 {
		cpus = min(cpus, d.cfg.CPUs)
	}
	host := &container.HostConfig{
		NetworkMode:   "none",
		IpcMode:       container.IPCModePrivate,
		CapDrop:       []string{"ALL"},
		SecurityOpt:   []string{"no-new-privileges"},
		LogConfig:     container.LogConfig{Type: "none"}, // the link would be written to the engine's log
		RestartPolicy: container.RestartPolicy{Name: container.RestartPolicyDisabled},
		ShmSize:       shmSize,
		Runtime:       cmp.Or(s.runtime, d.cfg.Runtime),
		Init:          new(false),
		Resources: container.Resources{
			Memory:     d.cfg.Memory,
			MemorySwap: d.cfg.Memory,
			NanoCPUs:   int64(cpus * 1e9),
			PidsLimit:  new(d.cfg.Pids),
		},
	}
	if d.unconfined {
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
			host.Mounts[0].VolumeOptions = &mount.VolumeOptions{NoCopy: true, Labels: d.labels(roleAgent)}
		}
	}
	if s.role == roleAgent {
		d.mountKits(host)
	}
	if s.beside != nil {
		cfg.Hostname = ""
		host.NetworkMode = container.NetworkMode("container:" + s.beside.(*dockerBox).id)
		return cfg, host
	}
	// Without these, Docker would copy in its host's name servers and search domains.
	// Podman may refuse DNS settings for a box that has no network.
	if !d.podman {
		host.DNS = []string{"127.0.0.1"}
		host.DNSSearch = []string{"."}
		host.DNSOptions = []string{"attempts:1"}
	}
	host.ExtraHosts = []string{cfg.Hostname + ":127.0.0.1"}
	for _, name := range d.group.Names() {
		host.ExtraHosts = append(host.ExtraHosts, name+":127.0.0.1")
	}
	return cfg, host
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

// mountKits adds the kits to an agent box's mounts.
func (d *docker) mountKits(host *container.HostConfig) {
	for _, kit := range d.kits {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeVolume, Source: kit.Volume, Target: path.Join(KitsDir, kit.Name), ReadOnly: true,
			// If the volume has gone, the engine makes an empty one, which the sweep must find.
			VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: d.labels(roleAgent)},
		})
	}
}
