package term

import (
	"bytes"
	"sync"
	"time"
)

const (
	feedBurst  = 200 // lines at once
	feedPerSec = 10  // lines a second after that
	feedWidth  = 400 // bytes of a line
)

// Feed shows a stream as quoted lines, and skips lines when it floods.
type Feed struct {
	printer *Printer
	all     bool

	mu      sync.Mutex
	partial []byte
	cut     bool
	budget  float64
	topped  time.Time
	skipped int
}

// Feed returns a Feed for cleaned text. With all, no line is skipped.
func (p *Printer) Feed(all bool) *Feed {
	return &Feed{printer: p, all: all, budget: feedBurst, topped: time.Now()}
}

func (f *Feed) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	f.budget, f.topped = min(feedBurst, f.budget+now.Sub(f.topped).Seconds()*feedPerSec), now
	width := feedWidth
	if f.all {
		width = 1 << 20
	}
	for rest := p; len(rest) > 0; {
		if last := bytes.LastIndexByte(rest, '\n'); f.budget < 1 && !f.all && last >= 0 {
			f.skipped += bytes.Count(rest, []byte("\n"))
			f.partial, f.cut, rest = f.partial[:0], false, rest[last+1:]
		}
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		room := width - len(f.partial)
		f.partial, f.cut, rest = append(f.partial, line[:min(len(line), room)]...), f.cut || len(line) > room, after
		if whole {
			f.show()
		}
	}
	return len(p), nil
}

func (f *Feed) show() {
	if f.skipped > 0 {
		f.printer.Printf(Dim, "  (%d lines not shown)", f.skipped)
	}
	line := string(bytes.ToValidUTF8(f.partial, nil))
	if f.cut {
		line += "…"
	}
	f.printer.Quote(line)
	f.partial, f.cut, f.skipped = f.partial[:0], false, 0
	f.budget--
}

// Close shows a last line that had no end.
func (f *Feed) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.show()
	return nil
}
