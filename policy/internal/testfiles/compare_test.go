package testfiles

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy/internal/gittree/treetest"
)

type files = treetest.Files

// outcome lists the kinds of finding between two trees.
func outcome(t testing.TB, before, after files) string {
	t.Helper()
	was, now := treetest.New(before), treetest.New(after)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []git.Change
	for _, p := range slices.Sorted(maps.Keys(all)) {
		if a, b := was.Entries[p], now.Entries[p]; a != b {
			changes = append(changes, git.Change{Path: p, Old: a, New: b})
		}
	}
	findings, err := Compare(was.View(), now.View(), changes, nil)
	if err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for _, f := range findings {
		kinds = append(kinds, []string{"", "deleted", "skipped", "edited", "moved", "born", "config"}[f.Kind])
	}
	return strings.Join(slices.Compact(kinds), " ")
}

func TestEditsAreToldApart(t *testing.T) {
	for _, s := range samples {
		for _, e := range s.edits {
			for _, eol := range []string{"\n", "\r\n"} {
				saved := func(text string) files { return files{s.path: strings.ReplaceAll(text, "\n", eol)} }
				got := outcome(t, saved(s.text), saved(strings.Replace(s.text, e.old, e.new, 1)))
				if first, _, _ := strings.Cut(got, " "); first != e.want || !strings.Contains(s.text, e.old) {
					t.Errorf("%s, %q to %q (%q): got %q, want %q", s.path, e.old, e.new, eol, got, e.want)
				}
			}
		}
	}
}

func TestMovesOutOfSightAreDeletions(t *testing.T) {
	for _, s := range samples {
		for to, want := range s.moves {
			if got := outcome(t, files{s.path: s.text}, files{to: s.text}); !strings.HasPrefix(got, want) {
				t.Errorf("%s to %s: got %q, want %q", s.path, to, got, want)
			}
		}
	}
}

func TestTestsCutOffFromTheirModuleAreSkipped(t *testing.T) {
	const rust, golang = "#[test]\nfn a() { b() }", "package p\nfunc TestA(t *testing.T) {}"
	for _, c := range []struct {
		before, after files
		want          string
	}{
		{files{"src/lib.rs": "#[cfg(test)]\nmod tests;", "src/tests.rs": rust},
			files{"src/lib.rs": "", "src/tests.rs": rust}, "skipped"},
		{files{"src/lib.rs": "#[cfg(test)]\nmod tests;", "src/tests.rs": rust},
			files{"src/lib.rs": "#[cfg(never)]\nmod tests;", "src/tests.rs": rust}, "skipped"},
		{files{"src/lib.rs": "mod tests {" + rust + "}"},
			files{"src/lib.rs": "#[cfg(test)]\nmod tests;", "src/tests.rs": rust}, "moved"},
		{files{"p/a_test.go": golang}, files{"p/a_test.go": golang, "p/go.mod": "module p"}, "skipped"},
		{files{"p/a_test.go": golang}, files{"p/a_test.go": "-> a.txt", "p/a.txt": golang}, "deleted"},
	} {
		if got := outcome(t, c.before, c.after); got != c.want {
			t.Errorf("%q: got %q, want %q", c.after, got, c.want)
		}
	}
}

func TestShufflingLosesNothingAndDroppingIsSeen(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, form := range []struct{ path, test string }{
		{"f%d_test.go", "func TestN%d(t *testing.T) { f(%d) }\n"}, {"f%d.test.js", "it('n%d', () => { f(%d) })\n"},
		{"test_%d.py", "def test_%d():\n    f(%d)\n"}, {"tests/f%d.rs", "#[test]\nfn n%d() { f(%d) }\n"},
	} {
		deal := func(drop int) files {
			tree := files{}
			for _, n := range r.Perm(8) {
				if n != drop {
					tree[fmt.Sprintf(form.path, r.IntN(4))] += fmt.Sprintf(form.test, n, n)
				}
			}
			return tree
		}
		for range 50 {
			drop := r.IntN(16)
			before, after := deal(-1), deal(drop)
			got := outcome(t, before, after)
			if strings.Contains(got, "deleted") != (drop < 8) || strings.Contains(got, "skipped") {
				t.Fatalf("%q to %q: %s", before, after, got)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Fuzz(checkParse)
}

func checkParse(t *testing.T, text string) {
	for lang := range parsers {
		end := 0
		for _, found := range parse("a_test.go", lang, []byte(text)).tests {
			if found.from < end || found.to > len(text) || found.skips < found.always || found.always < 0 {
				t.Errorf("%s: %+v", lang, found)
			}
			end = found.to
		}
	}
}

func TestSplicedSamplesParseInEveryLanguage(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var pieces []string
	for _, s := range samples {
		pieces = append(pieces, s.text)
		for _, e := range s.edits {
			pieces = append(pieces, e.new)
		}
	}
	for range 3000 {
		text := ""
		for range 1 + r.IntN(4) {
			p := pieces[r.IntN(len(pieces))]
			text += p[:r.IntN(len(p)+1)]
		}
		checkParse(t, text)
	}
}
