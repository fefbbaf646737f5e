package plan

import (
	"errors"
	"fmt"
	"slices"
)

// Rules say what kind of pass wrote the plan. The zero value is a builder that may tick nothing.
type Rules struct {
	Key     string // the builder's one item
	Planner bool
	Name    string // the file's name; needed only when there is no plan before
	// Verified is the last verified revision, when the plan before has ticks that are not.
	// What is open there is held to what it asks for, ticked or not.
	Verified *Plan
	// Finished is the host's word that the agent ended its work by itself, having changed the project.
	// An item with NoBox is then marked done, unless the agent wrote under it without marking it.
	Finished bool
}

// Reviewed is the gate's verdict on what a pass did to the plan.
// If there are Violations the pass is refused, and no other field is set.
type Reviewed struct {
	Violations []string

	Data   []byte   // the file to commit
	Plan   *Plan    // Data, parsed. A builder leaves each unfinished item its Key
	Ticked int      // how many of the boxes that the item had before are newly ticked
	Done   bool     // the item is now done
	Undone []string // the marks that were put back, a sentence each
}

// maxFindings bounds Violations and Undone, which go into prompts and logs.
const maxFindings = 20

type findings []string

func (f *findings) add(u *unit, format string) {
	if len(*f) < maxFindings {
		*f = append(*f, fmt.Sprintf(format, short(u.Title)))
	} else if len(*f) == maxFindings {
		*f = append(*f, "and more")
	}
}

// Review applies the plan rules to the file as a pass left it. It puts back every mark that the
// pass had no right to change, keeps the rest, and then judges the result, so what it returns is
// exactly what it judged. Whatever is wrong with after is a violation; an error is the caller's fault.
func Review(before *Plan, after []byte, rules Rules) (Reviewed, error) {
	if before == nil {
		if !rules.Planner {
			return Reviewed{}, errors.New("a builder pass needs the plan that it started from")
		}
		before = &Plan{name: rules.Name}
	}
	r := &review{before: before, verified: rules.Verified, planner: rules.Planner, finished: rules.Finished}
	if rules.Key != "" && !rules.Planner {
		r.own = before.byKey[rules.Key]
		if r.own == nil {
			return Reviewed{}, before.noItem(rules.Key)
		}
	}
	broke := func(err error) (Reviewed, error) {
		return Reviewed{Violations: []string{"broke the plan: " + err.Error()}}, nil
	}
	p, err := Parse(before.name, after)
	if err != nil {
		return broke(err)
	}
	if edits := r.restore(p); len(edits) > 0 {
		after = p.apply(edits)
		p, err = Parse(before.name, after)
		if err != nil {
			return broke(err)
		}
	}
	out := r.judge(p)
	if len(r.violations) > 0 {
		return Reviewed{Violations: r.violations}, nil
	}
	if own := p.byKey[rules.Key]; out.Done && own != nil {
		if edits := p.tickParents(own); len(edits) > 0 {
			after = p.apply(edits)
			p, err = Parse(before.name, after)
		}
	}
	if err != nil {
		return broke(err)
	}
	out.Data = after
	out.Plan = p
	out.Undone = r.undone
	return out, nil
}

type review struct {
	before, verified   *Plan
	own                *unit
	planner, finished  bool
	undone, violations findings
}

// judge checks a plan whose marks have been restored.
func (r *review) judge(p *Plan) Reviewed {
	var out Reviewed
	now, added := pairUnits(r.before, p)
	fresh := r.planner && len(r.before.Items) == 0 && r.before.BranchName == ""
	if p.BranchName != r.before.BranchName && !fresh {
		r.violations = append(r.violations, "changed the plan's branchName")
	}
	if p.Check != r.before.Check && r.before.Check != "" && !r.planner {
		r.violations = append(r.violations, "changed the plan's test command")
	}
	for i, was := range r.before.units {
		u := now[i]
		if u == nil {
			continue
		}
		if u.aside != was.aside && (was.State != Done || u.aside != "") {
			r.violations.add(was, "forged, changed or removed the set-aside note of %q")
		}
		ticked := r.judgeMarks(was, u)
		if was == r.own {
			out.Ticked = ticked
			out.Done = u.State == Done
		}
	}
	for _, u := range added {
		if u.aside != "" && !r.planner {
			r.violations.add(u, "forged a set-aside note on %q")
		}
	}
	if len(r.strayTicks(p, now, added)) > 0 {
		r.violations = append(r.violations, "added a tick that could not be undone")
	}
	r.judgeParts(now, added)
	if r.planner {
		r.judgePlanner(now, added)
	} else {
		r.judgeBuilder(now, added)
	}
	return out
}

// became maps each unit of the plan before to what it is now, or to nil.
func (r *review) became(now []*unit) map[*unit]*unit {
	became := make(map[*unit]*unit, len(now))
	for i, was := range r.before.units {
		became[was] = now[i]
	}
	return became
}

// judgeMarks counts the item's own new ticks. Any other change of mark is one that restore missed.
func (r *review) judgeMarks(was, u *unit) (ticked int) {
	now, _ := pairBoxes(was, u)
	for i, b := range was.boxes {
		switch a := now[i]; {
		case a == nil || a.state == b.state:
		case a.state == Done && was == r.own:
			ticked++
		case a.state == Skipped: // the rules for builders and planners differ
		default:
			r.violations.add(was, "changed a mark of %q in a way that could not be undone")
		}
	}
	return ticked
}

// TickedOf counts the ticked boxes of an item that it already had in an earlier revision.
func (p *Plan) TickedOf(earlier *Plan, key string) (ticked int) {
	u := p.byKey[key]
	now, _ := pairUnits(earlier, p)
	i := slices.Index(now, u)
	if u == nil || i < 0 {
		return 0
	}
	boxes, _ := pairBoxes(earlier.units[i], u)
	for _, b := range boxes {
		if b != nil && b.state == Done {
			ticked++
		}
	}
	return ticked
}
