package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

const (
	helpWidth  = 100
	helpMargin = 30 // where a flag's description begins
)

const overview = `Start with ` + "`ralph-box init`, then `ralph-box run --single-pass`" + `.
Flags may come before or after a command's arguments.

Exit codes: 0 done, 1 error, 2 pass limit, 3 stuck, 4 stopped, 5 refused, 6 out of budget.`

// commonRunFlags are the flags that `run --help` shows: those that most runs need.
var commonRunFlags = []string{
	"plan", "prompt", "check", "agent", "model", "max-iterations", "max-hours", "max-cost",
	"yes", "dry-run", "single-pass", "detach",
}

// withCommonFlags returns a copy of the run command whose help lists only commonRunFlags.
func withCommonFlags(run *cli.Command) *cli.Command {
	brief := *run
	brief.Flags = slices.DeleteFunc(slices.Clone(run.Flags), func(f cli.Flag) bool {
		return !slices.Contains(commonRunFlags, f.Names()[0])
	})
	brief.Description = "These are the flags that most runs need. `ralph-box help run` shows all of them."
	return &brief
}

// writeHelp stands in for the library's, which sorts groups by name and wraps nothing.
func writeHelp(w io.Writer, cmd *cli.Command) {
	commands := cmd.VisibleCommands()
	shape := "[flags] " + cmd.ArgsUsage
	if len(commands) > 0 {
		shape = "COMMAND [flags]"
	}
	fmt.Fprintf(w, "%s: %s\n\nUsage: %[1]s %[3]s\n", cmd.HelpName, cmd.Usage, strings.TrimSpace(shape))
	if len(commands) > 0 {
		fmt.Fprint(w, "\nCommands:\n")
	}
	for _, sub := range commands {
		writeEntry(w, sub.Name, sub.Usage, 14)
	}
	heading := ""
	for _, flag := range cmd.VisibleFlags() {
		if flag == cli.HelpFlag {
			continue
		}
		group := "Flags"
		if setting, ok := flag.(settingFlag); ok && setting.Category != "" {
			group = setting.Category
		}
		if group != heading {
			heading = group
			fmt.Fprintf(w, "\n%s:\n", heading)
		}
		names, usage, _ := strings.Cut(flag.String(), "\t")
		writeEntry(w, names, usage, helpMargin)
	}
	if cmd.Description != "" {
		fmt.Fprintf(w, "\n%s\n", cmd.Description)
	}
}

// writeEntry wraps text in a column beside its name.
func writeEntry(w io.Writer, name, text string, margin int) {
	line := fmt.Sprintf("  %-*s ", margin-4, name)
	for _, word := range strings.Fields(text) {
		if len(line) >= margin && len(line)+1+len(word) > helpWidth {
			fmt.Fprintln(w, line)
			line = strings.Repeat(" ", margin-1)
		}
		line += " " + word
	}
	fmt.Fprintln(w, line)
}

type helpDocument struct {
	Help string `json:"help"`
}

func (h *host) helpCommand() *cli.Command {
	var asJSON bool
	return &cli.Command{
		Name:      "help",
		Usage:     "show all of a command's flags",
		ArgsUsage: "[COMMAND [SUBCOMMAND]]",
		Flags:     []cli.Flag{jsonFlag(&asJSON)},
		Action: func(c *cli.Context) error {
			cmd := c.Lineage()[1].Command
			for _, name := range c.Args().Slice() {
				parent := cmd
				cmd = parent.Command(name)
				if cmd == nil {
					return noSuchCommand(parent, name)
				}
				cmd.HelpName = parent.HelpName + " " + cmd.Name
			}
			if h.briefHelp && cmd.Name == "run" {
				cmd = withCommonFlags(cmd)
			}
			var text strings.Builder
			writeHelp(&text, cmd)
			if asJSON {
				return h.printJSON(helpDocument{text.String()})
			}
			_, err := io.WriteString(h.stdout, text.String())
			return err
		},
	}
}
