package textfile

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                              "",
		"é\r\n":                         "é\r\n",
		"\xef\xbb\xbfa":                 "a",
		"\xef\xbb\xbf":                  "",
		"\xff\xfea\x00\x3d\xd8\x00\xde": "a😀",
		"\xfe\xff\x00a":                 "a",
		"\xff\xfe\xfd\xff":              "\uFFFD",
		"caf\xe9 \x93a\x94":             "café “a”",
	} {
		got, enc, err := Decode([]byte(data))
		if err != nil || got != want || string(enc.Encode(got)) != data {
			t.Errorf("Decode(%q) = %q, %v; encodes as %q", data, got, err, enc.Encode(got))
		}
	}
}

func TestDecodeRefusesWhatIsNotText(t *testing.T) {
	for data, want := range map[string]string{
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
		"\xff\xfea":                     "half a character",
		"\xff\xfe\x3d\xd8a\x00":         "damaged",
		"a\x00\n\x00":                   "UTF-16 with no byte order mark",
		"\x00a\x00\n":                   "UTF-16 with no byte order mark",
		"\xef\xbb\xbf\xef\xbb\xbfa":     "more than one byte order mark",
		"\xff\xfe\xff\xfea\x00":         "more than one byte order mark",
		"\xef\xbb\xbfa\ncaf\xe9":        "line 2 has a damaged UTF-8 character",
		"✅\ncaf\xe9":                    "line 2 is not UTF-8",
		"a\n\x81":                       "line 2 has a damaged Windows-1252 character",
		"one\ntwo\x00three!":            "line 2 has a NUL",
	} {
		if _, _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q): %v, want %q", data, err, want)
		}
	}
}

func TestWindows1252StaysInItsEncoding(t *testing.T) {
	if got := string(Windows1252.Encode("é → €")); got != "\xe9 ? \x80" {
		t.Errorf("got %q", got)
	}
	if Windows1252.Holds("→") || !Windows1252.Holds("é?") || !utf16Big.Holds("→") {
		t.Error("Holds disagrees with Encode")
	}
}

func TestByMark(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "a": "a", "caf\xe9": "caf\xe9", "\uFEFFa": "a", "\xff\xfea\x00": "a", "\xfe\xff\x00a\x00": "a\uFFFD",
	} {
		if got := string(ByMark([]byte(data))); got != want {
			t.Errorf("%q: got %q", data, got)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		data := make([]byte, rng.IntN(9))
		for i := range data {
			data[i] = "\x00\x00a\n\xff\xfe\xd8\xdc"[rng.IntN(8)]
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, enc, err := Decode(data)
		if err == nil && (!bytes.Equal(enc.Encode(text), data) || !utf8.ValidString(text)) {
			t.Errorf("%q came back as %q", data, enc.Encode(text))
		}
	})
}
