package consent

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ralph-box/ralph-box/policy"
)

// OfConfig lists the settings that came from the project's file.
func OfConfig(cfg policy.Config) (choices []Choice) {
	for _, v := range cfg.ProjectChoices() {
		choice := Choice{v.Key, v.Value}
		i := slices.IndexFunc(cfg.Box.Services, func(s policy.Service) bool { return v.Key == "services."+s.Name })
		if i >= 0 {
			whole, _ := json.Marshal(cfg.Box.Services[i]) // strings alone cannot fail
			choice.Value = string(whole)
		}
		choices = append(choices, choice)
	}
	return choices
}

// visible quotes a value that holds a line break or anything else that a terminal would not show.
func visible(value string) string {
	if strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(value)
	}
	return value
}
