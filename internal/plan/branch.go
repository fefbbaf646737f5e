package plan

// ReviewBranch judges a plan that many passes have worked on against the one that they started
// from. Any item may have been ticked or set aside since; all else is held to the rules for a
// builder or, with planner, for a planner. It returns the violations, and the items that are new.
func ReviewBranch(before, after *Plan, planner bool) (violations []string, added []Item) {
	r := &review{before: before, planner: planner}
	now, fresh := pairUnits(before, after)
	if after.BranchName != before.BranchName && (!planner || len(before.Items) > 0) {
		r.violations = append(r.violations, "changed the plan's branchName")
	}
	for i, u := range fresh {
		if !u.manual {
			added = append(added, u.Item)
		}
		asWritten := *u
		asWritten.aside = ""
		if u.State == Done || u.State == SetAside {
			asWritten.State = Open
		}
		fresh[i] = &asWritten
	}
	if planner {
		r.judgePlanner(now, fresh)
	} else {
		r.judgeBuilder(now, fresh)
	}
	return r.violations, added
}
