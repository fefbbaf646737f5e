package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A step is a part of a shell line, by its offsets.
type step struct{ start, end int }

var (
	// shellToken is a comment, an operator, a redirection, or a word with its quotes.
	shellToken = regexp.MustCompile(`(?s)^(?:[ \t]+|\\\n|#[^\n]*|&&|\|\||[<>]&|>\||[;\n|()<>]` +
		`|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|()<>])+)`)
	// unsplittable is what changes how the rest is read, or could tell that a command was put before a step.
	unsplittable = regexp.MustCompile("`|<<|\\$'|\\$[?_]|\\$\\{[^}]*[^\\w}]|\\( *\\)" +
		`|(?:^|[\n;&|(!])\s*(?:if|then|for|do|case|esac|function|exec|trap|alias|\{|\}|\[\[)(?:[\s;&|)]|$)` +
		`|[\n;][\s(]*(?:exit|return)[ \t]*(?:[\n;&|)#]|$)`) // with no number, these mean $?
)

// split finds the commands that a line runs one after another. It returns none for a line that it cannot be sure of.
func split(line string) (steps []step) {
	if unsplittable.MatchString(line) {
		return nil
	}
	var list []step // since the last ; or line break
	depth, hasOr, open, awaitsMore := 0, false, false, false
	endList := func() {
		if hasOr && len(list) > 0 { // any part of it may have been the last to run
			list = []step{{list[0].start, list[len(list)-1].end}}
		}
		steps = append(steps, list...)
		list, hasOr, open = nil, false, false
	}
	for at := 0; at < len(line); {
		token := shellToken.FindString(line[at:])
		switch {
		case token == "", strings.Contains(token, `"`) && strings.Contains(token, "$("): // quotes may nest there
			return nil
		case token == "\n" && awaitsMore, token == "\\\n", strings.ContainsAny(token[:1], " \t#"):
		case depth == 0 && (token == "\n" || token == ";"):
			endList()
		case depth == 0 && token == "&&":
			open, awaitsMore = false, true
		default:
			if !open {
				list = append(list, step{start: at})
			}
			list[len(list)-1].end = at + len(token)
			open, awaitsMore = true, token == "|" || token == "||"
			hasOr = hasOr || (depth == 0 && token == "||")
			depth += map[string]int{"(": 1, ")": -1}[token]
		}
		at += len(token)
	}
	endList()
	if depth != 0 || awaitsMore {
		return nil
	}
	return steps
}

const heading = "ralph-box: step %d of %d"

// Announce returns a shell line that does what line does, and prints a heading before each of its steps.
// A line of one step is returned as it is.
func Announce(line string) string {
	steps := split(line)
	if len(steps) < 2 {
		return line
	}
	for i, s := range slices.Backward(steps) {
		line = line[:s.start] + "echo '" + fmt.Sprintf(heading, i+1, len(steps)) + "' >&2 && " + line[s.start:]
	}
	return line
}
