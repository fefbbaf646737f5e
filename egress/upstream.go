package egress

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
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
