package agents

import "testing"

func TestACopyOfALoginIsKnownByItsName(t *testing.T) {
	for name, want := range map[string]bool{
		"/h/.claude.json.backup": true, "/h/.codex/auth.json.bak": true, "/h/.claude/projects.md": false,
	} {
		if got := (Logins{}).Hold(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
