package plan

import (
	"cmp"
	"strings"
	"unicode"
)

// Reopened is an item that the branch had finished, and of which the operator now asks something else.
const Reopened ChangeKind = "reopened"

// MergeEdit is [Merge] for an edit of the operator's, which may ask for new work under an old item.
func MergeEdit(base, operator, branch *Plan) (Merged, error) {
	merged, err := Merge(base, operator, branch)
	if err != nil {
		return Merged{}, err
	}
	return merged.reopen(operator, branch)
}

// reopen takes back the ticks that would speak for work that was never done: those of each item whose title
// or verify command the operator has changed, and that is open in their copy. Case and punctuation are no change.
func (m Merged) reopen(operator, branch *Plan) (Merged, error) {
	for _, c := range m.Changes {
		own, _ := operator.Item(c.Key)
		done, onBranch := branch.Item(cmp.Or(c.OldKey, c.Key))
		now, _ := m.Plan.Item(c.Key)
		newVerify := own.Verify != "" && own.Verify != done.Verify
		asksOtherwise := newVerify || lettersOf(own.Title) != lettersOf(done.Title)
		if !onBranch || now.State != Done || !own.State.Workable() || own.Follows || !asksOtherwise {
			continue
		}
		reopened, err := m.Plan.untick(c.Key)
		if err != nil {
			return Merged{}, err
		}
		m.Plan = reopened
		m.Data = reopened.Bytes()
		m.Changes = append(m.Changes, Change{Kind: Reopened, Key: c.Key, Title: own.Title})
	}
	return m, nil
}

func (p *Plan) untick(key string) (*Plan, error) {
	data, err := p.Skip(key, "reopened")
	if err != nil {
		return nil, err
	}
	skipped, err := Parse(p.name, data)
	if err != nil {
		return nil, err
	}
	data, err = skipped.Lift(key)
	if err != nil {
		return nil, err
	}
	return Parse(p.name, data)
}

func lettersOf(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}
