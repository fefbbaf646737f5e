package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

const (
	dialTimeout = 10 * time.Second // for each address
	// A mirror may fetch a whole package before it answers.
	answerTimeout = 5 * time.Minute
)

// outside makes every connection that leaves the host.
type outside struct {
	resolve         func(context.Context, string) ([]netip.Addr, error)
	dial            func(context.Context, netip.AddrPort) (net.Conn, error)
	privateNames    []pattern
	privateRanges   []netip.Prefix
	proxyFor        func(*url.URL) (*url.URL, error)
	roots           *x509.CertPool
	direct, proxied *http.Transport
}

func newOutside(config Config) (*outside, error) {
	o := &outside{resolve: config.Resolve, dial: config.Dial, roots: config.RootCAs}
	if o.resolve == nil {
		o.resolve = systemResolve
	}
	if o.dial == nil {
		o.dial = func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		}
	}
	for _, entry := range config.PrivateHosts {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			o.privateRanges = append(o.privateRanges, prefix)
			continue
		}
		name, err := parsePattern(entry)
		if err != nil {
			return nil, fmt.Errorf("private_hosts: %w", err)
		}
		o.privateNames = append(o.privateNames, name)
	}
	host := hostnet.New(config.Getenv)
	o.proxyFor = host.Proxy().Func()
	if o.roots == nil {
		o.roots = host.Roots()
	}
	o.direct = o.transport(o.dialChecked)
	o.proxied = o.transport(o.dialProxy)
	o.proxied.Proxy = func(r *http.Request) (*url.URL, error) { return o.proxyFor(r.URL) }
	return o, nil
}

func systemResolve(ctx context.Context, host string) ([]netip.Addr, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i := range ips {
		ips[i] = ips[i].Unmap() // Go's resolver returns some IPv4 answers in mapped form
	}
	return ips, err
}

func (o *outside) transport(dial func(context.Context, webaddr.Target) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			t, err := webaddr.ParseTarget(address, 0)
			if err != nil {
				return nil, err
			}
			return dial(ctx, t)
		},
		TLSClientConfig:        &tls.Config{RootCAs: o.roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    dialTimeout,
		ResponseHeaderTimeout:  answerTimeout,
		IdleConnTimeout:        time.Minute,
		MaxIdleConnsPerHost:    32,
		MaxResponseHeaderBytes: 256 << 10,
		DisableCompression:     true,
	}
}

func (o *outside) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	ips, err := o.resolve(ctx, host)
	if err != nil || len(ips) == 0 {
		return nil, fmt.Errorf("cannot resolve %s", host) // the cause would tell the box the host's DNS server
	}
	return ips, nil
}

// checked returns those of t's addresses that may be dialled, or a refusal.
func (o *outside) checked(ctx context.Context, t webaddr.Target) ([]netip.Addr, error) {
	ips, err := o.lookup(ctx, t.Host)
	if err != nil {
		return nil, err
	}
	ips = slices.DeleteFunc(slices.Clone(ips), func(ip netip.Addr) bool {
		named := func(p pattern) bool {
			return p.covers(t) || p.covers(webaddr.Target{Host: ip.String(), Port: t.Port})
		}
		return !public(ip) && !within(o.privateRanges, ip) && !slices.ContainsFunc(o.privateNames, named)
	})
	if len(ips) == 0 {
		return nil, &refusal{
			reason:      t.Host + " has no public address",
			fix:         fmt.Sprintf("private_hosts = [%q]", t.Short()),
			privateHost: t.Short(),
		}
	}
	return ips, nil
}

func (o *outside) dialChecked(ctx context.Context, t webaddr.Target) (net.Conn, error) {
	ips, err := o.checked(ctx, t)
	if err != nil {
		return nil, err
	}
	return o.dialFirst(ctx, ips, t.Port)
}

// dialProxy reaches the host's own proxy, which is usually on a private address.
func (o *outside) dialProxy(ctx context.Context, t webaddr.Target) (net.Conn, error) {
	ips, err := o.lookup(ctx, t.Host)
	if err != nil {
		return nil, err
	}
	return o.dialFirst(ctx, ips, t.Port)
}

// dialFirst tries IPv4 first, since a broken IPv6 route would cost a timeout for each address.
func (o *outside) dialFirst(ctx context.Context, ips []netip.Addr, port uint16) (conn net.Conn, err error) {
	byFamily := func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() }
	for _, ip := range slices.SortedStableFunc(slices.Values(ips), byFamily) {
		attempt, cancel := context.WithTimeout(ctx, dialTimeout)
		conn, err = o.dial(attempt, netip.AddrPortFrom(ip, port))
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

// via returns the host's proxy for an origin, or nil. A name that does not
// resolve here is left to that proxy, as networks that need one often have no DNS.
func (o *outside) via(ctx context.Context, to webaddr.Origin) (*url.URL, error) {
	via, err := o.proxyFor(&url.URL{Scheme: to.Scheme, Host: to.Target.String()})
	if via == nil || err != nil {
		return nil, err
	}
	_, err = o.checked(ctx, to.Target)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return nil, refused
	}
	return via, nil
}

// RoundTrip sends one request, and follows no redirect.
func (o *outside) RoundTrip(r *http.Request) (*http.Response, error) {
	to, err := webaddr.OriginOf(r.URL)
	if err != nil {
		return nil, err
	}
	via, err := o.via(r.Context(), to)
	if err != nil {
		return nil, err
	}
	if via != nil {
		return o.proxied.RoundTrip(r)
	}
	return o.direct.RoundTrip(r)
}

// tunnel opens a raw connection to t.
func (o *outside) tunnel(ctx context.Context, t webaddr.Target) (net.Conn, error) {
	via, err := o.via(ctx, webaddr.Origin{Scheme: "https", Target: t})
	if err != nil {
		return nil, err
	}
	if via == nil {
		return o.dialChecked(ctx, t)
	}
	hop, err := webaddr.OriginOf(via)
	if err != nil {
		return nil, hint.Errorf("set HTTPS_PROXY to an http or https proxy", "the host's proxy: %w", err)
	}
	raw, err := o.dialProxy(ctx, hop.Target)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*dialTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := raw
	if hop.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{RootCAs: o.roots, ServerName: hop.Host, MinVersion: tls.VersionTLS12})
	}
	conn, err = connectThrough(conn, via.User, t)
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("the host's proxy: %w", err)
	}
	return conn, nil
}

func connectThrough(conn net.Conn, user *url.Userinfo, t webaddr.Target) (net.Conn, error) {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		pair := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+pair)
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // what follows the header is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d", response.StatusCode)
	}
	return &bufferedConn{conn, reader}, nil
}
