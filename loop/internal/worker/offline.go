package worker

import (
	"bytes"
	"slices"
)

// offlineFailures are what package managers print when they need a registry, and were told to stay offline.
// They then make no request, so the gateway has none to refuse and name.
var offlineFailures = []string{
	"module lookup disabled by GOPROXY=off", "ENOTCACHED", "ERR_PNPM_NO_OFFLINE", "YN0080",
	"Network connectivity is disabled", "using offline mode (--offline)", "--offline was specified",
	"in offline mode and the artifact", "available for offline mode", "Could not GET 'https://",
	"Network disabled, request canceled",
}

// notice looks through a piece of an agent's output for such words.
func (l *listener) notice(p []byte) {
	if slices.ContainsFunc(offlineFailures, func(words string) bool { return bytes.Contains(p, []byte(words)) }) {
		l.offline.Store(true)
	}
}

// adviseOnRegistries names the flag that an agent lacked, if its output shows that it needed a dependency.
func (p *pass) adviseOnRegistries(sawOfflineFailure bool) {
	if sawOfflineFailure && !p.Brief.Config.Network.AllowRegistries {
		p.Report.WarnOnce("the agent tried to add a dependency, and has no route to a registry; " +
			"`ralph-box resume --allow-registries` gives it one")
	}
}
