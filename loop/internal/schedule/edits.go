package schedule

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
)

// Edit is an edit of the operator's, ready to be merged.
type Edit struct {
	Note    *Note
	Changes []plan.Change // of the plan
}

// Edit merges the operator's copy of a loop file with the run's. It returns an error if the copy must be left alone.
func (b *Backlog) Edit(name string, own []byte) (Edit, error) {
	s := b.state
	if name == s.Files.Plan {
		return b.editPlan(own)
	}
	seen := baseOfNotes(s.Files.Authored[name], s.Files.Seen[name], own)
	return Edit{Note: &Note{
		File: name, What: "your edit",
		Edit:     func(file []byte) ([]byte, error) { return plan.MergeNotes(seen, own, file), nil },
		Accepted: func([]byte) { s.Files.SeeAuthored(name, own) },
	}}, nil
}

func (b *Backlog) editPlan(data []byte) (Edit, error) {
	name := b.state.Files.Plan
	own, err := plan.Parse(name, data)
	switch {
	case err != nil:
		return Edit{}, err
	case len(own.Items) == 0:
		return Edit{}, fmt.Errorf("%w of items", loopfile.ErrEmpty)
	case len(own.UnreadVerify) > 0:
		return Edit{}, hint.Errorf(plan.FixUnreadVerify,
			"it has a verify command that is not read as its item's: %s", phrase.SomeLines(own.UnreadVerify))
	}
	base, err := b.baseOf(own)
	if err != nil {
		return Edit{}, err
	}
	merged, err := plan.MergeEdit(base, own, b.plan)
	if err != nil {
		return Edit{}, err
	}
	if err := b.requireVerifyOfNew(merged); err != nil {
		return Edit{}, err
	}
	merge := func(run *plan.Plan) ([]byte, error) {
		merged, err := plan.MergeEdit(base, own, run)
		if err != nil {
			return nil, err
		}
		return b.tickAgain(merged)
	}
	take := func() {
		b.approved = b.plan
		b.follow(merged.Changes)
		b.reopen(merged.Changes)
		b.trust(base, own)
		b.liftByHand(base, own)
		b.leaveIfGone()
		b.state.Files.SeeAuthored(name, data)
	}
	return Edit{Note: b.planNote("your edit", merge, take), Changes: merged.Changes}, nil
}

// baseOf returns the revision that the operator edited. That is the one last seen,
// unless their editor had an older one, and has saved over all that the run wrote.
func (b *Backlog) baseOf(own *plan.Plan) (*plan.Plan, error) {
	files := b.state.Files
	seen, err := plan.Parse(files.Plan, files.Seen[files.Plan])
	if err != nil || files.Authored[files.Plan] == nil {
		return seen, err
	}
	authored, err := plan.Parse(files.Plan, files.Authored[files.Plan])
	if err == nil && savedOver(authored, seen, own) {
		return authored, nil
	}
	return seen, nil
}

// savedOver reports whether own lacks a tick that the run wrote into seen. With no tick to tell by,
// a set-aside note that is missing from an item counts too, if the edit is all somewhere else.
func savedOver(authored, seen, own *plan.Plan) bool {
	keptTick, lostNote := false, false
	for _, was := range seen.Items {
		now, there := own.Item(was.Key)
		first, _ := authored.Item(was.Key)
		if there && now.Ticked < was.Ticked {
			return true
		}
		keptTick = keptTick || (there && was.Ticked > first.Ticked)
		untouched := strings.TrimSpace(now.Text) == strings.TrimSpace(first.Text)
		lostNote = lostNote || (there && was.State == plan.SetAside && now.State != plan.SetAside && untouched)
	}
	return lostNote && !keptTick && !bytes.Equal(own.Bytes(), authored.Bytes())
}

// baseOfNotes is baseOf, for progress notes and guardrails: an edit that has none of what the run added is stale.
func baseOfNotes(authored, seen, own []byte) []byte {
	added, onlyAdded := bytes.CutPrefix(seen, authored)
	if authored == nil || !onlyAdded || bytes.Equal(own, authored) {
		return seen
	}
	for line := range bytes.Lines(added) {
		if line = bytes.TrimSpace(line); len(line) > 0 && bytes.Contains(own, line) {
			return seen
		}
	}
	return authored
}

// reopen forgets that the items are finished of which the operator now asks something else.
// What landed under another title stays that title's, so that dropping the new item leaves it.
func (b *Backlog) reopen(changes []plan.Change) {
	for _, c := range changes {
		item := b.item(c.Key)
		if item == nil || c.Kind != plan.Reopened {
			continue
		}
		former := *item
		item.Grade = ""
		item.Commit = ""
		item.Lift()
		if former.Title != b.filter.Task("", c.Title).Title && len(former.Commits) > 0 {
			item.Commits = nil
			item.Evidence = record.Evidence{}
			former.Key = string(former.Commits[0])
			former.ID = ""
			b.state.Items = append(b.state.Items, former)
		}
	}
}

func (b *Backlog) requireVerifyOfNew(merged plan.Merged) error {
	known := b.byKey()
	for _, c := range merged.Changes {
		item, _ := merged.Plan.Item(c.Key)
		if b.requireVerify && item.State.Workable() && item.Verify == "" && !known[c.Key].AgentAdded {
			return hint.Errorf(verifyFix, "--require-verify: %q has no verify command", item.Title)
		}
	}
	return nil
}

// tickAgain ticks the items that this run finished, and that the operator took out and has put back.
func (b *Backlog) tickAgain(merged plan.Merged) (data []byte, err error) {
	data, known := merged.Data, b.byKey()
	for _, c := range merged.Changes {
		if c.Kind != plan.Added || known[c.Key].Grade == "" {
			continue
		}
		p, err := plan.Parse(b.state.Files.Plan, data)
		if err != nil {
			return nil, err
		}
		data, err = p.Tick(c.Key)
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// follow moves what the run knows of each reworded item to its new key.
func (b *Backlog) follow(changes []plan.Change) {
	s := b.state
	for _, c := range changes {
		item := b.item(c.OldKey)
		if c.Kind != plan.Reworded || item == nil || c.OldKey == c.Key {
			continue
		}
		b.reworded[c.OldKey] = c.Key
		keys := []*string{&item.Key, &s.Cycle.Key, &s.First, &s.Only}
		for _, h := range s.InHand {
			keys = append(keys, &h.Cycle.Key)
		}
		for _, key := range keys {
			if *key == c.OldKey {
				*key = c.Key
			}
		}
		if command, ok := s.Trusted[c.OldKey]; ok {
			delete(s.Trusted, c.OldKey)
			s.Trusted[c.Key] = command
		}
	}
}

// trust takes the verify commands that the operator has just written. One that an agent wrote never becomes theirs.
func (b *Backlog) trust(base, own *plan.Plan) {
	s, known := b.state, b.byKey()
	if s.Trusted == nil {
		s.Trusted = map[string]string{}
	}
	for _, item := range own.Items {
		was, existed := base.Item(item.Key)
		_, wasTrusted := s.Trusted[item.Key]
		// A command that the run's plan had on this item already may be an agent's copy of another's.
		ranAlready := !wasTrusted && known[item.Key].OwnVerify
		switch {
		case existed && was.Verify == item.Verify:
		case item.Verify == "" || slices.Contains(s.AgentVerifies, item.Verify):
			delete(s.Trusted, item.Key)
		case !ranAlready || known[item.Key].Verify != b.filter.Note(item.Verify):
			s.Trusted[item.Key] = item.Verify
		}
	}
}

// liftByHand has an item worked again whose set-aside note the operator deleted.
func (b *Backlog) liftByHand(base, own *plan.Plan) {
	for _, was := range base.Items {
		now, there := own.Item(was.Key)
		if !there || was.State != plan.SetAside || now.State == plan.SetAside {
			continue
		}
		if item := b.item(was.Key); item != nil {
			item.Lift()
		}
	}
}

// leaveIfGone ends the work on an item that the operator has removed, ticked or skipped.
func (b *Backlog) leaveIfGone() {
	if key := b.state.Cycle.Key; b.item(key) != nil && b.isGone(key) {
		b.shelve()
	}
}

func (b *Backlog) isGone(key string) bool {
	now, there := b.plan.Item(key)
	item := b.item(key)
	return (item == nil || item.Grade == "") && (!there || !now.State.Workable())
}

// keepRemoved reports whether an item that the plan no longer has stays in the record, and as what.
func keepRemoved(item record.Item) (record.Item, bool) {
	if item.Grade == "" {
		item.State = plan.Skipped
		item.Reason = "it was removed from the plan"
	}
	return item, item.Grade != "" || item.Saved != "" || len(item.Commits) > 0
}
