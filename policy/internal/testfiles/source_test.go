package testfiles

import (
	"math/rand/v2"
	"testing"
)

// template writes a JavaScript template literal whose substitutions hold what could be taken for its end.
func template(r *rand.Rand, depth int) string {
	text := []string{"", "it's ", `"`, "}", "{", "\\`", `\${`, `\\`, "$", "// ", "\n"}
	code := []string{
		"a", `"` + "`" + `"`, "'`'", `"}"`, "'{'", "f({a: 1})", "a /* ` } */", "a // ` }\n", "/`/.test(a)",
		"a.replace(/[`}]/g, '\\'`')", "a / b", "a.map(x => /`/.test(x))",
	}
	s := "`"
	for range r.IntN(3) {
		s += text[r.IntN(len(text))] + "${"
		if depth > 0 && r.IntN(4) == 0 {
			s += template(r, depth-1) + "}"
		} else {
			s += code[r.IntN(len(code))] + "}"
		}
	}
	return s + text[r.IntN(len(text))] + "`"
}

func TestNoTemplateLiteralHidesTheTestsAfterIt(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	const last = "it('z', () => { z(1) })\n"
	for range 500 {
		first := "it('a', () => { f(" + template(r, 2) + ") })\n"
		short, long := files{"a.test.js": first}, files{"a.test.js": first + last}
		if got := outcome(t, long, short); got != "deleted" {
			t.Fatalf("deleting a test after %q: got %q", first, got)
		}
		if got := outcome(t, files{"a.test.js": last}, long); got != "" {
			t.Fatalf("adding %q: got %q", first, got)
		}
	}
}
