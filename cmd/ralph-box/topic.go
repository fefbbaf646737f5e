package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"
)

// topic is a command, as the man page and the completions describe it.
type topic struct {
	path        string // such as "plan show"; "" for ralph-box itself
	usage, args string
	options     []option
	commands    []topic
}

type option struct {
	name        string // without dashes
	aliases     []string
	placeholder string // "" for a switch
	usage       string
	initial     string
	variables   []string
}

// dashed spells a flag's name as it is typed.
func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func (t topic) name() string { return t.path[strings.LastIndexByte(t.path, ' ')+1:] }

// all lists the topic and those under it, in the order of help.
func (t topic) all() []topic {
	list := []topic{t}
	for _, sub := range t.commands {
		list = append(list, sub.all()...)
	}
	return list
}

// commandTree describes the real command tree.
func (h *host) commandTree() topic {
	app := h.app()
	return topicOf("", &cli.Command{Usage: app.Usage, Subcommands: app.Commands})
}

func topicOf(path string, cmd *cli.Command) topic {
	t := topic{path: path, usage: cmd.Usage, args: cmd.ArgsUsage}
	for _, flag := range cmd.VisibleFlags() {
		t.options = append(t.options, optionOf(flag))
	}
	for _, sub := range cmd.VisibleCommands() {
		t.commands = append(t.commands, topicOf(strings.TrimSpace(path+" "+sub.Name), sub))
	}
	return t
}

func optionOf(flag cli.Flag) option {
	o := option{name: flag.Names()[0], aliases: flag.Names()[1:]}
	switch f := flag.(type) {
	case settingFlag:
		o.placeholder = f.setting.Placeholder
		o.usage = f.setting.Usage
		o.variables = f.setting.Variables
		if f.TakesValue() {
			o.initial = f.setting.Default
		}
	case cli.DocGenerationFlag:
		o.usage = f.GetUsage()
		if f.TakesValue() {
			// The library takes the placeholder from a word in backquotes.
			_, rest, _ := strings.Cut(o.usage, "`")
			word, _, _ := strings.Cut(rest, "`")
			o.placeholder = cmp.Or(word, "VALUE")
			o.usage = strings.ReplaceAll(o.usage, "`", "")
		}
	}
	return o
}
