package sandbox

import (
	"errors"
	"syscall"
	"testing"
)

func TestAFullDiskIsRecognisedInWhatTheEngineAndTheGuestReport(t *testing.T) {
	for text, full := range map[string]bool{"write x: No space left on device": true, "permission denied": false} {
		fromEngine := failed(t.Context(), "saving", errors.New("Error response from daemon: "+text))
		for _, err := range []error{fromEngine, refusal(text), &died{exitState{complaint: text}}} {
			if errors.Is(err, syscall.ENOSPC) != full || errors.Is(err, syscall.EDQUOT) {
				t.Errorf("%T with %q is taken for the wrong error", err, text)
			}
		}
	}
}
