package filter

import (
	"bytes"
	"iter"
)

// fields yields the fields of an Anthropic or OpenAI object that are not
// null. It refuses a key that is not in lower-case ASCII, which a server that
// folds case could take for another.
func (c *checker) fields(object value) iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		for key, v := range object.Fields() {
			for _, b := range []byte(key) {
				if (b < 'a' || b > 'z') && (b < '0' || b > '9') && b != '_' {
					c.refuse("the key %s is not in lower case", quote(key))
					break
				}
			}
			if c.refusal != nil || (v.IsSet() && !yield(key, v)) {
				return
			}
		}
	}
}

// remote holds the keys that point the provider at something outside the request.
var remote = words(`url uri file_id file_ids file_url file_uri image_url video_url audio_url server_url
	connector_id tunnel_id container container_id mcp_servers vector_store_ids tools skills`)

// field checks a field that has no rule of its own.
func (c *checker) field(key string, v value) {
	switch {
	case c.named(key):
		c.uncounted += int64(len(v.Raw()))
		return
	case remote[key], key == "source" && v.IsObject():
		c.refuse("%s refers to something that the provider would fetch or run", quote(key))
	case key == "cache_control":
		c.CacheWrite = true
		if ttl := c.word(v.Get("ttl")); ttl != "" && ttl != "5m" {
			c.CacheWriteLong = true
		}
	}
	c.walk(v, nil)
}

// walk checks everything under v but the fields named in except, which the
// caller has checked or knows to be the client's own data.
func (c *checker) walk(v value, except set) {
	if v.IsArray() {
		for item := range v.Items() {
			c.walk(item, nil)
		}
		return
	}
	for key, field := range c.fields(v) {
		if !except[key] {
			c.field(key, field)
		}
	}
}

// format checks settings whose format may hold the client's schema.
func (c *checker) format(settings value) {
	c.walk(settings, exceptFormat)
	c.walk(settings.Get("format"), exceptSchema)
}

// objects yields the objects of a list in which text may stand too.
func (c *checker) objects(list value) iter.Seq[value] {
	return func(yield func(value) bool) {
		for item := range list.Items() {
			if item.IsArray() {
				c.refuse("a list holds a list where an object belongs")
			}
			if c.refusal != nil || (item.IsObject() && !yield(item)) {
				return
			}
		}
	}
}

// tools yields the entries of a list of tools, which must all be objects.
func (c *checker) tools(list value) iter.Seq[value] {
	for item := range list.Items() {
		if !item.IsObject() {
			c.refuse("a tool is not an object")
		}
	}
	return c.objects(list)
}

// inline refuses a URL that does not carry its own data.
func (c *checker) inline(url value, key string) {
	if !bytes.HasPrefix(url.Raw(), []byte(`"data:`)) {
		c.refuse("%s must be a data: URL, or the provider would fetch it", key)
	}
}

// Exceptions for walk.
var (
	exceptContent = words("content")
	exceptSchema  = words("schema json_schema")
)
