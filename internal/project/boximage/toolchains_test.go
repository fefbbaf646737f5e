package boximage

import (
	"slices"
	"testing"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/project/stack"
	"github.com/ralph-box/ralph-box/policy"
)

func TestConfiguredToolchainsReplaceAddAndRemove(t *testing.T) {
	found := []stack.Toolchain{{Name: "node", Version: "18"}, {Name: "go", Version: "1.25"}, {Name: "ruby"}}
	got := toolchains(found, map[string]string{"node": "22", "rust": "latest", "ruby": "none"})
	want := []images.Toolchain{
		{Name: "go", Version: "1.25"}, {Name: "node", Version: "22"}, {Name: "rust", Version: "latest"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAPinThatTheConfigurationLeftBehindIsNamed(t *testing.T) {
	found := []stack.Toolchain{
		{Name: "node", Version: "24", Why: ".nvmrc pins it", Pinned: true},
		{Name: "python", Version: "3.12", Pinned: true}, {Name: "go", Version: "1.26"},
	}
	var cfg policy.Config
	cfg.Box.Toolchains = map[string]string{"node": "22", "python": "3.12.4", "go": "1.25"}
	if got := overruled(found, cfg); !slices.Equal(got, []string{"toolchains has node 22, not 24 (.nvmrc pins it)"}) {
		t.Errorf("got %q", got)
	}
}
