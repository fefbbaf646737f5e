package cloudtest

import "github.com/ralph-box/ralph-box/internal/rehearsal/scripted"

// regional is what Bedrock and Vertex charge, beside the list price, to keep a request in one part of the world.
const regional = 1.1

// model is one that the account may use, with its list price.
type model struct {
	name  string // the maker's, which replies give
	rates scripted.Rates
}

func claude(name string, input, output, cacheRead float64) model {
	return model{name, scripted.Rates{
		Input: input, Output: output, CacheRead: cacheRead, CacheWrite: 1.25 * input, CacheWrite1h: 2 * input,
	}}
}

var (
	opus   = claude("claude-opus-5-6", 4, 20, 0.2)
	sonnet = claude("claude-sonnet-5-6", 2, 10, 0.1)
	older  = claude("claude-sonnet-4-6", 3, 15, 0.3)
	haiku  = claude("claude-haiku-4-5-20251001", 1, 5, 0.1)
	gpt    = model{"gpt-6.3-astra", scripted.Rates{Input: 8, Output: 40, CacheRead: 0.4, CacheWrite: 10}}
	flash  = model{"gemini-3.8-flash", scripted.Rates{Input: 1.5, Output: 7.5, CacheRead: 0.15}}
	lite   = model{"gemini-3.5-flash-lite", scripted.Rates{Input: 0.3, Output: 2.5, CacheRead: 0.03}}
)

// Names that tests choose.
const (
	Lacked      = "claude-fable-5-2" // the clouds have it, and the account does not
	Deployment  = "team-coder"       // of gpt-6.3-astra, on Azure
	OllamaModel = "qwen3-coder:30b"
)

// Each seller's names. Claude's are those that Claude Code uses in its own mode for that cloud.
var (
	bedrockModels = map[string]model{
		"anthropic.claude-opus-5-6": opus, "anthropic.claude-sonnet-5-6": sonnet,
		"anthropic.claude-haiku-4-5-20251001-v1:0": haiku, "anthropic.claude-sonnet-4-6": older,
	}
	mantleModels = map[string]model{
		"anthropic.claude-opus-5-6": opus, "anthropic.claude-sonnet-5-6": sonnet, "anthropic.claude-haiku-4-5": haiku,
	}
	vertexModels = map[string]map[string]model{
		"anthropic": {opus.name: opus, sonnet.name: sonnet, older.name: older, "claude-haiku-4-5@20251001": haiku},
		"google":    {flash.name: flash, lite.name: lite},
	}
	foundryModels    = map[string]model{opus.name: opus, sonnet.name: sonnet, "claude-haiku-4-5": haiku}
	azureModels      = map[string]model{gpt.name: gpt, Deployment: gpt}
	openRouterModels = map[string]model{
		"anthropic/claude-opus-5.6": opus, "anthropic/claude-sonnet-5.6": sonnet, "anthropic/claude-haiku-4.5": haiku,
		"openai/gpt-6.3-astra": gpt,
	}
)
