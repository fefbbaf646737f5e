package egress

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
)

// denial is an answer of the gateway's own. Status 402 stands for whichever
// status makes the provider's CLIs stop at once.
type denial struct {
	status      int
	reason, fix string
	public      string // what the box is told, if reason says more than it should know
	routine     bool   // honest agents do this, so it is not reported as blocked
}

var abandoned = &denial{
	status: http.StatusRequestTimeout, reason: "the box's side of the request ended early", routine: true,
}

// refuse answers a request that is not sent on, and records it.
func (s *Session) refuse(w http.ResponseWriter, r *http.Request, d *denial) {
	e := entry{Method: printable(r.Method), Path: printable(r.URL.Path), Decision: refused, Reason: d.reason}
	if !d.routine && d.status != http.StatusPaymentRequired {
		s.block(Blocked{What: e.Method + " " + e.Path, Reason: d.reason, Fix: d.fix})
	}
	e.Status = s.statusOf(d)
	s.log(e)
	s.answer(w, d)
}

func (s *Session) statusOf(d *denial) int {
	if d.status == http.StatusPaymentRequired && s.route != nil {
		return s.route.row.dialect.finalStatus
	}
	return d.status
}

// answer writes d in the provider's shape for errors.
func (s *Session) answer(w http.ResponseWriter, d *denial) {
	kind := "invalid_request_error"
	name := "INVALID_ARGUMENT"
	switch d.status {
	case http.StatusPaymentRequired:
		kind = "billing_error"
		name = "FAILED_PRECONDITION"
	case http.StatusForbidden:
		kind = "permission_error"
		name = "PERMISSION_DENIED"
	case http.StatusNotFound:
		kind = "not_found_error"
		name = "NOT_FOUND"
	case http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case http.StatusBadGateway:
		kind = "api_error"
		name = "UNAVAILABLE"
	}
	var body struct {
		Type  string `json:"type,omitempty"`
		Error struct {
			Type    string `json:"type,omitempty"`
			Code    int    `json:"code,omitempty"`
			Status  string `json:"status,omitempty"`
			Message string `json:"message"`
		} `json:"error"`
	}
	body.Error.Message = "ralph-box: " + cmp.Or(d.public, d.reason)
	if s.route != nil && s.route.row.dialect.googleErrors {
		body.Error.Code = d.status
		body.Error.Status = name
	} else {
		body.Type = "error"
		body.Error.Type = kind
	}
	text, _ := json.Marshal(body) // strings and a number
	w.Header().Set("Content-Type", "application/json")
	if d.status != http.StatusBadGateway && d != abandoned {
		w.Header().Set("X-Should-Retry", "false")
	}
	writeWhole(w, s.statusOf(d), text)
}

// writeWhole sends a reply before the handler returns.
func writeWhole(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_ = http.NewResponseController(w).Flush()
}
