package main

import (
	"flag"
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

func TestAResumeTakesTheExceptionsThatARunMayStopFor(t *testing.T) {
	saved, err := policy.Load(policy.Sources{})
	if err != nil {
		t.Fatal(err)
	}
	var typed typedFlags
	set := flag.NewFlagSet("resume", flag.ContinueOnError)
	for _, f := range typed.flags(resumable...) {
		if err := f.Apply(set); err != nil {
			t.Fatal(err)
		}
	}
	if err := set.Parse([]string{"--allow-registries", "--registries=go", "--allow-secrets=a.pem"}); err != nil {
		t.Fatal(err)
	}
	cfg, err := policy.Load(policy.Sources{Saved: &saved, Flags: typed})
	if err != nil || len(cfg.Exceptions()) != 2 || !slices.Equal(cfg.Network.Registries, []string{"go"}) {
		t.Errorf("got %+v and %v, %v", cfg.Exceptions(), cfg.Network.Registries, err)
	}
	forbids := policy.File{Data: []byte("exceptions.allow_registries = false")}
	if _, err := policy.Load(policy.Sources{Saved: &saved, Flags: typed, Machine: forbids}); err == nil {
		t.Error("a resume got what the machine forbids")
	}
}
