package devcontainer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/patternmatcher/ignorefile"

	"github.com/ralph-box/ralph-box/internal/project/compose"
	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// Build is a devcontainer's Dockerfile. Its paths are relative to the repository, inside it, and
// free of symbolic links.
type Build struct {
	Dockerfile string
	Source     string // the Dockerfile's text
	Context    string
	Ignore     []string // the patterns of .dockerignore
	Target     string
	Args       map[string]string
}

var argName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

func readBuild(files fs.FS, config string, doc document, vars variables) (*Build, error) {
	name := cmp.Or(doc.Build.Dockerfile, doc.DockerFile)
	if name == "" {
		return nil, nil
	}
	dir := path.Dir(config)
	named := compose.Build{
		Dockerfile: repofile.Join(dir, vars.expand(name)),
		Context:    repofile.Join(dir, vars.expand(cmp.Or(doc.Build.Context, doc.Context, "."))),
		Target:     vars.expand(doc.Build.Target),
		Args:       map[string]string{},
	}
	for name, text := range doc.Build.Args {
		named.Args[name] = vars.expand(string(text))
	}
	return newBuild(files, named, vars.notes)
}

// inlineDockerfile stands for the name of a Dockerfile that is written out in a Compose file.
const inlineDockerfile = "dockerfile_inline"

// newBuild reads the files that a build names.
func newBuild(files fs.FS, named compose.Build, notes notes) (*Build, error) {
	b := &Build{Dockerfile: inlineDockerfile, Source: named.Inline, Target: named.Target, Args: map[string]string{}}
	var err error
	b.Context, err = repofile.Resolve(files, named.Context)
	if err != nil {
		return nil, fmt.Errorf("the build context %w", err)
	}
	if info, err := fs.Stat(files, b.Context); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the build context %q is not a folder", b.Context)
	}
	if named.Inline == "" {
		b.Dockerfile, err = repofile.Resolve(files, named.Dockerfile)
		if err != nil {
			return nil, fmt.Errorf("the Dockerfile %w", err)
		}
		source, err := repofile.Read(files, b.Dockerfile)
		if err != nil {
			return nil, err
		}
		b.Source = string(textfile.TrimMark(source))
	}
	for name, text := range named.Args {
		if !argName.MatchString(name) {
			return nil, fmt.Errorf("%q is not the name of a build argument", name)
		}
		// BuildKit reads these as orders to itself, one of which names a program to run.
		if strings.HasPrefix(name, "BUILDKIT_") {
			notes.add("build.args."+name, "it would configure the builder")
			continue
		}
		b.Args[name] = text
	}
	for _, name := range []string{b.Dockerfile + ".dockerignore", path.Join(b.Context, ".dockerignore")} {
		patterns, err := repofile.Read(files, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			b.Ignore, err = ignorefile.ReadAll(bytes.NewReader(patterns))
		}
		return b, err
	}
	return b, nil
}

var (
	comment      = regexp.MustCompile(`(?m)^[ \t]*#.*\n?`)
	continuation = regexp.MustCompile(`\\[ \t]*\r?\n`)
	usesContext  = regexp.MustCompile(`(?i)\b(COPY|ADD)\s|--mount`)
	frontend     = regexp.MustCompile(`(?i)\A\s*#\s*syntax\s*=\s*(\S+)`)
	buildKitOnly = []*regexp.Regexp{
		regexp.MustCompile(`(?im)^\s*(RUN\s+--[a-z]+)`),
		regexp.MustCompile(
			`(?im)^\s*(?:COPY|ADD)\s+(?:--\S+\s+)*?(--(?:chmod|link|parents|exclude|checksum|keep-git-dir|unpack))\b`),
		regexp.MustCompile(`(?im)^\s*(?:RUN|COPY|ADD)\s(?:[^"'\n]|"[^"\n]*"|'[^'\n]*')*?\B(<<-?["']?[A-Za-z_]\w*)`),
		regexp.MustCompile(
			`(?m)^\s*(?i:ARG|FROM)\s[^\n]*?\b((?:BUILD|TARGET)(?:PLATFORM|OS|ARCH|VARIANT))(?:[^\w=]|$)`),
	}
)

// instructions is the Dockerfile without comments, an instruction to a line.
func (b *Build) instructions() string {
	return continuation.ReplaceAllString(comment.ReplaceAllString(b.Source, ""), "")
}

// BuildKitOnly quotes the first thing in the Dockerfile that the classic builder cannot do, or
// returns "".
func (b *Build) BuildKitOnly() string {
	if m := frontend.FindStringSubmatch(b.Source); m != nil && !strings.Contains(m[1], "docker/dockerfile") {
		return "syntax=" + m[1]
	}
	instructions := b.instructions()
	for _, pattern := range buildKitOnly {
		if m := pattern.FindStringSubmatch(instructions); m != nil {
			return m[1]
		}
	}
	return ""
}

// ReadsContext reports whether the result may depend on the files of the context.
func (b *Build) ReadsContext() bool {
	return usesContext.MatchString(b.instructions()) || b.BuildKitOnly() != ""
}

// Describe says what the build would fetch and run, a line each.
func (b *Build) Describe() []string {
	lines := []string{
		fmt.Sprintf("Dockerfile: %s, with the committed files of %s/ as its context", b.Dockerfile, b.Context),
	}
	for line := range strings.Lines(b.instructions()) {
		if words := strings.Fields(line); len(words) > 1 && strings.EqualFold(words[0], "FROM") {
			lines = append(lines, "from: "+strings.Join(words[1:], " "))
		}
	}
	if b.Target != "" {
		lines = append(lines, "target: "+b.Target)
	}
	for _, name := range slices.Sorted(maps.Keys(b.Args)) {
		lines = append(lines, "argument: "+name+"="+b.Args[name])
	}
	if why := b.BuildKitOnly(); why != "" {
		lines = append(lines, "runs on the host: docker build, since "+why+" needs BuildKit")
	}
	return lines
}

// Describe says what making the image would fetch and run, a line each.
func (c *Config) Describe() []string {
	lines := []string{"image: " + c.Image}
	if c.Build != nil {
		lines = c.Build.Describe()
	}
	for _, id := range slices.Sorted(maps.Keys(c.Features)) {
		options, _ := json.Marshal(c.Features[id])
		lines = append(lines, fmt.Sprintf("feature: %s %s", id, options))
	}
	if len(c.Features) > 0 {
		lines = append(lines, "runs on the host: devcontainer build, to add the features")
	}
	return lines
}
