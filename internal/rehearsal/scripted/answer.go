package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// answer is a Reply fitted to its request.
type answer struct {
	Reply
	req    Request
	capped bool
}

// event is one server-sent event. An empty name is left out.
type event struct{ name, data string }

// rendering is an answer in one API's shapes.
type rendering struct {
	plain   object  // the reply when it is not streamed
	body    []event // a stream's events, up to those that close it
	closing []event
}

func newAnswer(req Request, r Reply) answer {
	a := answer{Reply: r, req: req}
	a.Calls = r.calls(req)
	a.Model = cmp.Or(r.Model, req.Model)
	if a.Usage == (Usage{}) {
		written := len(r.Text + r.Shell)
		for _, c := range r.Calls {
			written += len(c.Input)
		}
		a.Usage = Usage{Input: int64(len(req.Body)/4 + 1), Output: int64(written/4 + 1)}
	}
	if req.MaxTokens > 0 && a.Usage.Output > req.MaxTokens {
		a.Usage.Output = req.MaxTokens
		a.capped = true
	}
	if r.FailEarly {
		a.Usage.Output = 0
		if req.API != Messages {
			a.Usage = Usage{}
		}
	}
	return a
}

func (a answer) id(prefix string) string { return fmt.Sprintf("%s_%d", prefix, a.req.N) }

// finish picks the API's word for why the reply ended.
func (a answer) finish(done, tool, capped string) string {
	switch {
	case a.capped:
		return capped
	case len(a.Calls) > 0:
		return tool
	}
	return done
}

// withUsage adds usage to o, unless the reply is to leave it out.
func (a answer) withUsage(o object, key string, usage object) object {
	if !a.NoUsage {
		o[key] = usage
	}
	return o
}

func (a answer) render() rendering {
	switch a.req.API {
	case Messages:
		return a.messages()
	case Responses:
		return a.responses()
	case Chat:
		return a.chat()
	default:
		return a.gemini()
	}
}

func (a answer) writePlain(w http.ResponseWriter) {
	plain := a.render().plain
	switch {
	case a.FailEarly:
		writeJSON(w, http.StatusOK, object{"error": a.failure(), "usage": plain["usage"]})
	case a.Cut:
		w.Header().Set("Content-Type", "application/json")
		whole := encode(plain)
		_, _ = io.WriteString(w, whole[:len(whole)/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	default:
		writeJSON(w, http.StatusOK, plain)
	}
}

func (a answer) writeStream(ctx context.Context, w http.ResponseWriter) {
	r := a.render()
	events := r.body
	switch {
	case a.FailEarly && (a.req.API == Chat || a.req.API == Gemini):
		events = []event{a.errorEvent()}
	case a.FailEarly:
		events = []event{events[0], a.errorEvent()}
	case a.StreamError:
		events = append(events, a.errorEvent())
	case !a.Cut && !a.EndEarly:
		events = append(events, r.closing...)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for i, e := range events {
		if e.name != "" && (a.req.API == Messages || a.req.API == Responses) {
			fmt.Fprintf(w, "event: %s\n", e.name)
		}
		fmt.Fprintf(w, "data: %s\n\n", e.data)
		_ = http.NewResponseController(w).Flush()
		if i == 0 && a.Hold != nil {
			select {
			case <-a.Hold:
			case <-ctx.Done():
				return
			}
		}
	}
	if a.Cut {
		panic(http.ErrAbortHandler)
	}
}

// failure is the error object of a reply that fails after its status has been sent.
func (a answer) failure() json.RawMessage {
	reply := Reply{Status: 529, ErrorType: a.ErrorType, Text: a.Text}
	if a.req.API == Responses || a.req.API == Chat {
		reply.ErrorType = cmp.Or(a.ErrorType, "server_error")
	}
	var body struct{ Error json.RawMessage }
	_ = json.Unmarshal([]byte(errorBody(a.req.API, reply)), &body)
	return body.Error
}

func (a answer) errorEvent() event {
	switch {
	case a.ErrorBody != "":
		return event{"error", a.ErrorBody}
	case a.req.API == Responses:
		failed := object{
			"id": a.id("resp"), "object": "response", "status": "failed", "error": a.failure(), "usage": nil,
		}
		return typed("response.failed", object{"response": failed, "sequence_number": 1})
	}
	return typed("error", object{"error": a.failure()})
}

// withTier adds the reply's Tier to o, if it has one.
func (a answer) withTier(o object, key string) object {
	if a.Tier != "" {
		o[key] = a.Tier
	}
	return o
}

// typed is an event whose data repeats its name, as the field "type".
func typed(name string, o object) event {
	o["type"] = name
	return event{name, encode(o)}
}
