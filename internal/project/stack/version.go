package stack

import (
	"slices"
	"strconv"
	"strings"
)

// A version is one to three numbers. With fewer than three it names a series.
type version []int

var numbersFirst = pattern(`\Av?(\d{1,4}(?:\.\d{1,4}){0,2})(?:\z|[^\d])`)

// parseVersion reads the numbers that a text begins with. It returns nil if there are none.
func parseVersion(text string) (v version) {
	for number := range strings.SplitSeq(find(numbersFirst, text), ".") {
		if n, err := strconv.Atoi(number); err == nil {
			v = append(v, n)
		}
	}
	return v
}

func (v version) String() string {
	var numbers []string
	for _, n := range v {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return strings.Join(numbers, ".")
}

// cut keeps the first n numbers.
func (v version) cut(n int) version { return v[:min(n, len(v))] }

// newest stands for the last release of a series, whatever its number.
func (v version) newest() version { return append(slices.Clone(v), 9999, 9999).cut(3) }

// against compares a release with a series: 0 means that it belongs to it.
func (v version) against(series version) int { return slices.Compare(v.cut(len(series)), series) }

// A constraint is a range of versions, in the words of npm, pip, Poetry, Bundler or Maven.
// A version must meet every bound of one of its alternatives.
type constraint [][]bound

type bound struct {
	operator string
	version  version
}

var (
	boundShape  = pattern(`(~>|~=|>=|<=|!=|==|[<>=~^])?\s*v?(\d[\w.*+-]*)`)
	hyphenRange = pattern(`\A\s*(\S+)\s+-\s+(\S+)\s*\z`)
	mavenRange  = pattern(`\A\s*([\[(])\s*([\d.]*)\s*,\s*([\d.]*)\s*([\])])\s*\z`)
	mavenEnds   = map[string]string{"[": ">=", "(": ">", "]": "<=", ")": "<"}
)

// parseConstraint passes over what it does not understand, which then allows any version.
func parseConstraint(text string) (c constraint) {
	for alternative := range strings.SplitSeq(strings.ReplaceAll(text, "||", "|"), "|") {
		alternative = hyphenRange.ReplaceAllString(alternative, ">=$1 <=$2")
		if m := mavenRange.FindStringSubmatch(alternative); m != nil {
			alternative = mavenEnds[m[1]] + m[2] + " " + mavenEnds[m[4]] + m[3]
		}
		var bounds []bound
		for _, m := range boundShape.FindAllStringSubmatch(alternative, -1) {
			if v := parseVersion(m[2]); v != nil {
				bounds = append(bounds, bound{m[1], v})
			}
		}
		c = append(c, bounds)
	}
	return c
}

// allows reports whether the constraint is met by a release, or by the newest of a series.
func (c constraint) allows(v version) bool {
	release := v.newest()
	return slices.ContainsFunc(c, func(bounds []bound) bool {
		return !slices.ContainsFunc(bounds, func(b bound) bool { return !b.allows(release) })
	})
}

func (b bound) allows(release version) bool {
	order := release.against(b.version)
	switch b.operator {
	case ">=":
		return order >= 0
	case ">": // to pip and Bundler, 3.9.1 is above 3.9
		return order > 0 || (order == 0 && len(b.version) == 2)
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case "!=":
		return order != 0
	case "^":
		return order >= 0 && release.against(b.version.cut(1)) == 0
	case "~":
		return order >= 0 && release.against(b.version.cut(2)) == 0
	case "~>", "~=":
		return order >= 0 && release.against(b.version.cut(max(1, len(b.version)-1))) == 0
	}
	return order == 0
}

// named lists the versions that the constraint's own bounds name.
func (c constraint) named() (versions []version) {
	for _, b := range slices.Concat(c...) {
		versions = append(versions, b.version)
	}
	return versions
}
