package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// reconcile settles what depends on more than one setting, once all layers are in.
func (l *configLoader) reconcile() error {
	c := l.config
	if keys := sortedKeysOf(l.overstep); len(keys) > 0 {
		return l.overstep[keys[0]]
	}
	label := func(key string) string { return c.Origins[key].label(key) }
	presets := append(sortedKeysOf(builtinPresets), sortedKeysOf(c.Mode.Presets)...)
	if c.Mode.Preset != "" && !slices.Contains(presets, c.Mode.Preset) {
		return hint.Errorf("choose one of "+strings.Join(presets, ", "),
			"%s: there is no preset %q", label("preset"), c.Mode.Preset)
	}
	// A prompt given on the spot is not about the plan that a file names for every run.
	promptAlone := c.Work.Prompt != "" && !c.Work.Next && !c.hasPlanStep()
	if promptAlone && c.Origins["plan"].Layer < c.Origins["prompt"].Layer && l.Saved == nil {
		settingByKey["plan"].reset(c)
	}
	if c.Publish.PR && !c.Publish.Push {
		pr := c.Origins["pr"]
		push := c.Origins["push"]
		switch {
		case pr.sameLayer(push):
			return hint.Errorf("keep one of them", "%s needs a push, which %s turns off", label("pr"), label("push"))
		case push.rank() > pr.rank():
			c.Publish.PR = false
			c.Origins["pr"] = push
		default:
			c.Publish.Push = true
			c.Origins["push"] = pr
		}
	}
	fromFlag := func(key string) bool { return c.Origins[key].sameLayer(Origin{Layer: FromFlag}) }
	switch {
	case c.Mode.UntilGreen && c.Mode.PlannerOnly:
		return hint.Errorf("keep one of them",
			"%s conflicts with %s, which writes no code", label("until_green"), label("planner_only"))
	case c.Mode.TargetItems > 0 && fromFlag("target_items") && !c.hasPlanStep():
		return hint.Errorf("add --planner-only or --planner-then-builder",
			"--target-items is for a planner, and this run has none")
	case c.Agent.Provider == "none" && fromFlag("upstream"):
		return hint.Errorf("name the provider whose API it speaks",
			"--upstream conflicts with %s, which is none", label("provider"))
	}
	if err := c.checkEngine(); err != nil {
		return err
	}
	return c.checkUnprotect()
}

// checkUnprotect refuses a glob that covers the prompt or the policy. The gate
// would not lift them, and the user should not be left to think that it did.
func (c Config) checkUnprotect() error {
	fixed := []string{".ralph/box.toml", ".ralph/prompt.md", "PROMPT.md"}
	if c.Work.PromptFile != "" {
		fixed = []string{".ralph/box.toml", path.Clean(c.Work.PromptFile)}
	}
	for _, glob := range c.Guard.Unprotect {
		pattern := strings.ToLower(path.Clean(strings.TrimLeft(glob, "/")))
		for _, file := range fixed {
			if pattern == "." || pathGlob(pattern).match(strings.ToLower(file)) {
				return hint.Errorf("narrow the glob", "%s: %q covers %s, and nothing lifts the prompt or the policy",
					c.Origins["unprotect"].label("unprotect"), glob, file)
			}
		}
	}
	return nil
}
