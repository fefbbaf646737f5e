package filter

import (
	"bufio"
	"crypto/sha256"
	"hash"
	"strconv"
	"strings"
)

// maxPrefixes is how many items back an earlier request of the conversation may end.
const maxPrefixes = 256

// Digest names a prompt: a model, its settings and the items of a conversation.
type Digest [sha256.Size]byte

var (
	conversationKey = map[API]string{Messages: "messages", Responses: "input", Chat: "messages", Gemini: "contents"}

	// outsidePrompt holds the fields that change between requests and add no tokens.
	outsidePrompt = words("metadata client_metadata stream max_tokens max_output_tokens max_completion_tokens")

	// countedFields are what each provider's counter takes. Chat has no counter.
	countedFields = map[API]set{
		Messages: words(`model messages system tools tool_choice thinking output_config output_format
			cache_control context_management`),
		Responses: words("model input instructions tools tool_choice parallel_tool_calls text reasoning truncation"),
		Gemini:    words("contents systemInstruction tools toolConfig generationConfig"),
	}
)

// speller feeds a prompt to a hash, which takes a few large pieces faster than many small ones. No write can fail.
type speller struct {
	hash    hash.Hash
	buffer  *bufio.Writer
	written int64
}

func newSpeller() *speller {
	h := sha256.New()
	return &speller{hash: h, buffer: bufio.NewWriter(h)}
}

func (s *speller) raw(piece []byte) {
	_, _ = s.buffer.Write(piece)
	s.written += int64(len(piece))
}

func (s *speller) text(text string) {
	_, _ = s.buffer.WriteString(text)
	s.written += int64(len(text))
}

func (s *speller) quoted(name string) { s.raw(strconv.AppendQuote(s.buffer.AvailableBuffer(), name)) }

func (s *speller) digest() Digest {
	_ = s.buffer.Flush()
	return Digest(s.hash.Sum(s.buffer.AvailableBuffer()))
}

// describePrompt sets Prefixes and Weight.
func (c *checker) describePrompt(root value) {
	s := newSpeller()
	for key, v := range root.Fields() {
		if key != conversationKey[c.API] && !outsidePrompt[key] {
			s.quoted(key)
			s.raw(v.Raw())
		}
	}
	s.quoted(c.Request.Model)
	c.Weight = c.MaxPrompt - int64(len(c.body)) + c.Files*contextTokens
	edited := mayEditContext(root)
	for item := range root.Get(conversationKey[c.API]).Items() {
		// After either of these the provider may read more of the earlier items than it did.
		if edited || item.Get("type").Text() == "configuration_update" {
			c.Prefixes = nil
		}
		s.text("\x00")
		before := s.written
		s.item(c.API, item)
		c.Weight += s.written - before
		c.Prefixes = append(c.Prefixes, s.digest())
		c.Prefixes = c.Prefixes[max(len(c.Prefixes)-maxPrefixes, 0):]
	}
}

// mayEditContext reports whether the provider may leave out a part of the conversation.
func mayEditContext(root value) bool {
	management := root.Get("context_management")
	for edit := range management.Get("edits").Items() {
		if !strings.HasPrefix(edit.Get("type").Text(), "clear_thinking_") || edit.Get("keep").Text() != "all" {
			return true
		}
	}
	return management.IsArray()
}

// item writes an item in a form that stays the same from request to request. Anthropic's
// clients move their cache marks along, and turn a string into a block to carry one.
func (s *speller) item(api API, item value) {
	if api != Messages || !item.IsObject() {
		s.raw(item.Raw())
		return
	}
	s.fields(item, "content")
	content := item.Get("content")
	if content.IsString() {
		s.text(`{"type":"text","text":`)
		s.raw(content.Raw())
		s.text(",}")
		return
	}
	for block := range content.Items() {
		s.fields(block, "cache_control")
	}
}

func (s *speller) fields(object value, except string) {
	if !object.IsObject() {
		s.raw(object.Raw())
		return
	}
	s.text("{")
	for key, v := range object.Fields() {
		if key != except {
			s.quoted(key)
			s.text(":")
			s.raw(v.Raw())
			s.text(",")
		}
	}
	s.text("}")
}

// prepareCount sets CountBody.
func (c *checker) prepareCount(root value) {
	opening := "{"
	closing := "}"
	if c.API == Gemini {
		opening = `{"generateContentRequest":{"model":"models/` + c.Request.Model + `",`
		closing = "}}"
	}
	for key, v := range root.Fields() {
		if c.API == Gemini {
			key = camel(key)
		}
		if countedFields[c.API][key] {
			c.CountBody = append(c.CountBody, []byte(opening+`"`+key+`":`), v.Raw())
			opening = ","
		}
	}
	if c.CountBody != nil {
		c.CountBody = append(c.CountBody, []byte(closing))
	}
}

// FromCount bounds the prompt by what the provider's counter made of CountBody.
// The providers call that figure an estimate.
func (r *Request) FromCount(tokens int64) int64 {
	return tokens + tokens/50 + preambleTokens + r.uncounted
}

// FromPrefix bounds the prompt by the tokens and the Weight of an earlier
// request whose digest is among Prefixes.
func (r *Request) FromPrefix(tokens, weight int64) int64 {
	return tokens + max(r.Weight-weight, 0) + preambleTokens
}

// Simple reports whether the model reads the prompt once and writes one reply.
func (r *Request) Simple() bool {
	return r.MaxSearches == 0 && r.rereadings == 0 && r.otherAttempts == 0
}

// BilledInput is the most input that can be billed for a prompt of so many tokens.
func (r *Request) BilledInput(prompt int64) int64 {
	// The prompt is read again after each search, with the results so far.
	n := r.MaxSearches
	return (prompt*(1+n+r.rereadings) + searchTokens*n*(n+1)/2) * (1 + r.otherAttempts)
}

// BilledOutput is the most output that can be billed under an output cap.
func (r *Request) BilledOutput(outputCap int64) int64 {
	return (outputCap + r.summaryOutput) * (1 + r.otherAttempts)
}
