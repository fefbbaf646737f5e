package plan

import (
	"regexp"
	"slices"
	"strings"
)

// FixUnreadVerify says what to do about a line of [Plan.UnreadVerify].
const FixUnreadVerify = "write it on one line, indented under its item, as verify: `the command`"

var lineLead = regexp.MustCompile(`^[\s>]*(?:[-*+]\s+)?`)

// unreadVerifies finds the verify fields that plainly hold a command, under open items that got none.
func unreadVerifies(text string, units []*unit) (found []int) {
	starts := map[int]*unit{}
	for _, u := range units {
		starts[u.Line] = u
	}
	lacking := false // the item above is open and has no command
	labelled := 0    // the line of a "verify:" whose value may follow
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(lineLead.ReplaceAllString(line[:min(len(line), 1000)], ""))
		item, startsItem := starts[number]
		switch {
		case line == "":
			continue
		case startsItem:
			lacking, labelled = item.Verify == "" && !item.manual && item.State.Workable(), 0
			continue
		case strings.HasPrefix(line, "#"):
			lacking = false
		}
		key, value := cutField(line)
		if slices.Contains(verifyKeys, key) {
			labelled, line = number, value
		}
		if lacking && labelled > 0 && holdsCommand(line) && len(found) < maxUnread {
			found = append(found, labelled)
		}
		if line != "" {
			labelled = 0
		}
	}
	return found
}

var runWord = regexp.MustCompile(`^(?i:run|execute):? +`)

// holdsCommand reports text that begins with a command, or with "run" and one. Prose that only mentions one does not.
func holdsCommand(text string) bool {
	text = runWord.ReplaceAllString(text, "")
	return command(text) != ""
}
