package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/text/tail"
)

const (
	tailBytes = 16 << 10
	tailLines = 8
)

var cleaner = clean.New()

// buildLog passes a build's output on, cleaned and without secrets, and remembers how it ended.
type buildLog struct {
	io.WriteCloser
	last *lastOutput
}

func (b *Builder) log(title string, secrets ...string) *buildLog {
	fmt.Fprintln(b.opts.Progress, cleaner.Line(title, 0))
	last := &lastOutput{progress: b.opts.Progress, tail: tail.New(tailBytes)}
	return &buildLog{clean.New(secrets...).Writer(last), last}
}

type lastOutput struct {
	progress io.Writer
	tail     *tail.Buffer
}

// Write never fails: a closed terminal is no reason to lose a build.
func (l *lastOutput) Write(p []byte) (int, error) {
	_, _ = l.tail.Write(p)
	_, _ = l.progress.Write(p)
	return len(p), nil
}

// ending returns the last lines of output, each after a newline.
func (l *buildLog) ending() string {
	var lines []string
	for line := range strings.Lines(l.last.tail.String()) {
		line = cleaner.Line(line, 200)
		if line != "" {
			lines = append(lines, "\n  "+line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "")
}

var (
	bookkeeping = regexp.MustCompile(`^( ---> |Removing intermediate container |Successfully built )`)
	step        = regexp.MustCompile(`^Step \d+/\d+ : `)
	// The classic builder quotes the whole of a failed RUN step.
	failedStep = regexp.MustCompile(`(?s)^The command '.*' returned a non-zero code: (\d+)$`)
)

// abridge drops the classic builder's bookkeeping, and cuts its long step headings.
func abridge(message string) string {
	switch {
	case bookkeeping.MatchString(message):
		return ""
	case step.MatchString(message):
		// Docker sends the heading's line break as a message of its own.
		heading := strings.TrimSuffix(message, "\n")
		return cleaner.Line(heading, 80) + message[len(heading):]
	}
	return message
}

// inert makes an error that quotes a Dockerfile or a registry safe to print.
func inert(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return errors.New(cleaner.Line(failedStep.ReplaceAllString(err.Error(), "a RUN step exited with status $1"), 500))
}

func inertLines(lines []string) []string {
	var cleaned []string
	for _, line := range lines {
		cleaned = append(cleaned, cleaner.Line(line, 0))
	}
	return cleaned
}
