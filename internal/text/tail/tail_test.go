package tail

import (
	"math/rand/v2"
	"testing"
)

func TestItKeepsExactlyTheEndInBoundedMemory(t *testing.T) {
	const limit = 50
	random := rand.NewChaCha8([32]byte{})
	b, all := New(limit), ""
	for range 500 {
		p := make([]byte, random.Uint64()%(3*limit))
		_, _ = random.Read(p)
		n, err := b.Write(p)
		all += string(p)
		if n != len(p) || err != nil || b.String() != all[max(0, len(all)-limit):] || len(b.data) > 2*limit {
			t.Fatalf("after %d bytes: wrote %d, %v; holds %d bytes, %q", len(all), n, err, len(b.data), b)
		}
	}
}
