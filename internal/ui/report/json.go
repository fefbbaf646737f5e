package report

import (
	"maps"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/unmerged"
	"github.com/ralph-box/ralph-box/policy"
)

// Document is the report for programs: the status's fields, and every list in
// full. It is for the operator, so it alone keeps the host's paths.
type Document struct {
	record.Status
	Items      []Item             `json:"items"`
	Passes     []record.Pass      `json:"passes"`
	Exceptions []policy.Exception `json:"exceptions"`
	Findings   []record.Finding   `json:"findings"`
	Manual     []string           `json:"manual"`
	Blocked    []record.Blocked   `json:"blocked"`
	Warnings   []string           `json:"warnings"`
	FinalCheck *record.Check      `json:"final_check"`
	Unverified bool               `json:"unverified"`
	Markdown   string             `json:"markdown"`

	MergeCommand string `json:"merge_command"` // "" if there is nothing to merge

	Covers       Covers   `json:"covers"`
	Doubts       int      `json:"doubt_count"`
	Commits      []Commit `json:"commits"`
	Dependencies []string `json:"dependencies"`
	Notices      []Notice `json:"notices"`
	NotLookedAt  []string `json:"not_looked_at"`

	UnlistedNotices map[policy.NoticeKind]int `json:"unlisted_notices"` // how many more there are, at least
}

// Covers says what the report is of.
type Covers struct {
	Branch bool   `json:"branch"` // all that the merge would merge, and not only the run's record
	Words  string `json:"words"`
	Fork   git.ID `json:"fork"`
	Tip    git.ID `json:"tip"`
}

// Item is a plan item as it stands on the branch.
type Item struct {
	record.Item
	Signs   []record.Sign  `json:"evidence"`
	Doubts  []record.Doubt `json:"doubts"`
	Run     string         `json:"run_id,omitempty"` // that finished it
	Size    *unmerged.Size `json:"size"`
	CostUSD float64        `json:"cost_usd"`
	Dropped bool           `json:"dropped,omitempty"`
}

// Commit is one that the merge would merge.
type Commit struct {
	ID      git.ID `json:"id"`
	Subject string `json:"subject"`
	Run     string `json:"run_id"` // "" if no run made it
	Pass    int    `json:"pass,omitempty"`
	record.Evidence
	Rewritten bool `json:"rewritten,omitempty"`
	Reverted  bool `json:"reverted,omitempty"`
}

// Notice is something that the gate notes in the branch.
type Notice struct {
	policy.Notice
	Commit git.ID `json:"commit,omitempty"`
	Gone   bool   `json:"only_in_history,omitempty"`
}

// Document returns the report for programs. No list in it is null.
func (r Record) Document() Document {
	s, a := r.State, r.account()
	d := Document{
		Status:     r.Status,
		Items:      a.jsonItems(),
		Passes:     listed(r.Passes),
		Exceptions: r.exceptionList(),
		Findings:   listed(s.Findings),
		Manual:     listed(s.Manual),
		Blocked:    listed(s.Blocked),
		Warnings:   listed(s.Warnings),
		Markdown:   r.Markdown(),
		Unverified: hasUnverified(s) ||
			slices.ContainsFunc(s.Items, func(i record.Item) bool { return i.Saved != "" }),
	}
	d.MergeCommand = r.mergeCommand()
	a.addWork(&d)
	if s.FinalCheck != nil {
		d.FinalCheck = new(public(*s.FinalCheck))
	}
	for i, p := range d.Passes {
		d.Passes[i].Checks = nil
		for _, c := range p.Checks {
			d.Passes[i].Checks = append(d.Passes[i].Checks, public(c))
		}
	}
	return d
}

func (r account) jsonItems() []Item {
	items := []Item{}
	for _, from := range r.items {
		item := Item{
			Item: from.Item, Signs: listed(from.Signs), Doubts: listed(from.Doubts),
			Run: from.Run, CostUSD: from.CostUSD, Dropped: from.Dropped,
		}
		if size, known := from.Size(); known {
			item.Size = &size
		}
		items = append(items, item)
	}
	return items
}

func (r account) addWork(d *Document) {
	w := r.work
	d.Covers = Covers{Branch: r.branch.work != nil, Words: r.covers().plain(), Fork: w.Fork, Tip: w.Tip}
	d.Doubts = len(r.doubts())
	d.NotLookedAt = listed(r.unread())
	d.UnlistedNotices = map[policy.NoticeKind]int{}
	maps.Copy(d.UnlistedNotices, w.Unlisted)
	d.Commits = []Commit{}
	for _, c := range w.Commits {
		if c.ID != "" {
			d.Commits = append(d.Commits, Commit{c.ID, c.Subject, c.Run, c.Pass, c.Evidence, c.Rewritten, c.Reverted})
		}
	}
	d.Dependencies = []string{}
	for _, dependency := range w.Dependencies {
		d.Dependencies = append(d.Dependencies, dependency.Name)
	}
	d.Notices = []Notice{}
	for _, n := range w.Notices {
		notice := Notice{Notice: n.Notice, Gone: n.Gone}
		if n.By != nil {
			notice.Commit = n.By.ID
		}
		d.Notices = append(d.Notices, notice)
	}
}

// listed copies a list, and never returns nil, which JSON would write as null.
func listed[T any](list []T) []T { return append([]T{}, list...) }
