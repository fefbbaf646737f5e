package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func mergeLane(t *testing.T, base, tip, lane *Plan) *Plan {
	t.Helper()
	merged, err := MergeLane(base, tip, lane)
	if err != nil {
		t.Fatalf("%v\nbase:\n%s\ntip:\n%s\nlane:\n%s", err, base.text, tip.text, lane.text)
	}
	return merged.Plan
}

// laneWork ticks job n or a step of it, and may write a note and add a job.
func laneWork(r *rand.Rand, jobs []job, n int) []job {
	jobs = slices.Clone(jobs)
	i := indexOf(jobs, n)
	if r.IntN(3) > 0 {
		jobs[i] = jobs[i].ticked(true)
	} else if len(jobs[i].steps) > 0 {
		jobs[i].steps = append([]bool{true}, jobs[i].steps[1:]...)
	}
	jobs[i].notes = []string{"the tests pass", fmt.Sprintf("seen n%d.", n)}[:r.IntN(3)]
	if r.IntN(3) == 0 {
		jobs = slices.Insert(jobs, []int{i + 1, len(jobs)}[r.IntN(2)], newJob(100+n))
	}
	return jobs
}

func TestLanesLoseAndDoubleNothingOfThePlan(t *testing.T) {
	forms := maps.Clone(shapes)
	forms["table"] = shape{"p.md", "| Done | Task | Notes |\n|---|---|---|\n", "", "", false, func(k job) string {
		return fmt.Sprintf("| %s | %s | %s |\n", markFor(k.done), k.title, strings.Join(k.notes, ", "))
	}}
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(12) {
				landLanes(t, form, rand.New(rand.NewPCG(seed, 16)))
			}
		})
	}
}

// landLanes has lanes begin at any tip and land in any order. Each tip must read as if they had taken turns.
func landLanes(t *testing.T, form shape, r *rand.Rand) {
	type lane struct {
		n    int
		base *Plan
		jobs []job
	}
	var jobs []job
	for n := range 2 + r.IntN(15) {
		jobs = append(jobs, newJob(n+1))
	}
	waiting := r.Perm(len(jobs))
	tip := parse(t, form.file, form.text(jobs))
	var lanes []lane
	for len(waiting)+len(lanes) > 0 {
		if len(waiting) > 0 && (len(lanes) == 0 || r.IntN(4) > 0) {
			lanes = append(lanes, lane{waiting[0] + 1, tip, laneWork(r, jobs, waiting[0]+1)})
			waiting = waiting[1:]
			continue
		}
		i := r.IntN(len(lanes))
		l := lanes[i]
		lanes = slices.Delete(lanes, i, i+1)
		tip = mergeLane(t, l.base, tip, parse(t, form.file, form.text(l.jobs)))
		jobs[indexOf(jobs, l.n)] = l.jobs[indexOf(l.jobs, l.n)]
		if indexOf(l.jobs, 100+l.n) >= 0 {
			jobs = append(jobs, newJob(100+l.n))
		}
		line := func(k job) int { it, _ := itemOf(tip, k.n); return it.Line*1e6 + strings.Index(tip.text, k.title) }
		slices.SortFunc(jobs, func(a, b job) int { return line(a) - line(b) })
		want := parse(t, form.file, form.text(jobs))
		same := func(a, b *unit) bool { return a.Text == b.Text || (a.entry != nil && sameValue(a.entry, b.entry)) }
		if !slices.EqualFunc(tip.units, want.units, same) {
			t.Fatalf("after job %d:\n%s\nwant:\n%s", l.n, tip.text, want.text)
		}
	}
}

func TestMergeLane(t *testing.T) {
	const epic = `{"id":"e","title":"e","issue_type":"epic","status":"open"}` + "\n"
	const child = `{"id":"%s","status":"%s","dependencies":[{"depends_on_id":"e","type":"parent-child"}]}` + "\n"
	beads := func(a, b string) string { return epic + fmt.Sprintf(child, "a", a) + fmt.Sprintf(child, "b", b) }
	for name, c := range map[string]struct{ file, base, tip, lane, want string }{
		"the last two parts": {"p.md",
			"- [ ] 1. p\n- [ ] 1.1 q\n- [ ] 1.1.1 a\n- [ ] 1.1.2 b\n",
			"- [ ] 1. p\n- [ ] 1.1 q\n- [x] 1.1.1 a\n- [ ] 1.1.2 b\n",
			"- [ ] 1. p\n- [ ] 1.1 q\n- [ ] 1.1.1 a\n- [x] 1.1.2 b\n",
			"- [x] 1. p\n- [x] 1.1 q\n- [x] 1.1.1 a\n- [x] 1.1.2 b\n"},
		"an epic": {"p.jsonl", beads("open", "open"), beads("closed", "open"), beads("open", "closed"),
			strings.Replace(beads("closed", "closed"), "open", "closed", 1)},
		"a tick taken back": {"p.md",
			"- [x] a\n- [ ] b\n", "- [ ] a\n- [ ] b\n", "- [x] a\n- [x] b\n", "- [ ] a\n- [x] b\n"},
		"an entry reopened": {"p.json",
			`[{"id":"a","done":true},{"id":"b","done":false}]`, `[{"id":"a","done":false},{"id":"b","done":false}]`,
			`[{"id":"a","done":true},{"id":"b","done":true}]`, `[{"id":"a","done":false},{"id":"b","done":true}]`},
		"a new verify": {"p.md",
			"- [ ] a\n", "- [ ] a\n  verify: `make`\n", "- [x] a\n", "- [ ] a\n  verify: `make`\n"},
		"one new item twice": {"p.md", "- [ ] a\n", "- [ ] a\n- [ ] n\n", "- [x] a\n- [ ] n\n", "- [x] a\n- [ ] n\n"},
		"one id in Markdown": {"p.md", "- [ ] T1 a\n", "- [ ] T1 a\n- [ ] T2 m\n", "- [x] T1 a\n- [ ] T2 n\n",
			"- [x] T1 a\n- [ ] T2 m\n- [ ] T2 n\n"},
		"one id twice": {"p.json", `[{"id":1}]`, `[{"id":1},{"id":2,"title":"m"}]`,
			`[{"id":1},{"id":2,"title":"n"},{"id":3,"deps":[2]}]`,
			`[{"id":1},{"id":2,"title":"m"},{"id":4,"title":"n"},{"id":3,"deps":[4]}]`},
		"one id in YAML": {"p.yaml", "- id: US-08\n", "- id: US-08\n- id: US-09\n  title: m\n",
			"- id: US-08\n- id: US-09\n  title: n\n",
			"- id: US-08\n- id: US-09\n  title: m\n- id: \"US-10\"\n  title: n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			got := mergeLane(t, parse(t, c.file, c.base), parse(t, c.file, c.tip), parse(t, c.file, c.lane))
			if got.text != c.want {
				t.Errorf("got:\n%s\nwant:\n%s", got.text, c.want)
			}
		})
	}
}

func TestLanesKeepEveryNoteWhole(t *testing.T) {
	notes := []string{"- done\n", "\n## Today\n- done\n", "\n## Today\n- one\n- done\n---\n", "\n```\nok\n```\n"}
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 16))
		tips := []string{"# Progress\n"}
		for range 16 {
			base, tip, note := tips[r.IntN(len(tips))], tips[len(tips)-1], notes[r.IntN(len(notes))]
			got := string(MergeLaneNotes([]byte(base), []byte(tip), []byte(base+note)))
			if got != tip+note {
				t.Fatalf("seed %d: got %q, want %q", seed, got, tip+note)
			}
			tips = append(tips, got)
		}
	}
	for want, c := range map[string][2]string{
		"# Progress\n\n- a\n\n- b\n": {"# Progress\n\n- a\n", "# Progress\n\n- b\n"},
		"- a\r\n\r\n- a\r\n":         {"- a\r\n", "- a\n"},
	} {
		if got := string(MergeLaneNotes(nil, []byte(c[0]), []byte(c[1]))); got != want {
			t.Errorf("with no file before: got %q, want %q", got, want)
		}
	}
}
