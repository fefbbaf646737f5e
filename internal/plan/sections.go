package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// section is what the headings above a point in a Markdown plan say about it.
type section struct {
	level    int
	priority string
	phase    *phase
	manual   bool
	left     leftAs    // why its boxes are no work, if they are not
	criteria *criteria // its boxes may be the whole plan's criteria
	checks   bool      // it lists the plan's test commands
	legend   bool      // it explains the plan's marks
	imported bool      // its titles are a stranger's
	oneList  bool      // it ends with the list below its heading
	task     *unit     // everything in it is this one item
	parallel []*parallelHeading
}

// phase is a numbered stretch of a plan.
type phase struct{ number string }

// criteria is a heading such as "Success criteria".
type criteria struct {
	title string
	level int
}

// leftAs says why something that is not a manual step is left for a person.
type leftAs string

const (
	optional   leftAs = "optional"
	outOfScope leftAs = "out of scope"
	criterion  leftAs = "a criterion of the whole plan"
)

const (
	boldLevel       = 7 // a paragraph that stands in for a heading
	importedHeading = "Imported"

	headingLead = `(?i)^[\W\d]*(?:(?:phase|step|part) \w+\W+)?`
	headingRest = `\W*(?:$|[(:—–].*| - .*)$`
	workWord    = `(?:tasks?|items?|work|steps?|enhancements?|improvements?|extras?|features?|ideas?|goals?|` +
		`follow-?ups?|polish|considerations?)`
)

var (
	manualHeading = regexp.MustCompile(headingLead + `(?:(?:final|remaining|required) )?` +
		`(?:manual|human)(?:[ -](?:validation|verification|testing|tests?|qa|checks?|steps?|review|smoke|` +
		`acceptance|checklist|required|plan|tasks|and|&|/))*` + headingRest)
	optionalHeading = regexp.MustCompile(headingLead + `(?:optional|nice[ -]to[ -]haves?|stretch)` +
		`(?:(?: ?/ ?| and | & | )(?:future|` + workWord + `))*` + headingRest + `|` + optionalTag)
	outOfScopeHeading = regexp.MustCompile(headingLead + `(?:out[ -]of[ -]scope|not in scope|non-?goals|won't do|` +
		`future(?: ` + workWord + `)?)` + headingRest + `|\(out of scope\)\W*$`)
	criteriaHeading = regexp.MustCompile(`(?i)^[\W\d]*(?:(?:final|overall) )?(?:definition of done|done when|` +
		`(?:success|acceptance|completion|exit) criteria(?: checklist)?|` +
		`final (?:verification|checks)|` +
		`(?:validation|verification|testing|completion|final|(?:self-|code |plan )?review) checklist)` + headingRest)
	phaseHeading = regexp.MustCompile(`(?i)^[^\pL]*(?:(?:phase|stage|milestone|sprint|wave|week|chunk|fase|阶段) ?` +
		`(\d+(?:\.\d+)*[a-z]?|[a-z]|[ivx]+)\b|(?:final|last) phase\b)`)
	checksHeading = regexp.MustCompile(`(?i)^\W*(?:validation|verification|test|check) commands?\W*$`)
	legendHeading = regexp.MustCompile(`(?i)^\W*(?:notes?|legend|key|format|conventions)\b`)

	manualTitle = regexp.MustCompile(`(?i)^(?:[\[(]manual[\])]|manually (?:test|verify|validate)\b|` +
		`(?:final )?manual` +
		`(?: (?:smoke|e2e|end-to-end|browser))?` +
		`(?:[ -](?:validation|verification|testing|tests?|qa|checks?|smoke))+(?: checklist| pass)?` +
		`(?:\W*$| ?[(:—–]| - | (?:of|on|in|with|for|per|across|against) ))`)
	optionalTitle = regexp.MustCompile(`(?i)^(?:[\[(]optional[\])]|optional:)`)
	starredNumber = regexp.MustCompile(`^\d+(?:\.\d+)*\.?\\?\* `)
	titleTags     = regexp.MustCompile(`^[\s\]:.)—–-]*(?:\[(?:P\d?|US\d+)\] *)*`)
)

// optionalTag ends a heading. spec-kit's "(OPTIONAL - only if tests requested)" is not one: those were requested.
const optionalTag = `[\[(]optional(?: (?:optimi[sz]ation|clean-?up|` + workWord + `))?[\])]\W*$`

func (r *markdown) here() section { return r.sections[len(r.sections)-1] }

// enter begins a section, which inherits from the one that it is in.
func (r *markdown) enter(level int, title string) *section {
	for r.here().level >= level {
		r.sections = r.sections[:len(r.sections)-1]
	}
	if outer := &r.sections[len(r.sections)-1]; outer.task != nil && outer.task != r.units[len(r.units)-1] {
		outer.task = nil // another item came between, and an item is one stretch of the file
	}
	s := r.here()
	s.level = level
	s.checks = checksHeading.MatchString(title)
	s.imported = title == importedHeading
	if manualHeading.MatchString(title) {
		s.manual = true
		s.task = nil
	}
	if level > 1 {
		r.describe(&s, title)
	}
	r.sections = append(r.sections, s)
	return &r.sections[len(r.sections)-1]
}

// describe takes from a heading what the document's own title cannot say.
func (r *markdown) describe(s *section, title string) {
	s.priority = cmp.Or(titlePriority(title), firstGroup(priorityTop, title), s.priority)
	s.legend = legendHeading.MatchString(title)
	s.left = cmp.Or(s.left, leftUnder(title))
	switch {
	case s.task != nil:
	case phaseHeading.MatchString(title):
		s.phase = &phase{firstGroup(phaseHeading, title)}
		s.criteria = nil
	case criteriaHeading.MatchString(title):
		s.criteria = &criteria{strings.ToLower(title), s.level}
		if s.phase == nil {
			r.criteriaSeen[*s.criteria]++
		}
	}
}

func leftUnder(heading string) leftAs {
	switch {
	case optionalHeading.MatchString(heading):
		return optional
	case outOfScopeHeading.MatchString(heading):
		return outOfScope
	}
	return ""
}

// boldHeading lets "**Manual validation:**" alone on a line begin a section, up to the next such line.
// Outside an item, "**Optional:**" and its kin do the same for the list below them.
func (r *markdown) boldHeading(n ast.Node) {
	if r.here().oneList && n.Kind() != ast.KindList {
		r.sections = r.sections[:len(r.sections)-1]
	}
	if n.Kind() != ast.KindParagraph || n.Lines().Len() != 1 {
		return
	}
	line := r.source(r.line(n, 0))
	if !strings.HasSuffix(line, "**") && !strings.HasSuffix(line, ":") {
		return
	}
	title := plainTitle(line)
	leaves := r.here().task == nil && (leftUnder(title) != "" || criteriaHeading.MatchString(title))
	if leaves || manualHeading.MatchString(title) || r.here().level == boldLevel {
		s := r.enter(boldLevel, title)
		s.oneList = leaves && !s.manual
	}
}

// afterID is a title without its id and spec-kit's tags.
func afterID(title string) string {
	id := titleID(title)
	rest := strings.TrimPrefix(strings.TrimPrefix(title, "["+id), id)
	return rest[len(titleTags.FindString(rest)):]
}

// leaveByTitle leaves an item for a person if its title says so, unless a verify command makes it work.
func (u *unit) leaveByTitle() {
	if u.manual || u.imported || u.Verify != "" {
		return
	}
	switch {
	case manualTitle.MatchString(u.subject):
		u.manual = true
	case optionalTitle.MatchString(u.subject):
		u.leave(optional)
	}
}

func (u *unit) leave(why leftAs) {
	u.manual = true
	u.left = why
}

// takeCriteria finds the boxes that say when the whole plan is done. The same headings also
// stand over the only work of a plan, or are repeated over each part of it: those stay items,
// but for a phase's in a plan that tells its tasks apart by giving them ids.
func (r *markdown) takeCriteria() {
	isWork := func(u *unit) bool { return !u.manual && !u.imported && u.criteria == nil }
	isTask := func(u *unit) bool { return isWork(u) && u.head.place == inHeading }
	hasTasks := slices.ContainsFunc(r.units, isTask)
	first, last := len(r.units), -1
	for i, u := range r.units {
		if isWork(u) {
			first = min(first, i)
			last = i
		}
	}
	for i, u := range r.units {
		if u.criteria == nil || u.manual || u.Verify != "" {
			continue
		}
		if u.ID != "" && first < i && r.units[first].ID != "" && idPrefix(u.ID) == idPrefix(r.units[first].ID) {
			continue // it is numbered as the tasks are
		}
		isTheOnly := u.phase == nil && r.criteriaSeen[*u.criteria] == 1
		closes := first < i && last < i
		standsApart := u.criteria.level == 2 && (first < i || hasTasks)
		endsPhase := u.phase != nil && first < i && r.units[first].ID != "" && u.ID == ""
		if endsPhase || (isTheOnly && (closes || standsApart)) {
			u.leave(criterion)
		}
	}
}
