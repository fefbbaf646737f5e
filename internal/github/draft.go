package github

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

const (
	maxDescription = 4000
	maxCriterion   = 500
	maxCriteria    = 50
)

var (
	// A comment is unseen by whoever reads the issue, so the agent does not get it either.
	comment         = regexp.MustCompile(`(?s)<!--.*?(?:-->|$)`)
	heading         = regexp.MustCompile(`^(?:#{1,6} .*|\*\*[^*]+\*\*:?|[\w ]{1,40}:)$`)
	criteriaHeading = regexp.MustCompile(
		`(?i)^\W*(?:acceptance(?: criteria)?|success criteria|definition of done|done when|requirements)\W*$`)
	listItem      = regexp.MustCompile(`^(?:[-*+]|\d+[.)])\s+(\[[ xX]\]\s+)?(.*)`)
	priorityLabel = regexp.MustCompile(
		`^(?:prio(?:rity)?\W*)?(critical|urgent|high|medium|low|p?[0-4])(?:\W*priority)?$`)
	manualLabel = regexp.MustCompile(`^(?:type\W+)?(?:manual(?:\W(?:work|task|test|testing|qa|only))?|` +
		`(?:needs|requires)\W(?:human|manual)|human(?:\Wonly)?|no\Wautomation)$`)
	manualTitle = regexp.MustCompile(`(?i)^(?:[\[(]manual[\])]|manual:|manually )`)

	priorities = []string{"critical", "high", "medium", "low", "lowest"}
)

// Draft turns the issue into an item for [plan.Plan.Append], which keeps its text from becoming
// anything but text. The criteria are the list under a heading such as "Acceptance criteria", and
// any checkboxes; the rest of the body is the description.
func (i Issue) Draft() plan.Draft {
	var cleaner *clean.Cleaner
	d := plan.Draft{Title: cleaner.Line(i.Title, 256), GitHubIssue: i.Number, Priority: priority(i.Labels)}
	if manualTitle.MatchString(d.Title) {
		d.SkipReason = "manual work, by its title"
	}
	for _, l := range i.Labels {
		if manualLabel.MatchString(strings.ToLower(l)) {
			d.SkipReason = "manual work, by its label " + cleaner.Line(l, 100)
		}
	}
	var rest []string
	var inCriteria, fenced bool
	for line := range strings.Lines(comment.ReplaceAllString(cleaner.Text(i.Body), "")) {
		line = strings.TrimSpace(line)
		item := listItem.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
			fenced = !fenced
			continue
		case fenced:
		case item != nil && (inCriteria || item[1] != "") && len(d.Criteria) < maxCriteria:
			d.Criteria = append(d.Criteria, cleaner.Line(item[2], maxCriterion))
			continue
		case criteriaHeading.MatchString(line):
			inCriteria = true
			continue
		case heading.MatchString(line):
			inCriteria = false
		}
		rest = append(rest, line)
	}
	d.Description = cleaner.Line(strings.Join(rest, " "), maxDescription)
	return d
}

// priority is the most urgent that the labels name.
func priority(labels []string) string {
	best := len(priorities)
	for _, l := range labels {
		m := priorityLabel.FindStringSubmatch(strings.ToLower(l))
		if m == nil || len(l) == 1 {
			continue
		}
		rank := slices.Index(priorities, strings.Replace(m[1], "urgent", "critical", 1))
		if rank < 0 {
			rank = int(m[1][len(m[1])-1] - '0')
		}
		best = min(best, rank)
	}
	if best == len(priorities) {
		return ""
	}
	return priorities[best]
}
