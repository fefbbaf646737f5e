package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/tail"
)

const (
	maxStderr      = 8 << 10
	writeTimeout   = 10 * time.Minute
	networkTimeout = 10 * time.Minute
	fileTimeout    = time.Hour       // for a git whose input or output is a file, where silence cannot be seen
	writeGrace     = 2 * time.Second // for a write whose caller has been cancelled
)

var (
	silenceTimeout = 10 * time.Minute // for a git that neither reads nor prints

	errStuck = hint.Errorf("see whether the disk or the network share that holds the repository answers",
		"it showed no sign of life for too long, and was ended")
)

// Error is a git command that failed.
type Error struct {
	Command  string // such as "update-ref"
	ExitCode int    // -1 if a signal ended it
	Stderr   string // its last 8 KiB
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: exit status %d", e.Command, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// Is matches [syscall.ENOSPC] and [syscall.EDQUOT] if git reported that the disk or the quota is full.
func (e *Error) Is(target error) bool {
	if target != syscall.ENOSPC && target != syscall.EDQUOT {
		return false
	}
	return strings.Contains(strings.ToLower(e.Stderr), target.Error())
}

func exitedWith(err error, code int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.ExitCode == code
}

func stderrHas(err error, texts ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(e.Stderr, s) })
}

// runner starts git in one repository. Its builder methods return copies.
type runner struct {
	bin     string
	dir     string
	env     []string
	options []string // before the command
	online  bool     // remotes and lazy fetches are allowed
	heapKiB int      // a limit on the heap, on Linux, if not 0
}

func (r runner) withEnv(vars ...string) runner {
	r.env = slices.Concat(r.env, vars)
	return r
}

// withConfig overrides settings, given as alternating keys and values. A key
// that holds "=", which -c would split, needs --config-env: git 2.30 refuses that.
func (r runner) withConfig(pairs ...string) runner {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(pair[0], "=") {
			r.options = slices.Concat(r.options, []string{"-c", pair[0] + "=" + pair[1]})
			continue
		}
		name := "RALPH_BOX_GIT_" + strconv.Itoa(len(r.options))
		r = r.withEnv(name + "=" + pair[1])
		r.options = slices.Concat(r.options, []string{"--config-env=" + pair[0] + "=" + name})
	}
	return r
}

// absolute resolves a path that git printed, and its symlinks.
func (r runner) absolute(name string) (string, error) {
	if !filepath.IsAbs(name) {
		name = r.dir + "/" + name // not cleaned: ".." must apply after a symlink
	}
	return filepath.EvalSymlinks(name)
}

func (r runner) command(ctx context.Context, args []string) *exec.Cmd {
	argv := slices.Concat([]string{r.bin}, fixedOptions, r.options, args)
	if r.heapKiB > 0 && runtime.GOOS == "linux" {
		limited := []string{"/bin/sh", "-c", `ulimit -d "$0" 2>/dev/null; exec "$@"`, strconv.Itoa(r.heapKiB)}
		argv = append(limited, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = r.dir
	cmd.Env = slices.Concat(r.env, fixedEnv)
	if !r.online {
		cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	}
	// A new session is a new process group that has no terminal to prompt at.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// stream runs git with the given input and output, either of which may be nil.
func (r runner) stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	_, fromFile := in.(*os.File)
	_, toFile := out.(*os.File)
	limit := silenceTimeout
	if fromFile || toFile {
		limit = fileTimeout
	}
	watchdog := awake.AfterFunc(limit, func() { cancel(errStuck) })
	defer watchdog.Stop()

	stderr := tail.New(maxStderr)
	cmd := r.command(ctx, args)
	cmd.Stdin = in
	cmd.Stdout = out
	cmd.Stderr = stderr
	if in != nil && !fromFile {
		cmd.Stdin = watchedReader{in, watchdog, limit}
	}
	sink := &watchedWriter{w: out, watchdog: watchdog, limit: limit}
	if out != nil && !toFile {
		cmd.Stdout = sink
	}
	err := cmd.Run()
	if sink.err != nil {
		return sink.err
	}
	return r.failure(ctx, args[0], err, stderr)
}

// output returns what git printed, without the final newline, even on failure.
func (r runner) output(ctx context.Context, args ...string) (string, error) {
	return r.filter(ctx, nil, args...)
}

func (r runner) filter(ctx context.Context, in io.Reader, args ...string) (string, error) {
	var out strings.Builder
	err := r.stream(ctx, in, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// optional is output for the commands that say "none" by exit status 1.
func (r runner) optional(ctx context.Context, args ...string) (string, error) {
	out, err := r.output(ctx, args...)
	if exitedWith(err, 1) {
		return "", nil
	}
	return out, err
}

// write runs a command that must not be cut short. It has no pipe to this process,
// whose death would break it. Soon after ctx ends, it is left to finish alone.
func (r runner) write(ctx context.Context, in *os.File, args ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	log, err := scratchFile("")
	if err != nil {
		return err
	}
	defer log.Close()
	steady, cancel := awake.WithTimeoutCause(context.WithoutCancel(ctx), writeTimeout, errStuck)
	cmd := r.command(steady, args)
	cmd.Stderr = log
	if in != nil {
		cmd.Stdin = in
	}
	stderr := tail.New(maxStderr)
	if err := cmd.Start(); err != nil {
		defer cancel()
		return r.failure(steady, args[0], err, stderr)
	}
	done := make(chan error, 1)
	go func() {
		defer cancel()
		err := cmd.Wait()
		if err != nil {
			_, _ = io.Copy(stderr, io.NewSectionReader(log, 0, 1<<30))
		}
		done <- r.failure(steady, args[0], err, stderr)
	}()
	waiting, stop := awake.Linger(ctx, writeGrace)
	defer stop()
	select {
	case err := <-done:
		return err
	case <-waiting.Done():
		return fmt.Errorf("git %s: %w", args[0], ctx.Err())
	}
}

// pipe feeds what produce writes to consume, and returns the first failure.
func pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	pr, pw, err := os.Pipe()
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		done <- produce(pw)
		pw.Close()
	}()
	err = consume(pr)
	pr.Close()
	produceErr := <-done
	// A consumer that fails closes the pipe, and the signal that then ends the producer is not the cause.
	brokenPipe := err != nil && exitedWith(produceErr, -1)
	if produceErr != nil && !brokenPipe {
		return produceErr
	}
	return err
}

func (r runner) failure(ctx context.Context, command string, err error, stderr *tail.Buffer) error {
	// ErrWaitDelay: git succeeded, and left a daemon such as gpg-agent.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		if cause := context.Cause(ctx); errors.Is(cause, errStuck) || errors.Is(cause, context.DeadlineExceeded) {
			return fmt.Errorf("git %s: %w", command, cause)
		}
		return fmt.Errorf("git %s: %w", command, ctx.Err())
	}
	if _, gone := os.Stat(r.dir); r.dir != "" && errors.Is(gone, fs.ErrNotExist) {
		return hint.Errorf("put it back there; `ralph-box resume` then goes on with a run that this ended",
			"the repository %s has been moved, renamed or deleted", r.dir)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Command: command, ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return fmt.Errorf("git %s: %w", command, err)
}

// scratchFile returns a file with no name, so that no crash can leave it.
func scratchFile(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, "ralph-box-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// watchedWriter remembers a failure, which git would only report as SIGPIPE.
type watchedWriter struct {
	w        io.Writer
	watchdog *awake.Timer
	limit    time.Duration
	err      error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	w.watchdog.Stop() // a slow reader, such as a pager, is not git's silence
	defer w.watchdog.Reset(w.limit)
	n, w.err = w.w.Write(p)
	return n, w.err
}

type watchedReader struct {
	r        io.Reader
	watchdog *awake.Timer
	limit    time.Duration
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.watchdog.Reset(r.limit)
	return r.r.Read(p)
}

func (r runner) isAncestor(ctx context.Context, ancestor, commit ID) (bool, error) {
	if err := checkIDs(ancestor, commit); err != nil {
		return false, err
	}
	_, err := r.output(ctx, "merge-base", "--is-ancestor", string(ancestor), string(commit))
	// An unreadable commit on the way also gives status 1, with a complaint.
	if exitedWith(err, 1) && !stderrHas(err, "error:", "fatal:") {
		return false, nil
	}
	return err == nil, err
}
