package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

const tokenLine = "key = ghp" + "_u8Jzde0IgxLd6GncfBAepfJBd0Kh8oOOL8dK\n"

func TestNoticesComeWorstFirstWithACountOfTheRest(t *testing.T) {
	base := repoFiles{"a/moved_test.go": goTests("TestMoved:m()")}
	edits := repoFiles{
		"a/moved_test.go": removed, "a/to_test.go": base["a/moved_test.go"], "conftest.py": "x",
		"y/package.json": `{"scripts": {"postinstall": "x"}}`, "z.txt": tokenLine,
	}
	for i := range 130 {
		p := fmt.Sprintf("b/f%d_test.go", i)
		base[p] = goTests(fmt.Sprintf("TestN%d:a()", i))
		edits[p] = goTests(fmt.Sprintf("TestN%d:b()", i))
	}
	flags := judged(t, policy.GateRules{}, base, edits).Flags
	var kinds []policy.NoticeKind
	for _, n := range flags {
		kinds = append(kinds, n.Kind)
	}
	want := []policy.NoticeKind{
		policy.NoticeSecret, policy.NoticeInstall, policy.NoticeRunnerConfig,
		policy.NoticeTestEdited, policy.NoticeTestMoved,
	}
	if got := slices.Compact(kinds); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	if rest := flags[len(flags)-2]; len(flags) != 105 || rest.Detail != "and 30 more" {
		t.Errorf("got %d notices, and %+v", len(flags), rest)
	}
}

func TestOldSecretsCannotCrowdOutANewOneInSilence(t *testing.T) {
	base := repoFiles{"a": tokenLine}
	edits := repoFiles{"a": strings.Repeat(tokenLine, 10_000), "b": "other " + tokenLine}
	flags := judged(t, policy.GateRules{}, base, edits).Flags
	if len(flags) != 1 || flags[0].Kind != policy.NoticeSecret {
		t.Errorf("got %+v", flags)
	}
}
