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

	mu       sync.Mutex
	partial  []byte    // the line so far
	cut      bool      // that line was too long, and has lost its end
	budget   float64   // how many lines may be shown now
	toppedUp time.Time // when the budget last grew
	skipped  int       // lines dropped since the last one shown
}

// Feed returns a Feed for cleaned text. With all, no line is skipped.
func (p *Printer) Feed(all bool) *Feed {
	return &Feed{printer: p, all: all, budget: feedBurst, toppedUp: time.Now()}
}

func (f *Feed) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	f.budget = min(feedBurst, f.budget+now.Sub(f.toppedUp).Seconds()*feedPerSec)
	f.toppedUp = now
	width := feedWidth
	if f.all {
		width = 1 << 20
	}
	for rest := p; len(rest) > 0; {
		flooded := f.budget < 1 && !f.all
		if last := bytes.LastIndexByte(rest, '\n'); flooded && last >= 0 {
			f.skipped += bytes.Count(rest, []byte("\n"))
			f.startLine()
			rest = rest[last+1:]
		}
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		room := width - len(f.partial)
		f.partial = append(f.partial, line[:min(len(line), room)]...)
		f.cut = f.cut || len(line) > room
		rest = after
		if whole {
			f.show()
		}
	}
	return len(p), nil
}

func (f *Feed) startLine() {
	f.partial = f.partial[:0]
	f.cut = false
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
	f.startLine()
	f.skipped = 0
	f.budget--
}

// Close shows a last line that had no end.
func (f *Feed) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.show()
	return nil
}
