package filter

import (
	"iter"
	"strings"
)

var generationPlain = words(`temperature topP topK seed stopSequences presencePenalty frequencyPenalty logprobs
	responseLogprobs responseMimeType responseSchema responseJsonSchema thinkingConfig mediaResolution
	enableEnhancedCivicAnswers`)

// camel gives the camelCase form of a snake_case key. Gemini reads both.
func camel(key string) string {
	if !strings.Contains(key, "_") || key != strings.ToLower(key) {
		return key
	}
	parts := strings.Split(key, "_")
	for i, p := range parts {
		if p == "" || p[0] < 'a' || p[0] > 'z' {
			return key
		}
		if i > 0 {
			parts[i] = strings.ToUpper(p[:1]) + p[1:]
		}
	}
	return strings.Join(parts, "")
}

// geminiFields yields the fields that are not null, under camelCase keys. Every
// caller refuses the keys that it does not know.
func (c *checker) geminiFields(object value) iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		if !object.IsObject() {
			c.refuse("an object was expected")
		}
		seen := set{}
		for key, v := range object.Fields() {
			key = camel(key)
			if seen[key] {
				c.refuse("the key %s appears in two spellings", quote(key))
			}
			seen[key] = true
			if c.refusal != nil || (v.IsSet() && !yield(key, v)) {
				return
			}
		}
	}
}

// spelling returns key as object has it.
func spelling(object value, key string) string {
	for k := range object.Fields() {
		if camel(k) == key {
			return k
		}
	}
	return key
}

func (c *checker) gemini(root value) {
	c.geminiRequest(root)
	config := spelling(root, "generationConfig")
	c.caps = []slot{slotWithin(root, config, spelling(root.Get(config), "maxOutputTokens"))}
}

func (c *checker) geminiRequest(request value) {
	for key, v := range c.geminiFields(request) {
		switch key {
		case "contents", "systemInstruction":
			for content := range c.objects(v) {
				c.geminiContent(content)
			}
		case "tools":
			for tool := range c.tools(v) {
				c.geminiTool(tool)
			}
		case "toolConfig":
			for key := range c.geminiFields(v) {
				if key != "functionCallingConfig" {
					c.unknown("field", key)
				}
			}
		case "generationConfig":
			c.generation(v)
		case "safetySettings":
		case "model":
			c.only(v, key, c.Options.Model, "models/"+c.Options.Model)
		case "store":
			c.off(v, key)
		case "serviceTier":
			c.only(v, key, "standard", "flex")
		default:
			if key == "generateContentRequest" && c.Counting {
				c.geminiRequest(v)
				continue
			}
			c.unknownField(key)
			c.uncounted += int64(len(v.Raw()))
		}
	}
}

func (c *checker) geminiTool(tool value) {
	for key := range c.geminiFields(tool) {
		switch key {
		case "functionDeclarations":
		case "googleSearch", "googleSearchRetrieval":
			c.search("the tool "+quote(key), defaultSearches)
		default:
			c.unknown("tool", key)
		}
	}
}

func (c *checker) generation(config value) {
	for key, v := range c.geminiFields(config) {
		switch key {
		case "maxOutputTokens":
			c.MaxOutput = c.count(v, key)
		case "candidateCount":
			c.single(v, key)
		case "responseModalities":
			for m := range v.Items() {
				c.only(m, key, "TEXT")
			}
		default:
			if !generationPlain[key] {
				c.unknown("field", key)
			}
		}
	}
}

func (c *checker) geminiContent(content value) {
	for key, v := range c.geminiFields(content) {
		if key == "parts" {
			c.geminiParts(v)
		} else if key != "role" {
			c.unknown("field", key)
		}
	}
}

func (c *checker) geminiParts(list value) {
	for part := range c.objects(list) {
		for key, v := range c.geminiFields(part) {
			switch key {
			case "text", "thought", "thoughtSignature", "functionCall", "mediaResolution":
			case "inlineData":
				c.blob(v)
			case "functionResponse":
				c.functionResponse(v)
			default:
				c.unknown("part", key)
			}
		}
	}
}

func (c *checker) functionResponse(response value) {
	for key, v := range c.geminiFields(response) {
		switch key {
		case "id", "name", "response", "willContinue", "scheduling":
		case "parts":
			c.geminiParts(v)
		default:
			c.unknown("field", key)
		}
	}
}

func (c *checker) blob(blob value) {
	mime := ""
	for key, v := range c.geminiFields(blob) {
		switch key {
		case "data":
			c.image(v, imageTokens)
		case "mimeType":
			mime = c.word(v)
		case "displayName":
		default:
			c.unknown("field", key)
		}
	}
	if !strings.HasPrefix(mime, "image/") {
		c.Files++
	}
}
