package report

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/clean"
)

// plain is a cleaner that knows no secrets: a record was written without them.
var plain *clean.Cleaner

// scrubber takes the host's folders out of text.
type scrubber struct {
	known *regexp.Regexp // nil if the record names no folder
	names map[string]string
}

func newScrubber(r Record) scrubber {
	s := scrubber{names: map[string]string{}}
	add := func(path, name string) {
		path = filepath.Clean(path)
		if filepath.IsAbs(path) && path != "/" {
			s.names[path] = name
		}
	}
	c := r.State.Config
	named := []string{c.Guard.HiddenTests, c.Work.Plan, c.Work.PromptFile, r.State.Files.Prompt}
	for _, path := range slices.Concat(c.Box.CopyIn, named) {
		add(path, "…/"+filepath.Base(path))
	}
	if home, _, found := strings.Cut(r.Status.RunDir, "/.local/state/"); found {
		add(home, "~")
	}
	add(filepath.Dir(filepath.Dir(r.Status.RunDir)), "$XDG_STATE_HOME/ralph-box")
	add(r.Status.GitDir, ".git")
	add(r.Status.Repository, ".")
	var patterns []string
	for path := range s.names {
		patterns = append(patterns, regexp.QuoteMeta(path))
	}
	if len(patterns) > 0 {
		s.known = regexp.MustCompile(`\B(?:` + strings.Join(patterns, "|") + `)(?:\b|$|[^\w])`)
		s.known.Longest()
	}
	return s
}

// text cleans anybody's words, and renames the folders that the record knows.
func (s scrubber) text(text string) string {
	text = plain.Text(text)
	if s.known == nil {
		return text
	}
	return s.known.ReplaceAllStringFunc(text, func(match string) string {
		for end := len(match); end > 0; end-- {
			if name, ok := s.names[match[:end]]; ok {
				return name + match[end:]
			}
		}
		return match
	})
}

// line is text, on one line of at most limit characters.
func (s scrubber) line(text string, limit int) string { return plain.Line(s.text(text), limit) }

var absolutePath = regexp.MustCompile("(^|[\\s\"'`(\\[=,]|(?:unix|file)://)/(?:[^\\s\"'`,/]+/)+")

// host is for ralph-box's own messages, in which any absolute path outside the workspace is the host's.
func (s scrubber) host(text string) string {
	return absolutePath.ReplaceAllStringFunc(s.text(text), func(match string) string {
		lead := absolutePath.FindStringSubmatch(match)[1]
		if strings.HasPrefix(match[len(lead):], "/workspace/") {
			return match
		}
		return lead + "…/"
	})
}
