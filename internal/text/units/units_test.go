package units

import (
	"math/rand/v2"
	"testing"
	"time"
)

func expect[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range append(bad, "", "-1", "NaN", "Inf", "1e3", "0x10",
		"1,5", "1_0", "١٢", "99999999999999999999") {
		if got, err := parse(text); err == nil {
			t.Errorf("%q = %v; want an error", text, got)
		}
	}
}

func TestSpellings(t *testing.T) {
	expect(t, Number, map[string]float64{"010": 10, ".5": 0.5, "2.": 2, "0": 0}, ".", "+1")
	expect(t, Count, map[string]int{"010": 10, "08": 8, "3.0": 3}, "2.5")
	expect(t, Duration, map[string]time.Duration{"90": 90 * time.Second, "010": 10 * time.Second,
		"0.5": time.Second / 2, "1H30m": 90 * time.Minute}, "-5s", "1d", "m")
	expect(t, Size, map[string]int64{"10": 10, "512m": 512 << 20, "4GiB": 4 << 30, "4 GB": 4 << 30, "1.5k": 1536},
		"4x", "g", "99999t")
}

func TestWhatIsFormattedReadsBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		f := r.Float64() * 1e6
		d := time.Duration(r.Int64N(1e4)) * []time.Duration{1, time.Millisecond,
			time.Second, time.Minute, time.Hour}[r.IntN(5)]
		n := r.Int64N(4096) << r.IntN(40)
		if got, err := Number(FormatNumber(f)); err != nil || got != f {
			t.Fatalf("%v came back as %v, %v", f, got, err)
		}
		if got, err := Duration(FormatDuration(d)); err != nil || got != d {
			t.Fatalf("%v came back as %v, %v", d, got, err)
		}
		if got, err := Size(FormatSize(n)); err != nil || got != n {
			t.Fatalf("%v came back as %v, %v", n, got, err)
		}
	}
}
