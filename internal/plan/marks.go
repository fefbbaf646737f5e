package plan

import (
	"regexp"
	"slices"
	"strings"
)

const (
	parallelTag = "[P]"
	groupKey    = "parallelgroup"
)

var (
	// The tag stands with the id, or ends the title. In "Press [P] to pause" it is none.
	parallelTitle = regexp.MustCompile(`^\W*(?:(?:\pL+ ){0,2}[\w.#-]*\d[\w.]*\W*)?(?:\[[\w-]+\]\W*)*` +
		`\[P\](?:$|[^\w(])|[\s\]]\[P\](?:\W*$| *[:\[—–]| [(-])`)
	noDependency = regexp.MustCompile(`(?i)^[\s*_(` + "`" + `]*(?:none|nothing|n/a|no dependencies|\[\]|[-—–])` +
		`[\s*_).` + "`" + `]*(?:$|\(| [-—–] )`)
)

func hasParallelTag(title string) bool {
	return strings.Contains(title, parallelTag) && parallelTitle.MatchString(title)
}

// parallelHeading is a heading with the tag, which marks every item below it.
type parallelHeading struct {
	at         int
	holdsItems bool
}

// group names the items that this one may be worked beside, if they are next to it. It is "" for none.
func (u *unit) group() string {
	switch {
	case u.imported:
		return ""
	case !slices.Contains([]string{"", "0", "-", "—", "none", "false"}, strings.ToLower(u.parallelGroup)):
		return u.parallelGroup
	case u.underParallel || hasParallelTag(u.Title):
		return parallelTag
	}
	return ""
}

// listsDependencies reports whether the item says what it depends on, be that nothing. Prose does not say.
func (u *unit) listsDependencies() bool {
	if len(u.DependsOn) > 0 {
		return true
	}
	if u.entry == nil {
		return slices.ContainsFunc(u.mentions, func(m mention) bool { return noDependency.MatchString(m.text) })
	}
	field := u.entry.get(slices.Concat(dependKeys, looseDependKeys)...)
	return field != nil && (field.kind == array && len(field.values) == 0 || noDependency.MatchString(field.value))
}

// marking is how a plan says what may overlap.
type marking int

const (
	unmarked       marking = iota
	byGroups               // [P], or parallel_group
	byDependencies         // most items list theirs
	byTracker              // beads, which leaves the field out where there are none
)

func (p *Plan) marking() marking {
	listing, tracked := 0, false
	for _, u := range p.units {
		if u.manual {
			continue
		}
		if u.group() != "" {
			return byGroups
		}
		if u.listsDependencies() {
			listing++
			tracked = tracked || (p.format == formatLines && u.entry.get("issuetype") != nil)
		}
	}
	switch {
	case tracked:
		return byTracker
	case listing > 0 && 2*listing >= len(p.Items):
		return byDependencies
	}
	return unmarked
}

// Marked reports whether the plan says what may overlap, so that nobody need be asked.
// Dependency fields say so only if at least half of the items have one.
func (p *Plan) Marked() bool { return p.marking() != unmarked }
