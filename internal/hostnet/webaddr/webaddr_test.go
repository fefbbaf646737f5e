package webaddr

import (
	"strings"
	"testing"
)

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"A.test.:443", "[::1]:80", "::ffff:1.2.3.4", "0x7f.1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := ParseTarget(text, 443)
		if err != nil {
			return
		}
		again, err := ParseTarget(first.String(), 1)
		if err != nil || again != first || strings.ContainsFunc(first.Host, unprintable) {
			t.Fatalf("%q gave %v, then %v, %v", text, first, again, err)
		}
	})
}

func unprintable(r rune) bool { return r < ' ' || r > '~' }
