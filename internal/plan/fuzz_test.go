package plan

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// mutate moves, repeats and drops lines, and splices in syntax.
func mutate(rng *rand.Rand, text string) string {
	bits := []string{
		"[x]", "[ ]", "\n", "\t", "- ", "> ", "```", "<!--", "## ", "|", "\n|-|-|\n", "\r", "true",
		",", ":", "\n===\n", "\xe9", "\u00a0", "{", "&a ", "? ", "\n-\t",
		" [x]", "* ", "[P] ", " ✅", "\nStatus: done\n", "\n```md\n", "\n```sh\n", "\nVerify:\n", " (depends on T1-T3)",
		"\n## Optional\n", "\n## Success criteria\n", "\n- [x] 3.1 x\n", "\nDepends on: phases 1 to #\n",
	}
	for range 1 + rng.IntN(4) {
		lines := strings.SplitAfter(text, "\n")
		i, j, at := rng.IntN(len(lines)), rng.IntN(len(lines)), rng.IntN(len(text)+1)
		switch rng.IntN(5) {
		case 0:
			lines[i], lines[j] = lines[j], lines[i]
		case 1:
			lines[i] = lines[j]
		case 2:
			lines[i] = strings.NewReplacer("[ ]", "[x]", "false", "true", "todo", "done",
				"open", "closed", "pending", "done").Replace(lines[i])
		default:
			lines = []string{text[:at], bits[rng.IntN(len(bits))], text[at:]}
		}
		text = strings.Join(lines, "")
	}
	return text
}

// FuzzReview checks that no bytes panic, and that an accepted pass leaves every other open item open.
func FuzzReview(f *testing.F) {
	seeds := 150
	if testing.Short() {
		seeds = 30
	}
	rng := rand.New(rand.NewPCG(1, 2))
	all := maps.Clone(samples)
	maps.Copy(all, toolSamples)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		for range seeds {
			f.Add(name, mutate(rng, all[name]))
		}
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		if p, err := Parse(name, []byte(text)); err == nil {
			checkEdits(t, p, false)
		}
		before := parse(t, name, all[name])
		if len(before.Items) == 0 {
			return
		}
		if r, _ := Review(before, []byte(text), Rules{Planner: true}); r.Plan != nil && r.Plan.Done > before.Done {
			t.Errorf("a planner ticked:\n%s", r.Data)
		}
		own, _ := before.Next(nil)
		r, _ := Review(before, []byte(text), Rules{Key: own.Key, Finished: len(text)%2 == 0})
		if r.Plan == nil {
			return
		}
		for _, was := range before.Items {
			if was.Key == own.Key || was.State.Finished() {
				continue
			}
			if it, ok := r.Plan.Item(was.Key); !ok || it.State != was.State || it.Verify != was.Verify {
				t.Errorf("%q became %+v in\n%s", was.Title, it, r.Data)
			}
		}
	})
}
