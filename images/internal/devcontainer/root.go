package devcontainer

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// Again is the program, in an image with a RootWork, that repeats a command in setup. The programs in
// RootPrograms then do nothing, and a failure is passed over, since the build has run it to its end.
const Again = "ralph-box-again"

// RootPrograms are those that are of no use without root.
var RootPrograms = strings.Fields("sudo apt-get apt apt-key add-apt-repository apk dnf microdnf yum zypper")

// RootWork is the part of the file's create commands that needs root, and so belongs to the image's build.
// Commands that an image's label brings are never part of it: they are not known when the build is approved.
type RootWork struct {
	Commands [][]string
	// Files holds a digest of each of the repository's files that the commands name, directly or through a script.
	Files map[string]string
	// NeedsCommit says that the commands may read the repository.
	NeedsCommit bool
}

// commandStart matches what can stand before a program's name in a line of shell.
const commandStart = "(?m)(?:^|[;&|(`{]|\\b(?:then|do|else|if|exec|time|xargs)[ \\t]|-c[ \\t]+[\"'])" +
	`[ \t]*(?:! )?(?:\w+=\S*[ \t]+)*(?:/usr)?(?:/s?bin/)?`

var (
	rootCommand = regexp.MustCompile(commandStart + `(?:(?:` + strings.Join(RootPrograms, "|") + `)[ \t]|` +
		`dpkg[ \t]+(?:-i|--install)|corepack[ \t]+enable|` +
		`[\w \t./@-]*playwright[\w \t./@-]*(?:-with-deps|install-deps))`)
	// A step that changes the shell's own state cannot be parted from those that follow it.
	keepsState = regexp.MustCompile(`^(?:(?:cd|pushd|export|source|\.|set|unset|eval|umask|if|for|while|until|case|` +
		`function|\{)(?:\s|$)|\w+=\S*$|\w+=["'$` + "`" + `]|\w+\s*\(\))|<<`)
	// Nor can one that opens a block after a pipe or an "or", or ends in either.
	goesOn   = regexp.MustCompile(`\|\s*(?:(?:if|for|while|until|case|\{)\s|$)`)
	fileWord = regexp.MustCompile(`[\w./@+-]+`)
	// These need no file of the repository, unless they name one.
	standsAlone = regexp.MustCompile(`^(sudo\s+(-\S+\s+)*)?(\w+=\S*\s+)*` +
		`(apt|apt-get|apk|dnf|microdnf|yum|zypper|corepack|chsh|chown|chgrp|chmod)\s[^*]*$`)
	// These are written for volumes, which a build lacks, as often as for folders of the image.
	ownsVolume = regexp.MustCompile(`^sudo\s+(chown|chgrp|chmod)\s[^|&;]*$`)
)

const maxNamedFiles = 100

// takeRootWork moves what needs root out of the file's create commands.
func (c *Config) takeRootWork(files fs.FS, vars variables) {
	c.Root.Files = map[string]string{}
	for _, stage := range []*commands{&c.settings.OnCreate, &c.settings.UpdateContent, &c.settings.PostCreate} {
		var sealed commands
		for _, argv := range vars.expandAll(*stage) {
			sealed = append(sealed, c.divide(files, argv)...)
		}
		*stage = sealed
	}
}

// divide gives the build a command as far as its last step that needs root, and returns what is left for setup.
func (c *Config) divide(files fs.FS, argv []string) (sealed commands) {
	line := service.Line(argv)
	steps := splitSteps(line)
	last := -1
	for i, s := range steps {
		if c.scan(files, s.text).needsRoot {
			last = i
		}
	}
	if last < 0 {
		return commands{argv}
	}
	binds := func(s step) bool { return keepsState.MatchString(s.text) || goesOn.MatchString(s.text) }
	if slices.ContainsFunc(steps[:last+1], binds) {
		steps = []step{{text: line}}
		last = 0
	}
	var built strings.Builder
	for _, s := range steps[:last+1] {
		found := c.scan(files, s.text)
		maps.Copy(c.Root.Files, found.files)
		// What a step does in the workspace is lost with the build's copy of it.
		onlyRoot := startsAsRoot(s.text) && !keepsState.MatchString(s.text) && len(splitSteps(s.text)) == 1
		if !onlyRoot {
			sealed = append(sealed, []string{Again, s.text})
		}
		if !onlyRoot || len(found.files) > 0 || !standsAlone.MatchString(s.text) {
			c.Root.NeedsCommit = true
		}
		if ownsVolume.MatchString(s.text) {
			s.text = "{ " + s.text + " || true; }"
		}
		built.WriteString(s.text + s.then)
	}
	if rest := steps[last+1:]; len(rest) > 0 {
		built.WriteString("true")
		sealed = append(sealed, []string{"/bin/sh", "-c", line[rest[0].start:]})
	}
	text := strings.TrimSuffix(strings.TrimSuffix(built.String(), " && true"), "; ")
	c.Root.Commands = append(c.Root.Commands, []string{"/bin/sh", "-c", text})
	return sealed
}

func startsAsRoot(text string) bool {
	at := rootCommand.FindStringIndex(text)
	return at != nil && at[0] == 0
}

// A step is a part of a line of shell, and what joins it to the next: " && ", "; " or nothing.
type step struct {
	text, then string
	start      int
}

// splitSteps cuts a line at each &&, semicolon and line break that is outside quotes and brackets.
func splitSteps(line string) (steps []step) {
	start := 0
	cut := func(end, next int, then string) {
		if text := strings.TrimSpace(line[start:end]); text != "" {
			steps = append(steps, step{text, then, start + strings.Index(line[start:], text)})
		}
		start = next
	}
	var quote byte
	depth := 0
	for i := 0; i < len(line); i++ {
		switch char := line[i]; {
		case char == '\\' && quote != '\'':
			i++
		case quote != 0:
			if char == quote {
				quote = 0
			}
		case char == '\'', char == '"', char == '`':
			quote = char
		case char == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\n'):
			comment, _, _ := strings.Cut(line[i:], "\n")
			if depth == 0 {
				cut(i, i+len(comment), "; ")
			}
			i += len(comment) - 1
		case char == '(':
			depth++
		case char == ')':
			depth--
		case depth != 0:
		case char == ';', char == '\n':
			cut(i, i+1, "; ")
		case strings.HasPrefix(line[i:], "&&"):
			cut(i, i+2, " && ")
			i++
		}
	}
	cut(len(line), len(line), "")
	return steps
}

// scanned is what a piece of shell, and the scripts that it names, come to.
type scanned struct {
	needsRoot bool
	files     map[string]string
}

func (c *Config) scan(files fs.FS, text string) scanned {
	found := scanned{files: map[string]string{}}
	type script struct{ dir, text string }
	for queue := []script{{".", text}}; len(queue) > 0; queue = queue[1:] {
		code := comment.ReplaceAllString(queue[0].text, "")
		found.needsRoot = found.needsRoot || rootCommand.MatchString(code)
		for _, word := range fileWord.FindAllString(code, 2000) {
			// A word such as "$DIR/lib.sh" most often names a file beside the script.
			for _, name := range []string{c.inRepository(word), path.Join(queue[0].dir, path.Base(word))} {
				if _, seen := found.files[name]; seen || len(found.files) == maxNamedFiles {
					continue
				}
				data, err := repofile.Read(files, name)
				if err != nil {
					continue
				}
				found.files[name] = fmt.Sprintf("%x", sha256.Sum256(data))
				if path.Ext(name) == ".sh" || shellScript.Match(data) {
					queue = append(queue, script{path.Dir(name), string(data)})
				}
			}
		}
	}
	return found
}

var shellScript = regexp.MustCompile(`\A#![^\n]*\b(ba|z|da)?sh\b`)

// inRepository returns the path in the repository that a command, run in the workspace, means by a word.
func (c *Config) inRepository(word string) string {
	for _, workspace := range c.workspaces {
		word = strings.TrimPrefix(word, workspace+"/")
	}
	return repofile.Join(".", word)
}
