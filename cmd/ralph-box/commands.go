package main

import "github.com/urfave/cli/v2"

// commands lists the commands in the order that help shows them.
func (h *host) commands() []*cli.Command {
	return []*cli.Command{
		h.initCommand(),
		h.runCommand(),
		h.demoCommand(),
		h.doctorCommand(),
		h.selftestCommand(),
		h.planCommand(),
		h.resumeCommand(),
		h.retryCommand(),
		h.dropCommand(),
		h.tellCommand(),
		h.shellCommand(),
		h.agentShellCommand(),
		h.imageCommand(),
		h.statusCommand(),
		h.listCommand(),
		h.logsCommand(),
		h.diffCommand(),
		h.reportCommand(),
		h.mergeCommand(),
		h.stopCommand(),
		h.haltCommand(),
		h.gcCommand(),
		h.versionCommand(),
		h.completionCommand(),
		h.manCommand(),
	}
}
