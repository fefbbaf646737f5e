package prices

import "testing"

func TestCostCountsEveryClass(t *testing.T) {
	p, known := Lookup("anthropic", "claude-sonnet-4-5-20250929")
	got := p.Cost(Usage{Input: 1e6, Output: 1e6, CacheRead: 1e6, CacheWrite: 1e6, CacheWriteLong: 1e6, Searches: 2})
	if want := FromDollars(3 + 15 + 0.3 + 3.75 + 6 + 0.02); !known || got != want {
		t.Errorf("cost = %d (known %v), want %d", got, known, want)
	}
}

func TestUnlistedModelIsChargedTheHighestRates(t *testing.T) {
	for provider, listed := range table {
		highest, known := Lookup(provider, "claude-haiku-4-5-turbo")
		for _, r := range listed.rows {
			if known || highest.Input < r.input || highest.Output < r.output || highest.CacheRead < r.cacheRead ||
				(provider != "anthropic" && r.longPrompt != flat && highest.LongPrompt != r.longPrompt) {
				t.Errorf("%s: %+v is below %s", provider, highest, r.names)
			}
		}
	}
}

func TestLongPromptIsSurchargedAsAWhole(t *testing.T) {
	for _, c := range []struct {
		provider, model string
		usage           Usage
		want            float64
	}{
		{"openai", "gpt-6.3-astra", Usage{Input: 272_000, Output: 1000}, 2.176 + 0.04},
		{"openai", "gpt-6.3-astra", Usage{Input: 100_000, CacheRead: 100_000, CacheWrite: 100_000, Output: 1000},
			1.6 + 0.08 + 2 + 0.06},
		{"gemini", "gemini-2.5-pro", Usage{Input: 300_000, Output: 1000}, 0.75 + 0.015},
		{"gemini", "gemini-4-argon", Usage{Input: 300_000, Output: 1000}, 1.2 + 0.02},
		{"anthropic", "claude-haiku-5-5", Usage{Input: 100_000, Output: 1000}, 0.01 + 0.0005},
		{"anthropic", "claude-haiku-5-5", Usage{Input: 200_000, Output: 1000}, 0.1 + 0.0025},
		{"anthropic", "claude-sonnet-5-6", Usage{Input: 900_000, Output: 1000}, 1.8 + 0.01},
	} {
		p, _ := Lookup(c.provider, c.model)
		if got := p.Cost(c.usage); got != FromDollars(c.want) {
			t.Errorf("%s, %+v: $%v, want $%v", c.model, c.usage, got.Dollars(), c.want)
		}
	}
}

func TestResoldModelsHaveTheirOwnPrice(t *testing.T) {
	for model, want := range map[string]float64{
		"anthropic/claude-sonnet-4.5":                    3,
		"anthropic/claude-sonnet-4-5":                    3,
		"claude-sonnet-4-5@20250929":                     3,
		"anthropic.claude-sonnet-4-5-20250929-v1:0":      3,
		"global.anthropic.claude-opus-4-6-v1":            5,
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0":   3.3,
		"openai/gpt-5.4":                                 2.5,
		"google/gemini-2.5-flash":                        0.3,
		"stranger/claude-haiku-4-5":                      0,
		"anthropic/claude-haiku-4.5:nitro":               0,
		"anthropic/claude-haiku-4-5/../claude-opus-4-1":  0,
		"anthropic/claude-haiku-4-5@preset/other-models": 0,
	} {
		p, known := Lookup("openai", model)
		if known != (want > 0) || (known && FromDollars(p.Input) != FromDollars(want)) {
			t.Errorf("%s: $%v for input (known %v), want $%v", model, p.Input, known, want)
		}
	}
}

func TestASnapshotThatIsDearerThanItsFamilyHasItsOwnPrice(t *testing.T) {
	for model, want := range map[string]float64{
		"gpt-4o-2024-05-13": 5, "openai/gpt-4o-2024-05-13": 5, "gpt-4o-2024-11-20": 2.5, "gpt-4o": 2.5,
	} {
		if p, known := Lookup("openai", model); !known || p.Input != want {
			t.Errorf("%s: %+v, known %v; want an input rate of %v", model, p, known, want)
		}
	}
}
