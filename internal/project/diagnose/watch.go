package diagnose

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/text/tail"
)

const outputKept = 128 << 10

// Watch follows the output of a line from Announce. It is safe for concurrent use.
type Watch struct {
	line  string
	steps []step

	mu      sync.Mutex
	reached int // from 1; 0 before the first heading
	output  *tail.Buffer
	recent  string // the end of the output, in which a heading may have begun
}

// NewWatch takes the line as it was before Announce.
func NewWatch(line string) *Watch {
	return &Watch{line: line, steps: split(line), output: tail.New(outputKept)}
}

func (w *Watch) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, unwritten := w.recent+string(p), string(p)
	// In `a && b; c`, a step may be passed over.
	for n := w.reached + 1; n <= len(w.steps); n++ {
		if _, after, found := strings.Cut(text, fmt.Sprintf(heading+"\n", n, len(w.steps))); found {
			w.reached, w.output = n, tail.New(outputKept)
			text, unwritten = after, after
		}
	}
	w.recent = text[max(0, len(text)-2*len(heading)):]
	_, _ = io.WriteString(w.output, unwritten) // it never fails
	return len(p), nil
}

// Restart is for a line that is run again.
func (w *Watch) Restart() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reached, w.output, w.recent = 0, tail.New(outputKept), ""
}

// Step is the last step that began.
type Step struct {
	Command    string
	Number, Of int // 0 if Command is the whole line
	Output     string
}

// Last returns the step that the line had reached.
func (w *Watch) Last() Step {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reached == 0 {
		return Step{Command: w.line, Output: w.output.String()}
	}
	s := w.steps[w.reached-1]
	return Step{Command: w.line[s.start:s.end], Number: w.reached, Of: len(w.steps), Output: w.output.String()}
}
