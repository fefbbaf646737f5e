package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// job is an item of a made-up plan. Its number is in every word that is its own.
type job struct {
	n                   int
	title, body, verify string
	done                bool
	steps               []bool
	notes               []string
}

func newJob(n int) job {
	return job{
		n: n, title: fmt.Sprintf("Build w%da w%db", n, n), body: fmt.Sprintf("It shows b%d", n),
		verify: fmt.Sprintf("make v%d", n), steps: make([]bool, n%3),
	}
}

func (k job) ticked(done bool) job {
	k.done = done
	k.steps = slices.Repeat([]bool{done}, len(k.steps))
	return k
}

// A shape writes jobs in one of the forms that a plan can have.
type shape struct {
	file, top, between, bottom string
	hasSteps                   bool
	write                      func(job) string
}

func markFor(done bool) string { return map[bool]string{true: "[x]", false: "[ ]"}[done] }

func (k job) lines(indent string) string {
	text := indent + k.body + "\n" + indent + "verify: `" + k.verify + "`\n"
	for i, done := range k.steps {
		text += fmt.Sprintf("%s- %s step s%d-%d\n", indent, markFor(done), k.n, i)
	}
	for _, note := range k.notes {
		text += indent + "- Note: " + note + "\n"
	}
	return text
}

func (k job) json(gap string, id bool) string {
	members := []string{`"title": ` + quote(k.title), `"description": ` + quote(k.body), `"verify": ` + quote(k.verify)}
	if id {
		members = slices.Insert(members, 0, fmt.Sprintf(`"id": "US-%d"`, k.n))
	}
	members = append(members, fmt.Sprintf(`"passes": %t`, k.done))
	if len(k.notes) > 0 {
		members = append(members, `"notes": `+quote(strings.Join(k.notes, "\n")))
	}
	return "{" + gap + strings.Join(members, ","+gap) + "}"
}

var shapes = map[string]shape{
	"list": {"p.md", "# Plan\n\n", "", "\n## Manual validation\n\n- [ ] Look at it\n", true, func(k job) string {
		return "- " + markFor(k.done) + " " + k.title + "\n" + k.lines("  ")
	}},
	"headings": {"p.md", "# Plan\n\n", "\n", "", true, func(k job) string {
		return fmt.Sprintf("### %s Task %d: %s\n\n%s", markFor(k.done), k.n, k.title, k.lines(""))
	}},
	"headings with no box": {"p.md", "# Plan\n\n", "\n", "", false, func(k job) string {
		k.steps = nil
		return fmt.Sprintf("### Task %d: %s%s\n\n%s", k.n, k.title, map[bool]string{true: " [x]"}[k.done], k.lines(""))
	}},
	"json": {"p.json", "{\n  \"userStories\": [\n    ", ",\n    ", "\n  ]\n}\n", false, func(k job) string {
		return k.json("\n      ", true)
	}},
	"json with no ids": {"p.json", "[", ", ", "]", false, func(k job) string { return k.json("", false) }},
	"json with a tag": {"p.json", `{"next": {"tasks": [`, ",\n", `], "metadata": {}}}`, false, func(k job) string {
		return k.json(" ", true)
	}},
	"json lines": {"p.jsonl", "", "\n", "\n", false, func(k job) string { return k.json("", true) }},
	"yaml": {"p.yaml", "tasks:\n", "", "\nowner: me\n", false, func(k job) string {
		text := fmt.Sprintf("  - title: %s\n    description: %s\n    verify: %s\n    completed: %t\n",
			k.title, k.body, k.verify, k.done)
		if len(k.notes) > 0 {
			text += "    notes: |\n      " + strings.Join(k.notes, "\n      ") + "\n"
		}
		return text
	}},
}

func (s shape) text(jobs []job) string {
	var parts []string
	for _, k := range jobs {
		parts = append(parts, s.write(k))
	}
	return s.top + strings.Join(parts, s.between) + s.bottom
}

func indexOf(jobs []job, n int) int {
	return slices.IndexFunc(jobs, func(k job) bool { return k.n == n })
}

// itemOf finds a job's item by a word of its title that no edit changes.
func itemOf(p *Plan, n int) (Item, int) {
	word := fmt.Sprintf(" w%da ", n)
	found := slices.DeleteFunc(slices.Clone(p.Items), func(it Item) bool { return !strings.Contains(it.Title, word) })
	if len(found) == 0 {
		return Item{}, 0
	}
	return found[0], len(found)
}

// story is a base, and what each side made of it.
type story struct {
	base, operator, branch []job
	touched                map[int]bool  // by the operator
	marks                  map[int]State // that the host put on the branch
}

func newStory(r *rand.Rand) story {
	s := story{touched: map[int]bool{}, marks: map[int]State{}}
	for n := range 3 + r.IntN(5) {
		s.base = append(s.base, newJob(n+1).ticked(r.IntN(4) == 0))
	}
	s.operator = slices.Clone(s.base)
	s.branch = slices.Clone(s.base)
	for e := range 1 + r.IntN(5) {
		s.operatorEdits(r, 20+e)
	}
	for e := range r.IntN(7) {
		s.branchEdits(r, 40+e)
	}
	return s
}

func (s *story) operatorEdits(r *rand.Rand, fresh int) {
	i := r.IntN(len(s.operator))
	k := s.operator[i]
	before := k
	switch r.IntN(9) {
	case 0:
		s.operator = slices.Insert(s.operator, r.IntN(len(s.operator)+1), newJob(fresh))
		if r.IntN(3) == 0 { // the branch has taken it up
			s.branch = append(s.branch, newJob(fresh))
		}
		return
	case 1:
		if len(s.operator) > 2 && k.n < 20 {
			s.operator = slices.Delete(s.operator, i, i+1)
		}
		return
	case 2:
		s.operator = slices.Insert(slices.Delete(s.operator, i, i+1), r.IntN(len(s.operator)), k)
		return
	case 3:
		if k.n < 20 {
			k.title = newJob(k.n).title + " well"
		}
	case 4:
		k.verify += " all"
	case 5:
		k.body += " clearly"
	case 6:
		k = k.ticked(true)
	case 7:
		k.notes = append(slices.Clone(k.notes), fmt.Sprintf("mine n%d", fresh))
	case 8:
		s.operator[i] = k.ticked(false) // a stale buffer
		return
	}
	s.operator[i] = k
	s.touched[k.n] = true
	if j := indexOf(s.branch, k.n); j >= 0 && r.IntN(5) == 0 && k.done == before.done && len(k.notes) == 0 {
		s.branch[j].title, s.branch[j].body, s.branch[j].verify = k.title, k.body, k.verify
	}
}

func (s *story) branchEdits(r *rand.Rand, fresh int) {
	i := r.IntN(len(s.branch))
	k := s.branch[i]
	switch r.IntN(9) {
	case 0, 1:
		k = k.ticked(true)
	case 2:
		if len(k.steps) > 0 {
			k.steps = append([]bool{true}, k.steps[1:]...)
		}
	case 3:
		k.notes = append(slices.Clone(k.notes), fmt.Sprintf("theirs n%d", fresh))
	case 4:
		s.branch = slices.Insert(s.branch, r.IntN(len(s.branch)+1), newJob(fresh))
		return
	case 5:
		if k.done && len(s.branch) > 2 && k.n < 20 {
			s.branch = slices.Delete(s.branch, i, i+1)
		}
		return
	case 6: // a planner
		k.body = fmt.Sprintf("Anything goes for b%d", k.n)
		k.verify = fmt.Sprintf("true %d", k.n)
	case 7:
		s.marks[k.n] = SetAside
	case 8:
		s.marks[k.n] = Skipped
	}
	s.branch[i] = k
}

// mark has the host set aside and skip items of the branch.
func (s *story) mark(t *testing.T, p *Plan) *Plan {
	for _, n := range slices.Sorted(maps.Keys(s.marks)) {
		it, found := itemOf(p, n)
		if found == 0 || (it.State == Done && s.marks[n] == SetAside) {
			delete(s.marks, n)
			continue
		}
		edit := p.SetAside
		if s.marks[n] == Skipped {
			edit = p.Skip
			i := indexOf(s.branch, n)
			s.branch[i] = s.branch[i].ticked(false)
		}
		data, err := edit(it.Key, "the reason")
		if err != nil {
			t.Fatal(err)
		}
		p = parse(t, p.name, string(data))
	}
	return p
}

// faults lists what a merged plan gets wrong.
func (s *story) faults(p *Plan, form shape) (faults []string) {
	fault := func(bad bool, n int, what string) {
		if bad {
			faults = append(faults, fmt.Sprintf("job %d: %s", n, what))
		}
	}
	line := 0
	for _, ours := range s.operator {
		was, theirs := ours.ticked(false), job{}
		if i := indexOf(s.base, ours.n); i >= 0 {
			was = s.base[i]
			theirs = was
		}
		j := indexOf(s.branch, ours.n)
		if j >= 0 {
			theirs = s.branch[j]
		}
		alone := ours.n < 20 && form.write(ours.ticked(false)) == form.write(was.ticked(false)) &&
			(was.done || !ours.done)
		it, found := itemOf(p, ours.n)
		if alone && j < 0 {
			fault(found > 0, ours.n, "was tidied away, and is back")
			continue
		}
		fault(found != 1, ours.n, "is not there once")
		fault(it.Line < line, ours.n, "is out of order")
		line = it.Line
		asks := ours
		if alone {
			asks = theirs
		}
		fault(!strings.HasSuffix(it.Title, asks.title), ours.n, "has another title")
		fault(it.Verify != asks.verify, ours.n, "has another verify")
		fault(found == 1 && !slices.Contains(p.byKey[it.Key].asks, asks.body), ours.n, "lacks its body")
		fault(found == 1 && asks.body != theirs.body && slices.Contains(p.byKey[it.Key].asks, theirs.body) &&
			strings.HasPrefix(theirs.body, "Anything"), ours.n, "asks what the branch wrote")
		ticks := 0
		if staysTicked(was.done, ours.done, theirs.done) {
			ticks++
		}
		for i := range ours.steps {
			if form.hasSteps && staysTicked(was.steps[i], ours.steps[i], theirs.n > 0 && theirs.steps[i]) {
				ticks++
			}
		}
		fault(it.Ticked != ticks, ours.n, fmt.Sprintf("should have %d ticks", ticks))
		fault(s.marks[ours.n] != "" && it.State != Done && it.State != s.marks[ours.n], ours.n, "lost the host's mark")
		for _, note := range slices.Concat(ours.notes, theirs.notes) {
			fault(strings.Count(it.Text, note) != 1, ours.n, "does not have once: "+note)
		}
	}
	for _, theirs := range s.branch {
		it, found := itemOf(p, theirs.n)
		fault(theirs.n >= 40 && (found != 1 || (it.State == Done) != theirs.done), theirs.n, "was added, and is lost")
		fault(theirs.n < 20 && indexOf(s.operator, theirs.n) < 0 && found > 0, theirs.n, "was removed, and is back")
	}
	return faults
}

func TestMergeLosesNothingOfRandomEdits(t *testing.T) {
	for name, form := range shapes {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(60) {
				r := rand.New(rand.NewPCG(seed, 14))
				s := newStory(r)
				eol := []string{"\n", "\n", "\r\n"}[r.IntN(3)]
				base := parse(t, form.file, form.text(s.base))
				operator := parse(t, form.file, strings.ReplaceAll(form.text(s.operator), "\n", eol))
				branch := s.mark(t, parse(t, form.file, form.text(s.branch)))
				merged, err := Merge(base, operator, branch)
				faults := []string{fmt.Sprint(err)}
				if err == nil {
					faults = append(s.faults(merged.Plan, form), unsettled(base, operator, branch, merged)...)
				}
				if eol == "\r\n" && strings.Contains(operator.text, eol) && strings.Count(string(merged.Data), eol) !=
					strings.Count(string(merged.Data), "\n") {
					faults = append(faults, "the line ends are mixed")
				}
				if len(faults) > 0 {
					t.Fatalf("seed %d: %q\nbase:\n%s\noperator:\n%s\nbranch:\n%s\nmerged:\n%s",
						seed, faults, base.text, operator.text, branch.text, merged.Data)
				}
			}
		})
	}
}

// unsettled merges a result again, on either side, and lists how that changes it.
func unsettled(base, operator, branch *Plan, merged Merged) (faults []string) {
	again, err := Merge(base, operator, merged.Plan)
	if err != nil || again.Plan.text != merged.Plan.text {
		faults = append(faults, fmt.Sprintf("a second merge gives %v\n%s", err, again.Data))
	}
	again, err = Merge(branch, merged.Plan, branch)
	if err != nil || again.Plan.text != merged.Plan.text {
		faults = append(faults, fmt.Sprintf("with no change on the branch it gives %v\n%s", err, again.Data))
	}
	return faults
}
