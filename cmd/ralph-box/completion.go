package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

var completions = map[string]func(topic) string{
	"bash": bashCompletion,
	"zsh":  zshCompletion,
	"fish": fishCompletion,
}

func (h *host) completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script for bash, zsh or fish",
		ArgsUsage: "SHELL",
		Action: func(c *cli.Context) error {
			script := completions[c.Args().First()]
			if script == nil {
				return usageError(c, "name a shell: bash, zsh or fish")
			}
			_, err := io.WriteString(h.stdout, script(h.commandTree()))
			return err
		},
	}
}

// bashCompletion needs nothing newer than bash 3.2. Where it offers nothing, bash offers files.
func bashCompletion(root topic) string {
	var paths []string
	var cases strings.Builder
	for _, t := range root.all() {
		paths = append(paths, shellword.Quote(t.path))
		var commands []string
		for _, sub := range t.commands {
			commands = append(commands, sub.name())
		}
		flags := []string{"--help"}
		for _, o := range t.options {
			flags = append(flags, dashed(o.name))
		}
		fmt.Fprintf(&cases, "\t%s) commands=%s flags=%s ;;\n", shellword.Quote(t.path),
			shellword.Quote(strings.Join(commands, " ")), shellword.Quote(strings.Join(flags, " ")))
	}
	return `_ralph_box() {
	local cur=${COMP_WORDS[COMP_CWORD]} path='' next i commands flags
	for ((i = 1; i < COMP_CWORD; i++)); do
		next=${path:+$path }${COMP_WORDS[i]}
		case $next in
		` + strings.Join(paths, "|") + `) path=$next ;;
		*) break ;;
		esac
	done
	case $path in
` + cases.String() + `	esac
	case $cur in
	-*) COMPREPLY=($(compgen -W "$flags" -- "$cur")) ;;
	*) COMPREPLY=($(compgen -W "$commands" -- "$cur")) ;;
	esac
}
complete -o default -F _ralph_box ralph-box
`
}

// zshDispatch offers a command's subcommands or, once one is typed, opens the case that picks its function.
const zshDispatch = `	if ((CURRENT == 2)); then
		_describe command choices
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
`

// zshEnd takes the root's function. The script is either found on fpath, or sourced.
const zshEnd = `
if [[ $funcstack[1] == _ralph-box ]]; then
	%[1]s "$@"
else
	compdef %[1]s ralph-box
fi
`

func zshCompletion(root topic) string {
	underscored := strings.NewReplacer(" ", "_", "-", "_").Replace
	function := func(t topic) string { return underscored("_ralph_box " + t.path) }
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	var b strings.Builder
	b.WriteString("#compdef ralph-box\n")
	for _, t := range root.all() {
		fmt.Fprintf(&b, "\n%s() {\n", function(t))
		if t.commands == nil {
			b.WriteString("\t_arguments")
			for _, o := range t.options {
				spec := "*" + dashed(o.name) + "[" + escape(o.usage) + "]"
				if o.placeholder != "" {
					spec = "*" + dashed(o.name) + "=[" + escape(o.usage) + "]:" + escape(o.placeholder) + ":_files"
				}
				b.WriteString(" \\\n\t\t" + shellword.Quote(spec))
			}
			b.WriteString(" \\\n\t\t'--help[show help]' '*:argument:_files'\n}\n")
			continue
		}
		b.WriteString("\tlocal -a choices=(\n")
		for _, sub := range t.commands {
			fmt.Fprintf(&b, "\t\t%s\n", shellword.Quote(sub.name()+":"+sub.usage))
		}
		b.WriteString("\t)\n" + zshDispatch)
		for _, sub := range t.commands {
			fmt.Fprintf(&b, "\t%s) %s ;;\n", sub.name(), function(sub))
		}
		b.WriteString("\tesac\n}\n")
	}
	fmt.Fprintf(&b, zshEnd, function(root))
	return b.String()
}

func fishCompletion(root topic) string {
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var b strings.Builder
	b.WriteString(`function __ralph_box_at
    set -l words (commandline -opc)
    test "$words[2..]" = "$argv"
end

function __ralph_box_in
    set -l words (commandline -opc)
    string match -q -- "$argv *" "$words[2..] "
end

`)
	for _, t := range root.all() {
		for _, sub := range t.commands {
			fmt.Fprintf(&b, "complete -c ralph-box -f -n '__ralph_box_at %s' -a %s -d '%s'\n",
				t.path, sub.name(), escape(sub.usage))
		}
		for _, o := range t.options {
			kind := " -l " + o.name
			if len(o.name) == 1 {
				kind = " -s " + o.name
			}
			if o.placeholder != "" {
				kind += " -r"
			}
			fmt.Fprintf(&b, "complete -c ralph-box -n '__ralph_box_in %s'%s -d '%s'\n", t.path, kind, escape(o.usage))
		}
	}
	return b.String()
}
