package egress

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/egress/prices"
)

// openRouter tells the cost of each reply, which is what is charged.
func openRouter(d *dialect) *row {
	return &row{
		name: "openrouter", dialect: d,
		address: "https://openrouter.ai/api", urlVariable: "OPENROUTER_BASE_URL", basePath: endingIn("/v1"),
		keys: []variable{{"OPENROUTER_API_KEY", APIKey}}, keyFix: "set OPENROUTER_API_KEY",
		spell: spellForOpenRouter, modelFix: "give --model an id from openrouter.ai/models",
	}
}

var minorVersion = regexp.MustCompile(`(\d)-(\d)$`)

func spellForOpenRouter(_ place, name string) (string, bool) {
	switch {
	case claudeName.MatchString(name):
		return "anthropic/" + minorVersion.ReplaceAllString(prices.Family(name), "$1.$2"), true
	case openAIName.MatchString(name):
		return "openai/" + name, true
	}
	return name, true
}

// ollama runs models on the operator's own machine for nothing, but passes some on to its makers' cloud.
func ollama(d *dialect) *row {
	return &row{
		name: "ollama", dialect: d, keyless: true,
		keyFix:  "give key_command under [providers.ollama] in your config.toml",
		address: "http://127.0.0.1:11434", urlVariable: "OLLAMA_HOST", readURL: ollamaURL, basePath: endingIn("/v1"),
		noCounter: true, ownModelsOnly: true,
		spell:    func(_ place, name string) (string, bool) { return name, !ollamaCloud.MatchString(name) },
		isFree:   func(base, id string) bool { return !ollamaCloud.MatchString(id) && !ollamaHosted.MatchString(base) },
		modelFix: "run `ollama pull MODEL`, or give --model one that `ollama list` shows",
		caution: "Ollama cuts a prompt to its context, which by default may be 4,000 tokens; " +
			"an agent needs about 64,000, so start it with OLLAMA_CONTEXT_LENGTH=64000",
	}
}

var (
	ollamaCloud  = regexp.MustCompile(`(?i)[:-]cloud\b`)
	ollamaHosted = regexp.MustCompile(`(?i)^https?://([^/]*\.)?ollama\.com\b`)
)

// ollamaURL reads OLLAMA_HOST, which is also the address that the server listens on, and may lack a scheme or a port.
func ollamaURL(value string) string {
	if strings.Contains(value, "://") {
		return strings.Replace(value, "://0.0.0.0", "://127.0.0.1", 1)
	}
	host, port, err := net.SplitHostPort(value)
	if err != nil {
		host = strings.Trim(value, "[]")
	}
	if ip, _ := netip.ParseAddr(host); host == "" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, cmp.Or(port, "11434"))
}
