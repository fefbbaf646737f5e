package supply

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox"
)

func TestEachPlatformGetsItsOwnBuild(t *testing.T) {
	glibc := func(version string) sandbox.Libc { return sandbox.Libc{Glibc: version} }
	musl := sandbox.Libc{Musl: true}
	for _, c := range []struct {
		program string
		on      platform
		want    string // the start of the package's name, or of the refusal
	}{
		{"claude", platform{"amd64", glibc("2.26")}, "@anthropic-ai/claude-code-linux-x64@"},
		{"claude", platform{"arm64", glibc("2.41")}, "@anthropic-ai/claude-code-linux-arm64@"},
		{"claude", platform{"amd64", musl}, "@anthropic-ai/claude-code-linux-x64-musl@"},
		{"claude", platform{"arm64", musl}, "@anthropic-ai/claude-code-linux-arm64-musl@"},
		{"claude", platform{"amd64", glibc("2.9")}, "claude needs glibc 2.26"},
		{"claude", platform{"amd64", sandbox.Libc{}}, "claude needs glibc 2.26"},
		{"claude", platform{"s390x", glibc("2.36")}, "claude can be supplied on amd64 and arm64"},
		{"codex", platform{"amd64", sandbox.Libc{}}, "@openai/codex@" + releases["codex"] + "-linux-x64"},
		{"codex", platform{"arm64", musl}, "@openai/codex@" + releases["codex"] + "-linux-arm64"},
		{"gemini", platform{"arm64", musl}, "@google/gemini-cli@"},
		{"opencode", platform{"amd64", glibc("2.17")}, "opencode-linux-x64-baseline@"},
		{"opencode", platform{"amd64", musl}, "opencode-linux-x64-musl@"},
		{"opencode", platform{"arm64", glibc("2.36")}, "opencode-linux-arm64@"},
	} {
		r, err := recipeFor(Want{Program: c.program}, c.on)
		if err != nil {
			if !strings.HasPrefix(err.Error(), c.want) || hint.Fix(err) == "" {
				t.Errorf("%s with %s: %v", c.program, c.on, err)
			}
		} else if !strings.HasPrefix(r.archives[0].String(), c.want) || !r.pinned() || !pinnedIDs()[r.id()] {
			t.Errorf("%s with %s: %+v", c.program, c.on, r)
		}
	}
}

func TestGeminiBringsANodeWhereThatRuns(t *testing.T) {
	for libc, own := range map[sandbox.Libc]bool{{Glibc: "2.28"}: true, {Glibc: "2.27"}: false, {Musl: true}: false} {
		r, err := recipeFor(Want{Program: "gemini"}, platform{"amd64", libc})
		if err != nil || own != (r.node != imageNode) || own != (len(r.archives) > 1) {
			t.Errorf("%+v: %+v, %v", libc, r, err)
		}
	}
}

func TestOnlyAnExactVersionIsTaken(t *testing.T) {
	for version, exact := range map[string]bool{
		"": true, "2.1.0": true, "0.5.0-preview.3": true,
		"latest": false, "^2.1.0": false, "2.1": false, "v2.1.0": false, "2.1.0/../x": false, "2.1.0\n": false,
	} {
		if err := checkVersion(Want{"claude", version}); exact != (err == nil) {
			t.Errorf("%q: %v", version, err)
		}
	}
}
