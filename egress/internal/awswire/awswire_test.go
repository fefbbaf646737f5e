package awswire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// framed has a timestamp among its headers, whose value carries no length.
func framed(payload string, headers ...string) []byte {
	head := []byte("\x01t\x0812345678")
	for pair := range slices.Chunk(headers, 2) {
		head = append(append(append(head, byte(len(pair[0]))), pair[0]...), stringHeader)
		head = append(binary.BigEndian.AppendUint16(head, uint16(len(pair[1]))), pair[1]...)
	}
	f := binary.BigEndian.AppendUint32(nil, uint32(preludeSize+len(head)+len(payload)+checksumSize))
	f = binary.BigEndian.AppendUint32(f, uint32(len(head)))
	f = slices.Concat(binary.BigEndian.AppendUint32(f, crc32.ChecksumIEEE(f)), head, []byte(payload))
	return binary.BigEndian.AppendUint32(f, crc32.ChecksumIEEE(f))
}

func chunk(event string) []byte {
	payload, _ := json.Marshal(map[string][]byte{"bytes": []byte(event)})
	return framed(string(payload), ":message-type", "event", ":event-type", "chunk")
}

func translate(status int, body []byte) (string, error) {
	resp := &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}},
		Body: io.NopCloser(iotest.OneByteReader(bytes.NewReader(body))),
	}
	AsMessages(resp)
	text, err := io.ReadAll(resp.Body)
	return string(text), err
}

func TestRepliesBecomeAnthropics(t *testing.T) {
	const limited = `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}`
	got, err := translate(200, slices.Concat(
		chunk("{\"type\":\n\"ping\"}"), framed("{}", ":message-type", "event", ":event-type", "other"),
		framed(`{"message":"Slow down"}`, ":message-type", "exception", ":exception-type", "throttlingException")))
	if got != "event: ping\ndata: {\"type\":\"ping\"}\n\nevent: error\ndata: "+limited+"\n\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, _ := translate(429, []byte(`{"Message":"Slow down"}`)); got != limited {
		t.Errorf("got %q", got)
	}
}

func TestAFrameThatIsCutOrDamagedNeverEndsCleanly(t *testing.T) {
	whole := chunk(`{"type":"message_stop"}`)
	for i := range whole {
		damaged := slices.Clone(whole)
		damaged[i] ^= 1
		for _, stream := range [][]byte{damaged, whole[:max(i, 1)]} {
			if got, err := translate(200, stream); got != "" || err == nil {
				t.Fatalf("at byte %d: got %q, %v", i, got, err)
			}
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x01a\x07\x00\x01b\x01c\x09"), `{"type":"a\n\ndata: b"}`)
	f.Add(chunk("{}"), "{\n\n}")
	f.Fuzz(func(t *testing.T, raw []byte, event string) {
		parseHeaders(raw)
		_, _ = translate(200, raw)
		if got, err := translate(200, chunk(event)); err == nil && strings.Count(got, "\n") != 3 {
			t.Errorf("one frame became %q", got)
		}
	})
}
