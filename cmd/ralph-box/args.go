package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags before its arguments. The library stops
// at the first argument, and would take a later flag for another.
func flagsFirst(commands []*cli.Command, args []string) []string {
	if len(args) == 0 {
		return nil
	}
	i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[0]) })
	if i < 0 {
		return args
	}
	cmd := commands[i]
	if cmd.Subcommands != nil {
		return append(args[:1:1], flagsFirst(cmd.Subcommands, args[1:])...)
	}
	flags := args[:1:1]
	positional := []string{"--"}
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			return slices.Concat(flags, positional, rest[1:])
		case len(arg) < 2 || arg[0] != '-':
			positional = append(positional, arg)
		case !takesValue(cmd, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case len(rest) == 1:
			return append(flags, arg) // for the library to refuse
		default:
			flags = append(flags, arg+"="+rest[1])
			rest = rest[1:]
		}
	}
	return append(flags, positional...)
}

// wantsJSON looks for --json in what flagsFirst returned. After a usage error, the library has not parsed that flag.
func wantsJSON(args []string) (wanted bool) {
	for _, arg := range args {
		switch name, value, given := strings.Cut(arg, "="); {
		case arg == "--":
			return wanted
		case name == "--json" || name == "-json":
			on, _ := strconv.ParseBool(value) // the library refuses a bad one
			wanted = on || !given
		}
	}
	return wanted
}

func takesValue(cmd *cli.Command, name string) bool {
	return slices.ContainsFunc(cmd.Flags, func(f cli.Flag) bool {
		described, ok := f.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(f.Names(), name)
	})
}

func isHelpFlag(arg string) bool { return arg == "--help" || arg == "-help" || arg == "-h" }

// hasHelpFlag reports whether a command line has --help among its flags.
func hasHelpFlag(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, isHelpFlag)
}

// asHelp turns a command line that has --help in it into one for the help command.
func asHelp(args []string) []string {
	names := slices.DeleteFunc(slices.Clone(args), isHelpFlag)
	if i := slices.IndexFunc(names, func(arg string) bool { return strings.HasPrefix(arg, "-") }); i >= 0 {
		names = names[:i]
	}
	return append([]string{"help", "--json=" + strconv.FormatBool(wantsJSON(args))}, names...)
}
