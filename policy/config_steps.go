package policy

import (
	"cmp"
	"slices"

	"github.com/ralph-box/ralph-box/policy/internal/tomlfile"
)

const maxPresetSteps = 20

// The step of each kind, as it is when nothing changes it.
var (
	usualBuild  = Step{Name: "build", Kind: KindBuild}
	usualPlan   = Step{Name: "plan", Kind: KindPlan, Budget: 3}
	usualReview = Step{Name: "review", Kind: KindReview, Budget: 1}
	usualFix    = Step{Name: "fix", Kind: KindFix, Budget: 3}

	usualSteps = map[string]Step{"build": usualBuild, "plan": usualPlan, "review": usualReview, "fix": usualFix}
)

var builtinPresets = map[string]Preset{
	"ad-hoc":               {Steps: []Step{usualBuild}},
	"engineering-delivery": {Steps: []Step{usualBuild, usualReview, usualFix}},
}

// Steps returns the steps of the run's mode or preset. A review step that names
// neither agent nor model gets review_agent and review_model.
func (c Config) Steps() []Step {
	steps := []Step{usualBuild}
	switch m := c.Mode; {
	case m.PlannerOnly:
		steps = []Step{usualPlan}
	case m.PlannerThenBuilder:
		steps = []Step{usualPlan, usualBuild}
	case m.Preset != "":
		steps = slices.Concat(builtinPresets[m.Preset].Steps, m.Presets[m.Preset].Steps)
	}
	for i, s := range steps {
		if s.Kind == KindReview && s.Agent == "" && s.Model == "" {
			steps[i].Agent = c.Mode.ReviewAgent
			steps[i].Model = c.Mode.ReviewModel
		}
	}
	return steps
}

func (c Config) hasPlanStep() bool {
	return slices.ContainsFunc(c.Steps(), func(s Step) bool { return s.Kind == KindPlan })
}

// UsesPlan reports whether the run works from a plan, and not from Work.Prompt alone.
func (c Config) UsesPlan() bool {
	return c.Work.Prompt == "" || c.Work.Plan != "" || c.Work.Next || c.hasPlanStep()
}

func (l *configLoader) readPreset(v tomlfile.Value) error {
	if _, ok := builtinPresets[v.Key]; ok {
		return v.Errorf("give yours another name", "is built in")
	}
	var p Preset
	if err := v.Decode(&p); err != nil {
		return err
	}
	if len(p.Steps) == 0 || len(p.Steps) > maxPresetSteps {
		return v.Errorf("write each step under [["+v.Path+".steps]]", "must have 1 to %d steps", maxPresetSteps)
	}
	steps, _ := v.Get("steps")
	for i, table := range steps.Items() {
		s := &p.Steps[i]
		err := decodeTable(table, s,
			tableRule{key: "kind", rule: oneOf(sortedKeysOf(usualSteps)...), required: true},
			tableRule{key: "name", rule: asName},
			tableRule{key: "prompt", rule: asText},
			tableRule{key: "write", rule: asGlob},
			tableRule{key: "agent", rule: asName},
			tableRule{key: "model", rule: asModel})
		if err != nil {
			return err
		}
		_, hasBudget := table.Get("budget")
		s.Name = cmp.Or(s.Name, string(s.Kind))
		switch {
		case hasBudget && (s.Budget < 1 || s.Budget > 200):
			return table.Errorf("give a number of passes, or leave it out",
				"has a budget that is not between 1 and 200")
		case s.Kind == KindReview && len(s.Write) > 0:
			return table.Errorf("remove write, and add a fix step",
				"has a review step with write, and a reviewer changes nothing")
		case s.Write != nil && len(s.Write) == 0 && s.Kind != KindReview:
			return table.Errorf("list what it may write, or leave write out", "has a step that may write nothing")
		case slices.ContainsFunc(p.Steps[:i], func(o Step) bool { return o.Name == s.Name }):
			return table.Errorf("give each step its own name", "has two steps named %s", s.Name)
		}
		s.Budget = cmp.Or(s.Budget, usualSteps[string(s.Kind)].Budget)
	}
	putInto(&l.config.Mode.Presets, v.Key, p)
	return nil
}
