package egress

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Provider names a family of APIs. OpenAI stands for any compatible server.
type Provider string

// The providers.
const (
	None      Provider = "none"
	Anthropic Provider = "anthropic"
	OpenAI    Provider = "openai"
	Gemini    Provider = "gemini"
)

// Route is the way to one provider.
type Route struct {
	Provider Provider
	// Upstream is a base URL, as the provider's own variable takes it. Empty means the provider.
	Upstream   string
	Credential Credential
	// AllowPlainHTTP lets Upstream be http:// although it is not on loopback.
	AllowPlainHTTP bool

	Headers []Header // a later one replaces an earlier one of its name
	// Models are those that the operator chose, in which * is any text. They pass
	// even with no price, and are then charged the provider's highest rates.
	Models []string
	// Fields are request fields that the operator lets through the filter.
	Fields []string
}

type variable struct {
	name string
	kind Kind
}

// providerFacts are what is known of a provider.
type providerFacts struct {
	upstream    string      // its own address
	urlVariable string      // the variable that names another
	fix         string      // how to give it a credential
	keys        []variable  // in order of preference
	highestTier prices.Tier // the most costly that an account can have as its default
}

var providers = map[Provider]providerFacts{
	Anthropic: {
		upstream:    "https://api.anthropic.com",
		urlVariable: "ANTHROPIC_BASE_URL",
		fix: "set ANTHROPIC_API_KEY; for a subscription, " +
			"run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN",
		keys: []variable{
			{"ANTHROPIC_AUTH_TOKEN", BearerToken},
			{"ANTHROPIC_API_KEY", APIKey},
			{"CLAUDE_CODE_OAUTH_TOKEN", Subscription},
		},
		highestTier: prices.Regional,
	},
	OpenAI: {
		upstream:    "https://api.openai.com/v1",
		urlVariable: "OPENAI_BASE_URL",
		fix:         "set OPENAI_API_KEY (to any text, for a server that wants no key)",
		keys:        []variable{{"OPENAI_API_KEY", APIKey}, {"CODEX_API_KEY", APIKey}},
		highestTier: prices.Priority,
	},
	Gemini: {
		upstream:    "https://generativelanguage.googleapis.com",
		urlVariable: "GOOGLE_GEMINI_BASE_URL",
		fix:         "set GEMINI_API_KEY",
		keys: []variable{
			{"GEMINI_API_KEY", APIKey},
			{"GOOGLE_API_KEY", APIKey},
			{"GOOGLE_GENERATIVE_AI_API_KEY", APIKey},
		},
		highestTier: prices.Standard,
	},
}

func unknownProvider(p Provider) error {
	return hint.Errorf("use --provider anthropic, openai, gemini or none", "unknown provider %q", p)
}

// FindRoute reads a provider's usual variables. When none holds a credential
// it returns an error with the fix, and the rest of the route all the same.
func FindRoute(p Provider, getenv func(string) string) (Route, error) {
	r := Route{Provider: p}
	known, ok := providers[p]
	if p == None {
		return r, nil
	}
	if !ok {
		return r, unknownProvider(p)
	}
	r.Upstream = cmp.Or(strings.TrimSpace(getenv(known.urlVariable)), known.upstream)
	if p == Anthropic {
		r.Headers = parseHeaders(getenv(headersVariable), headersVariable)
	}
	for _, v := range known.keys {
		if c := NewCredential(v.kind, getenv(v.name), v.name); c.Reveal() != "" {
			r.Credential = c
			return r, nil
		}
	}
	return r, hint.Errorf(known.fix, "no credential for %s", p)
}

// Check returns the error that New would give for r.
func (r Route) Check() error {
	if r.Provider == None {
		return nil
	}
	_, err := newRoute(r)
	return err
}

// route is a checked Route, and what the run has learnt of its account.
type route struct {
	Route
	base        string // what an endpoint's path is added to
	secure      bool
	direct      bool // it is the provider's own address
	secretForms [][]byte
	// stopsAtHangUp says that closing a stream stops the model. Anthropic and
	// OpenAI do so; Google does not, and a server in between may not pass it on.
	stopsAtHangUp bool

	history history
	paid    atomic.Bool          // a subscription has gone into overage
	overage atomic.Pointer[Wait] // until when more requests would be overage
}

func newRoute(r Route) (*route, error) {
	known, ok := providers[r.Provider]
	if !ok {
		return nil, unknownProvider(r.Provider)
	}
	secret := r.Credential.Reveal()
	if secret == "" {
		return nil, hint.Errorf(known.fix, "no credential for %s", r.Provider)
	}
	if strings.ContainsFunc(secret, func(c rune) bool { return c < ' ' || c > '~' }) {
		return nil, hint.Errorf("copy it again, on one line",
			"the %s holds a line break or a character that is not ASCII", r.Credential)
	}
	for _, h := range r.Headers {
		if err := h.check(); err != nil {
			return nil, err
		}
	}
	// The URL is not quoted, since it may hold a password.
	fix := "set --upstream or " + known.urlVariable + " to a URL such as " + known.upstream
	u, err := url.Parse(cmp.Or(r.Upstream, known.upstream))
	isWeb := err == nil && (u.Scheme == "https" || u.Scheme == "http")
	if !isWeb || u.Hostname() == "" {
		return nil, hint.Errorf(fix, "the upstream for %s is not an http or https URL", r.Provider)
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, hint.Errorf(fix, "the upstream for %s holds a user name, a query or a fragment", r.Provider)
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && !r.AllowPlainHTTP && !ip.IsLoopback() && u.Hostname() != "localhost" {
		return nil, hint.Errorf("use https, or name the upstream with --upstream or in your own config",
			"the upstream %s would get the credential and the code unencrypted", u.Host)
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	switch r.Provider {
	case Anthropic:
		path = strings.TrimSuffix(path, "/v1") + "/v1"
	case OpenAI:
		path = cmp.Or(path, "/v1")
	default:
		path = strings.TrimSuffix(path, "/v1beta")
	}
	checked := &route{Route: r, base: u.Scheme + "://" + u.Host + path, secure: u.Scheme == "https",
		secretForms: secretForms(r.Secrets())}
	checked.direct = strings.TrimSuffix(checked.base, "/v1") == strings.TrimSuffix(known.upstream, "/v1")
	checked.stopsAtHangUp = checked.direct && r.Provider != Gemini
	checked.history.init()
	return checked, nil
}

// DummyKey is what a box gets in place of a key.
const DummyKey = "ralph-box-dummy-key"

// env points a box's clients at origin, with a dummy of the credential's kind.
func (r *route) env(origin string) []string {
	switch r.Provider {
	case OpenAI:
		return []string{"OPENAI_BASE_URL=" + origin + "/v1", "OPENAI_API_KEY=" + DummyKey}
	case Gemini:
		return []string{"GOOGLE_GEMINI_BASE_URL=" + origin, "GEMINI_API_KEY=" + DummyKey}
	}
	name := "ANTHROPIC_API_KEY"
	for _, v := range providers[Anthropic].keys {
		if v.kind == r.Credential.Kind {
			name = v.name
		}
	}
	env := []string{"ANTHROPIC_BASE_URL=" + origin, name + "=" + DummyKey}
	if r.Credential.Kind == BearerToken { // opencode and most SDK users read only this one
		env = append(env, "ANTHROPIC_API_KEY="+DummyKey)
	}
	return env
}

func (r *route) authorize(h http.Header) {
	kind := r.Credential.Kind
	secret := r.Credential.Reveal()
	switch {
	case r.Provider == Anthropic && kind == APIKey:
		h.Set("X-Api-Key", secret)
	case r.Provider == Gemini && kind == APIKey:
		h.Set("X-Goog-Api-Key", secret)
	default:
		h.Set("Authorization", "Bearer "+secret)
	}
	for _, own := range r.Headers {
		own.addTo(h)
	}
}
