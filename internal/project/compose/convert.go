package compose

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// Service is a Compose service, in a box's terms. It has either an Image or a Build.
type Service struct {
	service.Spec
	Build *Build
	// Workspace is where the service has the repository mounted, if it has.
	Workspace string

	port  string   // that its server was moved to, if it was
	notes []string // "attribute: reason"
}

// Build is how a service's image is made. Its paths start at the repository's root, and have yet to be resolved.
type Build struct {
	Context    string
	Dockerfile string // "" if the text is Inline
	Inline     string
	Target     string
	Args       map[string]string
}

const (
	weakens  = "it would weaken the box"
	hostPath = "nothing of the host enters a box"
	hostOnly = "it could reach the host"
)

var (
	hostName = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
	userName = regexp.MustCompile(`^\w[\w.-]*(:\w[\w.-]*)?$`)
	rootUser = regexp.MustCompile(`^(root|0+)(:|$)`)
)

func (s *Service) note(attribute, format string, args ...any) {
	s.notes = append(s.notes, attribute+": "+fmt.Sprintf(format, args...))
}

// convert takes from an allow-list, so an attribute that it does not know has no effect.
func (p *Project) convert(name string) (*Service, error) {
	c := p.model.Services[name]
	s := &Service{Spec: service.Spec{
		Name: name, Hosts: p.hosts(name), Image: c.Image, Dir: c.WorkingDir,
		Entrypoint: c.Entrypoint, Args: c.Command, Ready: healthTest(c.HealthCheck),
	}}
	if userName.MatchString(c.User) { // "${UID}:${GID}" has become ":"
		s.User = c.User
	}
	if c.Build != nil {
		s.Image = ""
		s.Build = p.build(c.Build)
	} else if c.Image == "" {
		return nil, fmt.Errorf("the service %q has neither an image nor a build", name)
	}
	if err := p.environment(s, c); err != nil {
		return nil, fmt.Errorf("services.%s: %w", name, err)
	}
	p.mounts(s, c)
	p.grants(s, c)
	noteRefusals(s, c)
	return s, nil
}

// hosts lists the names under which other services would find one.
func (p *Project) hosts(name string) []string {
	c := p.model.Services[name]
	hosts := []string{name, c.ContainerName, c.Hostname}
	for _, network := range c.Networks {
		if network != nil {
			hosts = append(hosts, network.Aliases...)
		}
	}
	for _, other := range p.model.Services {
		for _, link := range other.Links {
			if alias, ok := strings.CutPrefix(link, name+":"); ok {
				hosts = append(hosts, alias)
			}
		}
	}
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return !hostName.MatchString(host) })
}

func healthTest(check *types.HealthCheckConfig) []string {
	if check == nil || check.Disable || len(check.Test) < 2 {
		return nil
	}
	switch check.Test[0] {
	case "CMD":
		return check.Test[1:]
	case "CMD-SHELL":
		return service.Shell(check.Test[1])
	}
	return nil
}

func (p *Project) build(c *types.BuildConfig) *Build {
	b := &Build{Context: repofile.Join("/", c.Context), Inline: c.DockerfileInline, Target: c.Target}
	if b.Inline == "" {
		b.Dockerfile = repofile.Join(b.Context, cmp.Or(c.Dockerfile, "Dockerfile"))
	}
	b.Args = map[string]string{}
	p.assign(b.Args, c.Args)
	return b
}

// assign adds the values. One that is only named would be the host's, and is taken from the committed .env.
func (p *Project) assign(values map[string]string, given types.MappingWithEquals) {
	for name, value := range given {
		if value != nil {
			values[name] = *value
		} else if found, ok := p.vars.values[name]; ok {
			values[name] = found
		} else {
			p.vars.unset[name] = true
		}
	}
}

func (p *Project) environment(s *Service, c types.ServiceConfig) error {
	values := map[string]string{}
	for _, file := range c.EnvFiles {
		name := repofile.Join("/", file.Path)
		err := p.vars.readInto(values, p.files, name)
		if err != nil && !isAbsent(err) {
			return err
		}
		if err != nil && bool(file.Required) {
			s.note("env_file", "%s is not in the commit", shown(file.Path))
		}
	}
	p.assign(values, c.Environment)
	for name, value := range values {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return fmt.Errorf("the variable %q has a name or value that no process can be given", name)
		}
	}
	s.Env = service.Variables(values)
	return nil
}

// shown is an anchored path as the operator would write it.
func shown(anchored string) string { return strings.TrimPrefix(anchored, repofile.Workspace+"/") }

// mounts turns volumes into empty folders, and the repository's files into copies.
func (p *Project) mounts(s *Service, c types.ServiceConfig) {
	for _, v := range c.Volumes {
		target := path.Join("/", v.Target)
		source, inside := inRepository(v.Source)
		switch {
		case v.Type != types.VolumeTypeBind:
			s.Mounts = append(s.Mounts, service.Mount{Target: target})
		case source == ".":
			s.Workspace = target
		case source == "..": // the folder that holds the repository, as the official templates have it
			s.Workspace = path.Join(target, projectName)
		case inside:
			s.Mounts = append(s.Mounts, service.Mount{Source: source, Target: target})
		default:
			s.note("volumes", "%s is outside the repository, and %s", shown(v.Source), hostPath)
		}
	}
	for _, tmpfs := range c.Tmpfs {
		target, _, _ := strings.Cut(tmpfs, ":")
		s.Mounts = append(s.Mounts, service.Mount{Target: path.Join("/", target)})
	}
}

// grants gives a service those of its secrets and configs that the commit holds.
func (p *Project) grants(s *Service, c types.ServiceConfig) {
	grant := func(kind, folder string, ref types.FileReferenceConfig, from types.FileObjectConfig) {
		target := cmp.Or(ref.Target, ref.Source)
		if !path.IsAbs(target) {
			target = path.Join(folder, target)
		}
		source, inside := inRepository(from.File)
		_, err := repofile.Resolve(p.files, source)
		if text := cmp.Or(from.Content, p.vars.values[from.Environment]); text != "" {
			s.Files = append(s.Files, service.File{Path: target, Data: []byte(text)})
		} else if inside && err == nil {
			s.Mounts = append(s.Mounts, service.Mount{Source: source, Target: target})
		} else {
			s.note(kind, "%s is not in the commit, and %s", ref.Source, hostPath)
		}
	}
	for _, ref := range c.Secrets {
		from := types.FileObjectConfig(p.model.Secrets[ref.Source])
		grant("secrets", "/run/secrets", types.FileReferenceConfig(ref), from)
	}
	for _, ref := range c.Configs {
		grant("configs", "/", types.FileReferenceConfig(ref), types.FileObjectConfig(p.model.Configs[ref.Source]))
	}
}

// noteRefusals names what the service asks for and does not get.
func noteRefusals(s *Service, c types.ServiceConfig) {
	build := cmp.Or(c.Build, &types.BuildConfig{})
	reserves := c.Deploy != nil && c.Deploy.Resources.Reservations != nil
	ofAnother := func(mode string) bool { return mode == "host" || strings.HasPrefix(mode, types.ContainerPrefix) }
	for _, r := range []struct {
		attribute, reason string
		asked             bool
	}{
		{"privileged", weakens, c.Privileged},
		{"cap_add", weakens, len(c.CapAdd) > 0},
		{"security_opt", weakens, len(c.SecurityOpt) > 0},
		{"sysctls", weakens, len(c.Sysctls) > 0},
		{"pid", weakens, ofAnother(c.Pid)},
		{"ipc", weakens, ofAnother(c.Ipc)},
		{"uts", weakens, c.Uts == "host"},
		{"cgroup", weakens, c.Cgroup == "host"},
		{"userns_mode", weakens, c.UserNSMode != ""},
		{"network_mode", "a box and its services have only their loopback", ofAnother(c.NetworkMode)},
		{"extra_hosts", "a box has no network", len(c.ExtraHosts) > 0},
		{"devices", hostPath, len(c.Devices)+len(c.DeviceCgroupRules) > 0},
		{"gpus", hostPath, len(c.Gpus) > 0 || (reserves && len(c.Deploy.Resources.Reservations.Devices) > 0)},
		{"use_api_socket", hostPath, c.UseAPISocket},
		{"volumes_from", "services share no files", len(c.VolumesFrom) > 0},
		{"pre_start, post_start", "hooks are not run", len(c.PreStart)+len(c.PostStart) > 0},
		{"build.ssh", hostOnly, len(build.SSH) > 0},
		{"build.secrets", hostOnly, len(build.Secrets) > 0},
		{"build.network", hostOnly, build.Network != ""},
		{"build.privileged", hostOnly, build.Privileged || len(build.Entitlements) > 0},
		{"build.additional_contexts", hostOnly, len(build.AdditionalContexts) > 0},
	} {
		if r.asked {
			s.note(r.attribute, "%s", r.reason)
		}
	}
}

// needs lists the services that one starts after.
func (p *Project) needs(name string) []string {
	c := p.model.Services[name]
	needed := slices.Collect(maps.Keys(c.DependsOn))
	for _, link := range c.Links {
		linked, _, _ := strings.Cut(link, ":")
		needed = append(needed, linked)
	}
	if shared, ok := strings.CutPrefix(c.NetworkMode, types.ServicePrefix); ok {
		needed = append(needed, shared)
	}
	slices.Sort(needed)
	return slices.DeleteFunc(slices.Compact(needed), func(other string) bool {
		_, exists := p.model.Services[other]
		return !exists
	})
}
