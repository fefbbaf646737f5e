package diagnose

import (
	"regexp"
	"strconv"
	"strings"
)

var bound = regexp.MustCompile(`([<>=!^~]*) *` + version)

// pick returns a version for `toolchains` that meets a constraint, or "". A series, such as Node 22 or
// Python 3.12, has seriesLength numbers and stands for its newest release. Of alternatives, the last is taken.
func pick(constraint string, seriesLength int) (picked string) {
	alternatives := strings.Split(constraint, "||")
	for _, match := range bound.FindAllStringSubmatch(alternatives[len(alternatives)-1], -1) {
		numbers := strings.Split(match[2], ".")
		first := func(n int) string { return strings.Join(numbers[:min(n, len(numbers))], ".") }
		switch match[1] {
		case "", "=", "==", "<=":
			picked = match[2]
			if match[1] == "<=" {
				return picked
			}
		case ">=", "^":
			picked = first(seriesLength)
		case "~", "~=", "~>":
			picked = first(2)
		case "<":
			if below := seriesBelow(numbers, seriesLength); below != "" {
				return below // a floor beside it may be years old
			}
		}
	}
	return picked
}

// seriesBelow returns the series before one that starts at a version, or "" if none starts there.
func seriesBelow(numbers []string, seriesLength int) string {
	if len(numbers) < seriesLength || strings.Trim(strings.Join(numbers[seriesLength:], ""), "0") != "" {
		return ""
	}
	last, _ := strconv.Atoi(numbers[seriesLength-1]) // it is digits
	if last == 0 {
		return ""
	}
	return strings.Join(append(numbers[:seriesLength-1:seriesLength-1], strconv.Itoa(last-1)), ".")
}
