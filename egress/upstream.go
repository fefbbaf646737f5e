package egress

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/hostnet"
)

// newTransport honours the host's proxy and CA settings. It has no timeout for
// a reply, since a model may think for many minutes; see pace.silence.
func newTransport(getenv func(string) string, secure bool) *http.Transport {
	host := hostnet.New(getenv)
	proxyFor := host.Proxy().Func()
	t := &http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DialContext:            (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout:    30 * time.Second,
		IdleConnTimeout:        30 * time.Second,
		MaxIdleConnsPerHost:    64,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
		ForceAttemptHTTP2:      true,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout: 30 * time.Second, MaxReceiveBufferPerStream: 128 << 10,
		},
	}
	if secure {
		t.TLSClientConfig = &tls.Config{RootCAs: host.Roots(), MinVersion: tls.VersionTLS12}
	}
	return t
}

// send makes the upstream request, and follows no redirect. sent reports
// whether the provider could have received it.
func (g *Gateway) send(
	from *http.Request, r *route, target string, body [][]byte,
) (resp *http.Response, sent bool, err error) {
	var connected atomic.Bool
	ctx := httptrace.WithClientTrace(from.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.base+target, nil)
	if err != nil {
		return nil, false, err
	}
	// The transport sends a POST again only when it knows that the first was not processed.
	req.GetBody = func() (io.ReadCloser, error) {
		connected.Store(false)
		pieces := net.Buffers(slices.Clone(body))
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	for _, piece := range body {
		req.ContentLength += int64(len(piece))
	}
	req.Header = keepHeaders(from.Header, requestHeaders)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept-Encoding", "identity")
	r.authorize(req.Header)
	resp, err = g.transport.RoundTrip(req)
	return resp, connected.Load(), err
}
