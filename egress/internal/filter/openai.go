package filter

import (
	"bytes"
	"regexp"
)

var (
	openAIPlain = words(`model stream stream_options temperature top_p top_logprobs parallel_tool_calls user
		safety_identifier prompt_cache_key`)
	responsesPlain = words("max_output_tokens max_tool_calls include truncation")
	chatPlain      = words(`max_tokens max_completion_tokens frequency_penalty presence_penalty logprobs seed stop
		reasoning_effort verbosity function_call top_k min_p repetition_penalty thinking enable_thinking`)
	reasoningPlain = words("effort summary generate_summary context max_tokens exclude enabled")

	// Items that record what the client's own tools were asked to do.
	callItems = words("function_call custom_tool_call local_shell_call apply_patch_call tool_search_call")
	// Items that carry what those tools answered.
	outputItems = words("function_call_output custom_tool_call_output local_shell_call_output apply_patch_call_output")

	exceptArguments  = words("arguments input action operation")
	exceptOutput     = words("output")
	exceptText       = words("text")
	exceptTools      = words("tools")
	exceptParameters = words("parameters output_schema")
	exceptFunction   = words("function")
	exceptImage      = words("image_url")
	exceptNotes      = words("annotations")
	exceptChatText   = words("content annotations")

	// OpenAI's own models refuse max_tokens; other servers may know nothing else.
	openAIModel = regexp.MustCompile(`^(gpt-\d|o\d|chatgpt-|ft:)`)
)

// openAIField checks a top-level field that both of OpenAI's APIs have.
func (c *checker) openAIField(key string, v value, plain set) {
	switch key {
	case "metadata", "client_metadata", "logit_bias":
	case "store", "background":
		c.off(v, key)
	case "service_tier":
		c.tier(v, key, "auto", "default", "flex")
	case "prompt_cache_retention":
		c.only(v, key, "in_memory", "in-memory", "24h") // the last is what most accounts get unasked
	case "prompt_cache_options":
		c.walk(v, nil)
		if ttl := c.word(v.Get("ttl")); ttl != "" && ttl != "30m" {
			c.CacheWriteLong = true
		}
		if v.Get("comparison_response_id").IsSet() {
			c.unknown("field", "comparison_response_id")
		}
	case "reasoning":
		c.reasoning(v)
	case "tools":
		c.openAITools(v)
	case "tool_choice":
		c.toolChoice(v)
	default:
		if !openAIPlain[key] && !plain[key] {
			c.unknownField(key)
		}
		c.field(key, v)
	}
}

// reasoning refuses the modes in which the provider calls the model many times for one request.
func (c *checker) reasoning(settings value) {
	for key, v := range c.fields(settings) {
		if key == "mode" {
			c.only(v, "reasoning.mode", "standard")
		} else if !reasoningPlain[key] {
			c.unknown("reasoning setting", key)
		}
		c.field(key, v)
	}
}

func (c *checker) toolChoice(v value) {
	switch {
	case v.Get("allowed_tools").IsSet():
		c.walk(v, words("allowed_tools"))
		v = v.Get("allowed_tools")
	case v.IsObject() && c.word(v.Get("type")) != "allowed_tools":
		c.openAITools(v)
		return
	}
	c.walk(v, exceptTools)
	c.openAITools(v.Get("tools"))
}

func (c *checker) responses(root value) {
	c.CacheWrite = true
	for key, v := range c.fields(root) {
		switch key {
		case "input", "instructions":
			c.items(v)
		case "text":
			c.format(v)
		case "context_management":
			c.walk(v, nil)
			for entry := range c.objects(v) {
				c.only(entry.Get("type"), key, "compaction")
			}
			c.summarises()
		default:
			c.openAIField(key, v, responsesPlain)
		}
	}
	if c.Counting {
		return
	}
	c.outputCap(root, "max_output_tokens")
	if !root.Get("store").IsSet() { // the default is to store
		c.set(root, "store", "false")
	}
	if c.MaxSearches > 0 {
		c.MaxSearches = 0
		c.search("the request", c.searchLimit(root, "max_tool_calls"))
	}
}

func (c *checker) openAITools(list value) {
	for tool := range c.tools(list) {
		switch kind := c.word(tool.Get("type")); kind {
		case "function", "custom":
			if function := tool.Get("function"); function.IsSet() {
				c.walk(function, exceptParameters)
				c.walk(tool, exceptFunction)
				continue
			}
		case "namespace":
			c.noteUndescribed(tool)
			c.walk(tool, exceptTools)
			c.openAITools(tool.Get("tools"))
			continue
		case "tool_search":
			if c.word(tool.Get("execution")) != "client" {
				c.refuse(`tool_search runs at the provider unless its execution is "client"`)
			}
		case "shell":
			c.localOnly(tool)
			c.MaxPrompt += builtinTokens
		case "local_shell", "apply_patch":
			c.MaxPrompt += builtinTokens
		case "web_search", "web_search_preview", "web_search_2025_08_26", "web_search_preview_2025_03_11":
			c.search("the tool "+quote(kind), 1)
		default:
			c.unknown("tool type", kind)
		}
		c.walk(tool, exceptParameters)
	}
}

// localOnly refuses a shell that the provider would run. With no environment, the client runs it.
func (c *checker) localOnly(shell value) {
	if where := shell.Get("environment"); where.IsSet() && c.word(where.Get("type")) != "local" {
		c.refuse(`a shell runs at the provider unless its environment is "local"`)
	}
}

func (c *checker) items(list value) {
	for item := range c.objects(list) {
		switch kind := c.word(item.Get("type")); {
		case kind == "message" || kind == "agent_message" || kind == "":
			if !item.Get("content").IsSet() {
				c.refuse("an item with no content refers to a stored one")
			}
			c.walk(item, exceptContent)
			c.parts(item.Get("content"))
		case callItems[kind]:
			c.walk(item, exceptArguments)
		case kind == "shell_call":
			c.localOnly(item)
			c.walk(item, exceptArguments)
		case kind == "shell_call_output":
			c.walk(item, nil)
		case outputItems[kind]:
			c.walk(item, exceptOutput)
			c.parts(item.Get("output"))
		case kind == "additional_tools" || kind == "tool_search_output":
			c.walk(item, exceptTools)
			c.openAITools(item.Get("tools"))
		case kind == "reasoning" || kind == "compaction" || kind == "compaction_trigger":
			c.walk(item, nil)
		case kind == "configuration_update":
			c.walk(item, exceptText)
			c.reasoning(item.Get("reasoning"))
			c.format(item.Get("text"))
		case kind == "web_search_call":
			c.search("the item "+quote(kind), 0)
			c.walk(item, exceptArguments)
		default:
			c.unknown("item type", kind)
			c.walk(item, nil)
		}
	}
}

// parts checks a message's content, in either API.
func (c *checker) parts(list value) {
	for part := range c.objects(list) {
		switch kind := c.word(part.Get("type")); kind {
		case "text", "input_text", "output_text", "refusal", "encrypted_content":
			c.walk(part, exceptNotes)
		case "input_image", "image_url":
			c.walk(part, exceptImage)
			url := part.Get("image_url")
			if url.IsObject() {
				c.walk(url, words("url"))
				url = url.Get("url")
			}
			c.inline(url, "image_url")
			c.image(url, openAIImage)
			if !bytes.HasPrefix(url.Raw(), []byte(`"data:image`)) {
				c.Files++
			}
		case "input_file", "file":
			c.walk(part, nil)
			if kind == "file" {
				part = part.Get("file")
			}
			c.inline(part.Get("file_data"), "file_data")
			c.image(part.Get("file_data"), 0)
			c.Files++
		default:
			c.unknown("content type", kind)
		}
	}
}

func (c *checker) chat(root value, model string) {
	c.CacheWrite = true
	for key, v := range c.fields(root) {
		switch key {
		case "messages":
			for m := range c.objects(v) {
				if m.Get("audio").IsSet() {
					c.unknown("field", "audio")
				}
				c.walk(m, exceptChatText)
				c.parts(m.Get("content"))
			}
		case "functions":
			for f := range c.tools(v) {
				c.walk(f, exceptParameters)
			}
		case "response_format":
			c.walk(v, exceptSchema)
		case "n":
			c.single(v, key)
		case "modalities":
			for m := range v.Items() {
				c.only(m, key, "text")
			}
		case "web_search_options":
			c.search(key, defaultSearches)
			c.walk(v, nil)
		default:
			c.openAIField(key, v, chatPlain)
		}
	}
	for _, key := range []string{"max_tokens", "max_completion_tokens"} {
		if root.Get(key).IsSet() {
			c.outputCap(root, key)
		}
	}
	if len(c.caps) == 0 {
		if openAIModel.MatchString(model) {
			c.outputCap(root, "max_completion_tokens")
		} else {
			c.outputCap(root, "max_tokens")
		}
	}
	if root.Get("stream").IsTrue() { // or the stream would report no usage
		c.edits = append(c.edits, edit{slotWithin(root, "stream_options", "include_usage"), "true"})
	}
}
