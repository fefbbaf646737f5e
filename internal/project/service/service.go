// Package service describes the containers that start beside every box, whether the configuration
// or a Compose file names them.
package service

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/policy"
)

// Group is all that answers on a box's loopback.
type Group struct {
	Services []Spec
	Hosts    []string // more names of the box itself
}

// Names lists every name that leads to the loopback.
func (g Group) Names() []string {
	names := slices.Clone(g.Hosts)
	for _, s := range g.Services {
		names = append(names, s.Hosts...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Spec is one service.
type Spec struct {
	Name  string
	Hosts []string // the names that it answers under
	Image string
	User  string   // "" for the account that the image's server runs as
	Env   []string // NAME=value, sorted

	// Entrypoint and Args replace the image's unless they are nil. An Entrypoint also drops the image's Args.
	Entrypoint, Args []string
	Dir              string

	Ready []string // a command that succeeds once the service works
	Init  string   // a line of shell, for the workspace of the box
	After []string // the names of the services that must be ready first
	// MayEnd says that nothing is known to need the service, so a box goes on without it.
	MayEnd bool

	Mounts []Mount
	Files  []File // put in before it starts; Load adds those of Mounts
}

// Shell is the command that runs a line of shell.
func Shell(line string) []string { return []string{"sh", "-c", line} }

// Line is a command as a line of shell.
func Line(argv []string) string {
	if len(argv) == 3 && (argv[0] == "sh" || argv[0] == "/bin/sh") && argv[1] == "-c" {
		return argv[2]
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = shellword.Word(word)
	}
	return strings.Join(words, " ")
}

// FromConfig returns the Spec of an entry of [[services]].
func FromConfig(c policy.Service) Spec {
	s := Spec{
		Name: c.Name, Hosts: []string{c.Alias}, Image: c.Image, User: c.User, Env: Variables(c.Env),
		Args: c.Args, Init: c.Init,
	}
	if c.Command != "" {
		s.Entrypoint = Shell(c.Command)
	}
	if c.Ready != "" {
		s.Ready = Shell(c.Ready)
	}
	for _, target := range slices.Sorted(maps.Keys(c.Files)) {
		s.Mounts = append(s.Mounts, Mount{Source: c.Files[target], Target: target})
	}
	return s
}

// Variables returns a sorted list of NAME=value.
func Variables(values map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}

// Command is what the service runs, given its image's entrypoint and arguments.
func (s Spec) Command(entrypoint, args []string) []string {
	if s.Entrypoint != nil {
		return slices.Concat(s.Entrypoint, s.Args)
	}
	if s.Args != nil {
		args = s.Args
	}
	return slices.Concat(entrypoint, args)
}

// Describe says what the service is, for approval. Any change to the Spec changes it.
func (s Spec) Describe() string {
	parts := []string{s.Name + ": " + s.Image}
	add := func(label, text string) {
		if text != "" {
			parts = append(parts, label+" "+text)
		}
	}
	add("as", s.User)
	add("runs", Line(s.Command(nil, nil)))
	add("with", strings.Join(s.Env, " "))
	add("ready", Line(s.Ready))
	for _, m := range s.Mounts {
		add("gets", m.Source)
	}
	whole, _ := json.Marshal(s) // strings and bytes cannot fail
	return fmt.Sprintf("%s (%.10x)", strings.Join(parts, "; "), sha256.Sum256(whole))
}
