package loop

import (
	"io"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/tail"
)

const journalTail = 6 << 10 // of a check's output, for the journal and the next prompt

// output takes a command's two streams, cleans each, and keeps their end.
type output struct {
	stdout, stderr io.Writer
	tail           *tail.Buffer
	closers        []io.Closer
}

// newOutput also writes to log, if there is one, and to the terminal if live.
func (r *run) newOutput(log *record.Log, live bool) *output {
	o := &output{tail: tail.New(2 * journalTail)}
	stream := func() io.Writer {
		sinks := []io.Writer{o.tail}
		if log != nil {
			sinks = append(sinks, log)
		}
		var closers []io.Closer
		if live {
			feed := r.out.Feed(r.cfg.Invocation.Verbose)
			sinks, closers = append(sinks, feed), []io.Closer{feed}
		}
		cleaned := r.cleaner.Writer(io.MultiWriter(sinks...))
		o.closers = append(append(o.closers, cleaned), closers...)
		return cleaned
	}
	o.stdout, o.stderr = stream(), stream()
	return o
}

// close flushes the streams. It may be called again.
func (o *output) close() {
	for _, c := range o.closers {
		c.Close()
	}
	o.closers = nil
}

// end returns at most the last n bytes, from the start of a line if one begins in them.
func (o *output) end(n int) string { return lastBytes(o.tail.String(), n) }

func lastBytes(text string, n int) string {
	if len(text) > n {
		text = text[len(text)-n:]
		if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
			text = rest
		}
	}
	return strings.ToValidUTF8(strings.TrimRight(text, "\n"), "")
}

func lastLines(text string, n int) string {
	lines := strings.Split(lastBytes(text, 2<<10), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// openLog starts a log and makes it the current one.
func (r *run) openLog(name string) (*record.Log, error) {
	log, err := r.rec.OpenLog(name)
	if err != nil {
		return nil, end(Error, "free some space, then `ralph-box resume`", "cannot write the run's log: %w", err)
	}
	_ = r.rec.PointAt(name) // a convenience
	r.status.note(func(s *record.Status) { s.LogFile = r.rec.Path(name) })
	return log, nil
}
