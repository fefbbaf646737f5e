// Package diagnose says why a setup or a check probably failed, and which line would fix it.
//
// It is pure. The output that it reads is a stranger's text, so what it copies from there is only a
// name or a version of a strict shape. A package or a toolchain that it suggests comes from its own tables.
package diagnose

import (
	"regexp"
	"slices"
	"strings"
)

// Image is where a box's image comes from, which decides how something is added to it.
type Image int

// The kinds of image.
const (
	Default Image = iota
	Named
	Devcontainer
)

// Box is the configuration under which a command failed.
type Box struct {
	Image      Image
	Toolchains map[string]string
	Packages   []string
	Registries []string
	HasSetup   bool
	InCheck    bool // the command was the check, which has no network
}

// Cause is a likely cause and its fix. The zero value is none.
type Cause struct{ Text, Fix string }

// Refusal is a request that the gateway refused.
type Refusal struct {
	Host  string
	Allow string // the flag or the line that would allow it
}

var (
	colour        = regexp.MustCompile("\x1b\\[[0-9;]*m")
	refusedOutput = regexp.MustCompile(`\b403\b|Forbidden|ralph-box: .*can allow it|(?i)tunnel`)
)

// Explain finds the cause of a failure in what the command printed, and in what it was refused.
func (b Box) Explain(output string, refused []Refusal) Cause {
	output = strings.ReplaceAll(colour.ReplaceAllString(output, ""), "\r\n", "\n")
	blocked := b.blocked(refused)
	named := func(r Refusal) bool { return r.Host != "" && strings.Contains(output, r.Host) }
	// Tools get by without some hosts, so a refusal comes first only if the output tells of one.
	sawRefusal := refusedOutput.MatchString(output) || slices.ContainsFunc(refused, named)
	if sawRefusal && blocked.Text != "" {
		return blocked
	}
	for _, cause := range []Cause{b.last(signs, output), blocked, b.last(weakSigns, output)} {
		if cause.Text != "" {
			return cause
		}
	}
	return Cause{}
}

// A sign is what tools print for one cause. The pattern's groups are passed to cause, which may find none.
type sign struct {
	pattern *regexp.Regexp
	cause   func(b Box, groups []string) Cause
}

func when(pattern string, cause func(Box, []string) Cause) sign {
	return sign{regexp.MustCompile("(?m)" + pattern), cause}
}

// last gives the cause of the sign that ends last, since a tool goes on after a fault that does not matter.
// Of two that end in one place, the first in the table wins.
func (b Box) last(table []sign, output string) (found Cause) {
	end := -1
	for _, s := range table {
		for _, at := range s.pattern.FindAllStringSubmatchIndex(output, -1) {
			var groups []string
			for i := 2; i < len(at); i += 2 {
				if at[i] >= 0 {
					groups = append(groups, output[at[i]:at[i+1]])
				}
			}
			if cause := s.cause(b, groups); at[1] > end && cause.Text != "" {
				found, end = cause, at[1]
			}
		}
	}
	return found
}
