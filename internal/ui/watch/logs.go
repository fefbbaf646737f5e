package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
)

// ErrNoLog means that the run has not written the log that was asked for.
var ErrNoLog = errors.New("no such log")

// Logs says which of a run's logs to show. The zero value is the current or
// last pass's, else the prepare log. A run on lanes has no one pass to follow,
// so there it is record.RunLog that is followed.
type Logs struct {
	Only   string // one log, such as record.RunLog
	All    bool   // every log but record.RunLog, in order
	Item   *Item  // every pass of one item
	Follow bool   // and what comes later, until the run ends
}

// listLogs returns the prepare log, the passes' by number, then any others by name.
func listLogs(run record.Run) (ordered, others []string) {
	entries, _ := os.ReadDir(run.Path("log")) // without the folder there are no logs
	var passes []int
	for _, e := range entries {
		name := "log/" + e.Name()
		var n int
		_, err := fmt.Sscanf(e.Name(), "pass-%d.txt", &n)
		switch {
		case err == nil && name == record.PassLog(n):
			passes = append(passes, n)
		case name == record.PrepareLog:
			ordered = append(ordered, name)
		case name != record.RunLog && path.Ext(name) == ".txt":
			others = append(others, name)
		}
	}
	slices.Sort(passes)
	for _, n := range passes {
		ordered = append(ordered, record.PassLog(n))
	}
	return ordered, others
}

func currentLog(run record.Run) string {
	if ordered, _ := listLogs(run); len(ordered) > 0 {
		return ordered[len(ordered)-1]
	}
	return record.PrepareLog
}

// Copy writes the logs to w, cleaned. Where there can be several, each has a heading.
func (l Logs) Copy(ctx context.Context, w io.Writer, run record.Run) error {
	c := copier{run: run, out: plain.Writer(w), read: map[string]int64{}, files: map[string]fs.FileInfo{}}
	status, _ := run.Status() // logs can be read without it
	onLanes := status.Lanes > 1
	switch {
	case l.Only != "" || l.All || l.Item != nil:
	case !l.Follow:
		l.Only = currentLog(run)
	case onLanes:
		l.Only = record.RunLog
	default:
		c.skipEarlier()
	}
	c.headings = l.Only == ""
	isOver := superseded
	if onLanes {
		isOver = journaled
	}
	for {
		// Asked before the copy, so that the last lines are not missed.
		more := l.Follow && run.Alive() && !isOver(run, l.Only)
		names, err := l.names(run)
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := c.copy(name); err != nil {
				return err
			}
		}
		if !more || !pause(ctx, 200*time.Millisecond) {
			break
		}
	}
	if len(c.read) == 0 {
		return ErrNoLog
	}
	return c.out.Close()
}

func (l Logs) names(run record.Run) ([]string, error) {
	switch {
	case l.Item != nil:
		return l.Item.logs(run)
	case l.Only != "":
		return []string{l.Only}, nil
	}
	return slices.Concat(listLogs(run)), nil
}

// journaled reports whether name is the log of a pass that has ended.
func journaled(run record.Run, name string) bool {
	if name == "" || name == record.RunLog {
		return false
	}
	passes, _ := run.Journal() // without it, the log is followed until the run ends
	return slices.ContainsFunc(passes, func(p record.Pass) bool { return record.PassLog(p.Iteration) == name })
}

// superseded reports whether name is the log of a pass that another has followed.
func superseded(run record.Run, name string) bool {
	ordered, _ := listLogs(run)
	at := slices.Index(ordered, name)
	return at >= 0 && at < len(ordered)-1
}

type copier struct {
	run      record.Run
	out      io.WriteCloser
	headings bool
	read     map[string]int64
	files    map[string]fs.FileInfo // what each name led to when it was read
	last     string                 // the log that was last written from
}

// skipEarlier marks what is in the logs before the current one as read.
func (c *copier) skipEarlier() {
	ordered, _ := listLogs(c.run)
	for _, name := range ordered[:max(0, len(ordered)-1)] {
		if info, err := os.Stat(c.run.Path(name)); err == nil {
			c.read[name] = info.Size()
		}
	}
}

// copy writes what a log has gained, part of which may have been rolled over.
func (c *copier) copy(name string) error {
	info, err := os.Stat(c.run.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if known := c.files[name]; !os.SameFile(known, info) {
		if older, err := os.Stat(c.run.Path(name + record.Older)); err == nil {
			if !os.SameFile(known, older) {
				c.read[name] = 0
			}
			if err := c.copyFrom(name, name+record.Older, older); err != nil {
				return err
			}
			c.read[name] = 0
		}
	}
	c.files[name] = info
	return c.copyFrom(name, name, info)
}

func (c *copier) copyFrom(name, file string, info fs.FileInfo) error {
	from := c.read[name]
	if info.Size() <= from {
		c.read[name] = info.Size()
		return nil
	}
	f, err := os.Open(c.run.Path(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || !os.SameFile(opened, info) {
		return err // rolled over just now, which the next look will see
	}
	if c.headings && name != c.last {
		gap := "\n"
		if c.last == "" {
			gap = ""
		}
		fmt.Fprintf(c.out, "%s==> %s <==\n", gap, strings.TrimSuffix(path.Base(name), ".txt"))
	}
	c.last = name
	c.read[name] = info.Size()
	_, err = io.Copy(c.out, io.NewSectionReader(f, from, info.Size()-from))
	return err
}
