package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
)

// serveModel takes every request that is not for the proxy.
func (s *Session) serveModel(w http.ResponseWriter, r *http.Request) {
	// Only once the box has its answer is the caller told to end it.
	defer func() {
		if s.stoppedBy() != nil {
			s.halting.Do(func() { close(s.halted) })
		}
	}()
	patient := newPatientWriter(w)
	defer patient.close()
	if d := s.carry(patient, r); d != nil {
		s.refuse(patient, r, d)
	}
}

// carry checks a request, pays for it and forwards it, or says why not.
func (s *Session) carry(w *patientWriter, r *http.Request) *denial {
	g := s.gateway
	if d := s.count(); d != nil {
		return d
	}
	if s.route == nil {
		return &denial{status: http.StatusForbidden, reason: "this box has no model route"}
	}
	e, ok := s.route.row.dialect.endpoint(r.URL)
	if !ok || r.Method != http.MethodPost {
		return noEndpoint(r)
	}
	if e.Counting && s.route.row.noCounter {
		return &denial{status: http.StatusNotFound, reason: "the provider does not count tokens", routine: true}
	}
	body, from, d := s.readBody(w.box, r)
	if d != nil {
		return d
	}
	defer from.release(int64(len(body)))
	e.HostedSearch = g.cfg.HostedSearch
	e.Named = s.route.Fields
	req, refusal := g.check(body, e.Options)
	switch {
	case refusal != nil && refusal.Search:
		return &denial{status: http.StatusForbidden, reason: refusal.Reason, fix: "hosted_search = true in your config"}
	case refusal != nil && refusal.Field != "":
		return &denial{status: http.StatusForbidden, reason: refusal.Reason,
			fix: fmt.Sprintf("request_fields = [%q] in your config", refusal.Field)}
	case refusal != nil:
		return &denial{status: http.StatusForbidden, reason: refusal.Reason}
	}
	id, d := s.checkModels(req)
	if d != nil {
		return d
	}
	w.keepAlive(e.API, req.Stream, g.pace.keepAlive)
	x := &exchange{Session: s, endpoint: e, request: req, id: id}
	if !e.Counting {
		if !s.route.history.cuts.await(r.Context()) || !s.cuts.await(r.Context()) {
			return abandoned
		}
		if d := x.reserve(r); d != nil {
			return d
		}
	}
	// The session may have stopped while this request waited.
	if d := s.barred(); d != nil {
		x.settle(0)
		return d
	}
	x.forward(w, r)
	return nil
}

func (g *Gateway) check(body []byte, o filter.Options) (*filter.Request, *filter.Refusal) {
	g.parsing.Lock()
	defer g.parsing.Unlock()
	return filter.Check(body, o)
}

// count counts a model request, and stops the session when there have been too many.
func (s *Session) count() *denial {
	s.mu.Lock()
	s.asked++
	tooMany := s.asked > maxRequests
	s.mu.Unlock()
	if tooMany {
		return s.stop(RequestCap, &denial{status: http.StatusPaymentRequired,
			reason: fmt.Sprintf("the box made more than %d model requests", maxRequests),
			fix:    "read the pass's log: the agent is probably in a loop"})
	}
	return s.barred()
}

// barred returns the answer of a session that has stopped, or that must because
// the provider has refused another session, or its requests would be paid overage.
func (s *Session) barred() *denial {
	if d := s.stoppedBy(); d != nil || s.route == nil {
		return d
	}
	if d := s.route.refused.Load(); d != nil {
		return s.stop(CredentialRefused, d)
	}
	if w := s.route.overage.Load(); w != nil && time.Now().Before(w.Until) {
		return s.pause(*w)
	}
	return nil
}

// pause stops the session for a wait that is too long to make inside a pass.
func (s *Session) pause(w Wait) *denial {
	s.heard(w)
	return s.stop(NoLimit, &denial{status: http.StatusPaymentRequired, reason: w.Detail})
}

func noEndpoint(r *http.Request) *denial {
	switch {
	case r.Header.Get("Upgrade") != "": // at this status codex falls back at once
		return &denial{
			status: http.StatusUpgradeRequired, reason: "the model route carries no websockets", routine: true,
		}
	case r.Method == http.MethodHead && r.URL.Path == "/api/hello":
		return &denial{status: http.StatusNotFound, reason: "a connectivity probe", routine: true}
	}
	return &denial{status: http.StatusForbidden, reason: "the model route carries only inference calls"}
}

// readBody buffers a body, whose length the caller must release to the quota.
func (s *Session) readBody(w http.ResponseWriter, r *http.Request) ([]byte, *quota, *denial) {
	tooLarge := &denial{
		status: http.StatusRequestEntityTooLarge, reason: fmt.Sprintf("the request is larger than %d MiB", maxBody>>20),
	}
	size := r.ContentLength
	encoding := r.Header.Get("Content-Encoding")
	switch {
	case encoding != "" && encoding != "identity":
		const reason = "a compressed request cannot be checked"
		return nil, nil, &denial{status: http.StatusUnsupportedMediaType, reason: reason}
	case size > maxBody:
		return nil, nil, tooLarge
	case size < 0:
		size = 2 * maxChunked
		tooLarge.reason = fmt.Sprintf("the request has no Content-Length and is larger than %d MiB", maxChunked>>20)
	}
	from := s.roomFor(r.Context(), size)
	if from == nil {
		return nil, nil, abandoned
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(readTimeout))
	var body []byte
	var err error
	if r.ContentLength >= 0 {
		body = make([]byte, size)
		_, err = io.ReadFull(r.Body, body)
	} else {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxChunked))
	}
	if err != nil {
		from.release(size)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return nil, nil, tooLarge
		}
		return nil, nil, abandoned
	}
	_ = control.SetReadDeadline(time.Time{})
	from.release(size - int64(len(body)))
	return body, from, nil
}

// roomFor takes so many bytes from the session's quota, or else waits for the run's. It is nil if ctx ends first.
func (s *Session) roomFor(ctx context.Context, size int64) *quota {
	if took, _ := s.bodies.try(size); took {
		return s.bodies
	}
	if s.gateway.bodies.take(ctx, size) {
		return s.gateway.bodies
	}
	return nil
}
