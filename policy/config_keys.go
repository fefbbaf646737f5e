package policy

// Key names a setting, as a configuration file spells it.
type Key string

// The keys whose origin other packages ask about.
const (
	KeyAgent      Key = "agent"
	KeyAgentCmd   Key = "agent_cmd"
	KeyAgentSetup Key = "agent_setup"
	KeyCheck      Key = "check"
	KeyImage      Key = "image"
	KeyMCP        Key = "mcp"
	KeyPlan       Key = "plan"
	KeyPromptFile Key = "prompt_file"
	KeyProvider   Key = "provider"
	KeyRegistries Key = "registries"
	KeyUpstream   Key = "upstream"
)

// OriginOf says where a key's value came from. It panics on a key that [Settings] does not list.
func (c Config) OriginOf(key Key) Origin {
	if settingByKey[string(key)] == nil {
		panic("policy: no setting " + string(key))
	}
	return c.Origins[string(key)]
}

// LayerOf returns the layer that set key.
func (c Config) LayerOf(key Key) Layer { return c.OriginOf(key).Layer }

// IsSet reports whether someone set key, rather than leaving it to its default.
func (c Config) IsSet(key Key) bool { return c.LayerOf(key) != FromDefault }
