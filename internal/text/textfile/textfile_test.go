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
		"\xef\xbb\xbf\xef\xbb\xbfa":     "a",
		"\xff\xfea\x00\x3d\xd8\x00\xde": "a😀",
		"\xfe\xff\x00a":                 "a",
		"a\x00 \x00\x00\x4e\n\x00":      "a 一\n",
		"\x00a\x00\n":                   "a\n",
		"caf\xe9":                       "caf\xe9",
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
		"one\ntwo\x00three!":            "line 2 has a NUL",
	} {
		if _, _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q): %v, want %q", data, err, want)
		}
	}
}

func TestReadable(t *testing.T) {
	if got := Readable("caf\xe9 \x93é\x94"); got != "café “é”" {
		t.Errorf("got %q", got)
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
		if err == nil && (!bytes.Equal(enc.Encode(text), data) || !utf8.ValidString(Readable(text))) {
			t.Errorf("%q came back as %q", data, enc.Encode(text))
		}
	})
}
