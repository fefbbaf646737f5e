package watch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	mobyterm "github.com/moby/term"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const (
	refresh       = 500 * time.Millisecond
	refreshRecent = 20 // refreshes between looks at the other runs

	// The alternate screen, with no cursor and no wrapping, and back.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// DisplayOf says how to draw on a stream.
func DisplayOf(out io.Writer, getenv func(string) string) Display {
	f, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(f) || getenv("TERM") == "dumb" {
		return Display{}
	}
	columns, _ := size(f)
	return Display{Columns: columns, Terminal: true, Colour: term.UseColour(out, getenv)}
}

func size(f *os.File) (columns, rows int) {
	if s, err := mobyterm.GetWinsize(f.Fd()); err == nil && s.Width > 0 && s.Height > 0 {
		return int(s.Width), int(s.Height)
	}
	return 80, 24
}

// Watch follows a run until it ends or the user quits: as a dashboard at a
// terminal, else as a line for each change. It reports whether the run ended.
func Watch(
	ctx context.Context, store record.Store, run record.Run, in io.Reader, out io.Writer, d Display,
) (ended bool, err error) {
	if screen, isFile := out.(*os.File); isFile && d.Terminal {
		return dashboard(ctx, store, run, in, screen, d)
	}
	last := ""
	for {
		v, err := glance(store, run)
		if err != nil || !v.Status.Status.Live() {
			return err == nil, err
		}
		if news := v.news(); news != last {
			last = news
			now := v.Now.Format(time.TimeOnly)
			if _, err := fmt.Fprintf(out, "%s %s; %s\n", now, news, report.Spend(v.Status)); err != nil {
				return false, err
			}
		}
		if !pause(ctx, refresh) {
			return false, nil
		}
	}
}

func (v View) news() string {
	s := v.Status
	text := strings.TrimSpace(string(s.Status)+" "+v.waiting()) + "; pass " + v.pass()
	if v.hasLanes() {
		text += fmt.Sprintf("; %d of %d lanes busy", len(s.Tasks), s.Lanes)
	} else if s.CurrentTask != nil {
		text += "; " + report.ItemName(s.CurrentTask.ID, s.CurrentTask.Title)
	}
	if s.TotalTasks > 0 {
		text += "; " + term.Count(s.RemainingTasks, "item", "items") + " left"
	}
	return plain.Line(text, 500)
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func dashboard(
	ctx context.Context, store record.Store, run record.Run, in io.Reader, screen *os.File, d Display,
) (ended bool, err error) {
	v, err := Look(store, run)
	if err != nil || !v.Status.Status.Live() {
		return err == nil, err
	}
	ctx, quit := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer quit()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	typed := make(chan string, 16)
	if keys, isFile := in.(*os.File); isFile && term.IsTerminal(keys) {
		before, err := mobyterm.MakeRaw(keys.Fd())
		if err != nil {
			return false, err
		}
		defer func() { _ = mobyterm.RestoreTerminal(keys.Fd(), before) }() // fails only if the terminal is gone
		go readKeys(keys, typed, quit)
	}
	fmt.Fprint(screen, enterScreen)
	defer fmt.Fprint(screen, leaveScreen)

	ticks := time.NewTicker(refresh)
	defer ticks.Stop()
	var shown []string
	for n := 1; v.Status.Status.Live(); n++ {
		var rows int
		d.Columns, rows = size(screen)
		if frame := v.frame(d, rows); !slices.Equal(frame, shown) {
			if _, err := io.WriteString(screen, paint(frame, shown)); err != nil {
				return false, err
			}
			shown = frame
		}
		select {
		case <-ctx.Done():
			return false, nil
		case <-resized:
			shown = nil
			continue
		case keys := <-typed:
			v.follow(run, choose(v.chosen, v.Status.Lanes, keys))
			continue
		case <-ticks.C:
		}
		chosen := v.chosen
		if n%refreshRecent == 0 {
			v, err = Look(store, run)
		} else {
			recent := v.Recent
			v, err = glance(store, run)
			v.Recent = recent
		}
		if err != nil {
			return false, err
		}
		if chosen > 0 {
			v.follow(run, chosen)
		}
	}
	return true, nil
}

// paint redraws the rows that differ.
func paint(frame, shown []string) string {
	var b strings.Builder
	for i, row := range frame {
		if len(shown) != len(frame) || shown[i] != row {
			fmt.Fprintf(&b, "\x1b[%d;1H\x1b[2K%s", i+1, row)
		}
	}
	return b.String()
}

// readKeys blocks in a read, so it lasts until a key that quits, or the process's end.
func readKeys(keys io.Reader, to chan<- string, quit func()) {
	defer quit()
	typed := make([]byte, 64)
	for {
		n, err := keys.Read(typed)
		if err != nil || strings.ContainsAny(string(typed[:n]), "qQ\x03\x04") {
			return
		}
		select {
		case to <- string(typed[:n]):
		default: // the dashboard is behind, or gone
		}
	}
}
