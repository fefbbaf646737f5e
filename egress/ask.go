package egress

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/meter"
	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const askTimeLimit = time.Minute

// Ask sends a model the smallest request that it takes, as a box would, and says how that went.
// It is paid for, under the caps. An error has the provider's words, and the fix if one is known.
func (g *Gateway) Ask(ctx context.Context, p Provider, model string) (answer string, err error) {
	s := g.Open(Access{Role: "doctor", Model: true, Provider: p})
	defer s.Close()
	if s.route == nil {
		return "", fmt.Errorf("there is no route for %s", p)
	}
	limited, cancel := awake.WithTimeout(ctx, askTimeLimit)
	defer cancel()
	status, body, err := s.post(limited, s.route.row.dialect.question, model)
	o := s.Close()
	name := s.route.row.name
	switch {
	case o.Limit != NoLimit:
		return "", hint.Errorf(o.Fix, "%s", o.Detail)
	case len(o.Blocked) > 0:
		return "", hint.Errorf(o.Blocked[0].Fix, "%s", o.Blocked[0].Reason)
	case o.Wait.Trouble != NoTrouble:
		return "", hint.Errorf("check the address and the network, or ask again later", "%s", o.Wait.Detail)
	case limited.Err() != nil:
		return "", fmt.Errorf("%s did not answer within %s", name, askTimeLimit)
	case err != nil:
		return "", err
	case status != http.StatusOK:
		return "", hint.Errorf(s.route.modelFix(), "%s answered %d%s", name, status, s.route.quote(meter.Words(body)))
	case len(o.Models) == 0:
		return "", errors.New("the reply is not a model's")
	}
	return fmt.Sprintf("%s answered with %s%s (%d tokens in, %d out, $%.4f)",
		name, o.Models[0], s.route.quote(textOf(body)), o.Tokens.Input, o.Tokens.Output, o.Cost), nil
}

// A question is the path and the body of an API's smallest request. MODEL stands for the model's name.
type question struct{ path, body, version string }

func (s *Session) post(ctx context.Context, q question, model string) (status int, body []byte, err error) {
	quoted, _ := json.Marshal(model) // a string
	req, err := http.NewRequestWithContext(ctx, http.MethodPost,
		"http://127.0.0.1"+strings.Replace(q.path, "MODEL", model, 1),
		strings.NewReader(strings.Replace(q.body, "MODEL", string(quoted), 1)))
	if err != nil {
		return 0, nil, err
	}
	if q.version != "" {
		req.Header.Set("Anthropic-Version", q.version)
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go s.ServeConn(far)
		return near, nil
	}}
	defer transport.CloseIdleConnections()
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	return resp.StatusCode, body, err
}

// textOf is what the model said, in any of the APIs. One that spent its few tokens on thinking said nothing.
func textOf(body []byte) (text string) {
	type parts []struct{ Text string }
	var reply struct {
		Content    parts
		Output     []struct{ Content parts }
		Candidates []struct{ Content struct{ Parts parts } }
	}
	_ = json.Unmarshal(body, &reply) // what cannot be read says nothing
	all := reply.Content
	for _, item := range reply.Output {
		all = append(all, item.Content...)
	}
	for _, candidate := range reply.Candidates {
		all = append(all, candidate.Content.Parts...)
	}
	for _, part := range all {
		text = cmp.Or(text, part.Text)
	}
	return text
}
