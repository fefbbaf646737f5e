package plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// wavesOf is each wave's items by the one-letter word in their titles.
func wavesOf(o Overlap, lanes int) string {
	var all []string
	for _, wave := range o.Waves(lanes, nil) {
		var names string
		for _, item := range wave {
			words := strings.Fields(item.Title)
			names += words[slices.IndexFunc(words, func(w string) bool { return len(w) == 1 && w >= "a" })]
		}
		all = append(all, names)
	}
	return strings.Join(all, " ")
}

func boxes(titles ...string) string { return "- [ ] " + strings.Join(titles, "\n- [ ] ") + "\n" }

func TestMarksSayWhatOverlaps(t *testing.T) {
	const bead = `{"id":"x-%s","title":"%[1]s","issue_type":"task"%s}` + "\n"
	for _, c := range []struct {
		file, text, want string
		marked           bool
	}{
		{"p.md", boxes("a", "b", "c"), "a b c", false},
		{"p.md", boxes("Press [P] for a", "Type b List[P]", "[P]ause c"), "a b c", false},
		{"p.md", boxes("[P] a", "b [P]", "**[P]** c", "T4 [US1] [P] d", "`[P]` e"), "abcd e", true},
		{"p.md", boxes("T1 a", "T2 [P] b", "T3 [P] c", "T4 d (depends on T2)", "T5 [P] e"), "a bc d e", true},
		{"p.md", boxes("T1 [P] a", "T2 [P] b (depends on T1)", "T3 [P] c"), "ac b", true},
		{"p.md", "## Phase 1\n" + boxes("[P] a", "[P] b") + "## Phase 2\n" + boxes("[P] c"), "ab c", true},
		{"p.md", "## One [P]\n" + boxes("a", "b") + "### In\n" + boxes("c") + "## Two\n" + boxes("d"), "abc d", true},
		{"p.md", "## [P] One\n" + boxes("a", "b") + "## Phase 2 [P]: Two\n" + boxes("c", "d"), "ab cd", true},
		{"p.md", "### Task 1: a [P]\n### Task 2 [P]: b\n- [ ] x\n### [P] Task 3: c\n### Task 4: d\n", "abc d", true},
		{"p.md", boxes("1. p", "1.1 [P] a", "1.2 [P] b", "2. q", "2.1 [P] c", "3. d"), "abc d", true},
		{"p.md", boxes("1. [P] c\n  Join them.", "1.1 [P] a", "1.2 [P] b"), "ab c", true},
		{"p.md", boxes("a\n  parallel_group: 1", "b\n  Parallel group: 1", "c\n  parallel_group: 2"), "ab c", true},
		{"p.md", boxes("T1 a", "T2 b\n  depends on: none", "T3 c\n  depends on: T1", "T4 d"), "ab c d", true},
		{"p.md", boxes("T1 a", "T2 b\n  depends on: the shop", "T3 c\n  Requires: Go"), "a b c", false},
		{"p.md", boxes("T1 a", "T2 b", "T3 c\n  depends on: T1"), "a b c", false},
		{"p.yaml", "tasks:\n- {title: a, parallel_group: 0}\n- {title: b, parallel_group: 0}\n" +
			"- {title: c, parallel_group: 1}\n- {title: d, parallel_group: 1}\n", "a b cd", true},
		{"p.json", `[{"id":1,"title":"a","dependencies":[]},{"id":2,"title":"b","dependencies":[3]},` +
			`{"id":3,"title":"c","dependencies":[]},{"id":4,"title":"d"}]`, "ac b d", true},
		{"p.jsonl", fmt.Sprintf(bead, "a", "") + fmt.Sprintf(bead, "b", "") +
			fmt.Sprintf(bead, "c", `,"dependencies":[{"depends_on_id":"x-a","type":"blocks"}]`), "ab c", true},
	} {
		p := parse(t, c.file, c.text)
		if got := wavesOf(p.Overlap(nil), 4); got != c.want || p.Marked() != c.marked || p.Unread != nil {
			t.Errorf("got %q, marked %t, unread %v; want %q, of:\n%s", got, p.Marked(), p.Unread, c.want, c.text)
		}
	}
}

func TestAHeadingWithTheTagAndNoItemIsNamed(t *testing.T) {
	if p := parse(t, "p.md", "## [P] Build the cart\n\n## Rest\n\n- [ ] a\n"); !slices.Equal(p.Unread, []int{1}) {
		t.Errorf("unread: %v", p.Unread)
	}
}

func TestAFlatMarkedListFillsEveryLane(t *testing.T) {
	var text string
	for n := range 48 {
		text += boxes(fmt.Sprint("[P] item ", n))
	}
	if waves := parse(t, "p.md", text).Overlap(nil).Waves(16, nil); len(waves) != 3 || len(waves[2]) != 16 {
		t.Errorf("%d waves", len(waves))
	}
}

func TestABusyItemHoldsBothWays(t *testing.T) {
	p := parse(t, "p.md", "- [ ] T1 [P] a\n- [x] T2 [P] b\n- [ ] T3 [P] c (depends on T2)\n- [ ] T4 d\n")
	key := func(i int) string { return p.Items[i].Key }
	for _, c := range []struct {
		item, busy int
		want       bool
	}{{2, 0, true}, {2, 1, false}, {0, 1, true}, {0, 3, false}, {3, 0, false}, {0, 0, false}} {
		noneOpen := func(string) bool { return false }
		if p.Overlap(nil).MayStart(key(c.item), []string{key(c.busy)}, noneOpen) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestAnOldAnswerKeepsNewAndMovedItemsApart(t *testing.T) {
	needs, err := parse(t, "p.md", boxes("a", "b", "c", "d")).ReadOrder("1: none\n2: 1\n3: none\n4: none")
	stored, _ := json.Marshal(needs)
	needs = nil
	if err != nil || json.Unmarshal(stored, &needs) != nil {
		t.Fatal(err, string(stored))
	}
	for want, titles := range map[string][]string{
		"acd b": {"a", "b", "c", "d"}, "bc a": {"b", "a", "c"}, "a n cd": {"a", "n", "c", "d"}, "bc": {"b", "c"},
	} {
		if got := wavesOf(parse(t, "p.md", boxes(titles...)).Overlap(needs), 4); got != want {
			t.Errorf("%v: got %q, want %q", titles, got, want)
		}
	}
}

// randomPlan has marks, phases, priorities, parts, states and dependencies, which may point forward.
func randomPlan(r *rand.Rand) string {
	n := 2 + r.IntN(14)
	tags, fields, rank := r.IntN(2) == 0, r.IntN(3), r.Perm(n)
	var b strings.Builder
	for i := range n {
		if r.IntN(6) == 0 {
			fmt.Fprintf(&b, "\n## Phase %d\n\n", i)
		}
		fmt.Fprintf(&b, "- [%c] %d. job", "      x~!"[r.IntN(9)], i+1)
		b.WriteString([]string{"", "", "", " [high]", " [low]"}[r.IntN(5)])
		if tags && r.IntN(4) > 0 {
			b.WriteString(" [P]")
		}
		b.WriteString("\n")
		if j := r.IntN(n); r.IntN(2) < fields && rank[j] < rank[i] {
			fmt.Fprintf(&b, "  depends on: %d\n", j+1)
		} else if fields == 2 {
			b.WriteString("  depends on: none\n")
		}
		if r.IntN(6) == 0 {
			fmt.Fprintf(&b, "- [ ] %d.1 part\n- [ ] %[1]d.2 part\n", i+1)
		}
	}
	return b.String()
}

func randomNeeds(r *rand.Rand, p *Plan) Needs {
	needs := Needs{}
	for range r.IntN(2) * 3 * len(p.Items) {
		other := []string{"gone", allEarlier, p.Items[r.IntN(len(p.Items))].Key}[min(2, r.IntN(8))]
		needs[p.Items[r.IntN(len(p.Items))].Key] = []string{other}
	}
	return needs
}

func TestLanesNeverDeadlockOrBreakADependency(t *testing.T) {
	overlaps := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 16))
		p := parse(t, "p.md", randomPlan(r))
		needs := randomNeeds(r, p)
		checkWaves(t, p, needs, 1+r.IntN(4))
		var busy []string
		aside := map[string]bool{}
		open := func(key string) bool { return !aside[key] && !p.byKey[key].State.Finished() }
		for {
			o := p.Overlap(needs)
			serial, more := p.Next(func(it Item) bool { return open(it.Key) })
			if len(busy) == 0 && !more {
				break
			}
			if len(busy) == 0 && !o.MayStart(serial.Key, nil, open) {
				t.Fatalf("seed %d: %q may not start in:\n%s", seed, serial.Title, p.text)
			}
			next, found := p.Next(func(it Item) bool { return open(it.Key) && o.MayStart(it.Key, busy, open) })
			if found && (len(busy) == 0 || r.IntN(4) > 0) {
				for _, key := range busy {
					overlaps++
					if u := p.byKey[next.Key]; u.stage != p.byKey[key].stage || slices.Contains(u.waits, p.byKey[key]) {
						t.Fatalf("seed %d: %q starts beside %q in:\n%s", seed, next.Title, p.byKey[key].Title, p.text)
					}
				}
				busy = append(busy, next.Key)
				continue
			}
			i := r.IntN(len(busy))
			key := busy[i]
			switch {
			case p.byKey[key].State == Done:
				busy = slices.Delete(busy, i, i+1)
			case r.IntN(6) == 0:
				aside[key] = true
				for _, it := range p.Dependants(key) {
					aside[it.Key] = true
				}
				busy = slices.Delete(busy, i, i+1)
			default: // it stays busy, as under review
				data, err := p.Tick(key)
				if err != nil {
					t.Fatal(err)
				}
				p = parse(t, p.name, string(data))
			}
		}
	}
	if overlaps < 100 {
		t.Errorf("only %d items overlapped", overlaps)
	}
}

// checkWaves holds Waves to MayStart, and to having each item once.
func checkWaves(t *testing.T, p *Plan, needs Needs, lanes int) {
	t.Helper()
	o := p.Overlap(needs)
	done := map[string]bool{}
	open := func(key string) bool { return !done[key] }
	for _, wave := range o.Waves(lanes, nil) {
		var busy []string
		for _, it := range wave {
			if done[it.Key] || len(busy) == lanes || !o.MayStart(it.Key, busy, open) {
				t.Fatalf("%q is in the wrong wave of:\n%s", it.Title, p.text)
			}
			busy = append(busy, it.Key)
		}
		for _, key := range busy {
			done[key] = true
		}
	}
	if len(done) != len(p.asked()) {
		t.Fatalf("the waves have %d items of:\n%s", len(done), p.text)
	}
}

func TestAMarkedHeadingIsTickedAndKeepsItsKey(t *testing.T) {
	for _, heading := range []string{"Task 1: a [P]", "[P] Task 1: a", "Task 1 [P]: a", "[ ] Task 1: a [P]"} {
		p := parse(t, "p.md", "### "+heading+"\n\nDo it.\n")
		key := p.Items[0].Key
		data, err := p.Tick(key)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Review(p, data, Rules{Key: key})
		if err != nil || !got.Done || !got.Plan.Marked() {
			t.Errorf("%q: %v, %+v", heading, err, got)
		}
	}
}
