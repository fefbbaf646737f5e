package agents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// sharedServerFile is where a project lists MCP servers for any agent.
const sharedServerFile = ".mcp.json"

// A server is an MCP server that speaks on stdio, in the form that most agents write one.
type server struct {
	Command string            `json:"command" toml:"command"`
	Args    []string          `json:"args,omitempty" toml:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty" toml:"env,omitempty"`
	Dir     string            `json:"cwd,omitempty" toml:"cwd,omitempty"`
	Inherit []string          `json:"-" toml:"env_vars,omitempty"` // variables to take from the box
	Enabled *bool             `json:"-" toml:"enabled,omitempty"`

	name string
}

type serverList struct {
	Servers map[string]server `json:"mcpServers" toml:"mcp_servers"`
}

func (s *surveyor) readSharedServers() {
	var list serverList
	if s.readProjectFile(sharedServerFile, decodeJSON, &list) {
		s.addProjectServers(sharedServerFile, list.Servers)
	}
}

func (s *surveyor) addProjectServers(file string, servers map[string]server) {
	for _, name := range keysBut(servers) {
		if found := servers[name]; s.starts(name, file, found, s.options.MCP) {
			s.start(name, file, found)
		}
	}
}

// addUserServers keeps the user's credentials out: a variable that holds one is
// left for the box to provide, and a server with one in its arguments is not started.
func (s *surveyor) addUserServers(file string, servers map[string]server) {
	file = "~/" + file
	for _, name := range keysBut(servers) {
		found := servers[name]
		if !s.starts(name, file, found, s.options.OwnMCP) {
			continue
		}
		if s.secretAmong(append([]string{found.Command}, found.Args...)) {
			s.LeftOut = append(s.LeftOut, fmt.Sprintf("the MCP server %s: its arguments hold a credential", name))
			continue
		}
		for _, variable := range keysBut(found.Env) {
			if s.secretVariable(variable, found.Env[variable]) {
				found.Env[variable] = "$" + variable
				s.LeftOut = append(s.LeftOut,
					fmt.Sprintf("%s of the MCP server %s: it is a credential; --env %[1]s passes one in",
						variable, name))
			}
		}
		s.OwnServers = true
		s.start(name, file, found)
	}
}

var (
	// A header, a query, a piece of JSON or a shell line that gives a credential, and not a reference or a path to one.
	secretInside = regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|authorization|cookie)["']?\s*[=:]\s*["']?` +
		`((bearer|basic|token) +)?[^\s"'$/~{.][^\s"']{7}`)
	// A name that means a credential, whatever its value looks like.
	secretEnding = regexp.MustCompile(
		`(?i)(^|_)(pat|pwd|password|secret|secret_access_key|token|cookies?|webhook(_url)?)$`)
)

func (s *surveyor) secretVariable(name, value string) bool {
	isReference := strings.HasPrefix(value, "$") || strings.HasPrefix(value, "{env:")
	namedAsSecret := secretEnding.MatchString(name) && value != "" && !isReference
	return s.Secret(name, value) || secretInside.MatchString(value) || namedAsSecret
}

// secretAmong reads arguments as --name=value and as --name value.
func (s *surveyor) secretAmong(args []string) bool {
	flag := ""
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if s.Secret(flag, arg) || s.Secret(name, value) || secretInside.MatchString(arg) {
			return true
		}
		flag = ""
		if strings.HasPrefix(arg, "-") {
			flag = name
		}
	}
	return false
}

// starts reports whether a server is to be started, and notes one that is not.
// Of two with one name, the first holds.
func (s *surveyor) starts(name, file string, found server, asked bool) bool {
	disabled := found.Enabled != nil && !*found.Enabled
	known := slices.ContainsFunc(s.servers, func(other server) bool { return other.name == name })
	switch {
	case disabled || known:
	case found.Command == "":
		s.Off = append(s.Off, fmt.Sprintf("%s: the MCP server %s, which is on the network", file, name))
	case !asked:
		s.ServersOff = append(s.ServersOff, name+" ("+file+")")
	default:
		return true
	}
	return false
}

func (s *surveyor) start(name, file string, found server) {
	found.name = name
	for _, variable := range keysBut(found.Env) {
		references := []string{"$" + variable, "${" + variable + "}", "{env:" + variable + "}"}
		if slices.Contains(references, found.Env[variable]) {
			delete(found.Env, variable)
			found.Inherit = append(found.Inherit, variable)
		}
	}
	s.servers = append(s.servers, found)
	s.Servers = append(s.Servers, name+" ("+file+")")
}

func (f findings) serversByName() map[string]server {
	byName := map[string]server{}
	for _, s := range f.servers {
		byName[s.name] = s
	}
	return byName
}
