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
	"github.com/ralph-box/ralph-box/policy"
)

// Plan is a project with one service as the box.
type Plan struct {
	Box      *Service
	Services []*Service // with their Files loaded
	// BoxNotes and ServiceNotes say what is not applied, as "what: reason".
	BoxNotes, ServiceNotes []string
}

// Around returns the plan in which the service named box is the box. The services are those in run,
// or if that is nil all that no profile holds back, and what any of them or the box depends on.
func (p *Project) Around(box string, run []string) (Plan, error) {
	for _, name := range append([]string{box}, run...) {
		if _, ok := p.model.Services[name]; !ok {
			return Plan{}, fmt.Errorf("its Compose files have no service %q; they have %q", name, p.names())
		}
	}
	main, err := p.convert(box)
	if err != nil {
		return Plan{}, err
	}
	if run == nil {
		run = p.byDefault()
	}
	c := chooser{Project: p, box: main, needed: p.withNeeds([]string{box})}
	for _, name := range p.withNeeds(append([]string{box}, run...))[1:] {
		c.consider(name)
	}
	c.order()
	plan := Plan{Box: main, Services: c.chosen, ServiceNotes: c.notes, BoxNotes: main.qualifiedNotes()}
	for _, name := range slices.Sorted(maps.Keys(p.vars.unset)) {
		plan.BoxNotes = append(plan.BoxNotes, "${"+name+"}: no host variable enters a box, so it is blank")
	}
	return plan, nil
}

func (p *Project) names() []string { return slices.Sorted(maps.Keys(p.model.Services)) }

// byDefault lists the services that `docker compose up` would start.
func (p *Project) byDefault() []string {
	active := strings.FieldsFunc(p.vars.values["COMPOSE_PROFILES"], func(r rune) bool { return r == ',' || r == ' ' })
	return slices.DeleteFunc(p.names(), func(name string) bool { return !p.model.Services[name].HasProfile(active) })
}

// withNeeds returns each of names, followed by all that it depends on, with none twice.
func (p *Project) withNeeds(names []string) (all []string) {
	seen := map[string]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = true
				all = append(all, name)
				visit(p.needs(name))
			}
		}
	}
	visit(names)
	return all
}

func (s *Service) qualifiedNotes() (notes []string) {
	for _, note := range s.notes {
		notes = append(notes, "services."+s.Name+"."+note)
	}
	return notes
}

// chooser picks the services that can run beside a box.
type chooser struct {
	*Project
	box    *Service // nil if no service is the box
	needed []string
	// fromHost says that the project's tests run on the host, and so use the ports that are published there.
	fromHost bool
	chosen   []*Service
	notes    []string
}

func (c *chooser) leaveOut(name, why string) {
	c.notes = append(c.notes, "services."+name+": not started, since "+why)
}

func (c *chooser) consider(name string) {
	if len(c.chosen) == policy.MaxServices {
		c.leaveOut(name, fmt.Sprintf("a box has at most %d services", policy.MaxServices))
		return
	}
	s, err := c.convert(name)
	if err != nil {
		c.leaveOut(name, err.Error())
		return
	}
	if c.fromHost {
		c.movePort(s)
	}
	if why := c.objection(s); why != "" {
		c.leaveOut(name, why)
		return
	}
	if rootUser.MatchString(s.User) {
		s.note("user", "a service is never root")
		s.User = ""
	}
	absent, err := s.Load(c.files)
	if err != nil {
		c.leaveOut(name, err.Error())
		return
	}
	for _, source := range absent {
		s.note("volumes", "%s is not in the commit, so it is an empty folder", source)
	}
	c.noteSharedVolumes(s)
	s.MayEnd = !slices.Contains(c.needed, name)
	c.chosen = append(c.chosen, s)
	c.notes = append(c.notes, s.qualifiedNotes()...)
}

// noteSharedVolumes names each volume through which the box would reach a service's files or socket.
func (c *chooser) noteSharedVolumes(s *Service) {
	if c.box == nil {
		return
	}
	for _, v := range c.model.Services[s.Name].Volumes {
		same := func(other types.ServiceVolumeConfig) bool { return other.Source == v.Source }
		named := v.Type == types.VolumeTypeVolume && v.Source != ""
		if named && slices.ContainsFunc(c.model.Services[c.box.Name].Volumes, same) {
			s.note("volumes", "%s is not shared with the box, which reaches a service by TCP alone", v.Source)
		}
	}
}

var (
	engineSocket = regexp.MustCompile(`(docker|podman|containerd)\.sock$|docker_engine$`)
	nestedEngine = regexp.MustCompile(`(^|/)docker:(.*-)?dind`)
	forPeople    = regexp.MustCompile(`(^|/)(adminer|pgadmin4?|pgweb|phpmyadmin|mongo-express|redis-commander|` +
		`redisinsight|kibana|opensearch-dashboards|grafana|kafka-ui|cloudbeaver)([:@]|$)`)
	copiesContext = regexp.MustCompile(`(?im)^\s*(COPY|ADD)\s+(--(chown|chmod|link)\S*\s+)*\.\/?\s`)
)

// objection says why a service cannot or need not run beside a box, or returns "".
func (c *chooser) objection(s *Service) string {
	config := c.model.Services[s.Name]
	mountsSocket := slices.ContainsFunc(config.Volumes, func(v types.ServiceVolumeConfig) bool {
		return v.Type != types.VolumeTypeVolume && engineSocket.MatchString(v.Source)
	})
	switch {
	case mountsSocket || config.UseAPISocket:
		return "it asks for the engine's socket, and " + hostPath
	case nestedEngine.MatchString(s.Image):
		return "a container engine needs privileges that no service has"
	case config.GetScale() == 0:
		return "its scale is 0"
	case c.runsTheProject(s):
		return "it runs the project's own code, which only the box has"
	case c.runsOnce(s.Name):
		return "it runs once and ends; put such work in the check, or in a service's `init`"
	case forPeople.MatchString(s.Image) && !slices.Contains(c.needed, s.Name):
		return "it is a screen for people, and no port is published"
	}
	for _, other := range c.chosen {
		if samePort(s, other) {
			return "it would take the port of " + other.Name + ": services share one address"
		}
	}
	return ""
}

// runsTheProject recognises a worker or a front end. It would see none of the agent's changes.
func (c *chooser) runsTheProject(s *Service) bool {
	if s.Workspace != "" {
		return true
	}
	if s.Build == nil {
		return slices.ContainsFunc(c.names(), func(other string) bool {
			made := c.model.Services[other]
			return made.Build != nil && made.Image == s.Image
		})
	}
	if c.box != nil && c.box.Build != nil && s.Build.Inline == "" && s.Build.Dockerfile == c.box.Build.Dockerfile {
		return true
	}
	for _, m := range s.Mounts {
		if m.Source == s.Build.Context {
			return true
		}
	}
	text, _ := repofile.Read(c.files, s.Build.Dockerfile) // the build says why, if it cannot be read
	inDevcontainer := strings.HasPrefix(s.Build.Context+"/", ".devcontainer/")
	return copiesContext.Match(append(text, s.Build.Inline...)) && !inDevcontainer
}

func (c *chooser) runsOnce(name string) bool {
	for _, other := range c.model.Services {
		if other.DependsOn[name].Condition == types.ServiceConditionCompletedSuccessfully {
			return true
		}
	}
	return false
}

// samePort reports whether two services are one server with nothing to move its port.
func samePort(a, b *Service) bool {
	server := func(s *Service) string {
		name, _, _ := strings.Cut(path.Base(cmp.Or(s.Image, s.Name)), ":")
		ports := slices.DeleteFunc(slices.Clone(s.Env), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return !strings.Contains(name, "PORT")
		})
		return fmt.Sprintf("%q %q %q", name, s.Command(nil, nil), ports)
	}
	return a.Build == nil && b.Build == nil && server(a) == server(b)
}

// order has each service start after those that it depends on, but for a circle.
func (c *chooser) order() {
	for _, s := range c.chosen {
		for _, other := range c.chosen {
			waits := slices.Contains(c.needs(s.Name), other.Name)
			if waits && !slices.Contains(c.withNeeds([]string{other.Name}), s.Name) {
				s.After = append(s.After, other.Name)
			}
		}
	}
}
