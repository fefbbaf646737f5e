package plan

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// mutate moves, repeats and drops lines, and splices in syntax.
func mutate(rng *rand.Rand, text string) string {
	bits := []string{
		"[x]", "[ ]", "\n", "\t", "- ", "> ", "```", "<!--", "## ", "|", "\n|-|-|\n", "\r", "true",
		",", ":", "\n===\n", "\xe9", "\u00a0", "{", "&a ", "? ", "\n-\t",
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
			lines[i] = strings.NewReplacer("[ ]", "[x]", "false", "true", "todo", "done").Replace(lines[i])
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
	for _, name := range []string{"p.md", "p.json", "p.yaml"} {
		for range seeds {
			f.Add(name, mutate(rng, samples[name]))
		}
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		if p, err := Parse(name, []byte(text)); err == nil {
			checkEdits(t, p, false)
		}
		before := parse(t, name, samples[name])
		if len(before.Items) == 0 {
			return
		}
		if r, _ := Review(before, []byte(text), Rules{Planner: true}); r.Plan != nil && r.Plan.Done > before.Done {
			t.Errorf("a planner ticked:\n%s", r.Data)
		}
		r, _ := Review(before, []byte(text), Rules{Key: before.Items[1].Key})
		if r.Plan == nil {
			return
		}
		for _, was := range before.Items[2:] {
			if it, ok := r.Plan.Item(was.Key); !ok || it.State != Open || it.Verify != was.Verify {
				t.Errorf("%q became %+v in\n%s", was.Title, it, r.Data)
			}
		}
	})
}
