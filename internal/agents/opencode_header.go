package agents

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// openCodeFields say which values opencode takes in the header of a subagent or a
// command. It does not start if one is wrong, and a `name` can replace its own agent.
var openCodeFields = map[string]func(any) bool{
	"description": is[string], "model": is[string], "variant": is[string], "agent": is[string],
	"hidden": is[bool], "disable": is[bool], "subtask": is[bool],
	"temperature": isNumber, "top_p": isNumber,
	"steps":      isCount,
	"maxSteps":   isCount,
	"mode":       oneOf("subagent", "primary", "all"),
	"tools":      mapOf(is[bool]),
	"permission": isPermission,
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func isNumber(v any) bool { return (is[int](v) || is[float64](v)) && encodeJSON(v) != "" }

func isCount(v any) bool {
	n, _ := v.(int)
	return n > 0 && n < 1e9
}

func oneOf(words ...string) func(any) bool {
	return func(v any) bool {
		word, _ := v.(string)
		return slices.Contains(words, word)
	}
}

func mapOf(valid func(any) bool) func(any) bool {
	return func(v any) bool {
		entries, ok := v.(map[string]any)
		for _, entry := range entries {
			ok = ok && valid(entry)
		}
		return ok
	}
}

var takesPatterns = []string{"read", "edit", "glob", "grep", "list", "bash", "task", "skill", "external_directory"}

func isPermission(v any) bool {
	isAction := oneOf("allow", "ask", "deny")
	rules, ok := v.(map[string]any)
	for tool, rule := range rules {
		isByPattern := slices.Contains(takesPatterns, tool) && mapOf(isAction)(rule)
		ok = ok && (isAction(rule) || isByPattern)
	}
	return ok || isAction(v)
}

var (
	markdownHeader = regexp.MustCompile(`(?s)\A\x{feff}?---[ \t]*\r?\n(.*?)(?m:^---[ \t]*\r?$)\n?`)
	// opencode takes a description with a colon in it, which YAML does not.
	looseDescription = regexp.MustCompile(`(?m)^description: +([^"'|>\s].*)`)
)

// mendOpenCodeHeader writes a file's header anew with only the fields that are
// safe to hand over, and names the rest.
func mendOpenCodeHeader(text string) (mended string, dropped []string) {
	header := ""
	if m := markdownHeader.FindStringSubmatch(text); m != nil {
		header = m[1]
		text = text[len(m[0]):]
	}
	var fields map[string]yaml.Node // a node keeps the order of rules, of which the last that matches holds
	if yaml.Unmarshal([]byte(header), &fields) != nil {
		header = looseDescription.ReplaceAllString(header, "description: |-\n  $1")
		if yaml.Unmarshal([]byte(header), &fields) != nil {
			fields = nil
			dropped = []string{"its header, which cannot be read"}
		}
	}
	var kept strings.Builder
	for _, key := range keysBut(fields) {
		node := fields[key]
		valid := openCodeFields[key]
		var value any
		if valid == nil || node.Decode(&value) != nil || !valid(value) {
			dropped = append(dropped, key)
			continue
		}
		kept.WriteString(key + ": " + flowText(&node) + "\n")
	}
	return "---\n" + kept.String() + "---\n" + text, dropped
}

// flowText writes a valid field's value as JSON, which every YAML reader takes alike.
func flowText(node *yaml.Node) string {
	if node.Alias != nil {
		return flowText(node.Alias)
	}
	if node.Kind != yaml.MappingNode {
		var value any
		_ = node.Decode(&value) // it was decoded before, as part of its field
		return encodeJSON(value)
	}
	var entries []string
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!str" { // not a merge of another mapping
			entries = append(entries, encodeJSON(pair[0].Value)+": "+flowText(pair[1]))
		}
	}
	return "{" + strings.Join(entries, ", ") + "}"
}
