package clean

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func expectOf(t *testing.T, clean func(string) string, cases []pair) {
	t.Helper()
	for _, p := range cases {
		if got := clean(p.in); got != p.want {
			t.Errorf("%q: got %q, want %q", p.in, got, p.want)
		}
	}
}

func expectOfBoth(t *testing.T, cases []pair) {
	t.Helper()
	expectOf(t, cleaner.Message, cases)
	expectOf(t, cleaner.Markdown, cases)
}

func TestOrdinaryProseIsUntouched(t *testing.T) {
	const s = "Fix the parser\n\nNote: see #12, a prefix #3 or a@b.example; 1 < 2 && [docs](docs/a.md).\n\n```go\n" +
		"x := y[0]\n```"
	expectOfBoth(t, []pair{{s, s}})
}

func TestClosingKeywordsAreBroken(t *testing.T) {
	expectOfBoth(t, []pair{
		{"Fixes #1, closes: #2", "Fixes (ref) #1, closes (ref): #2"},
		{"RESOLVED a/b#3", "RESOLVED (ref) a/b#3"},
		{"_fix_\nGH-4", "_fix (ref)_\nGH-4"},
		{"Closing issue https://h.invalid/a/b/-/issues/5", "Closing (ref) issue https://h.invalid/a/b/-/issues/5"},
		{"fi\u200bxes \\#6", "fixes (ref) \\#6"},
	})
}

func TestMentionsAreBroken(t *testing.T) {
	expectOfBoth(t, []pair{{"@a (@org/team) _@b_ @@c", "@ a (@ org/team) _@ b_ @@ c"}})
	expectOf(t, cleaner.Markdown, []pair{{"&#64;a &commat;b", "& #64;a & commat;b"}})
}

func TestAScopedPackageStaysExactOnlyWhereItIsSurelyCode(t *testing.T) {
	for _, s := range []string{
		"- `@types/node ^20 (package.json)` (pass 1)", "`\n- **Check:** `npm test -w @a/b`",
		"- `x`: moved to `packages/@a/b`",
	} {
		expectOf(t, cleaner.Markdown, []pair{{s, s}})
	}
	for _, s := range []string{
		"- `@user`", "- @a/b `x`", "- `x` @a/b `y`", "- \\`@a/b`", "- ``@a/b`", "- `@a/b``", "- `@a/b", "`\n`@a/b`",
		"`\n    - `@a/b`", "- [a](`) `@a/b`", "- http://h.invalid/` @a/b`", "- `x|@a/b` | y\n  -|-",
	} {
		expectOf(t, cleaner.Markdown, []pair{{s, strings.ReplaceAll(s, "@", "@ ")}})
	}
	expectOf(t, cleaner.Message, []pair{{"- `@a/b`", "- `@ a/b`"}})
}

func TestSkipCIMarksAreBroken(t *testing.T) {
	expectOfBoth(t, []pair{
		{"a [skip ci] [CI SKIP] [no ci] [skip actions] [skip-ci] ***NO_CI***",
			"a (skip ci) (CI SKIP) (no ci) (skip actions) (skip-ci) ***NO CI***"},
		{"a\n\n\nskip-checks: true", "a"},
	})
}

func TestForgedTrailersAreDropped(t *testing.T) {
	expectOfBoth(t, []pair{
		{"a\n\nRalph-Run: 1\n ralph-pass : 2\nSigned-off-by: x\rCo-\x1b[mAuthored-By: y\nkept", "a\n\nkept"},
		{"a Ralph-Run: 1", "a Ralph Run: 1"},
	})
}

func TestAMessageCannotHideTheCallersTrailers(t *testing.T) {
	for _, in := range []string{
		"a\n---\nb", "a\n\n# ------------------------ >8 ------------------------\nb", "a\n\nRalph-Run: forged\n--- x",
	} {
		git := exec.Command("git", "interpret-trailers", "--parse")
		git.Dir, git.Env = t.TempDir(), []string{"GIT_CONFIG_NOSYSTEM=1"}
		git.Stdin = strings.NewReader(cleaner.Message(in) + "\n\nRalph-Run: real\n")
		if out, err := git.Output(); err != nil || string(out) != "Ralph-Run: real\n" {
			t.Errorf("%q: git reads %q, %v", in, out, err)
		}
	}
}

func TestImagesAndHTMLAreBroken(t *testing.T) {
	expectOf(t, cleaner.Markdown, []pair{
		{"![a](https://h.invalid/a.png) ![b][c]", "! [a](https://h.invalid/a.png) ! [b][c]"},
		{"`<img src=x>` <!-- </details>", "`< img src=x>` < !-- < /details>"},
		{"[c]: https://h.invalid 'unseen'", "[c] : https://h.invalid 'unseen'"},
		{"/merge\n/usr/bin", "/ merge\n/usr/bin"},
	})
}

func TestAnOpenFenceCannotSwallowTheReport(t *testing.T) {
	expectOf(t, cleaner.Markdown, []pair{{"a\n```\nb", "a\n` ``\nb"}, {"~~~~\nb\n~~~", "~ ~ ~~\nb\n~ ~~"}})
}

func TestDeepNestingIsNotParsed(t *testing.T) {
	if !leavesFenceOpen("```\n```\n" + strings.Repeat("- ", 100) + "x") {
		t.Error("it was parsed")
	}
}

func TestFindSecrets(t *testing.T) {
	// The tokens are put together here, so that no scanner finds one in this file.
	random := strings.Repeat("Qz7Rk2Vb5Wn3Tp6M", 8)
	for token, kind := range map[string]string{
		"sk-ant-" + "api03-" + random[:93]:                  "Anthropic key",
		"sk-" + "proj-" + random[:60]:                       "OpenAI key",
		"AI" + "za" + random[:35]:                           "Google API key",
		"AK" + "IA" + strings.ToUpper(random[:16]):          "AWS access key",
		"gh" + "p_" + random[:36]:                           "GitHub token",
		"gl" + "pat-" + random[:20]:                         "GitLab token",
		"xo" + "xb-1827-" + random[:24]:                     "Slack token",
		"np" + "m_" + random[:36]:                           "npm token",
		"-----BEGIN RSA PRIVATE" + " KEY-----\r\n" + random: "private key",
		"-----BEGIN PRIVATE" + ` KEY-----\n` + random:       "private key",
	} {
		got := FindSecrets([]byte("one\nkey = \"" + token + "\"\n"))
		if want := []Finding{{kind, 2}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	for _, text := range []string{
		"AKIAIOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36), "sk-ant-api03-your-key-goes-here-and-is-very-long",
		"task-" + random[:48], "sha512-" + random, `password = os.Getenv("PASSWORD")`,
		`const header = "-----BEGIN PRIVATE KEY-----"`, "-----BEGIN PUBLIC KEY-----\n" + random,
	} {
		if got := FindSecrets([]byte(text)); len(got) > 0 {
			t.Errorf("false alarm on %q: %v", text, got)
		}
	}
}

func TestFingerprint(t *testing.T) {
	for _, same := range [][2]string{
		{"--- FAIL: TestA (0.01s)\nFAIL\tp\t1.2s\nok q (cached)",
			"--- FAIL: TestA (12.50s)\nFAIL\tp\t1m3.5s\nok q 0.1s"},
		{"2026-01-02T03:04:05.678Z boom", "2026-11-12T13:14:15+01:00 boom"},
		{"Mon Jan  2 03:04:05 2026 boom", "Tue Feb 10 13:14:15 2026 boom"},
		{"open /tmp/TestA123/001/a: denied", "open /var/x/TestA9/001/a: denied"},
		{"goroutine 7 f(0xc000012345) +0x1d", "goroutine 19 f(0xc0000abcde) +0x2f"},
		{"dial 127.0.0.1:4312: refused", "dial [::1]:51: refused"},
		{"no tmpab3_x9qz, 1 failed in 0.3 seconds", "\x1b[31mno tmpzzk1m2n3, 1 failed in 12 seconds"},
		{"  duration_ms: 1.52", "  duration_ms: 20.1"},
	} {
		if Fingerprint(same[0]) != Fingerprint(same[1]) {
			t.Errorf("these differ: %q", same)
		}
	}
	for _, differ := range [][2]string{
		{"FAIL: TestA", "FAIL: TestB"}, {"got 3, want 4", "got 5, want 4"}, {"3 failed", "2 failed"},
		{"./a.go:3: undefined: x", "./a.go:3: undefined: y"},
		{"src/a.ts: error", "src/b.ts: error"}, {"got 0x1f", "got 0x20"},
	} {
		if Fingerprint(differ[0]) == Fingerprint(differ[1]) {
			t.Errorf("these are the same: %q", differ)
		}
	}
}
