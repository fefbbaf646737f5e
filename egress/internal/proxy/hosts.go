package proxy

import (
	"net/netip"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// pattern is HOST or *.DOMAIN. Its port is 0 when none was given.
type pattern struct {
	webaddr.Target
	wildcard bool
}

func parsePattern(text string) (pattern, error) {
	rest, wildcard := strings.CutPrefix(text, "*.")
	t, err := webaddr.ParseTarget(rest, 0)
	_, notIP := netip.ParseAddr(t.Host)
	isDomain := notIP != nil && strings.Contains(t.Host, ".")
	if err != nil || (wildcard && !isDomain) {
		return pattern{}, hint.Errorf(
			"write it as example.com, *.example.com or example.com:8443, with no scheme or path",
			"%q is not a host that can be allowed", text)
	}
	return pattern{t, wildcard}, nil
}

func (p pattern) covers(t webaddr.Target) bool {
	if p.Port != 0 && p.Port != t.Port {
		return false
	}
	if p.wildcard {
		return strings.HasSuffix(t.Host, "."+p.Host)
	}
	return p.Host == t.Host
}
