package term

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var screenCases = map[string]string{
	"plain é 世\r\n\t\b":                      "plain é 世\r\n\t\b",
	"\x1b[1;31mred\x1b[0m\x1b[2J\x1b[?1049h": "\x1b[1;31mred\x1b[0m\x1b[2J\x1b[?1049h",
	"a\x1b]52;c;c2VjcmV0\ab":                 "ab", // the clipboard
	"a\x1b]0;title\x1b\\b":                   "ab",
	"a\x1bP$qm\x1b\\b":                       "ab",
	"a\x1b[6n\x1b[c\x1b[21t\x1bZ\x05b":       "ab", // each asks for an answer
	"a\x1b[?1000h\x1bcb":                     "ab",
	"a\u009b6n\u202eb":                       "a6nb",
	"caf\xe9 au lait\xe2\x82!":               "caf au lait!",
	"\x1b[\x1b[6n6n":                         "6n",
	"\x1b]never ended\nnext":                 "next",
}

func throughScreen(text string, piece int) string {
	var out strings.Builder
	for s := Screen(&out); text != ""; text = text[min(piece, len(text)):] {
		_, _ = s.Write([]byte(text[:min(piece, len(text))]))
	}
	return out.String()
}

func TestAScreenPassesOnlyDrawing(t *testing.T) {
	for text, want := range screenCases {
		if got := throughScreen(text, len(text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzScreen(f *testing.F) {
	for text := range screenCases {
		f.Add(text, uint8(0))
	}
	// No string, report (n, c, t, x), or private mode but the listed ones.
	harmless := regexp.MustCompile("\x1b(\\[[0-9;:]*[@-Z`dfmrsu]|" +
		"\\[(4|\\?(1|7|12|25|47|1047|1049|2004)(;(1|7|12|25))*)[hl]|[78=>DEM]|[()][0B])|[\a\b\t\n\r]")
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		shown := throughScreen(text, len(text))
		if pieces := throughScreen(text, int(piece)+1); pieces != shown {
			t.Errorf("in pieces %q, whole %q", pieces, shown)
		}
		if again := throughScreen(shown, len(shown)); again != shown {
			t.Errorf("once %q, twice %q", shown, again)
		}
		if !utf8.ValidString(shown) || strings.ContainsFunc(harmless.ReplaceAllString(shown, ""), unicode.IsControl) {
			t.Errorf("shown: %q", shown)
		}
	})
}
