package git

import (
	"errors"
	"os"
	"path/filepath"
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
