package report

import (
	"slices"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/policy"
)

// Document is the report for programs: the status's fields, and every list in
// full. It is for the operator, so it alone keeps the host's paths.
type Document struct {
	record.Status
	Items      []record.Item      `json:"items"`
	Passes     []record.Pass      `json:"passes"`
	Exceptions []policy.Exception `json:"exceptions"`
	Findings   []record.Finding   `json:"findings"`
	Manual     []string           `json:"manual"`
	Blocked    []record.Blocked   `json:"blocked"`
	Warnings   []string           `json:"warnings"`
	FinalCheck *record.Check      `json:"final_check"`
	Unverified bool               `json:"unverified"`
	Markdown   string             `json:"markdown"`

	MergeCommand string `json:"merge_command"` // "" if the run added no commit
}

// Document returns the report for programs. No list in it is null.
func (r Record) Document() Document {
	s := r.State
	d := Document{
		Status:     r.Status,
		Items:      listed(s.Items),
		Passes:     listed(r.Passes),
		Exceptions: r.exceptionList(),
		Findings:   listed(s.Findings),
		Manual:     listed(s.Manual),
		Blocked:    listed(s.Blocked),
		Warnings:   listed(s.Warnings),
		Markdown:   Markdown(r.Status, s, r.Passes),
		Unverified: hasUnverified(s) || slices.ContainsFunc(s.Items, func(i record.Item) bool { return i.Saved != "" }),
	}
	d.MergeCommand = r.mergeCommand()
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

// listed copies a list, and never returns nil, which JSON would write as null.
func listed[T any](list []T) []T { return append([]T{}, list...) }
