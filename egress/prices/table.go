package prices

// Date is the day the table was compiled.
const Date = "2026-12-25"

type row struct {
	names                    string
	input, output, cacheRead float64 // a cacheRead of 0 means no discount
	maxOutput                int64
	longPrompt               Surcharge
}

var (
	flat        Surcharge
	longGPT     = Surcharge{272_000, 2, 1.5}
	longGemini  = Surcharge{200_000, 2, 1.5}
	longSonnet4 = Surcharge{200_000, 2, 1.5}
	longHaiku   = Surcharge{100_000, 5, 5}
)

// The priority tier costs up to twice the standard one, but for gpt-5.5.
const (
	usualPriority   = 2
	highestPriority = 2.5
)

// What a model costs, beside its global price, when it is served in one part of the world, or in AWS GovCloud.
const (
	RegionalFactor = 1.1
	GovCloudFactor = 1.2
)

// cloudsOnly holds the models that their makers have retired and a cloud may still serve.
var cloudsOnly = map[string][]row{
	"anthropic": {
		{"claude-opus-4-1 claude-opus-4", 15, 75, 1.5, 32000, flat},
		{"claude-sonnet-4", 3, 15, 0.3, 64000, longSonnet4},
	},
}

func (r row) price() Price {
	p := Price{
		Input: r.input, Output: r.output, CacheRead: r.cacheRead, MaxOutput: r.maxOutput, LongPrompt: r.longPrompt,
	}
	if r.names == "gpt-5.5" {
		p.Priority = highestPriority
	}
	return p
}

// table holds list prices for the standard tier. docs/reference/gateway.md gives its sources.
var table = map[string]struct {
	write, writeLong float64 // multiples of the input price
	search           float64
	longPrompt       Surcharge // for a model that has no row
	rows             []row
}{
	"anthropic": {1.25, 2, 0.01, flat, []row{
		{"claude-fable-5-2 claude-mythos-5-2", 8, 40, 0.2, 128000, flat},
		{"claude-fable-5-1 claude-mythos-5-1", 10, 50, 0.25, 128000, flat},
		{"claude-fable-5 claude-mythos-5", 10, 50, 1, 128000, flat},
		{"claude-opus-5-6 claude-opus-5-5", 4, 20, 0.2, 128000, flat},
		{"claude-opus-5 claude-opus-4-8 claude-opus-4-7 claude-opus-4-6", 5, 25, 0.5, 128000, flat},
		{"claude-opus-4-5", 5, 25, 0.5, 64000, flat},
		{"claude-sonnet-5-6 claude-sonnet-5-5", 2, 10, 0.1, 128000, flat},
		{"claude-sonnet-5", 2, 10, 0.2, 128000, flat},
		{"claude-sonnet-4-6", 3, 15, 0.3, 128000, flat},
		{"claude-sonnet-4-5", 3, 15, 0.3, 64000, flat},
		{"claude-haiku-5-5", 0.1, 0.5, 0.01, 128000, longHaiku},
		{"claude-haiku-4-5", 1, 5, 0.1, 64000, flat},
	}},
	"openai": {1.25, 2.5, 0.025, longGPT, []row{
		{"gpt-6.3-astra gpt-6.2-astra", 8, 40, 0.4, 128000, longGPT},
		{"gpt-6.1-terra", 1, 5, 0.05, 128000, longGPT},
		{"gpt-6.1-sol", 2, 10, 0.1, 128000, longGPT},
		{"gpt-6-astra", 10, 50, 1, 128000, longGPT},
		{"gpt-6-sol", 2, 10, 0.2, 128000, longGPT},
		{"gpt-6-luna", 0.1, 0.5, 0.01, 128000, longGPT},
		{"gpt-5.6-sol", 4, 20, 0.4, 128000, longGPT},
		{"gpt-5.6-terra", 2, 12, 0.2, 128000, longGPT},
		{"gpt-5.6-luna", 0.2, 1.2, 0.02, 128000, longGPT},
		{"gpt-5.5", 5, 30, 0.5, 128000, longGPT},
		{"gpt-5.5-pro gpt-5.4-pro", 30, 180, 0, 128000, longGPT},
		{"gpt-5.4", 2.5, 15, 0.25, 128000, longGPT},
		{"gpt-5.4-mini", 0.75, 4.5, 0.075, 128000, flat},
		{"gpt-5.4-nano", 0.2, 1.25, 0.02, 128000, flat},
		{"gpt-5.3-codex gpt-5.2 gpt-5.2-codex", 1.75, 14, 0.175, 128000, flat},
		{"gpt-5.1 gpt-5.1-codex gpt-5.1-codex-max gpt-5 gpt-5-codex", 1.25, 10, 0.125, 128000, flat},
		{"gpt-5.1-codex-mini gpt-5-mini", 0.25, 2, 0.025, 128000, flat},
		{"gpt-5-nano", 0.05, 0.4, 0.005, 128000, flat},
		{"o3", 2, 8, 0.5, 100000, flat},
		{"gpt-4.1", 2, 8, 0.5, 32768, flat},
		{"gpt-4.1-mini", 0.4, 1.6, 0.1, 32768, flat},
		{"gpt-4o", 2.5, 10, 1.25, 16384, flat},
		{"gpt-4o-2024-05-13", 5, 15, 0, 4096, flat},
		{"gpt-4o-mini", 0.15, 0.6, 0.075, 16384, flat},
	}},
	"gemini": {1, 1, 0.035, longGemini, []row{
		{"gemini-4-argon gemini-4-carbon", 4, 20, 0.2, 65536, flat},
		{"gemini-3.8-flash gemini-3.7-flash gemini-3.6-flash", 1.5, 7.5, 0.15, 65536, flat},
		{"gemini-3.5-flash", 1.5, 9, 1, 65536, flat},
		{"gemini-3.5-flash-lite gemini-2.5-flash", 0.3, 2.5, 0.03, 65536, flat},
		{"gemini-3.1-pro-preview gemini-3.1-pro-preview-customtools gemini-3-pro-preview", 2, 12, 0.2,
			65536, longGemini},
		{"gemini-3.1-flash-lite", 0.25, 1.5, 0.025, 65536, flat},
		{"gemini-3-flash-preview", 0.5, 3, 0.05, 65536, flat},
		{"gemini-2.5-pro", 1.25, 10, 0.125, 65536, longGemini},
	}},
}
