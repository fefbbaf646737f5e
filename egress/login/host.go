package login

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

// usualTimeLimit leaves time to unlock a password manager.
const usualTimeLimit = 2 * time.Minute

// Host is the machine on which commands run.
type Host struct {
	Env environ.List
	// Repository may be a stranger's, so nothing in it is run. It is "" outside one.
	Repository string

	timeLimit time.Duration // 0 is the usual one
}

// Get returns a variable's value, less the white space around it.
func (h Host) Get(name string) string { return strings.TrimSpace(h.Env.Get(name)) }

// First returns the value of the first of these variables that is set, and its name.
func (h Host) First(names ...string) (value, name string) {
	for _, name := range names {
		if value := h.Get(name); value != "" {
			return value, name
		}
	}
	return "", ""
}

var (
	// ErrNotInstalled marks a program that is not on the PATH.
	ErrNotInstalled = errors.New("is not on the PATH")
	// ErrOffline marks a command that failed for want of a network, which time may cure.
	ErrOffline = errors.New("it could not reach its server")

	// How Python, in which the clouds' CLIs are written, and curl say so.
	offlineWords = regexp.MustCompile(`(?i)could not connect to|connect timeout on|read timeout on|` +
		`max retries exceeded|failed to establish a new connection|name resolution|network is unreachable|` +
		`could not resolve host|connection (reset|aborted)`)
)

// Run runs a program of the host's, away from the repository and with a time limit, and returns what it printed.
func (h Host) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	folders := h.safePath()
	file, err := h.find(program, folders)
	if err != nil {
		return nil, err
	}
	limit := usualTimeLimit
	if h.timeLimit > 0 {
		limit = h.timeLimit
	}
	limited, cancel := awake.WithTimeout(ctx, limit)
	defer cancel()
	stdout, stderr := &head{room: maxOutput + 1}, &head{room: 4 << 10}
	cmd := exec.CommandContext(limited, file, args...)
	cmd.Env = append(slices.Clone(h.Env), "PATH="+strings.Join(folders, string(os.PathListSeparator)), "PWD=/")
	cmd.Dir = "/"
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second
	err = cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) { // it may leave an agent of its own running
		return stdout.data, nil
	}
	words := clean.ForLogs(string(stdout.data)).Line(string(stderr.data), 0)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("it did not end within %s", limit)
	case offlineWords.MatchString(words):
		err = ErrOffline
	}
	if words == "" {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %s", err, words)
}

// safePath is the PATH less its relative folders and those in the repository. It is never empty,
// which a shell would take for the current folder.
func (h Host) safePath() []string {
	unsafe := func(folder string) bool { return !filepath.IsAbs(folder) || h.inRepository(folder) }
	folders := slices.DeleteFunc(filepath.SplitList(h.Env.Get("PATH")), unsafe)
	if len(folders) == 0 {
		return []string{"/usr/bin", "/bin"}
	}
	return folders
}

func (h Host) find(program string, folders []string) (string, error) {
	if filepath.IsAbs(program) {
		return program, nil
	}
	for _, folder := range folders {
		if file, err := exec.LookPath(filepath.Join(folder, program)); err == nil && !h.inRepository(file) {
			return file, nil
		}
	}
	return "", fmt.Errorf("%s %w", program, ErrNotInstalled)
}

func (h Host) inRepository(name string) bool { return h.Repository != "" && Within(h.Repository, name) }

// Within reports whether name is folder or lies under it, as it is written or through links.
func Within(folder, name string) bool {
	under := func(folder, name string) bool {
		rest, err := filepath.Rel(folder, name)
		return err == nil && filepath.IsLocal(rest)
	}
	return under(folder, name) || under(resolved(folder), resolved(name))
}

func resolved(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}

// head keeps the start of what is written to it.
type head struct {
	data []byte
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), h.room-len(h.data))]...)
	return len(p), nil
}
