package gate

import (
	"slices"
	"strings"
	"testing"
)

func TestASecretAcrossTwoReadsIsSeen(t *testing.T) {
	for before := 64 << 10; before < 64<<10+8; before++ {
		found, err := foundIn(strings.NewReader(strings.Repeat("x", before)+"secret"), []string{"secret", "other"})
		if err != nil || !slices.Equal(found, []string{"secret"}) {
			t.Errorf("after %d bytes: got %q, %v", before, found, err)
		}
	}
}
