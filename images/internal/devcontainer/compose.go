package devcontainer

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

type composeService struct {
	Image       string
	User        string
	Environment yaml.Node // a mapping, or a list of NAME=value
	Command     yaml.Node // a string, or a list of arguments
	Healthcheck struct{ Test yaml.Node }
}

// service is an entry of [[services]].
type service struct {
	Name    string            `toml:"name"`
	Image   string            `toml:"image"`
	User    string            `toml:"user" comment:"not root: the account that the image runs its server as"`
	Env     map[string]string `toml:"env,inline,omitempty"`
	Command string            `toml:"command,omitempty"`
	Ready   string            `toml:"ready" comment:"succeeds once the service takes connections"`
	Init    string            `toml:"init" comment:"optional: migrations or seed data"`
}

// composeError explains how to say what the Compose files do, as far as they can be read.
func composeError(files fs.FS, config string, doc document) error {
	var suggestion struct {
		Image    string    `toml:"image" comment:"the image that the agent and the check run in"`
		Services []service `toml:"services"`
	}
	services := map[string]service{}
	for _, name := range doc.ComposeFiles[:min(len(doc.ComposeFiles), 8)] {
		for name, found := range readCompose(files, config, name) {
			services[name] = found.over(services[name], name)
		}
	}
	suggestion.Image = cmp.Or(services[doc.Service].Image, "IMAGE")
	delete(services, doc.Service)
	for _, name := range slices.Sorted(maps.Keys(services)) {
		suggestion.Services = append(suggestion.Services, services[name])
	}
	if len(services) == 0 {
		suggestion.Services = []service{
			{Name: "db", Image: "postgres:17", User: "postgres", Ready: "pg_isready -h localhost"},
		}
	}
	text, err := toml.Marshal(suggestion)
	if err != nil {
		return err
	}
	const advice = "Say the same in .ralph/box.toml, filling in what is blank. " +
		"Each service starts fresh beside every box, and answers on localhost and under its name:\n\n"
	return hint.Errorf(advice+strings.TrimSpace(string(text)),
		"it is based on Docker Compose, whose networks and mounts a sealed box cannot have")
}

// readCompose returns nothing for a file that it cannot read: the advice is then a general one.
func readCompose(files fs.FS, config, name string) map[string]composeService {
	var file struct{ Services map[string]composeService }
	if name, err := beside(files, config, name); err == nil {
		if data, err := readFile(files, name); err == nil {
			_ = yaml.Unmarshal(data, &file)
		}
	}
	return file.Services
}

// over lays the service over what earlier files said of it.
func (c composeService) over(s service, name string) service {
	s.Name = name
	s.Image = cmp.Or(c.Image, s.Image)
	s.User = cmp.Or(c.User, s.User)
	s.Command = cmp.Or(shellLine(c.Command), s.Command)
	s.Ready = cmp.Or(shellLine(c.Healthcheck.Test), s.Ready)
	if s.Env == nil {
		s.Env = map[string]string{}
	}
	var list []string
	if c.Environment.Kind == yaml.MappingNode {
		_ = c.Environment.Decode(&s.Env)
	} else if c.Environment.Decode(&list) == nil {
		for _, variable := range list {
			name, text, _ := strings.Cut(variable, "=")
			s.Env[name] = text
		}
	}
	return s
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellLine(node yaml.Node) string {
	var words []string
	if node.Kind == yaml.ScalarNode || node.Decode(&words) != nil || len(words) == 0 {
		return node.Value
	}
	switch words[0] {
	case "CMD-SHELL", "NONE":
		return strings.Join(words[1:], " ")
	case "CMD":
		words = words[1:]
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = shellword.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
