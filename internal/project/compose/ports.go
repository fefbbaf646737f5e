package compose

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// movable are the servers that can be told their port: by a variable, or else by --port after their program.
var movable = []struct {
	image             *regexp.Regexp
	port              uint32
	variable, program string
}{
	{regexp.MustCompile(`^(postgres|postgis|pgvector|timescaledb)([:@]|$)`), 5432, "PGPORT", ""},
	{regexp.MustCompile(`^(mysql|mariadb)([:@]|$)`), 3306, "MYSQL_TCP_PORT", ""},
	{regexp.MustCompile(`^redis([:@]|$)`), 6379, "", "redis-server"},
	{regexp.MustCompile(`^mongo([:@]|$)`), 27017, "", "mongod"},
}

var unprivilegedPort = regexp.MustCompile(`^[1-9]\d{3,4}$`)

// movePort has a well-known server listen on the port that the file publishes it at, since nothing forwards one.
func (p *Project) movePort(s *Service) {
	for _, port := range p.model.Services[s.Name].Ports {
		for _, server := range movable {
			if port.Target != server.port || !server.image.MatchString(path.Base(s.Image)) {
				continue
			}
			if port.Published == strconv.Itoa(int(server.port)) || !unprivilegedPort.MatchString(port.Published) {
				return
			}
			runsProgram := len(s.Args) == 0 || s.Args[0] == server.program || strings.HasPrefix(s.Args[0], "-")
			switch {
			case server.variable != "":
				s.Env = append(s.Env, server.variable+"="+port.Published)
			case s.Entrypoint == nil && runsProgram:
				s.Args = slices.Concat(s.Args, []string{"--port", port.Published})
			default:
				return
			}
			s.port = port.Published
			s.Ready = nil // it would ask at the old port, and these servers have a test without it
			return
		}
	}
}
