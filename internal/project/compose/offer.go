package compose

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

// entry is an entry of [[services]].
type entry struct {
	Name    string            `toml:"name"`
	Image   string            `toml:"image"`
	User    string            `toml:"user,omitempty"`
	Env     map[string]string `toml:"env,inline,omitempty"`
	Command string            `toml:"command,omitempty"`
	Args    []string          `toml:"args,omitempty"`
	Ready   string            `toml:"ready,omitempty"`
	Files   map[string]string `toml:"files,inline,omitempty"`
}

// Offer is the Compose file at a repository's root, as ralph-box's own configuration.
type Offer struct {
	File  string   // "" if there is none
	TOML  string   // [[services]] tables; "" if no service can be offered
	Notes []string // what was left out and why, a line each, safe to print
}

// Services finds the file that `docker compose` would use at the root of files, with its override, and
// offers the services in it that have an image. A file that cannot be read gets a note.
func Services(files fs.FS) Offer {
	names := standardFiles(files)
	if names == nil {
		return Offer{}
	}
	offer := Offer{File: names[0]}
	text, notes, err := translate(files, names)
	if err != nil {
		notes = []string{"no service is taken from it: " + err.Error()}
	}
	offer.TOML = text
	for _, note := range notes {
		offer.Notes = append(offer.Notes, clean.New().Line(note, 400))
	}
	return offer
}

var standardNames = []string{"compose%s.yaml", "compose%s.yml", "docker-compose%s.yml", "docker-compose%s.yaml"}

func standardFiles(files fs.FS) (names []string) {
	for _, kind := range []string{"", ".override"} {
		for _, pattern := range standardNames {
			name := fmt.Sprintf(pattern, kind)
			if _, err := fs.Lstat(files, name); err == nil {
				names = append(names, name)
				break
			}
		}
		if names == nil {
			return nil
		}
	}
	return names
}

func translate(files fs.FS, names []string) (text string, notes []string, err error) {
	p, err := Load(files, names)
	if err != nil {
		return "", nil, err
	}
	isBuilt := func(name string) bool { return p.model.Services[name].Build != nil }
	c := chooser{Project: p, fromHost: !slices.ContainsFunc(p.names(), isBuilt)}
	for _, name := range p.withNeeds(p.byDefault()) {
		built := slices.IndexFunc(p.withNeeds([]string{name}), isBuilt)
		switch {
		case built == 0:
			c.leaveOut(name, "it is built from the repository")
		case built > 0:
			c.leaveOut(name, "it depends on a service that is built from the repository")
		default:
			c.consider(name)
		}
	}
	var config struct {
		Services []entry `toml:"services,omitempty"`
	}
	for _, s := range c.chosen {
		e := c.entry(s)
		taken := slices.ContainsFunc(config.Services, func(other entry) bool { return other.Name == e.Name })
		if taken || !entryName.MatchString(e.Name) || !imageName.MatchString(e.Image) {
			c.leaveOut(s.Name, fmt.Sprintf("its name, or its image %q, is not valid here", s.Image))
			continue
		}
		config.Services = append(config.Services, e)
	}
	for _, name := range slices.Sorted(maps.Keys(p.vars.unset)) {
		c.notes = append(c.notes, "${"+name+"}: no host variable is read, so it is blank")
	}
	data, err := toml.Marshal(config)
	return string(data), c.notes, err
}

var (
	entryName    = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)
	imageName    = regexp.MustCompile(`^[A-Za-z0-9]([\w.:/@-]{0,398}\w)?$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
)

func (c *chooser) entry(s *Service) entry {
	e := entry{
		Name: strings.ToLower(strings.ReplaceAll(s.Name, ".", "-")), Image: s.Image, User: s.User,
		Args: s.Args, Ready: service.Line(s.Ready), Env: map[string]string{}, Files: map[string]string{},
	}
	if s.Entrypoint != nil {
		e.Command = service.Line(s.Command(nil, nil))
		e.Args = nil
	}
	for _, variable := range s.Env {
		if name, value, _ := strings.Cut(variable, "="); variableName.MatchString(name) {
			e.Env[name] = value
		}
	}
	settings := strings.Join(slices.Concat(s.Env, s.Entrypoint, s.Args), " ")
	for _, m := range s.Mounts {
		if _, err := repofile.Resolve(c.files, m.Source); m.Source != "" && err == nil {
			e.Files[m.Target] = m.Source
		} else if strings.Contains(settings, m.Target) { // any other is the image's own, and is there already
			e.Files[m.Target] = ""
		}
	}
	config := c.model.Services[s.Name]
	for _, port := range config.Ports {
		if own := strconv.Itoa(int(port.Target)); !slices.Contains([]string{"", own, s.port}, port.Published) {
			c.notes = append(c.notes,
				fmt.Sprintf("services.%s.ports: it answers on port %s, not on %s", s.Name, own, port.Published))
		}
	}
	return e
}
