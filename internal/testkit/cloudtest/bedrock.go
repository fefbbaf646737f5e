package cloudtest

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var (
	bedrockHost = regexp.MustCompile(`^bedrock-runtime\.([\w-]+)\.amazonaws\.com$`)
	mantleHost  = regexp.MustCompile(`^bedrock-mantle\.([\w-]+)\.api\.aws$`)
	invokePath  = regexp.MustCompile(`^/model/([^/]+)/invoke(-with-response-stream)?$`)
)

func (f *awsFault) reply() *reply {
	r := jsonReply(f.status, fmt.Sprintf(`{"message":%s}`, quoted(f.message)))
	r.header.Set("X-Amzn-ErrorType", f.name+":http://internal.amazon.com/coral/com.amazon.bedrock/")
	return r
}

func validation(message string) *reply {
	return (&awsFault{http.StatusBadRequest, "ValidationException", message}).reply()
}

func (c *Cloud) authenticateAWS(r call, region, service string) *awsFault {
	switch {
	case region == "af-south-1": // which an account must first opt into
		return unrecognized
	case r.bearer() == APIKey:
		return nil
	case r.bearer() != "":
		const message = "Authentication failed: Please make sure your API Key is valid."
		return &awsFault{http.StatusForbidden, "AccessDeniedException", message}
	}
	return c.verify(r, region, service)
}

// bedrock serves InvokeModel, streamed and not.
func (c *Cloud) bedrock(r call) *reply {
	region := bedrockHost.FindStringSubmatch(r.host)[1]
	path := invokePath.FindStringSubmatch(r.URL.EscapedPath())
	if path == nil {
		return &reply{status: http.StatusNotFound, body: "<UnknownOperationException/>"}
	}
	if fault := c.authenticateAWS(r, region, "bedrock"); fault != nil {
		return fault.reply()
	}
	id, _ := url.PathUnescape(path[1]) // the server has checked the escapes
	profile, name, _ := strings.Cut(id, ".")
	m, known := bedrockModels[name]
	switch {
	case profile == "anthropic":
		return validation("Invocation of model ID " + id + " with on-demand throughput isn’t supported. " +
			"Retry your request with the ID or ARN of an inference profile that contains this model.")
	case name == "anthropic."+Lacked:
		const message = "You don't have access to the model with the specified model ID."
		return (&awsFault{http.StatusForbidden, "AccessDeniedException", message}).reply()
	case !known || region != "us-east-1" || (profile != "us" && profile != "global"):
		return validation("The provided model identifier is invalid.")
	}
	body := r.fields()
	if complaint := refuseInvoke(body); complaint != "" {
		return validation(complaint)
	}
	premium := regional
	if profile == "global" {
		premium = 1
	}
	streamed := path[2] != ""
	body["stream"] = fmt.Append(nil, streamed)
	answer, _ := c.infer("/v1/messages", body, m, premium)
	if streamed && answer.status == http.StatusOK {
		answer.header.Set("Content-Type", "application/vnd.amazon.eventstream")
		answer.body = eventStream(answer.body)
	}
	return answer
}

func refuseInvoke(body fields) string {
	var betas []string
	switch {
	case body.text("anthropic_version") != "bedrock-2023-05-31":
		return "anthropic_version: Field required"
	case body["anthropic_beta"] != nil && json.Unmarshal(body["anthropic_beta"], &betas) != nil:
		return "anthropic_beta: Input should be a valid list"
	case unknownBeta(betas, bedrockBetas) != "":
		return "invalid beta flag"
	}
	return extraInput(body, betas, "anthropic_version", "anthropic_beta")
}

// eventStream turns server-sent events into AWS's frames.
func eventStream(events string) string {
	const metrics = `,"amazon-bedrock-invocationMetrics":{"invocationLatency":900,"firstByteLatency":400}}`
	var frames []byte
	for line := range strings.Lines(events) {
		data, isData := strings.CutPrefix(strings.TrimSpace(line), "data: ")
		var event struct{ Type string }
		if !isData || json.Unmarshal([]byte(data), &event) != nil || event.Type == "ping" {
			continue
		}
		if event.Type == "error" {
			return string(append(frames, frame(`{"message":"Bedrock is unable to process your request."}`,
				":exception-type", "serviceUnavailableException", ":message-type", "exception")...))
		}
		if event.Type == "message_stop" {
			data = strings.TrimSuffix(data, "}") + metrics
		}
		payload := fmt.Sprintf(`{"bytes":%q,"p":"abcdefghijklmnop"}`, base64.StdEncoding.EncodeToString([]byte(data)))
		frames = append(frames, frame(payload, ":event-type", "chunk", ":message-type", "event")...)
	}
	return string(frames)
}

// frame takes the names and the values of headers in turn.
func frame(payload string, headers ...string) []byte {
	const stringType, framing = 7, 16
	headers = append(headers, ":content-type", "application/json")
	var block []byte
	for i := 0; i < len(headers); i += 2 {
		name, value := headers[i], headers[i+1]
		block = append(append(block, byte(len(name))), name...)
		block = binary.BigEndian.AppendUint16(append(block, stringType), uint16(len(value)))
		block = append(block, value...)
	}
	b := binary.BigEndian.AppendUint32(nil, uint32(framing+len(block)+len(payload)))
	b = binary.BigEndian.AppendUint32(b, uint32(len(block)))
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	b = append(append(b, block...), payload...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// mantle serves Bedrock's plain Messages. That its errors have Anthropic's shape is assumed.
func (c *Cloud) mantle(r call) *reply {
	if fault := c.authenticateAWS(r, mantleHost.FindStringSubmatch(r.host)[1], "bedrock-mantle"); fault != nil {
		return anthropicError(http.StatusUnauthorized, "authentication_error", fault.message)
	}
	if !isMessagesPath(r.URL.Path) {
		return anthropicError(http.StatusNotFound, "not_found_error", "Not found")
	}
	body := r.fields()
	m, known := mantleModels[body.text("model")]
	if !known {
		return anthropicError(http.StatusNotFound, "not_found_error",
			"The model '"+body.text("model")+"' does not exist")
	}
	if refusal := refusePlainMessages(r, mantleBetas); refusal != nil {
		return refusal
	}
	answer, _ := c.infer(r.URL.Path, body, m, regional)
	return answer
}

// bedrockOpenAI serves OpenAI's APIs, on either host. Only the runtime's takes an inference profile.
func (c *Cloud) bedrockOpenAI(r call) *reply {
	refuse := func(status int, message string) *reply {
		const body = `{"error":{"type":"invalid_request_error","message":%s}}`
		return jsonReply(status, fmt.Sprintf(body, quoted(message)))
	}
	service, id := "bedrock", "us.openai."+gpt.name
	if mantleHost.MatchString(r.host) {
		service, id = "bedrock-mantle", "openai."+gpt.name
	}
	if fault := c.authenticateAWS(r, strings.Split(r.host, ".")[1], service); fault != nil {
		return refuse(http.StatusUnauthorized, fault.message)
	}
	body := r.fields()
	path := strings.TrimPrefix(r.URL.Path, "/openai")
	switch {
	case !generates(path):
		return refuse(http.StatusNotFound, "Not found")
	case body.text("model") != id:
		return refuse(http.StatusNotFound, "The model '"+body.text("model")+"' does not exist")
	}
	answer, _ := c.infer(path, body, gpt, regional)
	return answer
}
