package secrets

import (
	"context"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
)

// History is how much of a commit's history a box may have.
type History struct {
	Given    map[git.ID]bool // the commits that it may have, the commit itself among them
	Cut      []git.ID        // the commits whose parents it must not have, sorted
	Withheld []Finding       // why; each has the commit that holds it
}

// History reads all the history that repo has of a commit. What the commit itself holds is for [Scanner.Commit].
func (s *Scanner) History(ctx context.Context, repo git.Contents, commit git.ID) (History, error) {
	steps, err := repo.Steps(ctx, commit)
	if err != nil {
		return History{}, err
	}
	var ids []git.ID
	for _, step := range steps {
		ids = append(ids, step.Parent)
		for _, file := range step.Files {
			ids = append(ids, file.ID)
		}
	}
	if err := s.objects(ctx, repo, ids); err != nil {
		return History{}, err
	}

	h := History{Given: map[git.ID]bool{commit: true}}
	for len(steps) > 0 {
		child := steps[0].Child
		n := 1
		for n < len(steps) && steps[n].Child == child {
			n++
		}
		parents := steps[:n]
		steps = steps[n:]
		if !h.Given[child] {
			continue
		}
		// Git can leave out all of a commit's parents, or none.
		report := s.parents(parents)
		if len(report.Refused) > 0 {
			h.Cut = append(h.Cut, child)
			h.Withheld = append(h.Withheld, report.Refused...)
			continue
		}
		for _, step := range parents {
			h.Given[step.Parent] = true
		}
	}
	slices.Sort(h.Cut)
	return h, nil
}

// parents reports what a commit's parents hold that it does not.
func (s *Scanner) parents(steps []git.Step) (report Report) {
	for _, step := range steps {
		before := len(report.Refused)
		for _, f := range s.read[step.Parent] {
			report.Refused = append(report.Refused, Finding{Finding: f.Finding})
		}
		for _, file := range step.Files {
			s.classify(&report, file.Name, s.read[file.ID])
		}
		for i := before; i < len(report.Refused); i++ {
			report.Refused[i].Commit = step.Parent
		}
	}
	return report
}
