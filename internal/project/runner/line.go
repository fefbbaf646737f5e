package runner

import (
	"regexp"
	"slices"
	"strings"
)

var (
	shellToken = regexp.MustCompile(`(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;&|()<>'"\\])+|&&|\S|\n`)
	quoted     = regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\.)*"`)
	expansion  = regexp.MustCompile("`|\\$[^\"|)]")
	// What may stand before the program of a command.
	preamble = regexp.MustCompile(`^(?:(?:\w+=\S*|env|exec|time|nice|timeout \S+|if|then|else|do|!|\{|[bd]?a?sh -c) )*`)
)

// commands splits a line of shell into the words of its commands, still quoted, and the operators between them.
func commands(line string) (words [][]string, operators []string) {
	words = [][]string{nil}
	for _, token := range shellToken.FindAllString(strings.ReplaceAll(strings.TrimSpace(line), "\\\n", ""), -1) {
		if token == "&&" || len(token) == 1 && strings.ContainsAny(token, ";&|()<>'\"\\\n") {
			operators = append(operators, token)
			words = append(words, nil)
			continue
		}
		words[len(words)-1] = append(words[len(words)-1], token)
	}
	return words, operators
}

func unquote(word string) string {
	return quoted.ReplaceAllStringFunc(word, func(s string) string { return s[1 : len(s)-1] })
}

// plain joins words so that a space always parts two of them.
func plain(words []string) string {
	var joined []string
	for _, word := range words {
		joined = append(joined, strings.Join(strings.Fields(unquote(word)), "_"))
	}
	return strings.Join(joined, " ")
}

// Recognise names the runners that a line calls in its own words, sorted.
func Recognise(line string) []Name {
	var names []Name
	all, _ := commands(line)
	for _, words := range all {
		command := plain(words)
		before := preamble.FindString(command)
		if strings.HasSuffix(before, "sh -c ") {
			names = append(names, Recognise(unquote(words[strings.Count(before, " ")]))...)
		}
		for name, row := range rows {
			if row.call != nil && row.call.MatchString(command[len(before):]) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// OnlyRunsTests reports whether the line is one plain call of a runner, perhaps after a cd, that does no more than
// select tests. A flag that is not known to be harmless makes it false.
func OnlyRunsTests(line string) bool {
	all, operators := commands(line)
	for _, word := range slices.Concat(all...) {
		literal := strings.HasPrefix(word, "'") && strings.Count(word, "'") == 2 && strings.HasSuffix(word, "'")
		if !literal && expansion.MatchString(word) {
			return false
		}
	}
	if slices.Equal(operators, []string{"&&"}) && len(all[0]) == 2 && all[0][0] == "cd" {
		all = all[1:]
	}
	command := plain(all[0])
	if len(all) > 1 || preamble.FindString(command) != "" {
		return false
	}
	for _, row := range rows {
		if row.call == nil || !row.call.MatchString(command) {
			continue
		}
		call := row.call.FindString(command)
		return !ownFlag.MatchString(call) && row.onlySelects(strings.Fields(command[len(call):]))
	}
	return false
}

// ownFlag finds, in the call of a runner, a flag for node or a toolchain for cargo.
var ownFlag = regexp.MustCompile(`(node|tsx) \S+ .*--test|cargo.* \+`)

func (r row) onlySelects(arguments []string) bool {
	for i := 0; i < len(arguments); i++ {
		flag, _, joined := strings.Cut(arguments[i], "=")
		switch {
		case arguments[i] == "bench" || arguments[i] == "list": // commands of Vitest
			return false
		case !strings.HasPrefix(flag, "-"), slices.Contains(strings.Fields(r.switches), arguments[i]):
		case !slices.Contains(strings.Fields(r.valued), flag):
			return false
		case !joined:
			i++
		}
	}
	return true
}

// asksForVerboseGo reports whether the line itself wants go test to name each test.
func asksForVerboseGo(line string) bool {
	all, _ := commands(line)
	return slices.ContainsFunc(all, func(words []string) bool { return verboseGo.MatchString(plain(words)) })
}

var verboseGo = regexp.MustCompile(`\bgo test (.* )?--?(test\.)?v(=true)?( |$)`)
