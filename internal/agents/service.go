package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// A claudeAlias is a name that Claude Code turns into a model's.
type claudeAlias struct {
	name     string
	variable string // pins it
	onClouds string // what it is there if it is not pinned
}

var claudeAliases = []claudeAlias{
	{"sonnet", "ANTHROPIC_DEFAULT_SONNET_MODEL", "claude-sonnet-5-6"},
	{"opus", "ANTHROPIC_DEFAULT_OPUS_MODEL", "claude-opus-5-6"},
	{"haiku", "ANTHROPIC_DEFAULT_HAIKU_MODEL", "claude-haiku-4-5"},
	{"fable", "ANTHROPIC_DEFAULT_FABLE_MODEL", "claude-fable-5-2"},
}

// longContext asks Claude Code for a larger window. It is no part of an id.
const longContext = "[1m]"

func aliasOf(model string) (claudeAlias, bool) {
	name := strings.TrimSuffix(model, longContext)
	if name == "default" || name == "opusplan" { // a pass is never in plan mode
		name = "sonnet"
	}
	i := slices.IndexFunc(claudeAliases, func(a claudeAlias) bool { return a.name == name })
	if i < 0 {
		return claudeAlias{}, false
	}
	return claudeAliases[i], true
}

func (a claudeAlias) pin(w egress.Wish) string {
	if a.name == "haiku" {
		return cmp.Or(w.Host.Get(a.variable), w.Host.Get("ANTHROPIC_SMALL_FAST_MODEL"))
	}
	return w.Host.Get(a.variable)
}

// served is what an agent needs to work through a service that is not its API's maker.
type served struct {
	id      string            // of its model, as someone gave it
	pins    []string          // the ids that the operator's variables name
	aliases map[string]string // claude's variables for the box, which name models as the maker does
}

// plainName is a cloud's id as a box gets it.
func plainName(id string) string {
	name, long := strings.CutSuffix(id, longContext)
	if long {
		return egress.PlainName(name) + longContext
	}
	return egress.PlainName(name)
}

// useService fits the agent's model to whoever serves its API.
func (a *Agent) useService(w egress.Wish) error {
	choice := w.Choose()
	if choice.Service == "" || choice.Service.IsMaker() {
		return nil
	}
	a.served = &served{}
	if choice.Caution != "" {
		a.Warnings = append(a.Warnings, choice.Caution)
	}
	o := a.options
	hasModel := o.Model != "" || o.Custom[a.Name].Model != ""
	if !hasModel && choice.OwnModelsOnly && o.Command == "" {
		return hint.Errorf("name one of its models with --model", "%s does not serve %s", choice.Service, Describe(a))
	}
	readsVariable := a.Name == "claude" || a.Name == "gemini"
	if !hasModel && readsVariable && choice.Model != "" {
		a.Model = choice.Model
		a.served.pins = []string{choice.Model}
		hasModel = true
	}
	if a.Name == "claude" {
		a.resolveAliases(w, choice, hasModel)
	} else {
		a.served.id = strings.TrimPrefix(a.Model, a.spec.ModelPrefixes[a.Provider]+"/")
	}
	return checkModelName(a.Model)
}

// resolveAliases chooses claude's models as it would itself in this shell.
func (a *Agent) resolveAliases(w egress.Wish, choice egress.Choice, hasModel bool) {
	s := a.served
	pinOf := func(alias claudeAlias) string {
		if !choice.TakesPins {
			return ""
		}
		return alias.pin(w)
	}
	sonnet, opus := claudeAliases[0], claudeAliases[1]
	if !hasModel && pinOf(sonnet) == "" && pinOf(opus) != "" { // the account may have no other
		a.Model = opus.name
	}
	s.id = a.Model
	if alias, ok := aliasOf(a.Model); ok {
		s.id = cmp.Or(pinOf(alias), alias.onClouds)
		if strings.HasSuffix(a.Model, longContext) {
			s.id = strings.TrimSuffix(s.id, longContext) + longContext
		}
	}
	a.Model = plainName(s.id)
	s.aliases = map[string]string{}
	for _, alias := range claudeAliases {
		switch pin := pinOf(alias); {
		case pin != "":
			s.pins = append(s.pins, pin)
			s.aliases[alias.variable] = plainName(pin)
		case choice.OwnModelsOnly || alias.name == "haiku": // not every account has it
			s.aliases[alias.variable] = a.Model
		}
	}
}
