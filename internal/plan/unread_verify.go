package plan

import (
	"regexp"
	"slices"
	"strings"
)

// FixUnreadVerify says what to do about a line of [Plan.UnreadVerify].
const FixUnreadVerify = "write it on one line, indented under its item, as verify: `the command`"

var (
	lineLead = regexp.MustCompile(`^[\s>]*(?:(?:[-*+]|\d{1,9}[.)])\s+)?`)
	// inlineVerify is a field at the end of an item's own line, as in "Add login (verify: `make`)".
	// It is never read, since an imported title is a stranger's.
	inlineVerify = regexp.MustCompile("(?i)[-–—.,;(|] *[*_]{0,2}verify[*_]{0,2}:[*_]{0,2} *(`.*`)[). ]*$")
	codeSpan     = regexp.MustCompile("`[^`]+`")
)

// unreadVerifies finds the verify fields that plainly hold a command which their open item did not get.
func (p *Plan) unreadVerifies() (found []int) {
	starts := map[int]*unit{}
	for _, u := range p.units {
		starts[u.Line] = u
	}
	var open *unit // the item above, if it is to be worked
	labelled := 0  // the line of a "verify:" whose value may follow
	labelLead := 0 // the lines that lead with more are its value
	for i, at := range p.lines {
		number := i + 1
		raw := p.text[at:min(p.nextLine(at), at+1000)]
		lead := lineLead.FindString(raw)
		line := strings.TrimSpace(raw[len(lead):])
		item, startsItem := starts[number]
		key, value := cutField(line)
		switch {
		case line == "":
			continue
		case p.examples[number]:
			labelled = 0
		case startsItem:
			open = item
			labelled = 0
			if item.manual || !item.State.Workable() {
				open = nil
			}
			if m := inlineVerifyOn(line); m != nil {
				labelled = number
				labelLead = len(raw)
				line = m[1]
			}
		case strings.HasPrefix(line, "#") && open != nil && at >= open.end:
			open = nil
		case slices.Contains(verifyKeys, key):
			labelled = number
			labelLead = len(lead)
			line = value
		case looseBox.MatchString(line):
			labelled = 0
		}
		// Below an item that has a command, a field that stands apart is taken to be the whole plan's.
		belongs := open != nil && (open.Verify == "" || at < open.end || strings.IndexAny(raw, " \t") == 0)
		if belongs && labelled > 0 && missesCommand(open, line) && len(found) < maxUnread {
			found = append(found, labelled)
			labelled = 0
		}
		if line != "" && len(lead) <= labelLead {
			labelled = 0
		}
	}
	return found
}

func inlineVerifyOn(line string) []string {
	if !strings.Contains(line, "`") {
		return nil
	}
	return inlineVerify.FindStringSubmatch(line)
}

// missesCommand reports whether text is a command, or has one among its words, that an item lacks.
func missesCommand(u *unit, text string) bool {
	if cmd := commandIn(text); cmd != "" {
		return !strings.Contains(u.Verify, cmd)
	}
	for _, code := range codeSpan.FindAllString(text, -1) {
		cmd := commandIn(code)
		if strings.Contains(cmd, " ") && bareCommand.MatchString(cmd) && !strings.Contains(u.Verify, cmd) {
			return true
		}
	}
	return false
}
