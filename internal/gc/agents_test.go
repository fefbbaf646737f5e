package gc

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
	"github.com/ralph-box/ralph-box/sandbox"
)

type fakeKits struct {
	volumes []sandbox.KitVolume
	removed []string
}

func (f *fakeKits) KitVolumes(context.Context, string) ([]sandbox.KitVolume, error) {
	return f.volumes, nil
}

func (f *fakeKits) RemoveKit(v sandbox.KitVolume) error {
	f.removed = append(f.removed, v.Name)
	return nil
}

func TestAnOutdatedAgentAndAHalfFilledVolumeGoAtOnce(t *testing.T) {
	store := recordtest.Bare(t).Store
	const outdated, named = "claude-0.0.1-pinned-00", "claude-0.0.1-named-00"
	cache := filepath.Join(store.CacheDir(), "agents")
	err := os.CopyFS(cache, fstest.MapFS{
		"keeper": {Data: []byte("k")}, "locks/keeper.fill": {},
		"kits/" + outdated + "/old": {}, "kits/" + named + "/whole": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	kits := &fakeKits{volumes: []sandbox.KitVolume{
		{Name: "whole", Content: named}, {Name: "half", Content: named}, {Name: "old", Content: outdated},
		{Name: "odd", Content: "."}, {Name: "odder", Content: "../.."},
	}}
	if _, err := Collect(t.Context(), Options{Store: store, Engine: fakeEngine{}, Kits: kits}); err != nil {
		t.Fatal(err)
	}
	left, _ := filepath.Glob(filepath.Join(cache, "kits", "*"))
	if !slices.Equal(kits.removed, []string{"half", "old"}) || len(left) != 1 || filepath.Base(left[0]) != named {
		t.Errorf("removed %v, and left %v", kits.removed, left)
	}
}
