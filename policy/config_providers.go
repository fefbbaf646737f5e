package policy

import "slices"

var (
	// makers serve their own APIs, so naming one only says which API an agent speaks.
	makers = []string{"anthropic", "openai", "gemini"}
	// clouds serve those APIs at other addresses, and with other credentials. No project may choose one.
	clouds = []string{"bedrock", "mantle", "vertex", "foundry", "azure", "openrouter", "ollama"}

	asAPI           = oneOf(append(slices.Clone(makers), "none")...)
	asProvider      = oneOf(slices.Concat(makers, clouds, []string{"none"})...)
	asKeyedProvider = oneOf(slices.Concat(makers, clouds)...)
)

// OperatorsModels lists the models that the operator named for the run's agents, and not the project's file.
func (c Config) OperatorsModels() (models []string) {
	add := func(key, model string) {
		if model != "" && c.Origins[key].Layer != FromProject {
			models = append(models, model)
		}
	}
	add("model", c.Agent.Model)
	add("review_model", c.Mode.ReviewModel)
	for _, step := range c.Mode.Presets[c.Mode.Preset].Steps {
		add("presets."+c.Mode.Preset, step.Model)
	}
	for _, name := range sortedKeysOf(c.Agent.Custom) {
		add("agents."+name, c.Agent.Custom[name].Model)
	}
	return models
}
