// Package filter decides whether a request body asks for inference and
// nothing else, and bounds what it can be billed.
//
// Top-level fields and the types of tools, items and blocks come from
// allow-lists. Beneath them every object is walked, but for what belongs to the
// client: tool schemas, the arguments of a call and a function's result. What
// goes upstream is the bytes that were checked, with at most the output cap,
// a search limit, "store" and "include_usage" set, and a cloud's [Shape].
package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/strictjson"
)

// API names a wire format.
type API int

// The APIs that the gateway carries.
const (
	Messages API = iota + 1
	Responses
	Chat
	Gemini
)

// Options say how to read a body.
type Options struct {
	API          API
	Model        string // for Gemini, which names it in the path
	GeminiStream bool   // likewise
	Counting     bool   // a call that only counts tokens
	HostedSearch bool
	Named        []string // fields and types that the operator lets through unjudged
}

// Refusal is the error that Check returns. It quotes at most a short name
// from the body, in ASCII.
type Refusal struct {
	Reason string
	Search bool   // Options.HostedSearch would allow it
	Field  string // a top-level field that is not known, which Options.Named would allow
}

func (r *Refusal) Error() string { return r.Reason }

// Request is a body that passed.
type Request struct {
	Model     string
	Stream    bool
	MaxOutput int64 // the request's own cap; 0 when it has none
	MinOutput int64 // the lowest cap that leaves room for a useful reply

	// Fallbacks are other models that may be tried, and billed, after Model.
	Fallbacks   []string
	AnyFallback bool // the provider chooses them
	OwnTier     bool // it names its tier or region, so the account's default does not apply

	MaxPrompt                  int64 // tokens, judged by the body alone
	MaxSearches                int64
	Files                      int64 // PDFs and recordings, any of which can fill the context window
	CacheWrite, CacheWriteLong bool

	// Prefixes name the prompt up to each of its last items. The last is the whole prompt.
	Prefixes  []Digest
	Weight    int64    // grows by at least as much as the tokens do when items are added
	CountBody [][]byte // what to ask the provider's counter; nil if it cannot tell

	rereadings    int64 // of the prompt, by work that the provider does for the one request
	otherAttempts int64
	summaryOutput int64
	uncounted     int64 // bytes of named fields

	body     []byte
	outline  outline
	edits    []edit
	caps     []slot // where the output cap is written
	thinking slot   // a budget that must stay below the cap
	budget   int64

	descriptions []edit // for Shape.DescribeNamespaces
}

// What the bound on input assumes. A token is never shorter than a byte.
const (
	preambleTokens   = 2000 // what a provider adds to every prompt
	builtinTokens    = 8000 // the hidden schema of a tool that the provider defines
	imageTokens      = 8000
	openAIImage      = 50_000
	contextTokens    = 1_050_000 // a PDF or a recording can fill the window, whatever its size
	searchTokens     = 20_000    // the results of one search: an allowance, since no API limits them
	defaultSearches  = 8
	summaryTokens    = 20_000 // the provider's summary of a conversation: an allowance too
	toolSearchRounds = 10     // after which Anthropic pauses the turn
	chosenFallbacks  = 2      // assumed, when the provider chooses them
	maxFallbacks     = 8
	usefulOutput     = 1024
	largestOutputCap = 10_000_000
)

type value = strictjson.Value

// checker holds one body's verdict. The first refusal stands.
type checker struct {
	Options
	Request
	refusal    *Refusal
	toolSearch bool // the provider may add any deferred tool to the prompt

	references, definitions map[string]int64 // by a tool's name: how many, and how long
}

var (
	modelName   = regexp.MustCompile(`^[\w@][\w.:/@+\[\]-]{0,127}$`)
	searchModel = regexp.MustCompile(`(?i)(^|[-/])(search|deep-research)(-|$)|:online`)
	// Gemini's models that reply in pictures or sound without being asked to.
	mediaModel = regexp.MustCompile(`(?i)-(image|tts)(-|$)|^(nano-banana|lyria)`)
)

// Check reads body, which must not change while the result is in use.
func Check(body []byte, o Options) (*Request, *Refusal) {
	root, err := strictjson.Parse(body)
	if err != nil {
		return nil, &Refusal{Reason: "the body is refused: " + err.Error()}
	}
	if !root.IsObject() {
		return nil, &Refusal{Reason: "the body is not a JSON object"}
	}
	c := &checker{Options: o, Request: Request{body: body, MinOutput: usefulOutput}}
	c.MaxPrompt = int64(len(body)) + preambleTokens
	model := c.word(root.Get("model"))
	switch o.API {
	case Messages:
		c.messages(root)
	case Responses:
		c.responses(root)
	case Chat:
		c.chat(root, model)
	case Gemini:
		model = o.Model
		c.gemini(root)
		if mediaModel.MatchString(model) {
			c.refuse("the model %s replies in pictures or sound, which the price table does not cover", quote(model))
		}
	default:
		c.refuse("the API is unknown")
	}
	c.model(model)
	if c.refusal != nil {
		return nil, c.refusal
	}
	c.Request.Model = model
	c.outline = outlineOf(root)
	c.Stream = o.GeminiStream || root.Get("stream").IsTrue()
	if c.toolSearch {
		c.rereadings += toolSearchRounds
	} else {
		c.describePrompt(root)
		c.prepareCount(root)
	}
	r := c.Request
	if r.Files > 0 {
		r.MaxPrompt = max(r.MaxPrompt, contextTokens)
	}
	if r.MaxOutput > 0 {
		r.MinOutput = min(r.MinOutput, r.MaxOutput)
	}
	return &r, nil
}

func (c *checker) model(name string) {
	switch {
	case !modelName.MatchString(name):
		c.refuse("the model's name is missing or malformed")
	case strings.Contains(strings.ToLower(name), "@preset"):
		c.refuse("the model %s names a preset, whose stored settings can add tools and other models", quote(name))
	case searchModel.MatchString(name):
		c.search("the model "+quote(name), defaultSearches)
	}
}

// summarises admits a summary that the provider writes of the conversation.
func (c *checker) summarises() {
	c.rereadings = 1
	c.summaryOutput = summaryTokens
}

// tier checks a field that chooses how the request is served, and so its price.
func (c *checker) tier(v value, key string, allowed ...string) {
	c.only(v, key, allowed...)
	c.OwnTier = c.word(v) != "auto"
}

func (c *checker) refuse(format string, args ...any) {
	if c.refusal == nil {
		c.refusal = &Refusal{Reason: fmt.Sprintf(format, args...)}
	}
}

func quote(s string) string { return fmt.Sprintf("%+.48q", s) }

// search admits up to n hosted searches, if they are allowed at all.
func (c *checker) search(what string, n int64) {
	if !c.HostedSearch && c.refusal == nil {
		c.refusal = &Refusal{Reason: what + " asks for hosted search", Search: true}
	}
	c.MaxSearches += n
	if c.MaxSearches > 100 {
		c.refuse("the request allows more than 100 searches")
		c.MaxSearches = 0
	}
}

// searchLimit returns the limit under key, and writes one if there is none.
func (c *checker) searchLimit(object value, key string) int64 {
	if n := c.count(object.Get(key), key); n > 0 {
		return n
	}
	c.set(object, key, strconv.Itoa(defaultSearches))
	return defaultSearches
}

// word reads a name, such as a type. Anything but a short string or null is refused.
func (c *checker) word(v value) string {
	if v.IsSet() && (!v.IsString() || len(v.Raw()) > 1024) {
		c.refuse("a name or type is not a short string")
		return "?"
	}
	return v.Text()
}

// count reads a positive whole number, or 0 for none.
func (c *checker) count(v value, key string) int64 {
	n, ok := v.Int()
	if v.IsSet() && (!ok || n < 1 || n > largestOutputCap) {
		c.refuse("%s must be a whole number from 1 to %d", key, largestOutputCap)
		return 0
	}
	return n
}

// outputCap notes that the cap lives under key.
func (c *checker) outputCap(object value, key string) {
	c.MaxOutput = max(c.MaxOutput, c.count(object.Get(key), key))
	c.caps = append(c.caps, slotFor(object, key))
}

// only refuses a value, of a field that changes the price, that is not listed.
func (c *checker) only(v value, key string, allowed ...string) {
	if v.IsSet() && !slices.Contains(allowed, c.word(v)) {
		c.refuse("%s may only be %s", key, strings.Join(allowed, " or "))
	}
}

func (c *checker) single(v value, key string) {
	if c.count(v, key) > 1 {
		c.refuse("%s asks for several replies, whose cost cannot be bounded", key)
	}
}

func (c *checker) off(v value, key string) {
	if v.IsSet() && !v.IsFalse() {
		c.refuse("%s makes the provider store the request", key)
	}
}

// image counts an inline image by what it can be billed, not by its bytes.
func (c *checker) image(data value, tokens int64) {
	if data.IsString() {
		c.MaxPrompt -= int64(len(data.Raw()))
	}
	c.MaxPrompt += tokens
}

func (c *checker) named(name string) bool { return slices.Contains(c.Named, name) }

func (c *checker) unknown(kind, name string) {
	if !c.named(name) {
		c.refuse("the %s %s is not known to be plain inference at a bounded cost", kind, quote(name))
	}
}

// stateful holds top-level fields that are known to fetch, run or store, besides those in remote.
var stateful = words("previous_response_id conversation prompt cachedContent plugins preset models prediction")

var plainName = regexp.MustCompile(`^[A-Za-z]\w{0,63}$`)

// unknownField is unknown for a top-level field. One that is merely new can be offered to the operator.
func (c *checker) unknownField(key string) {
	first := c.refusal == nil
	c.unknown("field", key)
	if first && c.refusal != nil && !remote[key] && !stateful[key] && plainName.MatchString(key) {
		c.refusal.Field = key
	}
}

type set map[string]bool

func words(s string) set {
	m := set{}
	for w := range strings.FieldsSeq(s) {
		m[w] = true
	}
	return m
}
