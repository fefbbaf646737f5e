package clean

import (
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	shapedToken = "gh" + "p_Qz7Rk2Vb5Wn3Tp6MQz7Rk2Vb5Wn3Tp6MQz7R"
	keyLine     = "Qz7Rk2Vb5Wn3Tp6M+z7Rk2Vb5Wn3Tp6M/z7Rk2Vb5Wn3Tp6MQz7Rk2Vb5Wn3Tp6M"
	keyOpening  = "-----BEGIN RSA " + "PRIVATE KEY-----"
	keyClosing  = "-----END RSA PRIVATE KEY-----"
)

func TestLogsHideTokensAndKeysByShape(t *testing.T) {
	far := strings.Repeat(". ", longestKeyGap)
	for text, want := range map[string]string{
		"a=" + shapedToken + ";":       "a=" + Redacted + ";",
		"AKIA" + "IOSFODNN7EXAMPLE gh": "AKIA" + "IOSFODNN7EXAMPLE gh",
		keyOpening + "\n" + keyLine + "\n2\t" + keyLine + "\n" + keyClosing + " " + keyLine: keyOpening +
			"\n" + Redacted + "\n2\t" +
			Redacted + "\n" + keyClosing + " " + keyLine,
		keyOpening + far + keyLine:    keyOpening + far + keyLine,
		keyLine:                       Redacted,
		strings.Repeat("0123abcd", 8): strings.Repeat("0123abcd", 8),
	} {
		if got := ForLogs().Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func inPieces(text string, size int) string {
	var out strings.Builder
	w := ForLogs().Writer(&out)
	for ; text != ""; text = text[min(size, len(text)):] {
		_, _ = w.Write([]byte(text[:min(size, len(text))]))
	}
	_ = w.Close()
	return out.String()
}

func TestHidingByShapeDoesNotDependOnTheWrites(t *testing.T) {
	parts := []string{
		shapedToken + " ", keyOpening + "\n" + keyLine + "\n", keyClosing, " ", "\n", "gh", "sk-", "word", `\n`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text string
		for range 12 {
			text += parts[random.IntN(len(parts))]
		}
		got := inPieces(text, 1+random.IntN(50))
		if got != inPieces(text, len(text)) || strings.Contains(got, "Qz7Rk2") {
			t.Fatalf("%q became %q", text, got)
		}
	}
}

func FuzzForLogs(f *testing.F) {
	f.Add("before", "after", uint8(1))
	f.Fuzz(func(t *testing.T, before, after string, size uint8) {
		text := ForLogs().Text(before) + "\n" + shapedToken + "\n" + after
		if got := inPieces(text, 1+int(size)); strings.Contains(got, "\n"+shapedToken+"\n") {
			t.Errorf("%q became %q", text, got)
		}
	})
}
