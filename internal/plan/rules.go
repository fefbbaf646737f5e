package plan

import (
	"slices"
	"strings"
)

const gone = "deleted or reworded %q, or hid it in code or a comment"

// judgeBuilder holds every item that is not done to what it was.
func (r *review) judgeBuilder(now, added []*unit) {
	became := r.became(now)
	reopened := func(d *unit) bool { return d.State == Done && became[d] != nil && became[d].State != Done }
	at := -1
	for i, was := range r.before.units {
		u := now[i]
		switch {
		case was.State == Done && !r.unverified(was):
			if u != nil && u.GitHubIssue != was.GitHubIssue {
				r.violations.add(was, "changed the github_issue of %q")
			}
			continue
		case u == nil:
			r.violations.add(was, gone)
			continue
		case u.manual != was.manual:
			r.violations.add(was, "moved %q into or out of the manual section, or changed whether it is work")
			continue
		case u.Key != was.Key: // it would pass for an item that the builder added, and not be worked
			r.violations.add(was, "reworded %q, or moved an item with the same title")
			continue
		}
		// Loops have long moved a finished item under a heading such as "Completed".
		if u.State != Done {
			if u.start < at {
				r.violations.add(was, "reordered the plan at %q")
			}
			at = u.start
			if u.Priority != was.Priority {
				r.violations.add(was, "changed the priority of %q")
			}
			sameNeeds := slices.EqualFunc(was.needs, u.needs, func(a, b *unit) bool { return became[a] == b })
			if !sameNeeds || u.held != was.held {
				r.violations.add(was, "changed the dependencies of %q")
			} else if slices.ContainsFunc(was.waits, reopened) {
				r.violations.add(was, "added an open box to a finished item that %q waits for; add a new item instead")
			}
		} else if !slices.Equal(was.DependsOn, u.DependsOn) {
			r.violations.add(was, "changed the dependencies of %q")
		}
		r.judgeItem(was, u)
	}
	for _, u := range added {
		if u.GitHubIssue != 0 {
			r.violations.add(u, "gave the new item %q a github_issue")
		}
	}
}

// unverified reports an item whose ticks may be only an agent's word.
func (r *review) unverified(u *unit) bool {
	if r.verified == nil {
		return false
	}
	was := r.verified.byKey[u.Key]
	return was != nil && was.State != Done
}

func (r *review) judgeItem(was, u *unit) {
	found := len(r.violations)
	if u.skip != was.skip {
		r.violations.add(was, "skipped %q, or changed its skip")
	}
	if u.Verify != was.Verify {
		r.violations.add(was, "changed or added the verify command of %q")
	}
	if u.GitHubIssue != was.GitHubIssue {
		r.violations.add(was, "changed or added the github_issue of %q")
	}
	now, _ := pairBoxes(was, u)
	at := -1
	for i, b := range was.boxes {
		if b.state == Done && !r.unverified(was) {
			continue
		}
		if now[i] == nil || now[i].mark.start < at {
			r.violations.add(was, "deleted, reworded, hid or reordered a box of %q")
			break
		}
		if now[i].optional != b.optional {
			r.violations.add(was, "changed which boxes of %q are optional")
			break
		}
		at = now[i].mark.start
	}
	if len(r.violations) > found {
		return
	}
	retitled := u.entry != nil && !strings.HasPrefix(normal(u.Title), normal(was.Title))
	if retitled || !keepsAll(was.asks, u.asks) {
		r.violations.add(was, "removed or reworded part of what %q asks for; add a note instead")
	}
}

// keepsAll reports whether every old line is still there, in order, however the lines are wrapped.
func keepsAll(old, now []string) bool {
	rest := strings.Join(now, " ")
	for _, line := range old {
		var ok bool
		_, rest, ok = strings.Cut(rest, line)
		if !ok {
			return false
		}
	}
	return true
}

// judgePlanner lets open items change freely, so long as what the operator attached to them survives.
func (r *review) judgePlanner(now, added []*unit) {
	// What belonged to an item that is gone by name may turn up on a new one: it was reworded.
	verifies := map[string]int{}
	notes := map[string]int{}
	issues := map[int]int{}
	for _, u := range added {
		if (!u.manual && u.State.Workable()) || u.aside != "" {
			verifies[u.Verify]++
		}
	}
	for i, was := range r.before.units {
		u := now[i]
		switch {
		case was.State == Done && !was.manual && (u == nil || u.manual || u.Ticked < was.Ticked):
			r.violations.add(was, "removed or reworded the finished item %q")
		case u == nil:
			issues[was.GitHubIssue]++
			notes[was.aside]++
			if was.Verify != "" && !was.manual {
				verifies[was.Verify]--
				if verifies[was.Verify] < 0 {
					r.violations.add(was, "dropped %q or changed its verify command")
				}
			}
		case was.Verify != "" && (u.Verify != was.Verify || u.manual != was.manual || u.skip != was.skip):
			r.violations.add(was, "dropped %q or changed its verify command")
		case u.GitHubIssue != 0 && u.GitHubIssue != was.GitHubIssue:
			r.violations.add(was, "introduced a github_issue on %q")
		}
	}
	for _, u := range added {
		issues[u.GitHubIssue]--
		if u.GitHubIssue != 0 && issues[u.GitHubIssue] < 0 {
			r.violations.add(u, "introduced a github_issue on %q")
		}
		notes[u.aside]--
		if u.aside != "" && notes[u.aside] < 0 {
			r.violations.add(u, "forged a set-aside note on %q")
		}
	}
}
