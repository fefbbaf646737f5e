package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

const manIntro = `.SH SYNOPSIS
.B ralph\-box
.I command
.RI [ flags ]
.RI [ arguments ]
.SH DESCRIPTION
Each pass gives one item of a plan to a fresh coding agent, in a container with
no network and no key.
What the agent leaves goes through a gate and the project's check, and only then
lands on a branch under
.BR ralph/ .
.PP
Start with
.BR "ralph\-box demo" ,
which needs no key, then
.B ralph\-box init
and
.B ralph\-box run
in a repository.
Flags may come before or after arguments.
.SH COMMANDS
`

const manEnd = `.SH EXIT STATUS
.IP 0
Done and verified, by this run or before it.
.IP 1
An error, such as a failed push.
.IP 2
The pass limit.
.IP 3
Stuck, or items were set aside.
.IP 4
Stopped.
.IP 5
Refused: bad usage, or a fault that pre\-flight found.
.IP 6
Out of money or hours.
.SH FILES
.TP
.I .ralph/box.toml
The project's settings.
Flags and variables come first.
.TP
.I $XDG_CONFIG_HOME/ralph\-box/config.toml
Your settings, which come last.
.TP
.I /etc/ralph\-box/policy.toml
The machine's ceilings, over all of them.
.TP
.I $XDG_STATE_HOME/ralph\-box/runs/
A record of each run.
.SH SEE ALSO
.BR git (1),
.BR docker (1),
and the manual in the docs folder that came with ralph\-box.
`

func (h *host) manCommand() *cli.Command {
	return &cli.Command{
		Name:   "man",
		Usage:  "print the man page",
		Hidden: true,
		Action: func(*cli.Context) error {
			_, err := io.WriteString(h.stdout, manPage(h.commandTree(), thisBuild().Version))
			return err
		},
	}
}

var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "\n", " ").Replace

func manPage(root topic, version string) string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH RALPH\\-BOX 1 \"\" \"ralph\\-box %s\" \"User Commands\"\n", roff(version))
	fmt.Fprintf(&b, ".SH NAME\nralph\\-box \\- %s\n%s", roff(root.usage), manIntro)
	for _, t := range root.all() {
		if t.commands != nil {
			continue
		}
		title := strings.TrimSpace(t.path + " " + t.args)
		sentence := strings.ToUpper(t.usage[:1]) + t.usage[1:]
		fmt.Fprintf(&b, ".SS \"%s\"\n\\&%s.\n", roff(title), roff(sentence))
		for _, o := range t.options {
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fR", roff(dashed(o.name)))
			for _, alias := range o.aliases {
				fmt.Fprintf(&b, ", \\fB%s\\fR", roff(dashed(alias)))
			}
			if o.placeholder != "" {
				fmt.Fprintf(&b, " \\fI%s\\fR", roff(o.placeholder))
			}
			text := o.usage
			if o.initial != "" {
				text += " (default: " + o.initial + ")"
			}
			if len(o.variables) > 0 {
				text += "; also $" + strings.Join(o.variables, ", $")
			}
			fmt.Fprintf(&b, "\n\\&%s\n", roff(text))
		}
	}
	return b.String() + manEnd
}
