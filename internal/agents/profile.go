package agents

// A profile is what ralph-box knows of a built-in agent beyond its AgentSpec: where
// it keeps its settings, and how to write them.
type profile struct {
	instructions []string // the project's instruction files that it loads by itself
	efforts      []string // the levels that it takes; nil if that depends on the model
	setup        []string // the user's own set-up: files and folders under HOME
	screenArgs   []string // in place of Args and LastArgs, to start its interactive screen

	// readProject judges the project's settings for this agent.
	readProject func(*surveyor) error
	// readUser finds the user's MCP servers, and set-up that is not at a fixed path.
	readUser func(*surveyor) error
	// configure adds the settings that depend on the survey or on the pass.
	configure func(*launcher) error
}

var profiles = map[string]profile{
	"claude":   claudeProfile,
	"codex":    codexProfile,
	"gemini":   geminiProfile,
	"opencode": openCodeProfile,
}
