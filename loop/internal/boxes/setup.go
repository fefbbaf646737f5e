package boxes

import (
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
	"github.com/ralph-box/ralph-box/internal/project/diagnose"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/gateway"
	"github.com/ralph-box/ralph-box/loop/internal/progress"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Setup is the commands that install a project's dependencies in a base.
type Setup struct {
	Create  [][]string // a devcontainer's; there are none beside a configured one
	Config  policy.Config
	Gateway gateway.Gateway
	Stop    *stop.Control

	Downloads *downloads.Folder // keeps what is read from registries; may be nil
}

// IsEmpty reports whether there is nothing to run.
func (s Setup) IsEmpty() bool { return len(s.Create) == 0 && s.Config.Work.Setup == "" }

// Open returns the commands, with their route and the files that it needs. The caller must close the route.
func (s Setup) Open(out *progress.Output, pass int) ([]sandbox.File, []sandbox.Command, gateway.Session) {
	lines := slices.Clone(s.Create)
	if line := s.Config.Work.Setup; line != "" {
		lines = append(lines, Shell(diagnose.Announce(line)))
	}
	network := s.Config.Network
	route := s.Gateway.Open(egress.Access{
		Pass: pass, Role: "setup", Registries: len(network.Registries) > 0, Hosts: network.SetupHosts,
		Downloads: s.Downloads,
	})
	var commands []sandbox.Command
	for _, argv := range lines {
		commands = append(commands, sandbox.Command{
			Argv: argv, Env: route.Env(sandbox.RouteAddr, brief.CAFile), Route: route,
			Stdout: out.Stdout, Stderr: out.Stderr, Halt: s.Stop.Halting(), IdleTimeout: s.Config.Limits.IdleTimeout,
		})
	}
	return gateway.TrustFiles(route, brief.CAFile), commands, route
}

// SetupFailure is a setup that failed on an agent's manifests. It counts as a red check.
type SetupFailure struct{ Check record.Check }

func (f *SetupFailure) Error() string { return "setup " + f.Check.Result }
