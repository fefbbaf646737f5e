package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestOnlyAGitThatFallsSilentIsEnded(t *testing.T) {
	defer func(was time.Duration) { silenceTimeout = was }(silenceTimeout)
	silenceTimeout = 2 * time.Second
	dir := t.TempDir()
	r := runner{bin: filepath.Join(dir, "git"), dir: dir, env: []string{"PATH=" + os.Getenv("PATH")}}
	const script = "#!/bin/sh\nfor i in 1 2 3 4 5 6; do sleep 0.5; printf $i; done; exec sleep 9999\n"
	if err := os.WriteFile(r.bin, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	if out, err := r.output(t.Context(), "status"); out != "123456" || !errors.Is(err, errStuck) {
		t.Errorf("it printed %q, and ended with %v", out, err)
	}
	objects, err := r.catFile(t.Context(), "--batch")
	if err == nil {
		_, err = objects.ask("HEAD")
	}
	if !errors.Is(err, errStuck) {
		t.Errorf("a question that has no answer ended with %v", err)
	}
}

func TestAnErrorMatchesOnlyTheFullDiskThatGitReported(t *testing.T) {
	for stderr, want := range map[string]error{
		"fatal: write error: No space left on device":       syscall.ENOSPC,
		"fatal: unable to write: " + syscall.EDQUOT.Error(): syscall.EDQUOT,
		"fatal: unable to write: Permission denied":         nil,
	} {
		err := fmt.Errorf("landing: %w", &Error{Command: "update-ref", ExitCode: 128, Stderr: stderr})
		for _, target := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EACCES} {
			equal(t, errors.Is(err, target), errors.Is(want, target))
		}
	}
}
