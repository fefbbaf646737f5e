package awswire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const maxError = 64 << 10

// AsMessages turns a reply of Bedrock's Invoke API into the one that Anthropic's Messages API would give.
func AsMessages(resp *http.Response) {
	switch {
	case resp.StatusCode >= 400:
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxError)) // half an error is relayed as far as it goes
		if words := messageIn(body); words != "" {
			body = errorBody(cmp.Or(statusTypes[resp.StatusCode], "api_error"), words)
		}
		resp.Body = replacedBody{bytes.NewReader(body), resp.Body}
	case strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "application/vnd.amazon.eventstream"):
		resp.Header.Set("Content-Type", "text/event-stream")
		resp.Body = replacedBody{&events{frames: resp.Body}, resp.Body}
	}
}

type replacedBody struct {
	io.Reader
	io.Closer
}

// What Anthropic calls each of Bedrock's errors.
var (
	statusTypes = map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 503: "overloaded_error",
	}
	exceptionTypes = map[string]string{
		"validationexception":         "invalid_request_error",
		"throttlingexception":         "rate_limit_error",
		"serviceunavailableexception": "overloaded_error",
	}
)

func messageIn(body []byte) string {
	var e struct{ Message string }
	_ = json.Unmarshal(body, &e) // what cannot be read says nothing
	return e.Message
}

func errorBody(kind, words string) []byte {
	quoted, _ := json.Marshal(words) // a string
	return fmt.Appendf(nil, `{"type":"error","error":{"type":%q,"message":%s}}`, kind, quoted)
}

// events reads frames as server-sent events.
type events struct {
	frames  io.Reader
	pending bytes.Buffer
}

func (e *events) Read(p []byte) (int, error) {
	for e.pending.Len() == 0 {
		f, err := readFrame(e.frames)
		if err == nil {
			err = e.add(f)
		}
		if err != nil {
			return 0, err
		}
	}
	return e.pending.Read(p)
}

func (e *events) add(f frame) error {
	if f.headers[":message-type"] != "event" {
		name := cmp.Or(f.headers[":exception-type"], f.headers[":error-code"])
		kind := cmp.Or(exceptionTypes[strings.ToLower(name)], "api_error")
		return e.write(errorBody(kind, cmp.Or(messageIn(f.payload), f.headers[":error-message"], name)))
	}
	if f.headers[":event-type"] != "chunk" {
		return nil
	}
	var chunk struct{ Bytes []byte }
	if json.Unmarshal(f.payload, &chunk) != nil {
		return errFrame
	}
	return e.write(chunk.Bytes)
}

// write adds one event, whose JSON names its type.
func (e *events) write(data []byte) error {
	var event struct{ Type string }
	if json.Unmarshal(data, &event) != nil || strings.ContainsAny(event.Type, "\r\n") {
		return errFrame
	}
	e.pending.WriteString("event: " + event.Type + "\ndata: ")
	_ = json.Compact(&e.pending, data) // it was just read
	e.pending.WriteString("\n\n")
	return nil
}
