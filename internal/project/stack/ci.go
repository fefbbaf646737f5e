package stack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxPipelines = 100

var pipelineFiles = []string{
	".github/workflows/*.yml", ".github/workflows/*.yaml", ".gitlab-ci.yml", ".circleci/config.yml", ".travis.yml",
	"azure-pipelines.yml",
}

// pipelines is what the project's CI says.
type pipelines struct {
	settings []setting
	jobs     []string // the commands of each, in order, a line apiece
}

// A setting is a value that may be a version, under a key such as node-version, NODE_VERSION or node.
type setting struct{ name, value, file string }

func readPipelines(root folder) (p pipelines) {
	var names []string
	for _, glob := range pipelineFiles {
		names = append(names, root.glob(glob)...)
	}
	for _, name := range names[:min(len(names), maxPipelines)] {
		// A node keeps 3.10 as it was written, and leaves aliases unexpanded.
		var document yaml.Node
		if yaml.Unmarshal([]byte(root.read(name)), &document) == nil {
			p.visit(root, name, &document)
		}
	}
	return p
}

var (
	versionKey = pattern(`(?i)\A([a-z_]+?)(?:[_-]?versions?)?([_-]file)?\z`)
	imageTag   = pattern(`\A(?:[\w.-]+/)*([a-z]+):(\d[\d.]*)`)
)

func (p *pipelines) visit(root folder, file string, n *yaml.Node) {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i].Value, n.Content[i+1]
		if key == "exclude" {
			value.Content = nil // what a matrix does not run
		}
		p.take(root, file, key, value)
		if key == "uses" && strings.HasPrefix(value.Value, "pnpm/action-setup") {
			p.take(root, file, "pnpm", under(under(n, "with"), "version"))
		}
	}
	for _, child := range n.Content {
		p.visit(root, file, child)
	}
}

func (p *pipelines) take(root folder, file, key string, value *yaml.Node) {
	if m := imageTag.FindStringSubmatch(value.Value); m != nil && (key == "image" || key == "container") {
		p.settings = append(p.settings, setting{m[1], m[2], file})
	}
	if key == "steps" || key == "script" {
		p.jobs = append(p.jobs, commandsOf(value))
	}
	m := versionKey.FindStringSubmatch(key)
	if m == nil {
		return
	}
	for _, item := range append([]*yaml.Node{value}, value.Content...) {
		text := item.Value
		if m[2] != "" {
			text = root.read(path.Clean(text))
		}
		if words := strings.Fields(text); len(words) == 1 && value.Kind != yaml.MappingNode {
			p.settings = append(p.settings, setting{strings.ToLower(m[1]), words[0], file})
		}
	}
}

// under returns the value of a mapping's key, or an empty node.
func under(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func commandsOf(steps *yaml.Node) string {
	var lines strings.Builder
	for _, step := range steps.Content {
		run := under(step, "run")
		lines.WriteString(step.Value + run.Value + under(run, "command").Value + "\n")
	}
	return lines.String()
}

// What CI calls the newest release, or the newest that is supported for long.
var currentNames = []string{"stable", "latest", "lts/*", "current", "node", "ruby", "3.x", "1.x"}

var runsNoTests = pattern(`(?i)release|publish|deploy|doc|pages|codeql|lint|format|bench|e2e|image|label|stale`)

// versionsOf lists the series of a tool that CI runs: its tests, if any of those names one.
func (p pipelines) versionsOf(t *tool) (claims []claim) {
	if !t.inCI {
		return nil
	}
	current := parseVersion(t.releases[0])
	for _, s := range p.settings {
		if s.name != t.name && !slices.Contains(t.aliases, s.name) {
			continue
		}
		v := parseVersion(find(releaseShape, t.release(s.value))).cut(t.series)
		if slices.Contains(currentNames, s.value) {
			v = current
		}
		// A matrix may hold a piece of a version, such as the 22 of Go 1.22.
		if len(v) == t.series {
			claims = append(claims, claim{favors, v.String(), s.file})
		}
	}
	testing := slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return runsNoTests.MatchString(c.file) })
	if len(testing) > 0 {
		return testing
	}
	return claims
}

// runs reports whether any job has a command that matches.
func (p pipelines) runs(command *regexp.Regexp) bool {
	return slices.ContainsFunc(p.jobs, command.MatchString)
}

// alwaysBefore reports whether some job runs then, and each that does runs first before it.
func (p pipelines) alwaysBefore(first, then *regexp.Regexp) bool {
	return p.runs(then) && !slices.ContainsFunc(p.jobs, func(job string) bool {
		at := then.FindStringIndex(job)
		return at != nil && !first.MatchString(job[:at[0]])
	})
}
