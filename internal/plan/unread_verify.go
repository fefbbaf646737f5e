package plan

import (
	"regexp"
	"slices"
	"strings"
)

// FixUnreadVerify says what to do about a line of [Plan.UnreadVerify].
const FixUnreadVerify = "write it on one line, indented under its item, as verify: `the command`"

var lineLead = regexp.MustCompile(`^[\s>]*(?:[-*+]\s+)?`)

// inlineVerify is a field at the end of an item's own line, as in "Add login (verify: `make`)".
var inlineVerify = regexp.MustCompile("(?i)[-–—.,;(|] *[*_]{0,2}verify[*_]{0,2}:[*_]{0,2} *(`.*`)[). ]*$")

// unreadVerifies finds the verify fields that plainly hold a command which their open item did not get.
func unreadVerifies(text string, units []*unit) (found []int) {
	starts := map[int]*unit{}
	for _, u := range units {
		starts[u.Line] = u
	}
	var open *unit // the item above, if it is to be worked
	labelled := 0  // the line of a "verify:" whose value may follow
	number := 0
	for raw := range strings.Lines(text) {
		number++
		line := strings.TrimSpace(lineLead.ReplaceAllString(raw[:min(len(raw), 1000)], ""))
		item, startsItem := starts[number]
		key, value := cutField(line)
		switch {
		case line == "":
			continue
		case startsItem:
			open = item
			labelled = 0
			if item.manual || !item.State.Workable() {
				open = nil
			}
			if m := inlineVerify.FindStringSubmatch(line); m != nil {
				labelled = number
				line = m[1]
			}
		case strings.HasPrefix(line, "#"):
			open = nil
		case slices.Contains(verifyKeys, key):
			labelled = number
			line = value
		}
		// Below an item that has a command, a field at the margin is taken to be the whole plan's.
		belongs := open != nil && (open.Verify == "" || startsItem || raw[0] == ' ' || raw[0] == '\t')
		if belongs && labelled > 0 && !strings.Contains(open.Verify, commandIn(line)) && len(found) < maxUnread {
			found = append(found, labelled)
		}
		if line != "" {
			labelled = 0
		}
	}
	return found
}

var runWord = regexp.MustCompile(`^(?i:run|execute):? +`)

// commandIn returns the command that text begins with, perhaps after "run". Prose that only mentions one has none.
func commandIn(text string) string { return command(runWord.ReplaceAllString(text, "")) }
