package window

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAMatchIsSeenWholeWhereverItLies(t *testing.T) {
	const word = "match"
	for at := range 40 {
		text := strings.Repeat(".", at) + word + strings.Repeat(".", 40-at)
		seen, lasts := 0, 0
		err := Scan(iotest.HalfReader(strings.NewReader(text)), make([]byte, 16), func(data []byte, last bool) int {
			seen += strings.Count(string(data), word)
			if last {
				lasts++
			}
			return len(word) - 1
		})
		if err != nil || seen != 1 || lasts != 1 {
			t.Errorf("at %d: seen %d times, %d last fills, %v", at, seen, lasts, err)
		}
	}
}

func TestAStreamThatIsCutShortIsAnError(t *testing.T) {
	r := io.MultiReader(strings.NewReader("abc"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := Scan(r, make([]byte, 16), func([]byte, bool) int { return 0 }); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
