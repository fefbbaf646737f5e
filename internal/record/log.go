package record

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/text/tail"
)

// A log takes its first logHead bytes as they come. Of the rest, it takes the
// last logTail of each section.
const (
	logHead = 4 << 20
	logTail = 64 << 10

	requestsSize = 32 << 20 // of egress.jsonl
)

// Log is a log file of bounded size. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	file    *Lines
	room    int64
	skipped int64
	end     *tail.Buffer
}

// OpenLog opens a log, to go on from its end. RunLog has no sections, and its
// end matters most, so it is rolled over instead.
func (w *Writer) OpenLog(name string) (*Log, error) {
	rollAt := int64(math.MaxInt64)
	head := int64(logHead)
	if name == RunLog {
		rollAt = logHead
		head = math.MaxInt64
	}
	f, err := openLines(w.Path(name), rollAt)
	if err != nil {
		return nil, err
	}
	return &Log{file: f, room: head - f.size, end: tail.New(logTail)}, nil
}

// OpenAppend opens a file of lines, such as EgressFile, to go on from its end.
func (w *Writer) OpenAppend(name string) (*Lines, error) {
	return openLines(w.Path(name), requestsSize)
}

// Write takes cleaned text. It reports no error: a run does not fail for its log.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.room -= int64(len(p))
	if l.room >= 0 {
		_, _ = l.file.Write(p)
		return len(p), nil
	}
	if l.skipped == 0 {
		fmt.Fprint(l.file, "\n[the log is full; the end of this part will follow]\n")
	}
	l.skipped += int64(len(p))
	return l.end.Write(p)
}

// Section starts a part of the log under a heading.
func (l *Log) Section(title string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	fmt.Fprintf(l.file, "\n== %s\n", title)
}

func (l *Log) flush() {
	end := l.end.String()
	if l.skipped > int64(len(end)) {
		_, end, _ = strings.Cut(end, "\n") // text is cleaned by the line, so half a line may not be safe
		fmt.Fprintf(l.file, "\n[%d bytes left out]\n", l.skipped-int64(len(end)))
	}
	_, _ = l.file.Write([]byte(end))
	l.skipped = 0
	l.end = tail.New(logTail)
}

// Close writes the end of what was held back.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	return l.file.Close()
}
