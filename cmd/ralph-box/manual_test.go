package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

const (
	manualDir   = "../../docs"
	manualIndex = manualDir + "/README.md"
)

// manualPages returns the README, the security policy and the pages under docs/, by path.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob(manualDir + "/*.md")
	inParts, _ := filepath.Glob(manualDir + "/*/*.md")
	pages := map[string]string{}
	for _, name := range slices.Concat(top, inParts, []string{"../../README.md", "../../SECURITY.md"}) {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		pages[name] = string(data)
	}
	return pages
}

// manualCommands returns the commands that do something, by their words.
func manualCommands() map[string]*cli.Command {
	leaves := map[string]*cli.Command{}
	for _, cmd := range newHost(nil, io.Discard, io.Discard, nil).app().Commands {
		for _, sub := range cmd.Subcommands {
			leaves[cmd.Name+" "+sub.Name] = sub
		}
		if cmd.Subcommands == nil {
			leaves[cmd.Name] = cmd
		}
	}
	return leaves
}

func TestTheManualNamesOnlyRealCommandsAndFlags(t *testing.T) {
	line := regexp.MustCompile("(?m)(?:^(?:\\$ )?|`)ralph-box ((?:plan |image )?[a-z]+)([^`#|\n]*)")
	quoted := regexp.MustCompile(`'[^']*'|"[^"]*"`)
	flag := regexp.MustCompile(`[ \[]--?([a-z][a-z-]*)`)
	fenced := regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
	commands := manualCommands()
	seen := 0
	for page, text := range manualPages(t) {
		for _, match := range line.FindAllStringSubmatch(strings.Join(fenced.FindAllString(text, -1), "\n"), -1) {
			seen++
			cmd := commands[match[1]]
			if rest, isAgents := strings.CutPrefix(match[2], " --agent"); isAgents && match[1] == "shell" {
				cmd = commands[agentShell]
				match[2] = rest
			}
			if cmd == nil {
				t.Errorf("%s: there is no command %q", page, match[1])
				continue
			}
			for _, name := range flag.FindAllStringSubmatch(quoted.ReplaceAllString(match[2], ""), -1) {
				hasName := func(f cli.Flag) bool { return slices.Contains(f.Names(), name[1]) }
				if name[1] != "help" && !slices.ContainsFunc(cmd.Flags, hasName) {
					t.Errorf("%s: %s has no flag %q", page, match[1], name[1])
				}
			}
		}
	}
	if seen < len(commands) {
		t.Errorf("found only %d command lines", seen)
	}
}

// The flags that are settings are held to the configuration page by package policy.
func TestTheManualNamesEveryCommandAndItsOwnFlags(t *testing.T) {
	var all strings.Builder
	for _, text := range manualPages(t) {
		all.WriteString(text)
	}
	names := func(text string) bool { return strings.Contains(all.String(), text) }
	for words, cmd := range manualCommands() {
		if cmd.Hidden {
			continue
		}
		if !names("ralph-box "+words) && !names("`"+words) {
			t.Errorf("no page names the command %q", words)
		}
		for _, f := range cmd.Flags {
			if _, setting := f.(settingFlag); !setting && !names("--"+f.Names()[0]) {
				t.Errorf("no page names %s --%s", words, f.Names()[0])
			}
		}
	}
}

// anchors returns the fragments by which GitHub links to a page's headings.
func anchors(page string) (fragments []string) {
	dropped := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := dropped.ReplaceAllString(strings.ToLower(heading[1]), "")
		fragments = append(fragments, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return fragments
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]*)?\)`)
	for page, text := range manualPages(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			data, err := os.ReadFile(target)
			if err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" && !slices.Contains(anchors(string(data)), match[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, match[2])
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	pages := manualPages(t)
	for page := range pages {
		name, inManual := strings.CutPrefix(page, manualDir+"/")
		if inManual && page != manualIndex && !strings.Contains(pages[manualIndex], "("+name+")") {
			t.Errorf("%s does not list %s", manualIndex, name)
		}
	}
}
