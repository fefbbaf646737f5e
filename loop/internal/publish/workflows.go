package publish

import (
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFile   = 1 << 20
	maxFiles  = 500
	gitlabTop = ".gitlab-ci.yml"
)

// Event is a push, and the pull request that may follow it.
type Event struct {
	Branch string
	Base   string // the pull request's; "" if there is none
}

// Workflows lists the files of a repository whose jobs the event may start.
func Workflows(root fs.FS, e Event) (files []string) {
	names, _ := fs.Glob(root, ".github/workflows/*.y*ml") // the pattern is valid
	for _, name := range names[:min(len(names), maxFiles)] {
		var workflow struct{ On yaml.Node }
		if err := read(root, name, &workflow); err != nil || e.starts(workflow.On) {
			files = append(files, name)
		}
	}
	if _, err := fs.Stat(root, gitlabTop); err == nil {
		var pipeline gitlabPipeline
		if err := read(root, gitlabTop, &pipeline); err != nil || pipeline.startsOn(e.Branch) {
			files = append(files, gitlabTop)
		}
	}
	return files
}

func read(root fs.FS, name string, into any) error {
	f, err := root.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return err
	}
	if len(data) > maxFile {
		return io.ErrShortBuffer
	}
	return yaml.Unmarshal(data, into)
}

// list is a YAML list of strings, or one alone.
type list []string

func (l *list) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*l = list{n.Value}
		return nil
	}
	return n.Decode((*[]string)(l))
}

type trigger struct {
	Branches       list
	BranchesIgnore list `yaml:"branches-ignore"`
	Tags           list
	TagsIgnore     list `yaml:"tags-ignore"`
	Types          list
}

// starts reads a workflow's "on": an event, a list of them, or a map with their filters.
func (e Event) starts(on yaml.Node) bool {
	triggers := map[string]yaml.Node{}
	var names list
	if on.Kind != yaml.MappingNode && on.Decode(&names) == nil {
		for _, name := range names {
			triggers[name] = yaml.Node{}
		}
	} else if on.Decode(&triggers) != nil {
		return true
	}
	for name, node := range triggers {
		var t trigger
		unread := node.Decode(&t) != nil
		switch name {
		case "create":
			return true
		case "push":
			onlyTags := t.Branches == nil && t.BranchesIgnore == nil && (t.Tags != nil || t.TagsIgnore != nil)
			if unread || !onlyTags && t.takes(e.Branch) {
				return true
			}
		case "pull_request", "pull_request_target":
			caused := func(s string) bool { return s == "opened" || s == "synchronize" || s == "edited" }
			ours := t.Types == nil || slices.ContainsFunc(t.Types, caused)
			if e.Base != "" && (unread || ours && t.takes(e.Base)) {
				return true
			}
		}
	}
	return false
}

func (t trigger) takes(branch string) bool {
	return (t.Branches == nil || matches(t.Branches, branch, true)) && !matches(t.BranchesIgnore, branch, false)
}

var patternPart = regexp.MustCompile(`\\.|\*\*|\[[^]]+\]|.`)

// matches applies GitHub's filter patterns, of which the last to match decides.
func matches(patterns list, branch string, ifUnreadable bool) (matched bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		re, err := regexp.Compile("^" + patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
			switch {
			case part == "**":
				return ".*"
			case part == "*":
				return "[^/]*"
			case part == "?", part == "+", len(part) > 2 && part[0] == '[':
				return part
			}
			return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
		}) + "$")
		if err != nil {
			return ifUnreadable
		}
		if re.MatchString(branch) {
			matched = !negated
		}
	}
	return matched
}
