package progress

import (
	"io"
	"sync"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/tail"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/stop"
)

// outputKept is how much of a command's output goes to the journal and the next prompt.
const outputKept = 6 << 10

// Log is one log of a run's record. It takes cleaned text.
type Log interface {
	io.WriteCloser
	Section(title string)
}

// NoLog keeps nothing.
type NoLog struct{}

func (NoLog) Write(p []byte) (int, error) { return len(p), nil }

// Section does nothing.
func (NoLog) Section(string) {}

// Close does nothing.
func (NoLog) Close() error { return nil }

// OpenLog starts a log, and makes it the one that `ralph-box logs` follows.
func (r *Reporter) OpenLog(name string) (Log, error) {
	log, err := r.OpenSideLog(name)
	if err != nil || r.record == nil {
		return log, err
	}
	_ = r.record.PointAt(name) // a convenience
	r.Status.Note(func(s *record.Status) { s.LogFile = r.record.Path(name) })
	return log, nil
}

// OpenSideLog starts a log that nothing points at. A Reporter with no record keeps none.
func (r *Reporter) OpenSideLog(name string) (Log, error) {
	if r.record == nil {
		return NoLog{}, nil
	}
	log, err := r.record.OpenLog(name)
	if err != nil {
		return nil, stop.WriteFailed("write the run's log", err)
	}
	return log, nil
}

// LazyLog is a side log that is opened when it is first written to. One that cannot be opened keeps nothing.
func (r *Reporter) LazyLog(name string) Log { return &lazyLog{reporter: r, name: name} }

type lazyLog struct {
	reporter *Reporter
	name     string
	once     sync.Once
	log      Log
}

func (l *lazyLog) open() Log {
	l.once.Do(func() {
		var err error
		l.log, err = l.reporter.OpenSideLog(l.name)
		if err != nil {
			l.log = NoLog{}
		}
	})
	return l.log
}

func (l *lazyLog) Write(p []byte) (int, error) { return l.open().Write(p) }
func (l *lazyLog) Section(title string)        { l.open().Section(title) }

func (l *lazyLog) Close() error {
	l.once.Do(func() { l.log = NoLog{} })
	return l.log.Close()
}

// OpenRunLog copies all later lines of the terminal to the record.
func (r *Reporter) OpenRunLog() error {
	log, err := r.record.OpenLog(record.RunLog)
	if err != nil {
		return err
	}
	r.runLog = log
	r.Out.CopyTo(log)
	return nil
}

// CloseRunLog ends the copy.
func (r *Reporter) CloseRunLog() {
	r.Out.CopyTo(nil)
	if r.runLog != nil {
		r.runLog.Close()
	}
}

// Output takes a command's two streams, cleans each, and keeps their end.
type Output struct {
	Stdout, Stderr io.Writer

	tail    *tail.Buffer
	closers []io.Closer
}

// NewOutput returns an Output that writes to log and, if live, to the terminal.
func (r *Reporter) NewOutput(log Log, live bool) *Output {
	o := &Output{tail: tail.New(2 * outputKept)}
	stream := func() io.Writer {
		sinks := []io.Writer{o.tail, log}
		var feeds []io.Closer
		if live {
			feed := r.Out.Feed(r.verbose)
			sinks = append(sinks, feed)
			feeds = append(feeds, feed)
		}
		cleaned := r.filter.Stream(io.MultiWriter(sinks...))
		o.closers = append(o.closers, cleaned) // first, since it flushes into the feed
		o.closers = append(o.closers, feeds...)
		return cleaned
	}
	o.Stdout = stream()
	o.Stderr = stream()
	return o
}

// Close flushes the streams. It may be called again.
func (o *Output) Close() {
	for _, c := range o.closers {
		c.Close()
	}
	o.closers = nil
}

// End returns the last few kilobytes of both streams, cleaned.
func (o *Output) End() string { return phrase.LastBytes(o.tail.String(), outputKept) }
