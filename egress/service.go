package egress

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// Service names who serves a Provider's API: its maker, under the Provider's own name, or another such as "bedrock".
type Service string

// A row is all that is known of one service's way of serving one API. Every func may be nil.
type row struct {
	name    Service
	dialect *dialect

	// How a shell asks for it.
	switches []string // variables, of which one is true
	signs    []string // variables, of which one is set, and the maker has no credential

	// Its address.
	locate      func(context.Context, login.Host) (place, error)
	address     string                    // its own
	addressIn   func(place) string        // the same, where that depends on the place; "" if there is none
	urlVariable string                    // names another
	readURL     func(value string) string // of that variable, if it need not be a URL
	basePath    func(path string) string  // what targets are added to, given the URL's path
	wire        func(*parcel)             // turns the maker's request into the service's
	unpack      func(*http.Response)      // and the service's reply into the maker's
	noCounter   bool

	// Its credential.
	keys          []variable // in order of preference
	findKey       func(login.Host) Credential
	skipVariable  string // says that a server in between signs
	signIn        func(login.Host) login.Source
	storedKind    Kind     // of a bare value from the configuration or signIn
	keyless       bool     // it needs none
	keyFix        string   // how to give it one
	keyHeader     string   // for an API key; "" sends it as a bearer token
	takesJWT      bool     // a key that is a JSON web token is a bearer token
	awsService    string   // the name under which an AWS access key signs for it
	forClaudeCode bool     // Claude Code knows it, so that one's variables for headers and models are meant for it
	private       []string // other variables that set it up
	loginFiles    []string // where its CLI keeps logins: variables, and paths that begin "~/"

	// Its models and their prices.
	spell         func(at place, name string) (id string, ok bool) // ok if the id stays in the operator's place
	modelFix      string                                           // for a model that it does not serve
	modelVariable string
	premium       func(at place, id string) float64 // multiplies the maker's price
	isFree        func(base, id string) bool
	hidesModels   bool        // an id may be a deployment's, which does not tell its model
	highestTier   prices.Tier // the most costly that an account can have as its default
	ownModelsOnly bool        // it has none of the maker's
	caution       string
}

type variable struct {
	name string
	kind Kind
}

// place is where in a cloud the operator's requests go.
type place struct {
	region, project, resource string
	geography                 string            // the prefix of Bedrock's inference profiles
	regions                   map[string]string // of single models, by modelKey
}

// forModel is the place at which a model is served.
func (p place) forModel(id string) place {
	if region, ok := p.regions[modelKey(id)]; ok {
		p.region = region
	}
	return p
}

// rows has the makers first. Of the rest, the first that a shell asks for is chosen.
var rows = []*row{
	{
		name: "anthropic", dialect: anthropicAPI,
		address: "https://api.anthropic.com", urlVariable: "ANTHROPIC_BASE_URL", basePath: endingIn("/v1"),
		keys: []variable{
			{"ANTHROPIC_AUTH_TOKEN", BearerToken},
			{"ANTHROPIC_API_KEY", APIKey},
			{"CLAUDE_CODE_OAUTH_TOKEN", Subscription},
		},
		keyFix: "set ANTHROPIC_API_KEY; for a subscription, " +
			"run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN",
		keyHeader: "X-Api-Key", forClaudeCode: true, highestTier: prices.Regional,
	},
	{
		name: "openai", dialect: openAIAPI,
		address: "https://api.openai.com/v1", urlVariable: "OPENAI_BASE_URL", basePath: ifEmpty("/v1"),
		keys:        []variable{{"OPENAI_API_KEY", APIKey}, {"CODEX_API_KEY", APIKey}},
		keyFix:      "set OPENAI_API_KEY (to any text, for a server that wants no key)",
		highestTier: prices.Priority,
	},
	{
		name: "gemini", dialect: geminiAPI,
		address: "https://generativelanguage.googleapis.com", urlVariable: "GOOGLE_GEMINI_BASE_URL",
		basePath: func(path string) string { return strings.TrimSuffix(path, "/v1beta") },
		keys: []variable{
			{"GEMINI_API_KEY", APIKey},
			{"GOOGLE_API_KEY", APIKey},
			{"GOOGLE_GENERATIVE_AI_API_KEY", APIKey},
		},
		keyFix: "set GEMINI_API_KEY", keyHeader: "X-Goog-Api-Key",
	},
	bedrockClaude, mantleClaude, bedrockOpenAI, mantleOpenAI,
	vertexClaude, vertexGemini,
	foundry, azureOpenAI,
	openRouter(openAIAPI), openRouter(anthropicAPI),
	ollama(openAIAPI), ollama(anthropicAPI),
}

// endingIn completes a path that may already hold the start of end, or all of it.
func endingIn(end string) func(string) string {
	return func(path string) string {
		for part := end; part != ""; part = part[:strings.LastIndexByte(part, '/')] {
			if before, ok := strings.CutSuffix(path, part); ok {
				return before + end
			}
		}
		return path + end
	}
}

func ifEmpty(usual string) func(string) string {
	return func(path string) string {
		if path == "" {
			return usual
		}
		return path
	}
}

func rowFor(p Provider, s Service) (*row, error) {
	if s == "" {
		s = Service(p)
	}
	i := slices.IndexFunc(rows, func(r *row) bool { return r.name == s && r.dialect.provider == p })
	if i < 0 {
		return nil, hint.Errorf("use --provider anthropic, openai, gemini or none",
			"unknown provider %q for %s's API", s, p)
	}
	return rows[i], nil
}

func (r *row) isMaker() bool { return string(r.name) == string(r.dialect.provider) }

func (r *row) ownAddress(at place) string {
	if r.addressIn != nil {
		return r.addressIn(at)
	}
	return r.address
}

// APIs lists what a service serves, its usual one first. It is empty for an unknown name.
func (s Service) APIs() (apis []Provider) {
	for _, r := range rows {
		if r.name == s {
			apis = append(apis, r.dialect.provider)
		}
	}
	return apis
}

// IsMaker reports whether the service is the one that made its API.
func (s Service) IsMaker() bool { return slices.Contains(s.APIs(), Provider(s)) }

var placeName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// checkPlace refuses a region or a resource that could not be part of a host's name.
func checkPlace(value, source, example string) error {
	if !placeName.MatchString(value) {
		return hint.Errorf("give it a name such as "+example, "%s is %.80q, which is no such name", source, value)
	}
	return nil
}
