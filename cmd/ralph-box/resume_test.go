package main

import (
	"slices"
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

func TestEveryLimitIsResumableOrKnownNotToBe(t *testing.T) {
	// These are among the terms that were approved, so a resume must not change them.
	fixed := []string{"target_items", "max_file_size", "max_changed_files"}
	quantities := []string{"N", "H", "T", "USD", "SIZE"}
	for _, s := range policy.Settings() {
		isLimit := s.Group == "Limits" || slices.Contains(quantities, s.Placeholder)
		if isLimit && s.Name != "" && slices.Contains(resumable, s.Key) == slices.Contains(fixed, s.Key) {
			t.Errorf("%s must be either in resumable or in this test's list of fixed limits", s.Key)
		}
	}
}

func TestEveryResumableSettingIsAFlag(t *testing.T) {
	for _, key := range resumable {
		isItsFlag := func(s policy.Setting) bool { return s.Key == key && s.Name != "" }
		if !slices.ContainsFunc(policy.Settings(), isItsFlag) {
			t.Errorf("no flag has the key %s", key)
		}
	}
}
