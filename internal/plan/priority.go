package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var ranks = map[string]int{
	"critical": 0, "urgent": 0, "highest": 0, "p0": 0, "high": 1, "p1": 1,
	"medium": 2, "normal": 2, "p2": 2, "low": 3, "p3": 3, "lowest": 4, "p4": 4,
}

// rankItems puts an item with no priority among the medium ones, or last where priorities are numbers.
func (p *Plan) rankItems() {
	unranked := ranks["medium"]
	var rest []*unit
	for _, u := range p.units {
		if rank, ok := ranks[u.Priority]; ok {
			u.rank = rank
		} else if rank, ok := numericRank(u.Priority); ok {
			u.rank = rank
			unranked = lastRank
		} else {
			rest = append(rest, u)
		}
	}
	for _, u := range rest {
		u.rank = unranked
	}
	if slices.ContainsFunc(p.units, func(u *unit) bool { return u.phase != nil }) {
		p.stagePhases()
	}
}

// stagePhases keeps phases, and what stands between them, in the order of the file. An item
// outside them goes before all of them if its priority is high, and after all if it is low.
func (p *Plan) stagePhases() {
	stage := 1
	for i, u := range p.units {
		if i > 0 && u.phase != p.units[i-1].phase {
			stage++
		}
		rank, named := ranks[u.Priority]
		switch {
		case u.phase != nil || !named || rank == ranks["medium"]:
			u.stage = stage
		case rank > ranks["medium"]:
			u.stage = len(p.units) + 1
		}
	}
}

const lastRank = 1e9

// numericRank reads a priority such as "3" or "p12".
func numericRank(priority string) (rank int, ok bool) {
	n, err := strconv.ParseFloat(strings.TrimPrefix(priority, "p"), 64)
	return int(n), err == nil && n > -lastRank && n < lastRank
}

const level = `(critical|urgent|highest|high|medium|normal|lowest|low|p\d{1,2})`

var (
	priorityTag = regexp.MustCompile(`(?i)(?:(?:^|\W)[\[(]|\*\*)` + level +
		`(?:[ -]priority)?:?(?:\](?:$|[^(])|\)|\*\*)|` +

		`\bpriority\W{0,2}[:=]\W{0,3}(\d{1,9}|` + level + `)\b|^(p\d{1,2})\b|^` + level + `:`)
	priorityTop = regexp.MustCompile(`(?i)\b` + level + `[ -]priority\b|^\W*` + level + `\W*$|\bpriority (\d{1,9})\b`)
	wholeTag    = regexp.MustCompile("(?i)^`\\[" + level + "\\]`$")
	priorityAny = regexp.MustCompile(`(?i)^\W*(-?\d{1,9}|` + level + `)\b`)
)

// firstGroup is the first group of re that matched in s, in lower case.
func firstGroup(re *regexp.Regexp, s string) string {
	for i, g := range re.FindStringSubmatch(s) {
		if i > 0 && g != "" {
			return strings.ToLower(g)
		}
	}
	return ""
}

// titlePriority finds a tag such as [P1], (high) or "priority: 2". Code, as in set_level(high), has none.
func titlePriority(title string) string {
	if !strings.ContainsAny(title, "[(*:=") && !strings.HasPrefix(title, "P") {
		return ""
	}
	inProse := codeSpan.ReplaceAllStringFunc(title, func(code string) string {
		if wholeTag.MatchString(code) {
			return code
		}
		return "code"
	})
	return firstGroup(priorityTag, inProse)
}
