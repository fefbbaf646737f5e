package boximage

import (
	"slices"
	"testing"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/project/stack"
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
