package egress

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress/prices"
)

var (
	claudeName = regexp.MustCompile(`^claude-[a-z0-9-]+$`)
	openAIName = regexp.MustCompile(`^(gpt-|o\d)[a-z0-9.-]*$`)
)

// snapshots are the dates without which the clouds do not know these models. Later models have none.
var snapshots = map[string]string{
	"claude-haiku-4-5": "20251001", "claude-sonnet-4-5": "20250929", "claude-opus-4-5": "20251101",
	"claude-opus-4-1": "20250805", "claude-opus-4": "20250514", "claude-sonnet-4": "20250514",
}

// PlainName is what a box calls a cloud's model: a Claude model's own name, by which Claude Code
// shapes its requests, or else the id without its account.
func PlainName(id string) string {
	if name := prices.Canonical(id); strings.HasPrefix(name, "claude-") {
		return name
	}
	return prices.WithoutARN(id)
}

// modelKey is the same for each spelling of a Claude model, whether its family or its number comes first.
func modelKey(id string) string {
	name, isClaude := strings.CutPrefix(PlainName(id), "claude-")
	if !isClaude {
		return id
	}
	var family, number []string
	for word := range strings.SplitSeq(name, "-") {
		if strings.Trim(word, "0123456789") != "" {
			family = append(family, word)
		} else if word != "0" {
			number = append(number, word)
		}
	}
	return strings.Join(slices.Concat(family, number), "-")
}

// ModelID returns the id under which the service is asked for the model that a box names.
// It refuses a name that would lead out of the operator's account, region or price.
func (r Route) ModelID(name string) (string, error) {
	row, err := rowFor(r.Provider, r.Service)
	if err != nil || row.isMaker() {
		return name, err
	}
	pin := slices.Index(r.Pinned, name)
	if pin < 0 {
		pin = slices.IndexFunc(r.Pinned, func(id string) bool { return PlainName(id) == prices.Family(name) })
	}
	if pin >= 0 {
		name = r.Pinned[pin]
	}
	if row.spell == nil {
		return name, nil
	}
	id, ok := row.spell(r.place, name)
	switch {
	case ok:
		return id, nil
	case pin >= 0:
		return name, nil
	}
	return "", fmt.Errorf("only you may name the model %q on %s, since it chooses where requests go", name, row.name)
}
