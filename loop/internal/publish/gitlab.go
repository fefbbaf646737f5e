package publish

import (
	"regexp"
	"strings"
)

type gitlabPipeline struct {
	Workflow struct {
		Rules []struct {
			If, When        string
			Changes, Exists any // only their presence counts
		}
	}
}

// startsOn follows workflow:rules, of which the first to match decides.
func (p gitlabPipeline) startsOn(branch string) bool {
	vars := map[string]string{
		"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": branch, "CI_COMMIT_REF_NAME": branch,
		"CI_COMMIT_TAG": "", "CI_DEFAULT_BRANCH": "\x00",
	}
	for _, rule := range p.Workflow.Rules {
		match := evaluate(rule.If, vars)
		if rule.Changes != nil || rule.Exists != nil {
			match = min(match, maybe)
		}
		if rule.When != "never" && match != no {
			return true
		}
		if match == yes {
			return false
		}
	}
	return len(p.Workflow.Rules) == 0
}

// truth is ordered so that min is "and", and max is "or".
type truth int

const (
	no truth = iota
	maybe
	yes
)

var comparison = regexp.MustCompile(`^\$(\w+)(?:\s*([=!])(?:=\s*(?:"([^"]*)"|'([^']*)'|\$(\w+))|~\s*/(.*)/))?$`)

// evaluate knows comparisons joined by && and ||, with no brackets.
func evaluate(condition string, vars map[string]string) truth {
	if condition == "" {
		return yes
	}
	if strings.Contains(condition, "(") {
		return maybe
	}
	some := no
	for alternative := range strings.SplitSeq(condition, "||") {
		all := yes
		for term := range strings.SplitSeq(alternative, "&&") {
			all = min(all, compare(strings.TrimSpace(term), vars))
		}
		some = max(some, all)
	}
	return some
}

func compare(term string, vars map[string]string) truth {
	m := comparison.FindStringSubmatch(term)
	if m == nil {
		return maybe
	}
	operator, literal, variable, pattern := m[2], m[3]+m[4], m[5], m[6]
	value, known := vars[m[1]]
	holds := value == literal
	switch {
	case operator == "":
		holds = value != ""
	case variable != "":
		other, ok := vars[variable]
		holds, known = value == other, known && ok
	case pattern != "":
		re, err := regexp.Compile(pattern)
		holds, known = err == nil && re.MatchString(value), known && err == nil
	}
	switch {
	case !known:
		return maybe
	case holds == (operator != "!"):
		return yes
	}
	return no
}
