package filter

import "regexp"

var (
	messagesPlain = words(`model max_tokens stream temperature top_k top_p stop_sequences thinking tool_choice
		metadata cache_control diagnostics fallback_credit_token`)
	clientTool     = regexp.MustCompile(`^(bash|text_editor|computer|computer_toolset|memory)_\d{8}$`)
	searchTool     = regexp.MustCompile(`^web_search_\d{8}$`)
	clearingEdit   = regexp.MustCompile(`^clear_(thinking|tool_uses)_\d{8}$`)
	compactEdit    = regexp.MustCompile(`^compact_\d{8}$`)
	toolSearchTool = regexp.MustCompile(`^tool_search_tool_(regex|bm25)(_\d{8})?$`)

	exceptToolSchema = words("input_schema input_examples")
	exceptFormat     = words("format")
	exceptInput      = words("input")
	exceptSource     = words("source")
	exceptTool       = words("tool")
	exceptDefinition = words("definition")
	exceptCitations  = words("citations")
)

func (c *checker) messages(root value) {
	c.references = map[string]int64{}
	c.definitions = map[string]int64{}
	for key, v := range c.fields(root) {
		switch key {
		case "messages":
			for m := range c.objects(v) {
				c.walk(m, exceptContent)
				c.blocks(m.Get("content"))
			}
		case "system":
			c.blocks(v)
		case "tools":
			c.messagesTools(v)
		case "output_config":
			c.format(v)
		case "output_format":
			c.walk(v, exceptSchema)
		case "context_management":
			c.walk(v, nil)
			for e := range c.objects(v.Get("edits")) {
				if kind := c.word(e.Get("type")); compactEdit.MatchString(kind) {
					c.summarises()
				} else if !clearingEdit.MatchString(kind) {
					c.unknown("context edit", kind)
				}
			}
		case "compaction":
			c.only(v.Get("type"), key, "summarize")
			c.walk(v, nil)
			c.summarises()
		case "fallbacks":
			c.fallbacks(v)
		case "service_tier":
			c.only(v, key, "auto", "standard_only")
		case "speed":
			c.only(v, key, "standard")
		case "inference_geo":
			c.tier(v, key, "global")
		default:
			if !messagesPlain[key] {
				c.unknownField(key)
			}
			c.field(key, v)
		}
	}
	// The provider puts a tool's definition in the place of each reference to it.
	for name, n := range c.references {
		c.MaxPrompt += n * c.definitions[name]
	}
	c.outputCap(root, "max_tokens")
	if thinking := root.Get("thinking"); thinking.Get("budget_tokens").IsSet() {
		c.budget = c.count(thinking.Get("budget_tokens"), "budget_tokens")
		c.thinking = slotFor(thinking, "budget_tokens")
		c.MinOutput = 2 * usefulOutput
	}
}

// fallbacks admits the models that the provider tries when the first one declines.
func (c *checker) fallbacks(list value) {
	if list.IsString() {
		c.only(list, "fallbacks", "default")
		c.AnyFallback = true
		c.otherAttempts = chosenFallbacks
		return
	}
	for attempt := range c.tools(list) {
		for key, v := range c.fields(attempt) {
			switch key {
			case "model", "thinking":
				c.walk(v, nil)
			case "max_tokens":
				c.outputCap(attempt, key)
			case "speed":
				c.only(v, key, "standard")
			case "output_config":
				c.format(v)
			default:
				c.unknown("fallback setting", key)
			}
		}
		model := c.word(attempt.Get("model"))
		c.model(model)
		c.Fallbacks = append(c.Fallbacks, model)
		c.otherAttempts++
		if c.otherAttempts > maxFallbacks {
			c.refuse("the request has more than %d fallbacks", maxFallbacks)
		}
	}
}

func (c *checker) messagesTools(list value) {
	for tool := range c.tools(list) {
		size := int64(len(tool.Raw()))
		switch kind := c.word(tool.Get("type")); {
		case kind == "" || kind == "custom":
		case clientTool.MatchString(kind):
			c.MaxPrompt += builtinTokens
			size += builtinTokens
		case toolSearchTool.MatchString(kind):
			c.MaxPrompt += builtinTokens
			c.toolSearch = true
		case searchTool.MatchString(kind):
			c.search("the tool "+quote(kind), c.searchLimit(tool, "max_uses"))
		default:
			c.unknown("tool type", kind)
		}
		c.walk(tool, exceptToolSchema)
		name := c.word(tool.Get("name"))
		c.definitions[name] = max(c.definitions[name], size)
	}
}

func (c *checker) blocks(list value) {
	for b := range c.objects(list) {
		switch kind := c.word(b.Get("type")); kind {
		case "text":
			c.walk(b, exceptCitations) // a citation's URL is a label
		case "thinking", "redacted_thinking", "tool_removal", "compaction", "fallback":
			c.walk(b, nil)
		case "tool_reference":
			c.walk(b, nil)
			c.references[c.word(b.Get("tool_name"))]++
		case "tool_use":
			c.walk(b, exceptInput)
		case "tool_result", "search_result":
			c.walk(b, exceptContent)
			c.blocks(b.Get("content"))
		case "image", "document":
			c.walk(b, exceptSource)
			c.source(kind, b.Get("source"))
		case "tool_addition":
			c.walk(b, exceptTool)
			tool := b.Get("tool")
			c.only(tool.Get("type"), "an added tool", "tool_reference", "tool_definition")
			c.walk(tool, exceptDefinition)
			if name := tool.Get("name"); name.IsSet() {
				c.references[c.word(name)]++
			}
			c.messagesTools(tool.Get("definition"))
		case "server_tool_use":
			if !toolSearchTool.MatchString(c.word(b.Get("name"))) {
				c.only(b.Get("name"), "a server tool", "web_search")
				c.search("the block "+quote(kind), 0)
			}
			c.walk(b, exceptInput)
		case "tool_search_tool_result":
			c.walk(b, nil)
			c.blocks(b.Get("content").Get("tool_references"))
		case "web_search_tool_result":
			c.search("the block "+quote(kind), 0)
			c.walk(b, exceptContent)
			c.MaxPrompt += searchTokens
		default:
			c.unknown("block type", kind)
			c.walk(b, nil)
		}
	}
}

func (c *checker) source(block string, source value) {
	switch kind := c.word(source.Get("type")); {
	case kind == "base64" && block == "image":
		c.image(source.Get("data"), imageTokens)
	case kind == "base64":
		c.image(source.Get("data"), 0)
		c.Files++
	case kind == "text":
	case kind == "content":
		c.blocks(source.Get("content"))
		c.walk(source, exceptContent)
		return
	default:
		c.refuse("the provider would fetch a source of type %s", quote(kind))
	}
	c.walk(source, nil)
}
