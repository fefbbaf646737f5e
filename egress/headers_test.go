package egress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func routeWithHeaders(text string) Route {
	route, _ := find(Anthropic, "ANTHROPIC_API_KEY="+realKey, headersVariable+"="+text)
	return route
}

func TestTheOperatorsHeadersAreAddedAndKeptSecret(t *testing.T) {
	headers := routeWithHeaders(
		"Anthropic-Workspace-Id: wrkspc_01\r\n\nX-Relay:Bearer relay/token-9\nX-Team: platform\n" +
			"anthropic-beta: b\n").Headers
	r := newRig(t, always(scripted.Reply{Text: "wrkspc_01 relay/token-9 platform"}), func(cfg *Config) {
		cfg.Routes[0].Headers = headers
	})
	b, req := r.agent(Anthropic), plain.request()
	req.Header.Set("Anthropic-Workspace-Id", "theirs")
	req.Header.Set("Anthropic-Beta", "a")
	if got := b.do(req); !strings.Contains(got.body, "[redacted] [redacted] platform") {
		t.Errorf("the box got %s", got.body)
	}
	h := r.model.Requests()[0].Header
	got := fmt.Sprint(h["Anthropic-Workspace-Id"], h["X-Relay"], h["Anthropic-Beta"])
	if got != "[wrkspc_01] [Bearer relay/token-9] [a,b]" {
		t.Errorf("the provider got %s", got)
	}
	if printed := fmt.Sprintf("%+v", r.cfg.Routes); strings.Contains(printed, "wrkspc_01") {
		t.Error(printed)
	}
}

func TestABadHeaderIsRefusedWithoutItsValue(t *testing.T) {
	for _, text := range []string{
		"hunter2", "two words: hunter2", "Host: hunter2", "Content-Length: 2", "X: hunter2\x00",
	} {
		err := routeWithHeaders(text).Check()
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), headersVariable) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
